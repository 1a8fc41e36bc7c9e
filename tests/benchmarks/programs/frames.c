/* An image pipeline on 1080p frames: 16 kernels, each run four times a frame, and one more kernel
 * at the very end. As in OpenCV, the host waits only for a frame's result. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 1920, HEIGHT = 1080, PIXELS = WIDTH * HEIGHT, FRAMES = 3, PASSES = 4 };

static const char *PRELUDE =
    "#define AT(dx, dy) in[clamp(y + dy, 0, 1079) * 1920 + "
    "clamp(x + dx, 0, 1919)]\n";
/* Each reads what the one before it wrote, unless it names another stage. */
static const struct stage {
    const char *name, *in, *out, *value;
    int from;
} STAGES[] = {
    {"gain", "uchar", "uchar", "min(AT(0, 0) + 3 * pass, 255)", -1},
    {"blur_x", "uchar", "uchar", "(AT(-1, 0) + 2 * AT(0, 0) + AT(1, 0)) / 4", 0},
    {"blur_y", "uchar", "uchar", "(AT(0, -1) + 2 * AT(0, 0) + AT(0, 1)) / 4", 1},
    {"sobel_x", "uchar", "float", "AT(1, 0) - AT(-1, 0)", 2},
    {"sobel_y", "uchar", "float", "AT(0, 1) - AT(0, -1)", 2},
    {"energy", "float", "float", "AT(0, 0) * AT(0, 0) + AT(1, 0) * AT(1, 0)", 4},
    {"magnitude", "float", "float", "sqrt(AT(0, 0))", 5},
    {"to_bytes", "float", "uchar", "min(AT(0, 0) * 8, 255.f)", 6},
    {"threshold", "uchar", "uchar", "AT(0, 0) > 40 ? 255 : 0", 7},
    {"dilate", "uchar", "uchar", "max(max(AT(-1, 0), AT(1, 0)), AT(0, 0))", 8},
    {"erode", "uchar", "uchar", "min(min(AT(0, -1), AT(0, 1)), AT(0, 0))", 9},
    {"invert", "uchar", "uchar", "255 - AT(0, 0)", 10},
    {"laplace", "uchar", "short", "AT(-1, 0) + AT(1, 0) - 2 * AT(0, 0)", 2},
    {"absolute", "short", "uchar", "abs(AT(0, 0))", 12},
    {"shift", "uchar", "uchar", "AT(5, 3)", 0},
    {"posterise", "uchar", "uchar", "AT(0, 0) & 0xE0", 14},
    {"last", "uchar", "float", "AT(0, 0) / 255.f", 2},
};
enum { COUNT = sizeof STAGES / sizeof *STAGES };

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    static char source[1 << 14];
    int length = snprintf(source, sizeof source, "%s", PRELUDE);
    for (const struct stage *s = STAGES; s < STAGES + COUNT; s++)
        length += snprintf(source + length, sizeof source - (size_t)length,
                           "kernel void %s(global const %s *in, global %s *out, int pass) {\n"
                           "    int x = get_global_id(0), y = get_global_id(1);\n"
                           "    out[y * 1920 + x] = %s;\n}\n",
                           s->name, s->in, s->out, s->value);
    cl_program program = clCreateProgramWithSource(context, 1, &(const char *){source}, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL) != CL_SUCCESS)
        return 1;

    cl_mem frame = clCreateBuffer(context, 0, PIXELS, NULL, NULL), outputs[COUNT];
    cl_kernel kernels[COUNT];
    for (int i = 0; i < COUNT; i++) {
        size_t size = *STAGES[i].out == 'f' ? 4 : *STAGES[i].out == 's' ? 2 : 1;
        outputs[i] = clCreateBuffer(context, 0, size * PIXELS, NULL, NULL);
        kernels[i] = clCreateKernel(program, STAGES[i].name, NULL);
        clSetKernelArg(kernels[i], 0, sizeof frame, i ? &outputs[STAGES[i].from] : &frame);
        clSetKernelArg(kernels[i], 1, sizeof frame, &outputs[i]);
    }
    static unsigned char picture[PIXELS];
    size_t global[] = {WIDTH, HEIGHT}, local[] = {16, 8};
    for (int number = 0; number < FRAMES; number++) {
        for (int i = 0; i < PIXELS; i++) { /* squares on a slope, with a sensor's noise */
            int x = i % WIDTH + 7 * number, y = i / WIDTH;
            picture[i] = (unsigned char)((x + y) / 20 + (x / 90 + y / 90) % 2 * 70 + random() % 8);
        }
        clEnqueueWriteBuffer(queue, frame, CL_TRUE, 0, PIXELS, picture, 0, NULL, NULL);
        for (int pass = 0; pass < PASSES; pass++) {
            int count = number == FRAMES - 1 && pass == PASSES - 1 ? COUNT : COUNT - 1;
            for (int i = 0; i < count; i++) {
                clSetKernelArg(kernels[i], 2, sizeof pass, &pass);
                clEnqueueNDRangeKernel(queue, kernels[i], 2, NULL, global, local, 0, NULL, NULL);
            }
        }
        if (clEnqueueReadBuffer(queue, outputs[0], CL_TRUE, 0, PIXELS, picture, 0, NULL, NULL))
            return 1;
    }
    return 0;
}
