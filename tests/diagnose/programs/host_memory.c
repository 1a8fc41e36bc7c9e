/* The host's mistakes with memory that commands use. With a second argument, each is mended as its
 * finding advises. Exits with 1 if a mended form gives a wrong result. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>
#include <string.h>

#define IS(name) (!strcmp(argv[1], name))

int main(int argc, char **argv) {
    bool mended = argc > 2;
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    const char *source =
        "kernel void add(global int *a) { a[get_global_id(0)] += 1; }"
        "kernel void look(global int *a) { if (a[0] < 0) printf(\"-\"); }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, IS("both_read") ? "look" : "add", NULL);
    static int host = 5, result;
    size_t one = 1, size = sizeof host;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, &host, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);

    if (IS("read_map") || IS("write_map") || IS("both_read")) {
        cl_map_flags flags = IS("write_map") ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ;
        int *mapped = clEnqueueMapBuffer(queue, buffer, true, flags, 0, size, 0, NULL, NULL, NULL);
        if (IS("write_map"))
            *mapped = 5;
        if (mended)
            clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL);
    } else if (IS("changed_source")) {
        clEnqueueWriteBuffer(queue, buffer, false, 0, size, &host, 0, NULL, NULL);
        if (mended)
            clFinish(queue);
        host = 9;
    } else if (IS("read_into_source")) {
        clEnqueueWriteBuffer(queue, buffer, false, 0, size, &host, 0, NULL, NULL);
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
        clEnqueueReadBuffer(queue, buffer, false, 0, size, &host, 0, NULL, NULL);
        for (clFlush(queue); *(volatile int *)&host == 5;)
            continue;
    }
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
    clFinish(queue);
    bool waits = mended || !IS("no_wait");
    clEnqueueReadBuffer(queue, buffer, waits, 0, size, &result, 0, NULL, NULL);
    return mended && result != 6;
}
