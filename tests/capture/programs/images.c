/* PROGRAM SCENARIO [WORD]: images of 8 x 4 x 3 texels, as far as their kinds go. */
#include "common.h"

enum { WIDTH = 8, ROWS = 4, SLICES = 3, TEXEL = 4, ROW_PITCH = 48, SLICE_PITCH = 240 };
enum { MOST = WIDTH * ROWS * SLICES * TEXEL };

static const size_t ZERO[3];
static const cl_image_format WHOLE = {CL_RGBA, CL_UNSIGNED_INT8}, UNIT = {CL_RGBA, CL_UNORM_INT8};
static unsigned char bytes[2048];

struct image {
    cl_mem handle;
    size_t size[3];
    size_t slice_pitch; /* in `bytes`, where it has layers or slices */
};

static struct image new_image(cl_mem_object_type kind, cl_image_format format, cl_mem_flags flags) {
    int has_slices = kind == CL_MEM_OBJECT_IMAGE2D_ARRAY || kind == CL_MEM_OBJECT_IMAGE3D;
    int is_1d_array = kind == CL_MEM_OBJECT_IMAGE1D_ARRAY, given = flags & CL_MEM_COPY_HOST_PTR;
    struct image image = {
        .size = {WIDTH, kind == CL_MEM_OBJECT_IMAGE1D ? 1 : ROWS, has_slices ? SLICES : 1},
        .slice_pitch = has_slices ? SLICE_PITCH : is_1d_array * ROW_PITCH};
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = i * 7 + i / 256;
    cl_image_desc shape = {.image_type = kind,
                           .image_width = WIDTH,
                           .image_height = ROWS,
                           .image_depth = SLICES,
                           .image_array_size = is_1d_array ? ROWS : SLICES,
                           .image_row_pitch = given ? ROW_PITCH : 0,
                           .image_slice_pitch = given ? image.slice_pitch : 0};
    image.handle =
        MADE(clCreateImage(context, flags, &format, &shape, given ? bytes : NULL, &status));
    return image;
}

static struct image flat(cl_image_format format, cl_mem_flags flags) {
    return new_image(CL_MEM_OBJECT_IMAGE2D, format, flags);
}

static void print(struct image image) {
    unsigned char texels[MOST];
    OK(clEnqueueReadImage(queue, image.handle, CL_TRUE, ZERO, image.size, 0, 0, texels, NO_EVENTS));
    for (size_t i = 0; i < image.size[0] * image.size[1] * image.size[2] * TEXEL; i++)
        printf("%02x", texels[i]);
    puts("");
}

static cl_kernel kernel_of(const char *name, int count, const cl_mem *objects) {
    static char source[4096];
    char path[] = __FILE__ "l"; /* images.cl */
    FILE *file = fopen(path, "r");
    OK(!file || !fread(source, 1, sizeof source - 1, file) || fclose(file));
    cl_kernel kernel = MADE(clCreateKernel(build(source, ""), name, &status));
    for (int i = 0; i < count; i++)
        OK(clSetKernelArg(kernel, i, sizeof(cl_mem), &objects[i]));
    return kernel;
}

static void run(cl_kernel kernel, const size_t *size) {
    size_t group[] = {4, size[1] > 1 ? 2 : 1, 1};
    OK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, size, group, NO_EVENTS));
}

/* transfers KIND: each sort, on a region of 2 x 2 x 2. KIND is OpenCL's number. */
static void transfers(void) {
    cl_mem_object_type kind = strtol(arguments[2], NULL, 0);
    struct image a = new_image(kind, WHOLE, CL_MEM_COPY_HOST_PTR);
    struct image b = new_image(kind, WHOLE, CL_MEM_COPY_HOST_PTR);
    size_t y = a.size[1] > 1, z = a.size[2] > 1, region[] = {2, 1 + y, 1 + z}, row, slice;
    size_t first[] = {1, y, z}, second[] = {3, 2 * y, 0}, third[] = {6, 0, z};
    cl_mem buffer = new_buffer(numbers);
    OK(clEnqueueWriteImage(queue, a.handle, CL_TRUE, first, region, ROW_PITCH, a.slice_pitch,
                           bytes + 1001, NO_EVENTS));
    OK(clEnqueueFillImage(queue, a.handle, (cl_uint[]){1, 2, 3, 4}, second, region, NO_EVENTS));
    OK(clEnqueueCopyImage(queue, a.handle, b.handle, first, third, region, NO_EVENTS));
    OK(clEnqueueCopyImageToBuffer(queue, b.handle, buffer, third, region, 16, NO_EVENTS));
    OK(clEnqueueCopyBufferToImage(queue, buffer, b.handle, 12, first, region, NO_EVENTS));
    char *held = MADE(clEnqueueMapImage(queue, a.handle, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, third,
                                        region, &row, &slice, NO_EVENTS, &status));
    held[1] = 99;
    OK(clEnqueueUnmapMemObject(queue, a.handle, held, NO_EVENTS));
    OK(clEnqueueReadImage(queue, a.handle, CL_TRUE, second, region, ROW_PITCH, a.slice_pitch, bytes,
                          NO_EVENTS));
    print(a);
    print(b);
}

/* The first channel lies midway between two that the image can hold. */
static void fill(void) {
    struct image image = flat(UNIT, 0);
    OK(clEnqueueFillImage(queue, image.handle, (float[]){0.5f, 0.2f, 2, 1}, ZERO, image.size,
                          NO_EVENTS));
    print(image);
}

/* shift [hidden]: with the word, the host has no access to its input. */
static void shift(void) {
    struct image in = flat(UNIT, CL_MEM_COPY_HOST_PTR | (arguments[2] ? CL_MEM_HOST_NO_ACCESS : 0));
    struct image out = flat(UNIT, 0);
    cl_kernel kernel = kernel_of("shift", 2, (cl_mem[]){in.handle, out.handle});
    cl_sampler sampler =
        MADE(clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR, &status));
    OK(clSetKernelArg(kernel, 2, sizeof sampler, &sampler));
    run(kernel, out.size);
    print(out);
}

static void kinds(void) {
    cl_mem_object_type each[] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_ARRAY,
                                 CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D};
    cl_mem objects[5];
    for (int i = 0; i < 4; i++)
        objects[i] = new_image(each[i], WHOLE, CL_MEM_COPY_HOST_PTR).handle;
    objects[4] = MADE(clCreateBuffer(context, 0, 4 * MOST, NULL, &status));
    run(kernel_of("gather", 5, objects), (size_t[]){WIDTH, ROWS, SLICES});
    OK(clFinish(queue));
}

static void alias(void) {
    cl_mem buffer = new_buffer(numbers);
    cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = WIDTH, .buffer = buffer};
    cl_mem line = MADE(clCreateImage(context, CL_MEM_READ_ONLY, &WHOLE, &shape, NULL, &status));
    run(kernel_of("alias", 2, (cl_mem[]){line, buffer}), (size_t[]){WIDTH, 1, 1});
    OK(clFinish(queue));
}

/* Both images lie over buffers, with a pitch, and the program lets go of those. */
static void pitched(void) {
    cl_mem images[2];
    for (int i = 0; i < 2; i++) {
        cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                               .image_width = WIDTH,
                               .image_height = ROWS,
                               .image_row_pitch = BYTES / ROWS,
                               .buffer = new_buffer(numbers)};
        images[i] = MADE(clCreateImage(context, 0, &UNIT, &shape, NULL, &status));
        OK(clReleaseMemObject(shape.buffer));
    }
    cl_kernel kernel = kernel_of("shift", 2, images);
    cl_sampler sampler =
        MADE(clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, &status));
    OK(clSetKernelArg(kernel, 2, sizeof sampler, &sampler));
    run(kernel, (size_t[]){WIDTH, ROWS, 1});
    print((struct image){images[1], {WIDTH, ROWS, 1}, 0});
}

static void beyond(void) {
    struct image in = flat(UNIT, CL_MEM_COPY_HOST_PTR), out = flat(UNIT, 0);
    run(kernel_of("beyond", 2, (cl_mem[]){in.handle, out.handle}), out.size);
    OK(clFinish(queue));
}

static void edges(void) {
    cl_mem objects[] = {flat(UNIT, CL_MEM_COPY_HOST_PTR).handle, flat(UNIT, 0).handle,
                        new_buffer(numbers)};
    run(kernel_of("edges", 3, objects), (size_t[]){WIDTH, ROWS, 1});
    OK(clFinish(queue));
}

/* unordered X: two queues write four columns each, from 0 and from X. */
static void unordered(void) {
    struct image image = flat(WHOLE, 0);
    cl_command_queue other = new_queue(0);
    size_t half[] = {4, ROWS, 1}, second[] = {atoi(arguments[2]), 0, 0};
    OK(clEnqueueWriteImage(queue, image.handle, CL_FALSE, ZERO, half, 0, 0, bytes, NO_EVENTS));
    OK(clEnqueueWriteImage(other, image.handle, CL_FALSE, second, half, 0, 0, bytes, NO_EVENTS));
    OK(clFinish(queue));
    OK(clFinish(other));
}

/* mapped X: four columns from X are written, while the first four are mapped. */
static void mapped(void) {
    struct image image = flat(WHOLE, CL_MEM_COPY_HOST_PTR);
    size_t half[] = {4, ROWS, 1}, second[] = {atoi(arguments[2]), 0, 0}, row;
    void *held = MADE(clEnqueueMapImage(queue, image.handle, CL_TRUE, CL_MAP_READ, ZERO, half, &row,
                                        NULL, NO_EVENTS, &status));
    OK(clEnqueueWriteImage(queue, image.handle, CL_TRUE, second, half, 0, 0, bytes, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(queue, image.handle, held, NO_EVENTS));
    OK(clFinish(queue));
}

/* Only the left half of the input is ever written. */
static void half_written(void) {
    struct image in = flat(UNIT, 0), out = flat(UNIT, 0);
    OK(clEnqueueWriteImage(queue, in.handle, CL_TRUE, ZERO, (size_t[]){4, ROWS, 1}, 0, 0, bytes,
                           NO_EVENTS));
    run(kernel_of("beyond", 2, (cl_mem[]){in.handle, out.handle}), (size_t[]){4, ROWS, 1});
    OK(clFinish(queue));
}

int main(int count, char **words) {
    (void)count;
    static const struct scenario all[] = {
        SCENARIO(transfers), SCENARIO(fill),    SCENARIO(shift),        SCENARIO(kinds),
        SCENARIO(alias),     SCENARIO(pitched), SCENARIO(beyond),       SCENARIO(edges),
        SCENARIO(unordered), SCENARIO(mapped),  SCENARIO(half_written), {0}};
    return run_scenario(all, words);
}
