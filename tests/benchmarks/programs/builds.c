/* Four programs, each built just before its kernel. `builds FOLDER` follows the advice of
 * `build-time`: it keeps the binaries there, and loads those that it finds. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

static cl_device_id device;
static cl_context context;
static unsigned char binary[1 << 22];

static cl_program build(int number, const char *folder) {
    char text[128], path[4096];
    (void)snprintf(text, sizeof text, "kernel void k(global int *a) { *a += %d; }", number);
    (void)snprintf(path, sizeof path, "%s/%d.bin", folder ? folder : "", number);
    FILE *file = folder ? fopen(path, "rb") : NULL;
    size_t size = file ? fread(binary, 1, sizeof binary, file) : 0;
    const unsigned char *bytes = binary;
    cl_program program =
        file ? clCreateProgramWithBinary(context, 1, &device, &size, &bytes, NULL, NULL)
             : clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    if (folder && !file && (file = fopen(path, "wb"))) {
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, (void *)&bytes, NULL);
        (void)fwrite(binary, 1, size, file);
    }
    if (file)
        (void)fclose(file);
    return program;
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    int sum = 0;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof sum, &sum, NULL);
    for (int i = 1; i <= 4; i++) {
        cl_kernel kernel = clCreateKernel(build(i, argc > 1 ? argv[1] : NULL), "k", NULL);
        clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
    }
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof sum, &sum, 0, NULL, NULL);
    return sum != 10;
}
