/* Programs as libraries make them, and the arguments of their kernels. Each kernel is called k. */
#include "common.h"

#include <dlfcn.h>

static cl_program from_text(const char *source) {
    return MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
}

static cl_kernel kernel_on(cl_program made, cl_mem out) {
    cl_kernel kernel = MADE(clCreateKernel(made, "k", &status));
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    return kernel;
}

static void run_and_print(cl_kernel kernel, cl_mem out) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){N}, &(size_t){32}, NO_EVENTS));
    print_ends(queue, out);
}

static void run_once(cl_program made) {
    cl_mem out = new_buffer(numbers);
    run_and_print(kernel_on(made, out), out);
}

/* each SOURCE OPTIONS ...: builds and runs each, if it builds. */
static void each(void) {
    for (char **words = arguments + 2; *words; words += 2) {
        cl_program made = from_text(words[0]);
        if (clBuildProgram(made, 0, NULL, words[1], NULL, NULL) == CL_SUCCESS)
            run_once(made);
    }
}

static void note_end(cl_program made, void *ended) {
    (void)made;
    __atomic_store_n((int *)ended, 1, __ATOMIC_RELEASE);
}

/* notified SOURCE */
static void notified(void) {
    int ended = 0;
    clBuildProgram(from_text(arguments[2]), 0, NULL, NULL, note_end, &ended);
    for (int i = 0; i < 2000 && !__atomic_load_n(&ended, __ATOMIC_ACQUIRE); i++)
        usleep(1000);
    printf("notified %d\n", ended);
}

/* units HEADER SOURCE OPTIONS ...: links them. Each may include "own.h". */
static void units(void) {
    cl_program header = from_text(arguments[2]), parts[4];
    cl_uint count = 0;
    for (char **words = arguments + 3; *words; words += 2, count++) {
        parts[count] = from_text(words[0]);
        OK(clCompileProgram(parts[count], 0, NULL, words[1], 1, &header, &(const char *){"own.h"},
                            NULL, NULL));
    }
    run_once(MADE(clLinkProgram(context, 0, NULL, NULL, count, parts, NULL, NULL, &status)));
}

/* save FILE SOURCE OPTIONS */
static void save(void) {
    cl_program made = build(arguments[3], arguments[4]);
    size_t size;
    OK(clGetProgramInfo(made, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(made, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    FILE *file = fopen(arguments[2], "wb");
    OK(!file);
    OK(fwrite(binary, 1, size, file) != size);
    OK(fclose(file));
    free(binary);
}

/* load FILE */
static void load(void) {
    static unsigned char binary[1 << 22];
    FILE *file = fopen(arguments[2], "rb");
    OK(!file);
    size_t size = fread(binary, 1, sizeof binary, file);
    OK(fclose(file));
    const unsigned char *start = binary;
    cl_program made =
        MADE(clCreateProgramWithBinary(context, 1, &device, &size, &start, NULL, &status));
    OK(clBuildProgram(made, 0, NULL, NULL, NULL, NULL));
    run_once(made);
}

static void round_trip(void) {
    save();
    load();
}

/* values COUNT: launches with every sort of argument, and prints what the driver tells of them. */
static void values(void) {
    cl_program made = build(
        "typedef struct { int a; float b[4]; } Pair;\n"
        "kernel void k(global int *out, int step, float scale, short3 v, Pair p,"
        "  local int *tile, const global float *restrict none, ulong big) {\n"
        "    tile[get_local_id(0)] = step + v.z + p.a + (none ? 1 : 0);\n"
        "    out[get_global_id(0)] = tile[get_local_id(0)];\n"
        "}",
        "-DUNUSED");
    cl_mem out = new_buffer(numbers);
    cl_kernel kernel = kernel_on(made, out);
    OK(clSetKernelArg(kernel, 2, sizeof(float), &(float){0.1F}));
    OK(clSetKernelArg(kernel, 3, sizeof(cl_short3), &(cl_short3){{1, -2, 3}}));
    OK(clSetKernelArg(kernel, 5, 128, NULL));
    OK(clSetKernelArg(kernel, 6, sizeof(cl_mem), NULL));
    OK(clSetKernelArg(kernel, 7, sizeof(cl_ulong), &(cl_ulong){CL_ULONG_MAX}));
    for (int i = 0; i < strtol(arguments[2], NULL, 10); i++) {
        OK(clSetKernelArg(kernel, 1, sizeof i, &(int){-(i % 100)}));
        OK(clSetKernelArg(kernel, 4, 5 * sizeof i, (int[]){7, 0, 0, 0, i % 2}));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){32}, &(size_t){32}, NO_EVENTS));
    }
    print_ends(queue, out);
    char text[256] = "";
    OK(clGetProgramBuildInfo(made, device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, NULL));
    printf("%s %d\n", text,
           clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, 0, NULL, &(size_t){0}));
}

static void empty(void) {
    cl_mem out = new_buffer(numbers);
    cl_kernel kernel = kernel_on(build("kernel void k(global int *o) { *o = 1; }", ""), out);
    printf("%d\n", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){0}, NULL, NO_EVENTS));
    print_ends(queue, out);
}

/* sampler SOURCE: the kernel's second argument is one. */
static void sampler(void) {
    cl_mem out = new_buffer(numbers);
    cl_kernel kernel = kernel_on(build(arguments[2], ""), out);
    cl_sampler made =
        MADE(clCreateSampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, &status));
    OK(clSetKernelArg(kernel, 1, sizeof made, &made));
    run_and_print(kernel, out);
}

/* borrowed LOADER: launches once through our loader, and once through another. */
static void borrowed(void) {
    void *loader = dlopen(arguments[2], RTLD_NOW | RTLD_DEEPBIND);
    OK(!loader);
    __typeof__(clEnqueueNDRangeKernel) *enqueue = dlsym(loader, "clEnqueueNDRangeKernel");
    cl_mem out = new_buffer(numbers);
    cl_kernel kernel = adder(out, out, 1);
    launch(queue, kernel, N, NULL, NULL);
    OK(enqueue(queue, kernel, 1, NULL, &(size_t){N}, NULL, NO_EVENTS));
    print_ends(queue, out);
}

int main(int count, char **words) {
    if (count > 3 && !strcmp(words[1], "borrowed")) /* as a library that is imported first */
        OK(!dlopen(words[2], RTLD_NOW | RTLD_DEEPBIND));
    return run_scenario((struct scenario[]){SCENARIO(each),
                                            SCENARIO(notified),
                                            SCENARIO(units),
                                            SCENARIO(save),
                                            SCENARIO(load),
                                            SCENARIO(round_trip),
                                            SCENARIO(values),
                                            SCENARIO(empty),
                                            SCENARIO(sampler),
                                            SCENARIO(borrowed),
                                            {0}},
                        words);
}
