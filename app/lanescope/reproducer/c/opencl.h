/* The OpenCL calls of one launch. */
#define CL_TARGET_OPENCL_VERSION 220
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "data.h"

#include <CL/cl.h>

#define NO_EVENTS 0, NULL, NULL
#define CREATE(result, call) ((result) = (call), check(status, #call))

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static cl_int status;
static struct {
    cl_mem buffer; /* or an image; none for SVM */
    size_t lead, size;
} memories[MEMORIES + 1];

/* The device that device-name.txt names, or else the first. $PLATFORM looks at only one. */
static inline void open_device(void) {
    enum { MOST = 16 };
    cl_platform_id platforms[MOST];
    cl_device_id devices[MOST];
    cl_uint count, device_count;
    const char *wanted = read_file("device-name.txt").data, *only = getenv("PLATFORM");
    char name[256], chosen[256] = "";
    CHECK(clGetPlatformIDs(MOST, platforms, &count));
    for (cl_uint p = 0; p < count && p < MOST; p++) {
        if ((only && p != (cl_uint)atoi(only)) ||
            clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &device_count))
            continue;
        for (cl_uint d = 0; d < device_count && d < MOST; d++) {
            CHECK(clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL));
            if (!device || (strcmp(chosen, wanted) && !strcmp(name, wanted))) {
                device = devices[d];
                strcpy(chosen, name);
            }
        }
    }
    check(device ? 0 : CL_DEVICE_NOT_FOUND, "Choosing a device");
    fprintf(stderr, "On %s\n", chosen);
    CREATE(context, clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    CREATE(queue, clCreateCommandQueue(context, device, 0, &status));
}

static inline void check_build(cl_int result) {
    static char log[1 << 20];
    if (result && !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, 0))
        fputs(log, stderr);
    check(result, "Building");
}

static inline void load_source(const char *path) {
    const char *source = read_file(path).data;
    CREATE(program, clCreateProgramWithSource(context, 1, &source, NULL, &status));
}

static inline void load_spirv(const char *path) {
    struct file spirv = read_file(path);
    CREATE(program, clCreateProgramWithIL(context, spirv.data, spirv.size, &status));
}

static inline void set_constant(uint32_t id, size_t size, uint64_t bits) {
    CHECK(clSetProgramSpecializationConstant(program, id, size, &bits));
}

static inline void build(const char *options) {
    check_build(clBuildProgram(program, 1, &device, read_file(options).data, NULL, NULL));
}

static inline cl_program compile(const char *source, const char *options) {
    load_source(source);
    check_build(
        clCompileProgram(program, 1, &device, read_file(options).data, 0, NULL, NULL, NULL, NULL));
    return program;
}

static inline void link_units(cl_uint count, const cl_program *units, const char *options) {
    program = clLinkProgram(context, 1, &device, read_file(options).data, count, units, NULL, NULL,
                            &status);
    check_build(status);
}

static inline void create_kernel(const char *name) {
    CREATE(kernel, clCreateKernel(program, read_file(name).data, &status));
}

/* Its data start after `lead` bytes, which aligns the arguments that point into it. */
static inline void create_buffer(int memory, size_t size, size_t lead) {
    memories[memory].size = size;
    memories[memory].lead = lead;
    CREATE(memories[memory].buffer, clCreateBuffer(context, 0, lead + size, NULL, &status));
}

static inline void create_shared(int memory, size_t size, size_t lead) {
    char *start = clSVMAlloc(context, CL_MEM_READ_WRITE, lead + size + 1, 128);
    check(start ? 0 : CL_OUT_OF_RESOURCES, "clSVMAlloc");
    memories[memory].size = size;
    addresses[memory] = start + lead;
}

/* `over` is a buffer, an image or NULL. Some formats can only be read. */
static inline cl_mem new_image(struct image image, cl_mem over, size_t row_pitch) {
    cl_image_format format = {image.format[0], image.format[1]};
    cl_image_desc shape = {.image_type = image.kind,
                           .image_width = image.sizes[0],
                           .image_height = image.sizes[1],
                           .image_depth = image.sizes[2],
                           .image_array_size = image.sizes[3],
                           .image_row_pitch = image.kind == CL_MEM_OBJECT_IMAGE2D ? row_pitch : 0,
                           .buffer = over};
    cl_mem made = clCreateImage(context, CL_MEM_READ_WRITE, &format, &shape, NULL, NULL);
    if (!made)
        CREATE(made, clCreateImage(context, CL_MEM_READ_ONLY, &format, &shape, NULL, &status));
    return made;
}

static inline void create_image(int memory, size_t size, struct image image) {
    memories[memory].size = size;
    memories[memory].buffer = new_image(images[memory] = image, NULL, 0);
}

static inline void upload(int memory) {
    struct file in = read_data(memory, "input");
    const struct image *image = &images[memory];
    if (image->region[0])
        CHECK(clEnqueueWriteImage(queue, memories[memory].buffer, CL_TRUE, (size_t[3]){0},
                                  image->region, image->pitches[0], image->pitches[1], in.data,
                                  NO_EVENTS));
    else if (addresses[memory])
        CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, addresses[memory], in.data, in.size, NO_EVENTS));
    else
        CHECK(clEnqueueWriteBuffer(queue, memories[memory].buffer, CL_TRUE, memories[memory].lead,
                                   in.size, in.data, NO_EVENTS));
}

static inline char *download(int memory) {
    size_t size = memories[memory].size;
    char *data = read_data(memory, "input").data; /* An image leaves its padding alone. */
    const struct image *image = &images[memory];
    if (image->region[0])
        CHECK(clEnqueueReadImage(queue, memories[memory].buffer, CL_TRUE, (size_t[3]){0},
                                 image->region, image->pitches[0], image->pitches[1], data,
                                 NO_EVENTS));
    else if (addresses[memory])
        CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, data, addresses[memory], size, NO_EVENTS));
    else
        CHECK(clEnqueueReadBuffer(queue, memories[memory].buffer, CL_TRUE, memories[memory].lead,
                                  size, data, NO_EVENTS));
    return data;
}

static inline cl_mem part_of(int memory, size_t offset) {
    cl_mem buffer = memories[memory].buffer;
    cl_buffer_region part = {memories[memory].lead + offset, memories[memory].size - offset};
    if (part.origin)
        CREATE(buffer, clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, &status));
    return buffer;
}

static inline void set_memory(cl_uint index, int memory, size_t offset) {
    if (addresses[memory])
        CHECK(clSetKernelArgSVMPointer(kernel, index, addresses[memory] + offset));
    else
        CHECK(clSetKernelArg(kernel, index, sizeof(cl_mem), &(cl_mem){part_of(memory, offset)}));
}

static inline void set_image(cl_uint index, int memory) {
    set_memory(index, memory, 0);
}

/* An image over a buffer, or over another image. */
static inline void set_view(cl_uint index, int memory, size_t offset, struct image image) {
    size_t pitch = images[memory].region[0] ? 0 : image.pitches[0];
    cl_mem view = new_image(image, part_of(memory, offset), pitch);
    CHECK(clSetKernelArg(kernel, index, sizeof(cl_mem), &view));
}

static inline void set_sampler(cl_uint index, cl_bool normalised, cl_addressing_mode addressing,
                               cl_filter_mode filter) {
    cl_sampler sampler;
    CREATE(sampler, clCreateSampler(context, normalised, addressing, filter, &status));
    CHECK(clSetKernelArg(kernel, index, sizeof(cl_sampler), &sampler));
}

static inline void set_value(cl_uint index) {
    struct file value = read_data((int)index, "argument");
    CHECK(clSetKernelArg(kernel, index, value.size, value.data));
}

/* Local memory, or a null pointer. */
static inline void set_size(cl_uint index, size_t size) {
    CHECK(clSetKernelArg(kernel, index, size, NULL));
}

static inline void allow_indirect_access(void) {
    void *shared[MEMORIES + 1];
    size_t count = 0;
    for (int memory = 0; memory < MEMORIES; memory++)
        if (addresses[memory])
            shared[count++] = addresses[memory];
    CHECK(
        clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, count * sizeof *shared, shared));
}

/* With a `local` of 0, the driver chooses. */
static inline void launch(cl_uint dimensions, const size_t offset[3], const size_t global[3],
                          const size_t local[3]) {
    CHECK(clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local[0] ? local : NULL,
                                 NO_EVENTS));
    CHECK(clFinish(queue));
}
