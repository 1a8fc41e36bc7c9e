/* Launches the kernels that it is told to, on 512 work-items in groups of 256.
 *
 *   launches SOURCE.cl OPTIONS KERNEL,ARGUMENT,... ...
 *
 * An argument is bN, for buffer N, or a number. Buffer 0 holds floats, and the rest are unwritten.
 */
#include "../../first_device.h"
#include <string.h>

enum { ITEMS = 512, GROUP = 256, BUFFERS = 5 };

int main(int count, char **words) {
    static char text[1 << 16];
    FILE *file = count > 2 ? fopen(words[1], "r") : NULL;
    if (!file || !fread(text, 1, sizeof text - 1, file))
        return 2;

    cl_int status;
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    cl_program program =
        clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, &status);
    check(clBuildProgram(program, 0, NULL, words[2], NULL, NULL));

    float values[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        values[i] = 1 + i / 7.0f;
    cl_mem buffers[BUFFERS];
    for (int i = 0; i < BUFFERS; i++)
        buffers[i] = clCreateBuffer(context, i ? CL_MEM_READ_WRITE : CL_MEM_COPY_HOST_PTR,
                                    sizeof values, i ? NULL : values, &status);

    for (int i = 3; i < count; i++) {
        cl_kernel kernel = clCreateKernel(program, strtok(words[i], ","), &status);
        check(status);
        cl_uint index = 0;
        for (char *word; (word = strtok(NULL, ",")); index++)
            check(*word == 'b'
                      ? clSetKernelArg(kernel, index, sizeof(cl_mem), &buffers[atoi(word + 1)])
                      : clSetKernelArg(kernel, index, sizeof(cl_int), &(cl_int){atoi(word)}));
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){GROUP}, 0,
                                     NULL, NULL));
    }
    check(clFinish(queue));
    return 0;
}
