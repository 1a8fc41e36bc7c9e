/* `shared_buffers run WORD...` launches a kernel for each word, such as bump:1:16: its name, its
 * queue and its number. The word `read` reads the whole buffer back on queue 1.
 * `shared_buffers pair KERNEL KERNEL MEMORY` runs two slow kernels in turn, then the first again.
 */
#include "../../capture/programs/common.h"

static const char *SHARING =
    "kernel void bump(global int *a, int from) { a[from + get_global_id(0)] += 1; }\n"
    "kernel void twice(global int *a, int from) { a[from + get_global_id(0)] *= 2; }\n"
    "kernel void weave(global int *a, int from) { a[from + 2 * get_global_id(0)] += 1; }\n"
    "kernel void whole(global int *a, int by) { a[get_global_id(0)] += by; }\n"
    "kernel void tile(global int *a, int from) { int i = get_global_id(0);\n"
    "    for (int row = 0; row < 4; row++) a[row * 64 + from + i] += 1; }\n"
    "kernel void below(global int *a, int n) { if (get_global_id(0) < n) a[get_global_id(0)]++; }\n"
    "kernel void scatter(global int *a, int from) { a[a[from + get_global_id(0)]] += 256; }\n"
    "kernel void count(global int *a, int at) { atomic_inc(a + at); }\n"
    "kernel void step(global int *a, int by) { a[get_global_id(0)] -= by; }\n"
    "kernel void _cl_own(global int *a, int by) { a[get_global_id(0)] *= by; }\n";

static void run(void) {
    cl_program sharing = build(SHARING, "");
    cl_command_queue queues[] = {queue, new_queue(0)};
    cl_mem buffer = new_buffer(numbers);
    for (char **word = arguments + 2; *word; word++) {
        char name[32];
        int on, from;
        if (sscanf(*word, "%31[^:]:%d:%d", name, &on, &from) != 3) {
            print_ends(queues[1], buffer);
            continue;
        }
        cl_kernel kernel = clCreateKernel(sharing, name, NULL);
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
    cl_kernel kernels[16];
    cl_uint count;
    OK(clCreateKernelsInProgram(build(SHARING, ""), 16, kernels, &count));
    for (cl_uint i = 0; i < count; i++) {
        OK(clSetKernelArg(kernels[i], 0, sizeof(cl_mem), &(cl_mem){new_buffer(numbers)}));
        OK(clSetKernelArg(kernels[i], 1, sizeof(int), &(int){1}));
        launch(queue, kernels[i], 16, NULL, NULL);
    }
    OK(clFinish(queue));
    clSetKernelArg(kernels[0], 9, sizeof(int), &(int){1});
}

static const char *PAIRS =
    "typedef struct { int unused; global int *to; } Closure;\n"
    "global int carried;\n"
    "int slow(int x) { for (int i = 0; i < 9000000; i++) x = x * 69069 ^ x >> 5; return x; }\n"
    "kernel void own(global int *a) { a[0] = slow(a[0]); }\n"
    "kernel void produce(global int *a) { a[0] = carried = slow(a[0]); }\n"
    "kernel void consume(global int *a) { a[0] = slow(a[0] + carried); }\n"
    "kernel void captured(ulong2 c) { global int *a = (global int *)c.y; *a = slow(*a); }\n"
    "kernel void linked(global Closure *c) { c->to[0] = slow(c->to[0]); }\n";

/* MEMORY is buffers, parts, hosted or svm, and a number: the bytes between the two kernels' own. */
static void pair(void) {
    cl_program pairs = build(PAIRS, "-cl-std=CL2.0");
    char memory[16];
    size_t apart = 0;
    sscanf(arguments[4], "%15[^:]:%zu", memory, &apart);
    static char host[2 * BYTES] __attribute__((aligned(4096)));
    cl_mem whole = new_buffer(numbers);
    char *pool = clSVMAlloc(context, CL_MEM_READ_WRITE, 2 * BYTES, 0);
    cl_kernel kernels[3];
    for (int i = 0; i < 3; i++) {
        const char *name = arguments[2 + i % 2];
        struct {
            int unused;
            void *to;
        } closure = {0, pool + i % 2 * apart};
        cl_buffer_region region = {i % 2 * apart, 64};
        cl_mem buffer = new_buffer(numbers);
        if (!strcmp(memory, "parts"))
            buffer = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
        if (!strcmp(memory, "hosted"))
            buffer =
                clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, host + region.origin, NULL);
        kernels[i] = MADE(clCreateKernel(pairs, name, &status));
        if (!strcmp(name, "linked"))
            OK(clEnqueueSVMMemcpy(queue, CL_TRUE, closure.to = pool + BYTES,
                                  &(void *[]){NULL, pool}, sizeof closure, NO_EVENTS));
        if (!strcmp(name, "captured"))
            OK(clSetKernelArg(kernels[i], 0, sizeof closure, &closure));
        else if (!strcmp(memory, "svm"))
            OK(clSetKernelArgSVMPointer(kernels[i], 0, closure.to));
        else
            OK(clSetKernelArg(kernels[i], 0, sizeof buffer, &buffer));
    }
    if (arguments[5]) /* an upload of what the first kernel will change */
        OK(clEnqueueWriteBuffer(queue, whole, CL_FALSE, 0, 4, pool, NO_EVENTS));
    for (int i = 0; i < 3; i++)
        launch(queue, kernels[i], 1, NULL, NULL);
    OK(clFinish(queue));
}

int main(int count, char **words) {
    (void)count;
    return run_scenario((struct scenario[]){SCENARIO(run), SCENARIO(all), SCENARIO(pair), {0}},
                        words);
}
