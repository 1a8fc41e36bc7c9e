/* The Level Zero calls of one launch. */
#include "data.h"

#include <level_zero/ze_api.h>

#define NO_EVENTS NULL, 0, NULL
#define DESC(type, tag, ...) &(ze_##type##_desc_t){ZE_STRUCTURE_TYPE_##tag##_DESC, __VA_ARGS__}

static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_command_list_handle_t list; /* immediate and synchronous */
static ze_module_handle_t module;
static ze_kernel_handle_t kernel;
static size_t sizes[MEMORIES + 1];
static ze_image_handle_t handles[MEMORIES + 1]; /* of `images` */
static struct file spirv;
static uint32_t constant_ids[CONSTANTS + 1], constant_count;
static const void *constant_values[CONSTANTS + 1];

/* The first device of the first driver. */
static inline void open_device(void) {
    ze_driver_handle_t driver;
    CHECK(zeInit(0));
    CHECK(zeDriverGet(&(uint32_t){1}, &driver));
    CHECK(zeDeviceGet(driver, &(uint32_t){1}, &device));
    ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    CHECK(zeDeviceGetProperties(device, &properties));
    fprintf(stderr, "On %s\n", properties.name);
    CHECK(zeContextCreate(driver, DESC(context, CONTEXT, .flags = 0), &context));
    CHECK(zeCommandListCreateImmediate(
        context, device,
        DESC(command_queue, COMMAND_QUEUE, .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS), &list));
}

static inline void load_spirv(const char *path) {
    spirv = read_file(path);
}

static inline void set_constant(uint32_t id, size_t size, uint64_t bits) {
    constant_ids[constant_count] = id;
    constant_values[constant_count++] = memcpy(calloc(1, sizeof bits), &bits, size);
}

static inline void build(const char *options) {
    static char text[1 << 20];
    ze_module_build_log_handle_t log = NULL;
    ze_module_constants_t constants = {constant_count, constant_ids, constant_values};
    ze_result_t result = zeModuleCreate(
        context, device,
        DESC(module, MODULE, .inputSize = spirv.size, .pInputModule = (uint8_t *)spirv.data,
             .pBuildFlags = read_file(options).data, .pConstants = &constants),
        &module, &log);
    if (result && log && !zeModuleBuildLogGetString(log, &(size_t){sizeof text}, text))
        fputs(text, stderr);
    check((int)result, "zeModuleCreate");
}

static inline void create_kernel(const char *name) {
    CHECK(
        zeKernelCreate(module, DESC(kernel, KERNEL, .pKernelName = read_file(name).data), &kernel));
}

/* Its data start after `lead` bytes, to be aligned as they were. */
static inline void create_shared(int memory, size_t size, size_t lead) {
    void *start;
    CHECK(zeMemAllocDevice(context, DESC(device_mem_alloc, DEVICE_MEM_ALLOC, .flags = 0),
                           lead + size + 1, 128, device, &start));
    addresses[memory] = (char *)start + lead;
    sizes[memory] = size;
}

static inline void find_variable(int memory, size_t size) {
    CHECK(zeModuleGetGlobalPointer(module, read_data(memory, "variable").data, NULL,
                                   (void **)&addresses[memory]));
    sizes[memory] = size;
}

static inline ze_image_desc_t describe(struct image image) {
    const uint32_t *format = image.format;
    return *DESC(image, IMAGE, .flags = ZE_IMAGE_FLAG_KERNEL_WRITE, .type = image.kind,
                 .format = {format[0], format[1], format[2], format[3], format[4], format[5]},
                 .width = image.sizes[0], .height = image.sizes[1], .depth = image.sizes[2],
                 .arraylevels = image.sizes[3]);
}

static inline void create_image(int memory, size_t size, struct image image) {
    ze_image_desc_t desc = describe(images[memory] = image);
    CHECK(zeImageCreate(context, device, &desc, &handles[memory]));
    sizes[memory] = size;
}

static inline void upload(int memory) {
    struct file in = read_data(memory, "input");
    const size_t *pitches = images[memory].pitches;
    if (handles[memory])
        CHECK(zeCommandListAppendImageCopyFromMemoryExt(list, handles[memory], in.data, NULL,
                                                        pitches[0], pitches[1], NO_EVENTS));
    else
        CHECK(zeCommandListAppendMemoryCopy(list, addresses[memory], in.data, in.size, NO_EVENTS));
}

static inline char *download(int memory) {
    char *data = read_data(memory, "input").data; /* An image leaves its padding alone. */
    const size_t *pitches = images[memory].pitches;
    if (handles[memory])
        CHECK(zeCommandListAppendImageCopyToMemoryExt(list, data, handles[memory], NULL, pitches[0],
                                                      pitches[1], NO_EVENTS));
    else
        CHECK(
            zeCommandListAppendMemoryCopy(list, data, addresses[memory], sizes[memory], NO_EVENTS));
    return data;
}

static inline void set_image(uint32_t index, int memory) {
    CHECK(zeKernelSetArgumentValue(kernel, index, sizeof(ze_image_handle_t), &handles[memory]));
}

/* Of an image, which starts where its memory does. */
static inline void set_view(uint32_t index, int memory, size_t offset, struct image image) {
    (void)offset;
    ze_image_desc_t desc = describe(image);
    ze_image_handle_t view;
    CHECK(zeImageViewCreateExp(context, device, &desc, handles[memory], &view));
    CHECK(zeKernelSetArgumentValue(kernel, index, sizeof(ze_image_handle_t), &view));
}

static inline void set_sampler(uint32_t index, int addressing, int filter, ze_bool_t normalised) {
    ze_sampler_handle_t sampler;
    CHECK(zeSamplerCreate(context, device,
                          DESC(sampler, SAMPLER, .addressMode = addressing, .filterMode = filter,
                               .isNormalized = normalised),
                          &sampler));
    CHECK(zeKernelSetArgumentValue(kernel, index, sizeof(ze_sampler_handle_t), &sampler));
}

static inline void set_memory(uint32_t index, int memory, size_t offset) {
    char *pointer = addresses[memory] + offset;
    CHECK(zeKernelSetArgumentValue(kernel, index, sizeof pointer, &pointer));
}

static inline void set_value(uint32_t index) {
    struct file value = read_data((int)index, "argument");
    CHECK(zeKernelSetArgumentValue(kernel, index, value.size, value.data));
}

/* Local memory, or a null pointer. */
static inline void set_size(uint32_t index, size_t size) {
    CHECK(zeKernelSetArgumentValue(kernel, index, size, NULL));
}

static inline void allow_indirect_access(void) {
    CHECK(zeKernelSetIndirectAccess(kernel, ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE));
}

/* With a `local` of 0, the driver chooses. Every launch has three dimensions here. */
static inline void launch(uint32_t dimensions, const size_t offset[3], const size_t global[3],
                          const size_t local[3]) {
    (void)dimensions;
    uint32_t x = local[0], y = local[1], z = local[2];
    if (!x)
        CHECK(zeKernelSuggestGroupSize(kernel, global[0], global[1], global[2], &x, &y, &z));
    CHECK(zeKernelSetGroupSize(kernel, x, y, z));
    if (offset[0] || offset[1] || offset[2])
        CHECK(zeKernelSetGlobalOffsetExp(kernel, offset[0], offset[1], offset[2]));
    ze_group_count_t groups = {global[0] / x, global[1] / y, global[2] / z};
    CHECK(zeCommandListAppendLaunchKernel(list, kernel, &groups, NO_EVENTS));
}
