/* Moves sixteen numbers through every kind of command that writes, and prints the result. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 16, BYTES = COUNT * sizeof(cl_int), ROW = BYTES / 4 };

static const char *SOURCE =
    "kernel void twice(global const int *in, global int *doubled) {\n"
    "    doubled[get_global_id(0)] = 2 * in[get_global_id(0)];\n"
    "}\n"
    "kernel void bump(global int *data, global const int *by) {\n"
    "    if (get_global_id(0) != 9)\n"
    "        data[get_global_id(0)] += by[0];\n"
    "}\n";

static cl_int status;

static void check(cl_int result) {
    if (result != CL_SUCCESS || status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL failed: %d, %d\n", result, status);
        exit(1);
    }
}

static void launch(cl_command_queue queue, cl_program program, const char *name, cl_mem a,
                   cl_mem b) {
    size_t size = COUNT, group = 4;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(clSetKernelArg(kernel, 0, sizeof a, &a));
    check(clSetKernelArg(kernel, 1, sizeof b, &b));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &group, 0, NULL, NULL));
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL));

    cl_int numbers[COUNT], upload[] = {50, 60}, seven = 7, thousand = 1000;
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, numbers, &status);
    cl_mem by = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, &thousand, &status);
    cl_mem doubled = clCreateBuffer(context, 0, BYTES, NULL, &status);
    cl_mem data = clCreateBuffer(context, 0, BYTES, NULL, &status);
    cl_mem last = clCreateBuffer(context, 0, 2 * BYTES, NULL, &status);

    check(clEnqueueWriteBuffer(queue, in, CL_TRUE, 5 * 4, sizeof upload, upload, 0, NULL, NULL));
    cl_int *mapped =
        clEnqueueMapBuffer(queue, in, CL_TRUE, CL_MAP_WRITE, 6 * 4, 8, 0, NULL, NULL, &status);
    check(CL_SUCCESS);
    mapped[1] = 70;
    check(clEnqueueUnmapMemObject(queue, in, mapped, 0, NULL, NULL));
    launch(queue, program, "twice", in, doubled);
    check(clEnqueueFillBuffer(queue, data, &seven, 4, 0, BYTES, 0, NULL, NULL));
    check(clEnqueueCopyBuffer(queue, doubled, data, 4 * 4, 0, 8 * 4, 0, NULL, NULL));
    launch(queue, program, "bump", data, by);
    check(clEnqueueCopyBuffer(queue, data, last, 0, 0, BYTES, 0, NULL, NULL));
    size_t start[] = {0, 0, 0}, lower[] = {0, 5, 0}, column[] = {4, 2, 1};
    check(clEnqueueCopyBufferRect(queue, data, last, start, lower, column, ROW, 0, ROW, 0, 0, NULL,
                                  NULL));

    check(clEnqueueReadBuffer(queue, last, CL_TRUE, 0, BYTES, numbers, 0, NULL, NULL));
    for (int i = 0; i < COUNT; i++)
        printf("%d\n", numbers[i]);
    return 0;
}
