/* The set-up that every small Level Zero program needs. Any failure ends the program. */
#ifndef LEVEL_ZERO_H
#define LEVEL_ZERO_H

#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                               \
    do {                                                                          \
        ze_result_t result_ = (call);                                             \
        if (result_) {                                                            \
            fprintf(stderr, "line %d: %s gave 0x%x\n", __LINE__, #call, result_); \
            exit(1);                                                              \
        }                                                                         \
    } while (0)

#define FOREVER UINT64_MAX

static ze_driver_handle_t driver;
static ze_device_handle_t device;
static ze_context_handle_t context;

static inline void open_device(void) {
    CHECK(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    CHECK(zeDriverGet(&(uint32_t){1}, &driver));
    CHECK(zeDeviceGet(driver, &(uint32_t){1}, &device));
    ze_context_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    CHECK(zeContextCreate(driver, &desc, &context));
}

static inline ze_module_handle_t load_module(const char *path,
                                             const ze_module_constants_t *constants) {
    static uint8_t code[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(1);
    }
    ze_module_desc_t desc = {
        .stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
        .format = ZE_MODULE_FORMAT_IL_SPIRV,
        .inputSize = fread(code, 1, sizeof code, file),
        .pInputModule = code,
        .pConstants = constants,
    };
    fclose(file);
    ze_module_handle_t module;
    CHECK(zeModuleCreate(context, device, &desc, &module, NULL));
    return module;
}

static inline ze_kernel_handle_t new_kernel(ze_module_handle_t module, const char *name,
                                            uint32_t group_size) {
    ze_kernel_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
    ze_kernel_handle_t kernel;
    CHECK(zeKernelCreate(module, &desc, &kernel));
    CHECK(zeKernelSetGroupSize(kernel, group_size, 1, 1));
    return kernel;
}

#define SET_ARGUMENT(kernel, index, value) \
    CHECK(zeKernelSetArgumentValue(kernel, index, sizeof(value), &(value)))

static inline ze_command_queue_desc_t on_engine(uint32_t ordinal, uint32_t index) {
    return (ze_command_queue_desc_t){.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                     .ordinal = ordinal,
                                     .index = index,
                                     .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
}

static inline ze_command_queue_handle_t new_queue(ze_command_queue_desc_t desc) {
    ze_command_queue_handle_t queue;
    CHECK(zeCommandQueueCreate(context, device, &desc, &queue));
    return queue;
}

static inline ze_command_list_handle_t new_list(uint32_t ordinal, uint32_t flags) {
    ze_command_list_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
                                   .commandQueueGroupOrdinal = ordinal,
                                   .flags = flags};
    ze_command_list_handle_t list;
    CHECK(zeCommandListCreate(context, device, &desc, &list));
    return list;
}

static inline ze_event_pool_handle_t new_pool(uint32_t flags, uint32_t count, const void *next) {
    ze_event_pool_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, next, flags, count};
    ze_event_pool_handle_t pool;
    CHECK(zeEventPoolCreate(context, &desc, 1, &device, &pool));
    return pool;
}

static inline ze_event_handle_t new_event(ze_event_pool_handle_t pool, uint32_t index,
                                          uint32_t scope) {
    ze_event_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, index, scope, scope};
    ze_event_handle_t event;
    CHECK(zeEventCreate(pool, &desc, &event));
    return event;
}

static inline void *new_shared(size_t size) {
    ze_device_mem_alloc_desc_t on_device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    ze_host_mem_alloc_desc_t on_host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void *memory = NULL;
    CHECK(zeMemAllocShared(context, &on_device, &on_host, size, 64, device, &memory));
    return memory;
}

static inline void *new_device_memory(size_t size) {
    ze_device_mem_alloc_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    void *memory = NULL;
    CHECK(zeMemAllocDevice(context, &desc, size, 64, device, &memory));
    return memory;
}

#endif
