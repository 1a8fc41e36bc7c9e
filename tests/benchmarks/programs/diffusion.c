/* diffusion ROUNDS: a solver's loop of small launches. Each round smooths a row of cells and then
 * heats it by an amount of its own, so no two launches start from the same data. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>

enum { CELLS = 256, GROUP = 64 };

static const char *SOURCE =
    "kernel void smooth(global const float *from, global float *to, int n) {\n"
    "    int i = get_global_id(0);\n"
    "    float left = i > 0 ? from[i - 1] : from[i];\n"
    "    float right = i < n - 1 ? from[i + 1] : from[i];\n"
    "    to[i] = 0.25f * (left + right) + 0.5f * from[i];\n"
    "}\n"
    "kernel void heat(global const float *from, global float *to, float amount) {\n"
    "    int i = get_global_id(0);\n"
    "    to[i] = from[i] + amount;\n"
    "}\n";

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_mem from, cl_mem to,
                     const void *number) {
    size_t cells = CELLS, group = GROUP;
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &from);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &to);
    clSetKernelArg(kernel, 2, 4, number);
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &cells, &group, 0, NULL, NULL);
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    if (argc < 2 || clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 2;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel smooth = clCreateKernel(program, "smooth", NULL);
    cl_kernel heat = clCreateKernel(program, "heat", NULL);

    float cells[CELLS];
    for (int i = 0; i < CELLS; i++)
        cells[i] = (float)(i * 37 % 101);
    cl_mem row = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cells, cells, NULL);
    cl_mem scratch = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof cells, NULL, NULL);
    cl_int count = CELLS;
    for (int round = atoi(argv[1]); round > 0; round--) {
        float amount = 1.0F / (float)round;
        if (launch(queue, smooth, row, scratch, &count) ||
            launch(queue, heat, scratch, row, &amount))
            return 1;
    }
    return clEnqueueReadBuffer(queue, row, CL_TRUE, 0, sizeof cells, cells, 0, NULL, NULL) != 0;
}
