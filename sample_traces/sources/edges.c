/* An image pipeline: upload, blur, gradient, copy, threshold, download.
 *
 *   cc edges.c -lOpenCL -o edges && ./edges
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 32, PIXELS = SIDE * SIDE, BYTES = PIXELS * 4, TILE = 8 };

static const char *source =
    "float pixel(global const float *image, int x, int y) {\n"
    "    return image[clamp(y, 0, SIDE - 1) * SIDE + clamp(x, 0, SIDE - 1)];\n"
    "}\n"
    "\n"
    "kernel void blur(global const float *image, global float *smooth) {\n"
    "    int x = get_global_id(0), y = get_global_id(1);\n"
    "    float sum = 4 * pixel(image, x, y);\n"
    "    sum += pixel(image, x - 1, y) + pixel(image, x + 1, y);\n"
    "    sum += pixel(image, x, y - 1) + pixel(image, x, y + 1);\n"
    "    smooth[y * SIDE + x] = sum / 8;\n"
    "}\n"
    "\n"
    "kernel void gradient(global const float *smooth, global float *slope) {\n"
    "    int x = get_global_id(0), y = get_global_id(1);\n"
    "    float across = pixel(smooth, x + 1, y) - pixel(smooth, x - 1, y);\n"
    "    float down = pixel(smooth, x, y + 1) - pixel(smooth, x, y - 1);\n"
    "    slope[y * SIDE + x] = sqrt(across * across + down * down);\n"
    "}\n"
    "\n"
    "kernel void threshold(global float *edges, global int *count, float least) {\n"
    "    int i = get_global_id(1) * SIDE + get_global_id(0);\n"
    "    if (edges[i] < least)\n"
    "        edges[i] = 0;\n"
    "    else\n"
    "        atomic_inc(count);\n"
    "}\n";

static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_int status;

static void check(cl_int result, const char *what) {
    if (result != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", what, result);
        exit(1);
    }
}

static cl_mem buffer(size_t size) {
    cl_mem made = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
    check(status, "creating a buffer");
    return made;
}

static void launch(const char *name, cl_mem first, cl_mem second, const float *third) {
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, name);
    check(clSetKernelArg(kernel, 0, sizeof first, &first), name);
    check(clSetKernelArg(kernel, 1, sizeof second, &second), name);
    if (third)
        check(clSetKernelArg(kernel, 2, sizeof *third, third), name);
    size_t global[] = {SIDE, SIDE}, group[] = {TILE, TILE};
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, group, 0, NULL, NULL), name);
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating the context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "creating the queue");
    program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(clBuildProgram(program, 0, NULL, "-DSIDE=32", NULL, NULL), "building");

    /* A bright disc on a ramp. */
    float pixels[PIXELS];
    for (int i = 0; i < PIXELS; i++) {
        int x = i % SIDE - 15, y = i / SIDE - 16;
        pixels[i] = (x * x + y * y < 100 ? 200 : 0) + i % SIDE;
    }
    cl_mem image = buffer(BYTES), smooth = buffer(BYTES), slope = buffer(BYTES);
    cl_mem edges = buffer(BYTES), count = buffer(sizeof(cl_int));
    cl_int found = 0;

    check(clEnqueueWriteBuffer(queue, image, CL_FALSE, 0, BYTES, pixels, 0, NULL, NULL), "upload");
    check(clEnqueueFillBuffer(queue, count, &found, sizeof found, 0, sizeof found, 0, NULL, NULL),
          "fill");
    launch("blur", image, smooth, NULL);
    launch("gradient", smooth, slope, NULL);
    check(clEnqueueCopyBuffer(queue, slope, edges, 0, 0, BYTES, 0, NULL, NULL), "copy");
    launch("threshold", edges, count, &(float){60});
    check(clEnqueueReadBuffer(queue, edges, CL_FALSE, 0, BYTES, pixels, 0, NULL, NULL), "download");
    check(clEnqueueReadBuffer(queue, count, CL_TRUE, 0, sizeof found, &found, 0, NULL, NULL),
          "download");
    printf("%d of %d pixels lie on an edge\n", found, PIXELS);
    return 0;
}
