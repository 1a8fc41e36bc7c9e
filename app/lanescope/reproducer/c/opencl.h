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
    cl_mem buffer; /* none for SVM */
    size_t lead, size;
} memories[MEMORIES + 1];

/* The first device of the platform that $PLATFORM numbers. */
static inline void open_device(void) {
    cl_platform_id platforms[16] = {0};
    cl_uint count, chosen = getenv("PLATFORM") ? (cl_uint)atoi(getenv("PLATFORM")) : 0;
    CHECK(clGetPlatformIDs(16, platforms, &count));
    check(chosen < count && chosen < 16 ? 0 : CL_INVALID_PLATFORM, "Choosing $PLATFORM");
    CHECK(clGetDeviceIDs(platforms[chosen], CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    char name[256];
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    fprintf(stderr, "On %s\n", name);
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

static inline void upload(int memory) {
    struct file in = read_data(memory, "input");
    if (addresses[memory])
        CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, addresses[memory], in.data, in.size, NO_EVENTS));
    else
        CHECK(clEnqueueWriteBuffer(queue, memories[memory].buffer, CL_TRUE, memories[memory].lead,
                                   in.size, in.data, NO_EVENTS));
}

static inline char *download(int memory) {
    size_t size = memories[memory].size;
    char *data = malloc(size);
    if (addresses[memory])
        CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, data, addresses[memory], size, NO_EVENTS));
    else
        CHECK(clEnqueueReadBuffer(queue, memories[memory].buffer, CL_TRUE, memories[memory].lead,
                                  size, data, NO_EVENTS));
    return data;
}

static inline void set_memory(cl_uint index, int memory, size_t offset) {
    if (addresses[memory]) {
        CHECK(clSetKernelArgSVMPointer(kernel, index, addresses[memory] + offset));
        return;
    }
    cl_mem buffer = memories[memory].buffer;
    cl_buffer_region part = {memories[memory].lead + offset, memories[memory].size - offset};
    if (part.origin)
        CREATE(buffer, clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, &status));
    CHECK(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer));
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
