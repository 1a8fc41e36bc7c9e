/* `slices run WORD...` launches a kernel for each word, such as bump:1:16: its name, its queue
 * and its offset. The word `read` reads the whole buffer back on queue 1.
 */
#include "../../capture/programs/common.h"

static const char *SLICING =
    "kernel void bump(global int *a, int from) { a[from + get_global_id(0)] += 1; }\n"
    "kernel void twice(global int *a, int from) { a[from + get_global_id(0)] *= 2; }\n"
    "kernel void weave(global int *a, int from) { a[from + 2 * get_global_id(0)] += 1; }\n"
    "kernel void whole(global int *a, int by) { a[get_global_id(0)] += by; }\n"
    "kernel void step(global int *a, int by) { a[get_global_id(0)] -= by; }\n"
    "kernel void _cl_own(global int *a, int by) { a[get_global_id(0)] *= by; }\n";

static void run(void) {
    cl_program sliced = build(SLICING, "");
    cl_command_queue queues[] = {queue, new_queue(0)};
    cl_mem buffer = new_buffer(numbers);
    for (char **word = arguments + 2; *word; word++) {
        char name[32];
        int on, from;
        if (sscanf(*word, "%31[^:]:%d:%d", name, &on, &from) != 3) {
            print_ends(queues[1], buffer);
            continue;
        }
        cl_kernel kernel = clCreateKernel(sliced, name, NULL);
        if (!kernel)
            continue;
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        OK(clSetKernelArg(kernel, 1, sizeof from, &from));
        launch(queues[on], kernel, 16, NULL, NULL);
    }
    OK(clFinish(queues[0]));
    OK(clFinish(queues[1]));
}

/* Launches every kernel, without naming any. */
static void all(void) {
    cl_kernel kernels[8];
    cl_uint count;
    OK(clCreateKernelsInProgram(build(SLICING, ""), 8, kernels, &count));
    for (cl_uint i = 0; i < count; i++) {
        OK(clSetKernelArg(kernels[i], 0, sizeof(cl_mem), &(cl_mem){new_buffer(numbers)}));
        OK(clSetKernelArg(kernels[i], 1, sizeof(int), &(int){1}));
        launch(queue, kernels[i], 16, NULL, NULL);
    }
    OK(clFinish(queue));
    clSetKernelArg(kernels[0], 9, sizeof(int), &(int){1});
}

int main(int count, char **words) {
    (void)count;
    return run_scenario((struct scenario[]){SCENARIO(run), SCENARIO(all), {0}}, words);
}
