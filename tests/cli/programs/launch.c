/* launch SOURCE [LAUNCHES [STATUS [FLAGS]]]: runs the kernel `k(global int *, int)` on 64
 * work-items. FLAGS are its buffer's. */
#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, (const char **)&words[1], 0, 0);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    int data[128] = {0}, n = 60;
    cl_mem_flags flags = CL_MEM_COPY_HOST_PTR | (count > 4 ? atoi(words[4]) : 0);
    cl_mem buffer = clCreateBuffer(context, flags, sizeof data, data, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clSetKernelArg(kernel, 1, sizeof n, &n);
    size_t size = 64;
    for (int left = count > 2 ? atoi(words[2]) : 1; left > 0; left--)
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL);
    clFinish(queue);
    puts("the program's own words");
    return count > 3 ? atoi(words[3]) : 0;
}
