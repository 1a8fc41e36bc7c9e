/* Four long, independent kernels, each far too small to fill a device, submitted in four ways.
 *
 *   cc small_kernels.c -lOpenCL -o small_kernels && ./small_kernels FORM [ROUNDS]
 *
 *   finish-each   a queue each, as a careless runtime does it: the program is built again for
 *                 every kernel, and every submission is followed by a finish
 *   in-order      one in-order queue
 *   out-of-order  one out-of-order queue
 *   queue-each    a queue each, and one wait at the end
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KERNELS = 4, ITEMS = 512 };

static const char *source =
    "kernel void iterate(global float *out, int rounds) {\n"
    "    float x = 0.1f + get_global_id(0) / 1024.0f;\n"
    "    for (int i = 0; i < rounds; i++)\n"
    "        x = 3.2f * x * (1.0f - x);\n"
    "    out[get_global_id(0)] = x;\n"
    "}\n";

static cl_int status;

static void check(cl_int result, const char *what) {
    if (result != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", what, result);
        exit(1);
    }
}

static cl_program build(cl_context context) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "creating the program");
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "building");
    return program;
}

int main(int argc, char **argv) {
    const char *form = argc > 1 ? argv[1] : "";
    bool finish_each = !strcmp(form, "finish-each"), out_of_order = !strcmp(form, "out-of-order");
    bool queue_each = finish_each || !strcmp(form, "queue-each");
    if (!queue_each && !out_of_order && strcmp(form, "in-order")) {
        fprintf(stderr, "usage: %s finish-each|in-order|out-of-order|queue-each [ROUNDS]\n", *argv);
        return 2;
    }

    cl_platform_id platform;
    cl_device_id device;
    cl_device_type type;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    check(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL), "asking its type");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating the context");
    cl_int rounds = argc > 2 ? atoi(argv[2]) : type & CL_DEVICE_TYPE_CPU ? 40000 : 1500000;

    cl_command_queue queues[KERNELS];
    cl_kernel kernels[KERNELS];
    cl_mem results[KERNELS];
    cl_program program = NULL;
    for (int k = 0; k < KERNELS; k++) {
        cl_command_queue_properties flags =
            out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
        queues[k] = k == 0 || queue_each ? clCreateCommandQueue(context, device, flags, &status)
                                         : queues[0];
        check(status, "creating a queue");
        if (k == 0 || finish_each)
            program = build(context);
        kernels[k] = clCreateKernel(program, "iterate", &status);
        check(status, "creating a kernel");
        results[k] =
            clCreateBuffer(context, CL_MEM_WRITE_ONLY, ITEMS * sizeof(float), NULL, &status);
        check(status, "creating a buffer");
        check(clSetKernelArg(kernels[k], 0, sizeof(cl_mem), &results[k]), "setting out");
        check(clSetKernelArg(kernels[k], 1, sizeof rounds, &rounds), "setting rounds");
    }

    size_t items = ITEMS;
    for (int k = 0; k < KERNELS; k++) {
        check(clEnqueueNDRangeKernel(queues[k], kernels[k], 1, NULL, &items, &items, 0, NULL, NULL),
              "launching");
        check(finish_each ? clFinish(queues[k]) : clFlush(queues[k]), "submitting");
    }
    for (int k = 0; !finish_each && k < (queue_each ? KERNELS : 1); k++)
        check(clFinish(queues[k]), "finishing");

    float values[ITEMS];
    check(clEnqueueReadBuffer(queues[0], results[0], CL_TRUE, 0, sizeof values, values, 0, NULL,
                              NULL),
          "reading");
    printf("%d kernels of %d rounds; the first value is %.3f\n", KERNELS, rounds, values[0]);
    return 0;
}
