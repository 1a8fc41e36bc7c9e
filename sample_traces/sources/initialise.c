/* How a runtime sets a program's variables before its first kernel: three faults, each repaired.
 *
 *     cc initialise.c -o initialise -lOpenCL && ./initialise FORM
 *
 * lone-item       one work-item copies a megabyte of initial values, byte by byte
 * grid-stride     a whole grid shares that copy, word by word
 * tiny-fills      256 variables of 8 bytes are zeroed by a fill command each
 * one-kernel      one kernel zeroes them all
 * missing-finish  large variables are zeroed by fills, and another queue reads them at once
 * finished        the host waits for those fills first
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES = 1 << 20, WORDS = BYTES / 4, SMALL = 256, LARGE = 4, GROUP = 64, GRID = 65536 };

static const char *SOURCE =
    "kernel void init_alone(global uchar *variables, global const uchar *initial, uint n) {\n"
    "    for (uint i = 0; i < n; i++)\n"
    "        variables[i] = initial[i];\n"
    "}\n"
    "kernel void init_grid(global uint *variables, global const uint *initial, uint n) {\n"
    "    for (uint i = get_global_id(0); i < n; i += get_global_size(0))\n"
    "        variables[i] = initial[i];\n"
    "}\n"
    "kernel void zero_small(global ulong *variables) {\n"
    "    variables[get_global_id(0)] = 0;\n"
    "}\n"
    "kernel void use_variables(global uint *out, global const uint *variables) {\n"
    "    out[get_global_id(0)] = variables[get_global_id(0)] + 1;\n"
    "}\n";

static cl_context context;
static cl_program program;
static cl_int status;

static void check(cl_int result, const char *what) {
    if (result != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", what, result);
        exit(1);
    }
}

static cl_mem buffer_of(cl_uint word) {
    static cl_uint words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        words[i] = word;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, words, &status);
    check(status, "clCreateBuffer");
    return buffer;
}

/* `from` and `count` are passed only to the kernels that take them. */
static void launch(cl_command_queue queue, const char *name, size_t items, cl_mem to, cl_mem from,
                   cl_uint count) {
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, name);
    clSetKernelArg(kernel, 0, sizeof to, &to);
    if (from)
        clSetKernelArg(kernel, 1, sizeof from, &from);
    if (count)
        clSetKernelArg(kernel, 2, sizeof count, &count);
    size_t group = items < GROUP ? items : GROUP;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL), name);
    clReleaseKernel(kernel);
}

static void fill(cl_command_queue queue, cl_mem variables, size_t count, size_t bytes) {
    const cl_ulong zero = 0;
    for (size_t i = 0; i < count; i++)
        check(clEnqueueFillBuffer(queue, variables, &zero, sizeof zero, i * bytes, bytes, 0, NULL,
                                  NULL),
              "clEnqueueFillBuffer");
}

int main(int argc, char **argv) {
    const char *form = argc > 1 ? argv[1] : "";
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "clBuildProgram");
    cl_command_queue runtime = clCreateCommandQueue(context, device, 0, NULL);
    cl_command_queue user = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem variables = buffer_of(0xdead), initial = buffer_of(0), out = buffer_of(0);

    if (!strcmp(form, "lone-item"))
        launch(runtime, "init_alone", 1, variables, initial, BYTES);
    else if (!strcmp(form, "grid-stride"))
        launch(runtime, "init_grid", GRID, variables, initial, WORDS);
    else if (!strcmp(form, "tiny-fills"))
        fill(runtime, variables, SMALL, 8);
    else if (!strcmp(form, "one-kernel"))
        launch(runtime, "zero_small", SMALL, variables, NULL, 0);
    else if (!strcmp(form, "missing-finish") || !strcmp(form, "finished"))
        fill(runtime, variables, LARGE, BYTES / LARGE);
    else
        return fprintf(stderr, "unknown form '%s': see the top of initialise.c\n", form), 2;

    if (!strcmp(form, "missing-finish"))
        clFlush(runtime);
    else
        clFinish(runtime);

    launch(user, "use_variables", WORDS, out, variables, 0);
    cl_uint first;
    check(clEnqueueReadBuffer(user, out, CL_TRUE, 0, sizeof first, &first, 0, NULL, NULL), "read");
    clFinish(runtime);
    printf("%s: the first variable was %s\n", form, first == 1 ? "ready" : "read too early");
    return 0;
}
