/* A sound simulation of five steps, each with every kind of transfer and four kernels.
 * `advance` is chaotic, so a difference in its rounding grows, and reaches all the others. */
#include "../../first_device.h"

enum { ITEMS = 256, GROUP = 64, STEPS = 5, KERNELS = 4, PART = 64, OFFSET = 128 };

#define KERNEL(name, type, body)                                       \
    {name, "kernel void " name "(global const float *in, global " type \
           " *out, int t) {\n"                                         \
           "int i = get_global_id(0); float x = in[i];\n" body "\n}"}

static const char *const kernels[KERNELS][2] = {
    KERNEL("advance", "float", "out[i] = 3.9f * x - 3.9f * x * x;"),
    KERNEL("particles", "float4",
           "out[i] = (float4)(x * 1e7f, sqrt(x) * 1e7f, 1e-3f * exp(x), as_float(i - 99));"),
    KERNEL("shade", "uchar", "out[i] = x < 0.5f ? convert_uchar_sat_rte(x * 600) : i >> 1;"),
    KERNEL("sum", "int",
           "local int part[64]; int l = get_local_id(0); part[l] = x * 1000 - 500;\n"
           "barrier(CLK_LOCAL_MEM_FENCE); atomic_add(out + l, part[63 - l] / 3);"),
};

int main(void) {
    cl_bool blocking = !getenv("STEPS_WAIT_LATER");
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

    static float values[4 * ITEMS], seen[PART];
    for (int i = 0; i < 4 * ITEMS; i++)
        values[i] = 0.1f + 0.003f * (float)(i % ITEMS);
    cl_mem state = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    cl_kernel built[KERNELS];
    cl_mem outputs[KERNELS];
    for (int k = 0; k < KERNELS; k++) {
        const char *source = kernels[k][1];
        cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
        check(clBuildProgram(program, 0, NULL, "", NULL, NULL));
        built[k] = clCreateKernel(program, kernels[k][0], NULL);
        outputs[k] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    }

    for (int t = 0; t < STEPS; t++) {
        int start = 1000 + t;
        check(clEnqueueFillBuffer(queue, outputs[3], &start, 4, 0, sizeof start * GROUP, 0, NULL,
                                  NULL));
        check(clEnqueueWriteBuffer(queue, state, blocking, OFFSET, sizeof seen, &values[7 * t + 1],
                                   0, NULL, NULL));
        for (int k = 0; k < KERNELS; k++) {
            check(clSetKernelArg(built[k], 0, sizeof(cl_mem), &state));
            check(clSetKernelArg(built[k], 1, sizeof(cl_mem), &outputs[k]));
            check(clSetKernelArg(built[k], 2, sizeof t, &t));
            check(clEnqueueNDRangeKernel(queue, built[k], 1, NULL, &(size_t){ITEMS},
                                         &(size_t){GROUP}, 0, NULL, NULL));
        }
        check(clEnqueueReadBuffer(queue, outputs[1], blocking, 16 * 200 + 4 * t, sizeof seen, seen,
                                  0, NULL, NULL));
        check(clEnqueueCopyBuffer(queue, outputs[0], state, 0, 4, sizeof(float) * (ITEMS - 2), 0,
                                  NULL, NULL));
        check(clFinish(queue));
    }
    printf("%.9g\n", (double)seen[0]);
    return 0;
}
