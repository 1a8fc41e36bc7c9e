/* A picture is seen through a lens, and sharpened. One pixel of the sun comes out black: the lens
 * divides 0 by 0 at its centre.
 *
 *   cc lens.c -lOpenCL -lm -o lens && ./lens [repaired]
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 96, HEIGHT = 64, SUN_X = 58, SUN_Y = 27 };

static const char *before =
    "kernel void magnify(read_only image2d_t scene, write_only image2d_t seen,\n"
    "                    sampler_t smooth, float2 centre, float radius) {\n"
    "    int2 pixel = (int2)(get_global_id(0), get_global_id(1));\n"
    "    float2 away = convert_float2(pixel) - centre;\n"
    "    float distance = length(away);\n"
    "    float zoom = 1, glint = 0;\n"
    "    if (distance < radius) {\n"
    "        float rim = distance * distance / (radius * radius);\n"
    "        zoom = 0.55f + 0.3f * rim;\n";
static const char *faulty = "        float2 outwards = away / distance;\n";
static const char *repaired = "        float2 outwards = away / max(distance, 1.0f);\n";
static const char *after =
    "        glint = -0.16f * (outwards.x + outwards.y) * rim * rim * rim;\n"
    "    }\n"
    "    float4 colour = read_imagef(scene, smooth, centre + away * zoom + 0.5f);\n"
    "    write_imagef(seen, pixel, (float4)(colour.xyz + glint, 1));\n"
    "}\n"
    "\n"
    "constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;\n"
    "\n"
    "kernel void sharpen(read_only image2d_t seen, write_only image2d_t sharp) {\n"
    "    int2 pixel = (int2)(get_global_id(0), get_global_id(1));\n"
    "    float4 around = read_imagef(seen, edge, pixel + (int2)(-1, 0));\n"
    "    around += read_imagef(seen, edge, pixel + (int2)(1, 0));\n"
    "    around += read_imagef(seen, edge, pixel + (int2)(0, -1));\n"
    "    around += read_imagef(seen, edge, pixel + (int2)(0, 1));\n"
    "    float4 own = read_imagef(seen, edge, pixel);\n"
    "    write_imagef(sharp, pixel, 1.5f * own - 0.125f * around);\n"
    "}\n";

static cl_context context;
static cl_command_queue queue;
static cl_int status;
static cl_uchar pixels[HEIGHT][WIDTH][4];

static void check(cl_int result, const char *what) {
    if (result != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", what, result);
        exit(1);
    }
}

static void blend(float *colour, float red, float green, float blue, float share) {
    share = fminf(fmaxf(share, 0), 1);
    colour[0] += (red - colour[0]) * share;
    colour[1] += (green - colour[1]) * share;
    colour[2] += (blue - colour[2]) * share;
}

/* A sunset behind three ranges of hills. */
static void paint(cl_uchar *pixel, float x, float y) {
    float colour[3] = {38, 44, 110}, sun = hypotf(x - SUN_X, y - SUN_Y);
    blend(colour, 205, 88, 128, y / 26);
    blend(colour, 255, 170, 92, (y - 20) / 20);
    blend(colour, 255, 190, 110, 0.7f - sun / 30);
    blend(colour, 255, 236, 170, 7.5f - sun);
    blend(colour, 150, 70, 115, y - 37 + 3 * sinf(x / 7) + 2 * sinf(x / 3 + 1));
    blend(colour, 88, 48, 104, y - 46 + 4 * sinf(x / 11 + 2) + sinf(x / 4));
    blend(colour, 38, 30, 74, y - 56 + 3 * sinf(x / 14 + 5) + sinf(x / 5));
    for (int i = 0; i < 4; i++)
        pixel[i] = i < 3 ? (cl_uchar)colour[i] : 255;
}

static cl_mem image(void) {
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT};
    cl_mem made = clCreateImage(context, CL_MEM_READ_WRITE, &format, &shape, NULL, &status);
    check(status, "creating an image");
    return made;
}

static cl_kernel between(cl_program program, const char *name, cl_mem from, cl_mem to) {
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, name);
    check(clSetKernelArg(kernel, 0, sizeof from, &from), name);
    check(clSetKernelArg(kernel, 1, sizeof to, &to), name);
    return kernel;
}

static void launch(cl_kernel kernel) {
    size_t global[] = {WIDTH, HEIGHT}, group[] = {16, 8};
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, group, 0, NULL, NULL), "launch");
}

int main(int count, char **words) {
    (void)words;
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating the context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "creating the queue");
    const char *source[] = {before, count > 1 ? repaired : faulty, after};
    cl_program program = clCreateProgramWithSource(context, 3, source, NULL, &status);
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "building");

    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            paint(pixels[y][x], (float)x, (float)y);
    cl_mem scene = image(), seen = image(), sharp = image();
    cl_sampler smooth =
        clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, &status);
    cl_kernel magnify = between(program, "magnify", scene, seen);
    check(clSetKernelArg(magnify, 2, sizeof smooth, &smooth), "the sampler");
    check(clSetKernelArg(magnify, 3, sizeof(cl_float2), &(cl_float2){{SUN_X, SUN_Y}}), "centre");
    check(clSetKernelArg(magnify, 4, sizeof(float), &(float){22.5f}), "radius");

    size_t origin[3] = {0}, whole[] = {WIDTH, HEIGHT, 1};
    check(clEnqueueWriteImage(queue, scene, CL_FALSE, origin, whole, 0, 0, pixels, 0, NULL, NULL),
          "upload");
    launch(magnify);
    launch(between(program, "sharpen", seen, sharp));
    check(clEnqueueReadImage(queue, sharp, CL_TRUE, origin, whole, 0, 0, pixels, 0, NULL, NULL),
          "download");
    cl_uchar *middle = pixels[SUN_Y][SUN_X];
    printf("The middle of the sun is (%d, %d, %d)\n", middle[0], middle[1], middle[2]);
    return 0;
}
