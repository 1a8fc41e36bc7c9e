/* What the scenarios share. Each checks its own results, and runs on any Level Zero GPU. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "level_zero.h"
#include "newer.h"

typedef ze_command_list_handle_t List;
typedef ze_command_queue_handle_t Queue;
typedef ze_event_handle_t Event;
typedef ze_kernel_handle_t Kernel;

#define EVENTS Event, uint32_t, Event *
#define EXPECT(fact)                                                     \
    do {                                                                 \
        if (!(fact) && !getenv("SCENARIO_EXPECT_NOTHING")) {             \
            fprintf(stderr, "line %d: not true: %s\n", __LINE__, #fact); \
            exit(1);                                                     \
        }                                                                \
    } while (0)

enum { ITEMS = 64, BYTES = ITEMS * sizeof(int), UNSUPPORTED = 77 };

static const ze_group_count_t TWO_GROUPS = {2, 1, 1};
static ze_module_handle_t module;
static const char *module_path;
static atomic_int kernels_run;

/* A call from after specification 1.4: the loader's if it has one, else the driver's. */
static inline void *newer(const char *name) {
    void *function = dlsym(RTLD_DEFAULT, name);
    if (!function && (zeDriverGetExtensionFunctionAddress(driver, name, &function) || !function)) {
        fprintf(stderr, "this loader and driver have no %s\n", name);
        exit(UNSUPPORTED);
    }
    return function;
}

#define NEWER(name, ...) ((ze_result_t (*)(__VA_ARGS__))newer(name))

static inline int *zeros(void) {
    return memset(new_shared(BYTES), 0, BYTES);
}

static inline void expect_all(const int *data, int value) {
    for (int i = 0; i < ITEMS; i++)
        EXPECT(data[i] == value);
}

/* `add` or `slow`, with its arguments set. */
static inline Kernel bound(const char *name, int *data, int amount) {
    Kernel kernel = new_kernel(module, name, ITEMS / 2);
    SET_ARGUMENT(kernel, 0, data);
    SET_ARGUMENT(kernel, 1, amount);
    return kernel;
}

static inline void launch(List list, Kernel kernel, Event signal, Event wait) {
    CHECK(zeCommandListAppendLaunchKernel(list, kernel, &TWO_GROUPS, signal, !!wait,
                                          wait ? &wait : NULL));
}

static inline void barrier(List list) {
    CHECK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
}

static inline Event host_event(void) {
    return new_event(new_pool(ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1, NULL), 0,
                     ZE_EVENT_SCOPE_FLAG_HOST);
}

/* The second index of ordinal 0, on a device that has one. */
static inline ze_command_queue_desc_t second_engine(void) {
    ze_command_queue_group_properties_t group = {
        .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
    CHECK(zeDeviceGetCommandQueueGroupProperties(device, &(uint32_t){1}, &group));
    return on_engine(0, group.numQueues > 1);
}

static inline List new_immediate(ze_command_queue_desc_t desc, uint32_t flags) {
    desc.flags = flags;
    List list;
    CHECK(zeCommandListCreateImmediate(context, device, &desc, &list));
    return list;
}

static inline void drain(List immediate) {
    Event done = host_event();
    CHECK(zeCommandListAppendBarrier(immediate, done, 0, NULL));
    CHECK(zeEventHostSynchronize(done, FOREVER));
}

static inline void execute(Queue queue, List list) {
    CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
}

static inline void finish(Queue queue) {
    CHECK(zeCommandQueueSynchronize(queue, FOREVER));
}

/* Holds a queue back until the host signals the result, so that submissions pile up behind it. */
static inline Event hold(Queue queue) {
    Event gate = host_event();
    List list = new_list(0, 0);
    CHECK(zeCommandListAppendWaitOnEvents(list, 1, &gate));
    CHECK(zeCommandListClose(list));
    execute(queue, list);
    return gate;
}

static inline size_t read_file(const char *path, uint8_t *code, size_t most) {
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(code, 1, most, file) : 0;
    EXPECT(file && !fclose(file));
    return size;
}

/* The module is loaded again from the vendor's binary. */
static inline void reload_native(void) {
    ze_module_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                             .format = ZE_MODULE_FORMAT_NATIVE};
    CHECK(zeModuleGetNativeBinary(module, &desc.inputSize, NULL));
    uint8_t *binary = malloc(desc.inputSize);
    CHECK(zeModuleGetNativeBinary(module, &desc.inputSize, binary));
    desc.pInputModule = binary;
    CHECK(zeModuleCreate(context, device, &desc, &module, NULL));
    free(binary);
}

struct scenario {
    const char *name;
    void (*run)(int number);
};

/* PROGRAM MODULE.spv SCENARIO [NUMBER]. It ends by printing how many kernels it ran. */
static inline int run_scenario(const struct scenario *scenario, int count, char **words) {
    while (count > 2 && scenario->name && strcmp(scenario->name, words[2]))
        scenario++;
    if (count < 3 || !scenario->name)
        return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    open_device();
    module = load_module(module_path = words[1], NULL);
    scenario->run(count > 3 ? atoi(words[3]) : 0);
    printf("kernels: %d\n", kernels_run);
    return 0;
}
