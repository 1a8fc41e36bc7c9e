/* What the test programs share: one device, one program, and a table of scenarios. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { N = 256, BYTES = N * 4, PROFILED = CL_QUEUE_PROFILING_ENABLE };
enum { UNORDERED = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE };

static const char *SOURCE =
    "kernel void add(global int *out, global int *in, int amount) {\n"
    "    out[get_global_id(0)] = in[get_global_id(0)] + amount;\n"
    "}\n"
    "kernel void spin(global float *out, int turns) {\n"
    "    float x = get_global_id(0);\n"
    "    for (int i = 0; i < turns; i++)\n"
    "        x = x * 0.999f + 0.5f;\n"
    "    out[get_global_id(0)] = x;\n"
    "}\n"
    "kernel void stage(global int *data, local int *scratch) {\n"
    "    scratch[get_local_id(0)] = data[get_local_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    data[get_global_id(0)] += scratch[0];\n"
    "}\n";

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_program program;
static cl_command_queue queue;
static cl_int status;
static int numbers[N];
static char **arguments;

#define OK(call) check(call, __LINE__)
#define MADE(call)                \
    __extension__({               \
        __auto_type made_ = call; \
        OK(status);               \
        made_;                    \
    })
#define NO_EVENTS 0, NULL, NULL

static inline void check(cl_int result, int line) {
    if (result != CL_SUCCESS) {
        fprintf(stderr, "error %d on line %d\n", result, line);
        exit(99);
    }
}

static inline cl_command_queue new_queue(cl_command_queue_properties flags) {
    return MADE(clCreateCommandQueue(context, device, flags, &status));
}

static inline cl_mem new_buffer(const int *contents) {
    cl_mem_flags flags = contents ? CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
    return MADE(clCreateBuffer(context, flags, BYTES, (void *)contents, &status));
}

static inline cl_kernel adder(cl_mem out, cl_mem in, int amount) {
    cl_kernel kernel = MADE(clCreateKernel(program, "add", &status));
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    OK(clSetKernelArg(kernel, 1, sizeof in, &in));
    OK(clSetKernelArg(kernel, 2, sizeof amount, &amount));
    return kernel;
}

static inline cl_kernel spinner(int turns) {
    cl_kernel kernel = MADE(clCreateKernel(program, "spin", &status));
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &(cl_mem){new_buffer(numbers)}));
    OK(clSetKernelArg(kernel, 1, sizeof turns, &turns));
    return kernel;
}

/* `after` and `done` may be NULL. */
static inline void launch(cl_command_queue on, cl_kernel kernel, size_t items, cl_event after,
                          cl_event *done) {
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, NULL, after != NULL,
                              after ? &after : NULL, done));
}

static inline void print_ends(cl_command_queue on, cl_mem buffer) {
    int values[N];
    OK(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, BYTES, values, NO_EVENTS));
    printf("%d %d\n", values[0], values[N - 1]);
}

static inline cl_program build(const char *source, const char *options) {
    cl_program made = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    OK(clBuildProgram(made, 0, NULL, options, NULL, NULL));
    return made;
}

struct scenario {
    const char *name;
    void (*run)(void);
};
#define SCENARIO(name) {#name, name}

static inline int run_scenario(const struct scenario *scenarios, char **words) {
    while (scenarios->name && words[1] && strcmp(scenarios->name, words[1]) != 0)
        scenarios++;
    if (!words[1] || !scenarios->name)
        return 2;
    arguments = words;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 0; i < N; i++)
        numbers[i] = i;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    program = build(SOURCE, "-cl-mad-enable");
    queue = new_queue(0);
    scenarios->run();
    return 0;
}
