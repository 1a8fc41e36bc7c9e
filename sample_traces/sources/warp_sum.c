/* A sum that leaves out its last barriers, trusting 32 work-items to move in lockstep.
 * It gives the right answer where they happen to, and a wrong one where they do not.
 *
 *   cc warp_sum.c -lOpenCL -o warp_sum && ./warp_sum
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { GROUP = 64, GROUPS = 4, ITEMS = GROUP * GROUPS };

static const char *source =
    "kernel void sum(global const int *values, global int *totals) {\n"
    "    volatile local int partial[64];\n"
    "    int i = get_local_id(0);\n"
    "    partial[i] = values[get_global_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (int stride = 32; stride > 0; stride /= 2) {\n"
    "        if (i < stride)\n"
    "            partial[i] += partial[i + stride];\n"
    "        // A barrier is missing here.\n"
    "    }\n"
    "    if (i == 0)\n"
    "        totals[get_group_id(0)] = partial[0];\n"
    "}\n";

static void check(cl_int result, const char *what) {
    if (result != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", what, result);
        exit(1);
    }
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status, values[ITEMS], totals[GROUPS];
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating the context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "creating the queue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "building");
    cl_kernel kernel = clCreateKernel(program, "sum", &status);
    check(status, "creating the kernel");

    for (int i = 0; i < ITEMS; i++)
        values[i] = i / GROUP + 1;
    cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof values, NULL, &status);
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof totals, NULL, &status);
    check(clEnqueueWriteBuffer(queue, in, CL_FALSE, 0, sizeof values, values, 0, NULL, NULL),
          "uploading");
    check(clSetKernelArg(kernel, 0, sizeof in, &in), "setting values");
    check(clSetKernelArg(kernel, 1, sizeof out, &out), "setting totals");
    size_t items = ITEMS, group = GROUP;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL),
          "launching");
    check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof totals, totals, 0, NULL, NULL),
          "reading");
    for (int g = 0; g < GROUPS; g++)
        printf("group %d: %d (should be %d)\n", g, totals[g], (g + 1) * GROUP);
    return 0;
}
