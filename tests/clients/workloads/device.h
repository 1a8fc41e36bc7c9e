/* The first device of the first platform, and buffers of repeatable random numbers on it. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                        \
    do {                                                                   \
        int status = (call);                                               \
        if (status) {                                                      \
            fprintf(stderr, "line %d failed with %d\n", __LINE__, status); \
            exit(1);                                                       \
        }                                                                  \
    } while (0)

static cl_context context;
static cl_command_queue queue;

static void open_device(void) {
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
}

/* Floats or doubles, by their size, from `least` to `least` + 1. */
static cl_mem random_buffer(size_t count, size_t size, double least) {
    void *values = malloc(count * size);
    for (size_t i = 0; i < count; i++) {
        double value = least + drand48();
        if (size == sizeof(float))
            ((float *)values)[i] = (float)value;
        else
            ((double *)values)[i] = value;
    }
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * size, values, NULL);
    free(values);
    return buffer;
}
