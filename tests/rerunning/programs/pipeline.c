/* Launches the kernels of pipeline.cl, which between them take every kind of argument. */
#include "../../first_device.h"

#define COUNT 512
#define SET(index, value) check(clSetKernelArg(kernel, index, sizeof(value), &(value)))

static cl_command_queue queue;

static void launch(cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
                   const size_t *local) {
    check(clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, 0, NULL, NULL));
}

int main(int count, char **words) {
    static char source[4096];
    FILE *file = count > 1 ? fopen(words[1], "r") : NULL;
    if (!file)
        return 2;
    size_t length = fread(source, 1, sizeof source, file);
    fclose(file);

    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program =
        clCreateProgramWithSource(context, 1, &(const char *){source}, &length, NULL);
    check(clBuildProgram(program, 0, NULL, "-D SCALE=2", NULL, NULL));

    static cl_int zeros[COUNT];
    cl_mem numbers = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    cl_mem totals = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 64, zeros, NULL);
    cl_mem floats = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    cl_buffer_region region = {sizeof zeros / 2, sizeof zeros / 2};
    cl_mem upper = clCreateSubBuffer(numbers, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);

    struct {
        cl_int add;
        cl_char flip;
        cl_float unused;
    } step = {5, 0, 0};
    cl_int2 by = {{0, 3}};
    cl_kernel kernel = clCreateKernel(program, "count", NULL);
    SET(0, numbers);
    check(clSetKernelArg(kernel, 1, sizeof(cl_mem), NULL));
    SET(2, step);
    SET(3, by);
    launch(kernel, 1, (size_t[]){32}, (size_t[]){COUNT - 32}, NULL);

    kernel = clCreateKernel(program, "halves", NULL);
    SET(0, numbers);
    SET(1, upper);
    launch(kernel, 1, NULL, (size_t[]){COUNT / 2}, (size_t[]){32});

    kernel = clCreateKernel(program, "sums", NULL);
    SET(0, numbers);
    SET(1, totals);
    check(clSetKernelArg(kernel, 2, 32 * sizeof(cl_int), NULL));
    launch(kernel, 1, NULL, (size_t[]){COUNT}, (size_t[]){32});

    kernel = clCreateKernel(program, "thirds", NULL);
    SET(0, numbers);
    SET(1, floats);
    launch(kernel, 2, NULL, (size_t[]){32, COUNT / 32}, (size_t[]){8, 4});
    check(clFinish(queue));
    return 0;
}
