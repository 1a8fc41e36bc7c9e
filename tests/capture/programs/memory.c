/* Kernels whose memory is hard to capture. SVM is coarse-grained, and the host never touches it. */
#include "common.h"

#include <stdint.h>

/* Clang 15 allows a pointer in a struct only after a parameter of its type, as `scale` has. */
static const char *KERNELS =
    "typedef struct { long count; global float *data; } View;\n"
    "typedef struct Node { global struct Node *next; long value; } Node;\n"
    "typedef struct { global Node *first; } List;\n"
    "kernel void scale(global float *none, View in, View out, float by) {\n"
    "    out.data[get_global_id(0)] = in.data[get_global_id(0)] * by;\n"
    "}\n"
    "kernel void reverse(global List *list) {\n"
    "    global Node *done = 0;\n"
    "    for (global Node *node = list->first, *next; node; done = node, node = next) {\n"
    "        next = node->next;\n"
    "        node->next = done;\n"
    "    }\n"
    "    list->first = done;\n"
    "}\n"
    "kernel void digits(global List *list, global int *out) {\n"
    "    int number = 0;\n"
    "    for (global Node *node = list->first; node; node = node->next)\n"
    "        number = 10 * number + node->value;\n"
    "    out[0] = number;\n"
    "}\n"
    "kernel void span(global int *begin, global int *end, global ulong *out) {\n"
    "    out[0] = 0;\n"
    "    for (global int *at = begin; at != end; at++)\n"
    "        out[0] += *at;\n"
    "    out[1] = end[-1] + (end - 1)[-1];\n"
    "    out[2] = (ulong)(begin + 3);\n"
    "    out[3] = (ulong)end;\n"
    "}\n"
    "kernel void thirds(global ulong *numbers, ulong given) {\n"
    "    numbers[1] = numbers[0] / 3 + given % 1000003;\n"
    "}\n"
    "kernel void unmask(global int *out, ulong masked) {\n"
    "    out[0] = 1;\n"
    "    out[1] = *(global int *)~masked;\n"
    "    out[out[1] ? 2 : 1 << 20] = 3;\n"
    "}\n"
    "kernel void wait_for(volatile global int *flag, int value) {\n"
    "    while (flag[1] != value) {}\n"
    "}\n"
    "kernel void poke(global int *data, global int *none) {\n"
    "    none[data[0]] = data[7];\n"
    "}\n";
static const char *STIR =
    "kernel void stir(global uint *data) {\n"
    "    uint x = data[get_global_id(0)] * 2654435761u + 12345;\n"
    "    data[get_global_id(0)] = x ^ x >> 15;\n"
    "}\n";

struct view {
    long count;
    float *data;
};

enum { UNSUPPORTED = 77 };

static cl_program build_if_able(const char *source) {
    cl_program built = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    if (clBuildProgram(built, 0, NULL, "-cl-std=CL2.0", NULL, NULL) != CL_SUCCESS)
        exit(UNSUPPORTED);
    return built;
}

static cl_kernel named(const char *name) {
    static cl_program built;
    if (!built)
        built = build_if_able(KERNELS);
    return MADE(clCreateKernel(built, name, &status));
}

static void *shared(const void *contents, size_t size) {
    void *pointer = clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
    if (contents)
        OK(clEnqueueSVMMemcpy(queue, CL_TRUE, pointer, contents, size, NO_EVENTS));
    return pointer;
}

/* Drivers that need no such list may refuse it. */
static void declare(cl_kernel kernel, void *pointers, size_t count) {
    clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, count * sizeof(void *), pointers);
}

static void run_scale(float *in, float *out, size_t items, float by) {
    cl_kernel kernel = named("scale");
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), NULL));
    OK(clSetKernelArg(kernel, 1, sizeof(struct view), &(struct view){N, in}));
    OK(clSetKernelArg(kernel, 2, sizeof(struct view), &(struct view){N, out}));
    OK(clSetKernelArg(kernel, 3, sizeof by, &by));
    declare(kernel, (void *[]){out, in}, 2);
    launch(queue, kernel, items, NULL, NULL);
    OK(clFinish(queue));
}

static float *floats(void) {
    float values[N];
    for (int i = 0; i < N; i++)
        values[i] = (float)i;
    return shared(values, BYTES);
}

/* The second launch reads what only the first has written. */
static void views(void) {
    float *in = floats(), *middle = shared(NULL, BYTES), *out = floats();
    floats(); /* which nothing points to */
    run_scale(in, middle, N, arguments[2] ? (float)atof(arguments[2]) : 2);
    run_scale(middle + 16, out, N - 16, 0.5f);
}

/* A driver's allocations have room to spare after so odd a size. */
static void overflow(void) {
    run_scale(floats(), shared(NULL, 9 * sizeof(float)), 11, 2);
}

static void host_memory(void) {
    run_scale(calloc(N, sizeof(float)), floats(), N, 2);
}

/* Three nodes in allocations of their own, and two more within the list's. */
static void list(void) {
    struct node {
        void *next;
        long value;
    } *head = shared(NULL, 3 * sizeof *head), *nodes[5] = {[3] = head + 1, [4] = head + 2};
    for (int i = 0; i < 3; i++)
        nodes[i] = shared(NULL, sizeof *head);
    for (int i = -1; i < 5; i++) {
        struct node node = {i < 4 ? nodes[i + 1] : NULL, i + 1};
        OK(clEnqueueSVMMemcpy(queue, CL_TRUE, i < 0 ? head : nodes[i], &node, sizeof node,
                              NO_EVENTS));
    }
    floats(); /* which nothing points to */
    cl_mem out = new_buffer(numbers);
    cl_kernel kernels[] = {named("reverse"), named("digits")};
    OK(clSetKernelArg(kernels[1], 1, sizeof out, &out));
    for (int i = 0; i < 2; i++) {
        OK(clSetKernelArgSVMPointer(kernels[i], 0, head));
        if (!arguments[2])
            declare(kernels[i], nodes, 3);
        launch(queue, kernels[i], 1, NULL, NULL);
    }
    print_ends(queue, out);
}

static void span(void) {
    int *begin = shared(numbers, BYTES);
    shared(numbers, BYTES); /* which may start where that one ends */
    cl_kernel kernel = named("span");
    OK(clSetKernelArgSVMPointer(kernel, 0, begin + 1));
    if (clSetKernelArgSVMPointer(kernel, 1, begin + N) != CL_SUCCESS)
        exit(UNSUPPORTED);
    OK(clSetKernelArgSVMPointer(kernel, 2, shared(numbers, BYTES)));
    launch(queue, kernel, 1, NULL, NULL);
    OK(clFinish(queue));
}

static void lookalike(void) {
    uint64_t address = (uintptr_t)floats() + 8;
    cl_kernel kernel = named("thirds");
    OK(clSetKernelArgSVMPointer(kernel, 0, shared((uint64_t[]){address, 0}, 16)));
    OK(clSetKernelArg(kernel, 1, sizeof address, &address));
    launch(queue, kernel, 1, NULL, NULL);
    OK(clFinish(queue));
}

static void masked(void) {
    int *hidden = shared(numbers + 1, 64);
    cl_kernel kernel = named("unmask");
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &(cl_mem){new_buffer(numbers)}));
    OK(clSetKernelArg(kernel, 1, 8, &(uint64_t){~(uintptr_t)hidden}));
    if (arguments[2])
        declare(kernel, &hidden, 1);
    launch(queue, kernel, 1, NULL, NULL);
    OK(clFinish(queue));
}

/* Allocations that a waiting kernel has nothing to do with, large enough to be unmapped. */
static void freed(void) {
    void *first = shared(NULL, 40 << 20), *second = shared(NULL, 40 << 20);
    cl_command_queue other = new_queue(0);
    cl_event gate = MADE(clCreateUserEvent(context, &status));
    cl_mem data = new_buffer(numbers);
    launch(queue, adder(data, data, 1), N, gate, NULL);
    clSVMFree(context, first);
    OK(clEnqueueSVMFree(other, 1, &second, NULL, NULL, NO_EVENTS));
    OK(clFinish(other));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    print_ends(queue, data);
}

static void counter(void) {
    const char *source =
        "typedef struct { int parts[8]; } Sum;\n"
        "global Sum total = {{5}};\n"
        "global int stride = 3;\n"
        "kernel void count(global Sum *out, int how) {\n"
        "    if (how == 0) out->parts[0] = total.parts[0] += stride;\n"
        "    if (how == 1) out->parts[0] = stride;\n"
        "    if (how == 2) *out = total;\n"
        "}\n";
    cl_kernel kernel = MADE(clCreateKernel(build_if_able(source), "count", &status));
    cl_mem out = new_buffer(numbers);
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    for (int i = 0; i < 4; i++) {
        OK(clSetKernelArg(kernel, 1, sizeof i, &(int){i ? i - 1 : 0}));
        launch(queue, kernel, 1, NULL, NULL);
    }
    print_ends(queue, out);
}

/* The fatal kernel's input is another's output, and a third is queued behind it. */
static void run_fatal(cl_kernel fatal) {
    cl_mem data = new_buffer(numbers);
    cl_event gate = MADE(clCreateUserEvent(context, &status));
    OK(clSetKernelArg(fatal, 0, sizeof data, &data));
    launch(queue, adder(data, data, 1), N, gate, NULL);
    launch(queue, fatal, 1, NULL, NULL);
    launch(queue, adder(data, data, 1), N, NULL, NULL);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    clFinish(queue);
}

static void hang(void) {
    cl_kernel kernel = named("wait_for");
    OK(clSetKernelArg(kernel, 1, sizeof(int), &(int){1}));
    run_fatal(kernel);
}

static void crash(void) {
    cl_kernel kernel = named("poke");
    OK(clSetKernelArg(kernel, 1, sizeof(cl_mem), NULL));
    run_fatal(kernel);
}

static void unreadable(void) {
    cl_mem_flags flags = CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_NO_ACCESS;
    cl_mem data = MADE(clCreateBuffer(context, flags, BYTES, numbers, &status));
    launch(queue, adder(data, data, 4), N, NULL, NULL);
    OK(clFinish(queue));
}

/* Launches of `stir` on the start of one buffer, all behind a user event; then another kernel. */
static void stirred(void) {
    size_t size = (size_t)atoi(arguments[2]), items = (size_t)atoi(arguments[3]);
    uint32_t *noise = malloc(size);
    for (size_t i = 0; i < size / 4; i++)
        noise[i] = i < items ? (uint32_t)(random() ^ random() << 16) : 0;
    cl_mem data = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, noise, &status));
    cl_event gate = MADE(clCreateUserEvent(context, &status));
    cl_kernel kernel = MADE(clCreateKernel(build(STIR, ""), "stir", &status));
    OK(clSetKernelArg(kernel, 0, sizeof data, &data));
    for (int i = 0; i < atoi(arguments[4]); i++)
        launch(queue, kernel, items, gate, NULL);
    launch(queue, adder(data, data, 1), items, NULL, NULL);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    free(noise);
}

int main(int count, char **words) {
    const struct scenario scenarios[] = {SCENARIO(views),       SCENARIO(overflow),
                                         SCENARIO(host_memory), SCENARIO(list),
                                         SCENARIO(span),        SCENARIO(lookalike),
                                         SCENARIO(masked),      SCENARIO(freed),
                                         SCENARIO(counter),     SCENARIO(hang),
                                         SCENARIO(crash),       SCENARIO(unreadable),
                                         SCENARIO(stirred),     {0}};
    return count > 1 ? run_scenario(scenarios, words) : 2;
}
