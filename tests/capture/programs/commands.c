/* Every sort of command, and what a program can ask about them. */
#include "common.h"

static void durations(void) {
    cl_command_queue timed = new_queue(PROFILED);
    cl_event events[6];
    for (int i = 0; i < 6; i++)
        launch(timed, spinner(20000 * i), 1, NULL, &events[i]);
    OK(clWaitForEvents(6, events));
    for (int i = 0; i < 6; i++) {
        for (int which = CL_PROFILING_COMMAND_QUEUED; which <= CL_PROFILING_COMMAND_END; which++) {
            cl_ulong stamp;
            OK(clGetEventProfilingInfo(events[i], which, sizeof stamp, &stamp, NULL));
            printf("%lu ", (unsigned long)stamp);
        }
        printf("\n");
        OK(clReleaseEvent(events[i]));
    }
}

static void describe(cl_command_queue on) {
    cl_ulong flags, array[8] = {0}, stamp;
    size_t size = 0;
    OK(clGetCommandQueueInfo(on, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    int result = clGetCommandQueueInfo(on, CL_QUEUE_PROPERTIES_ARRAY, sizeof array, array, &size);
    printf("flags %lx, array %d %zu: %lx %lx\n", flags, result, size, array[0], array[1]);

    cl_event gate = MADE(clCreateUserEvent(context, &status)), done;
    launch(on, spinner(1), 1, gate, &done);
    cl_uint references, type;
    OK(clGetEventInfo(done, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL));
    OK(clGetEventInfo(done, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(on));
    result = clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof stamp, &stamp, NULL);
    printf("type %x, profiling %d\nreferences %u\n", type, result, references);
    OK(clReleaseEvent(done));
}

static void called_back(cl_event event, cl_int state, void *flag) {
    (void)event, (void)state;
    __atomic_store_n((int *)flag, 1, __ATOMIC_RELEASE);
}

static void await(int *flag) {
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
        usleep(100);
}

static void describe_when_done(cl_event event, cl_int state, void *flag) {
    cl_uint type;
    cl_ulong stamp;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    printf("called back: type %x, profiling %d\n", type,
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof stamp, &stamp, NULL));
    called_back(event, state, flag);
}

/* A callback may ask about an event that the program has released. */
static void describe_released_event(void) {
    static int called;
    cl_event gate = MADE(clCreateUserEvent(context, &status)), done;
    launch(queue, spinner(1), 1, gate, &done);
    OK(clSetEventCallback(done, CL_COMPLETE, describe_when_done, &called));
    OK(clReleaseEvent(done));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    await(&called);
}

static void properties(void) {
    const cl_queue_properties *lists[] = {
        NULL,
        (cl_queue_properties[]){0},
        (cl_queue_properties[]){CL_QUEUE_PROPERTIES, UNORDERED, 0},
        (cl_queue_properties[]){CL_QUEUE_PROPERTIES, PROFILED, 0},
    };
    describe(queue);
    describe(new_queue(UNORDERED));
    describe(new_queue(PROFILED));
    for (int i = 0; i < 4; i++)
        describe(MADE(clCreateCommandQueueWithProperties(context, device, lists[i], &status)));
    describe_released_event();
}

static void transfers(void) {
    cl_mem a = new_buffer(NULL), b = new_buffer(numbers);
    int host[N];
    size_t origin[] = {8, 1, 0}, zero[] = {0, 0, 0}, region[] = {16, 4, 1};
    OK(clEnqueueWriteBuffer(queue, a, CL_TRUE, 16, 512, numbers, NO_EVENTS));
    OK(clEnqueueFillBuffer(queue, a, &(int){7}, 4, 528, 64, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, a, b, 16, 32, 128, NO_EVENTS));
    OK(clEnqueueWriteBufferRect(queue, b, CL_FALSE, origin, zero, region, 64, 0, 0, 0, numbers,
                                NO_EVENTS));
    OK(clEnqueueCopyBufferRect(queue, b, a, origin, zero, region, 64, 0, 16, 0, NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, b, CL_TRUE, origin, zero, region, 64, 0, 0, 0, host,
                               NO_EVENTS));
    int *mapped = MADE(clEnqueueMapBuffer(queue, b, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 512, 512,
                                          NO_EVENTS, &status));
    mapped[127] = 1234;
    OK(clEnqueueUnmapMemObject(queue, b, mapped, NO_EVENTS));
    OK(clEnqueueMigrateMemObjects(queue, 1, &b, 0, NO_EVENTS));
    print_ends(queue, b);
    OK(clReleaseMemObject(a));
}

/* A buffer and its sub-buffer are mapped at one address, and unmapped in the same order. */
static void aliased_maps(void) {
    cl_mem whole = MADE(
        clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, aligned_alloc(4096, 4096), &status));
    cl_mem part = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                         &(cl_buffer_region){512, 256}, &status));
    void *first =
        MADE(clEnqueueMapBuffer(queue, whole, CL_TRUE, CL_MAP_READ, 512, 64, NO_EVENTS, &status));
    void *second =
        MADE(clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_READ, 0, 128, NO_EVENTS, &status));
    OK(clEnqueueUnmapMemObject(queue, whole, first, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(queue, part, second, NO_EVENTS));
    OK(clFinish(queue));
}

static void geometry(void) {
    cl_mem whole = new_buffer(numbers);
    cl_mem part = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                         &(cl_buffer_region){512, 256}, &status));
    cl_kernel stage = MADE(clCreateKernel(program, "stage", &status));
    OK(clSetKernelArg(stage, 0, sizeof whole, &whole));
    OK(clSetKernelArg(stage, 1, 96, NULL));
    OK(clEnqueueNDRangeKernel(queue, stage, 2, (size_t[]){8, 0}, (size_t[]){16, 1},
                              (size_t[]){8, 1}, NO_EVENTS));
    launch(queue, adder(part, whole, 5), 64, NULL, NULL);
    OK(clEnqueueTask(queue, spinner(1), NO_EVENTS));
    print_ends(queue, whole);
}

static void images(void) {
    cl_image_format format = {CL_R, CL_FLOAT};
    cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    cl_mem image = MADE(clCreateImage(context, CL_MEM_READ_WRITE, &format, &shape, NULL, &status));
    cl_mem buffer = new_buffer(NULL);
    size_t zero[] = {0, 0, 0}, region[] = {16, 16, 1};
    OK(clEnqueueWriteImage(queue, image, CL_TRUE, zero, region, 0, 0, numbers, NO_EVENTS));
    OK(clEnqueueCopyImageToBuffer(queue, image, buffer, zero, region, 0, NO_EVENTS));
    cl_program reader = build(
        "kernel void peek(read_only image2d_t image, global float *out) {"
        " *out = read_imagef(image, (int2)(0, 0)).x; }",
        NULL);
    cl_kernel peek = MADE(clCreateKernel(reader, "peek", &status));
    OK(clSetKernelArg(peek, 0, sizeof image, &image));
    OK(clSetKernelArg(peek, 1, sizeof buffer, &buffer));
    launch(queue, peek, 1, NULL, NULL);
    print_ends(queue, buffer);
}

static void svm(void) {
    int *in = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0), host[N];
    int *out = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, in, numbers, BYTES, NO_EVENTS));
    OK(clEnqueueSVMMemFill(queue, out, &(int){-1}, 4, BYTES, NO_EVENTS));
    cl_kernel kernel = adder(NULL, NULL, 3);
    OK(clSetKernelArgSVMPointer(kernel, 0, out + 128));
    OK(clSetKernelArgSVMPointer(kernel, 1, in));
    launch(queue, kernel, 128, NULL, NULL);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, out, BYTES, NO_EVENTS));
    printf("%d %d\n", host[0], host[N - 1]);
    clSVMFree(context, in);
    clSVMFree(context, out);
}

static void ordering(void) {
    cl_command_queue other = new_queue(UNORDERED);
    cl_mem a = new_buffer(numbers), b = new_buffer(NULL), c = new_buffer(NULL);
    cl_event gate = MADE(clCreateUserEvent(context, &status)), first, second, marker;
    launch(queue, adder(b, a, 1), N, gate, &first);
    launch(other, adder(c, b, 10), N, first, &second);
    OK(clEnqueueMarkerWithWaitList(other, 2, (cl_event[]){first, second}, &marker));
    OK(clEnqueueBarrierWithWaitList(other, NO_EVENTS));
    static int called;
    OK(clSetEventCallback(second, CL_COMPLETE, called_back, &called));
    OK(clFlush(queue));
    OK(clFlush(other));
    usleep(20000);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (cl_int state = CL_QUEUED; state != CL_COMPLETE; usleep(100))
        OK(clGetEventInfo(first, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    OK(clWaitForEvents(1, &marker));
    await(&called);
    print_ends(other, c);
}

/* The gate opens only after another queue's blocking write to a buffer that the kernel reads. */
static void gated_upload(void) {
    cl_mem in = new_buffer(NULL), out = new_buffer(NULL);
    cl_event gate = MADE(clCreateUserEvent(context, &status)), done;
    launch(queue, adder(out, in, 1), N, gate, &done);
    cl_command_queue other = new_queue(0);
    OK(clEnqueueWriteBuffer(other, in, CL_TRUE, 0, BYTES, numbers, NO_EVENTS));
    OK(clFinish(other));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &done));
    OK(clEnqueueFillBuffer(other, out, &(int){-5}, 4, 0, BYTES, NO_EVENTS));
    print_ends(other, out);
}

static void command_buffer(void) {
#define LOOK_UP(name) clGetExtensionFunctionAddressForPlatform(platform, name)
    void *(*create)(cl_uint, cl_command_queue *, void *, cl_int *) =
        LOOK_UP("clCreateCommandBufferKHR");
    cl_int (*finalise)(void *) = LOOK_UP("clFinalizeCommandBufferKHR");
    cl_int (*enqueue)(cl_uint, void *, void *, cl_uint, void *, void *) =
        LOOK_UP("clEnqueueCommandBufferKHR");
    void *buffer = MADE(create(1, &queue, NULL, &status));
    OK(finalise(buffer));
    OK(enqueue(0, NULL, buffer, NO_EVENTS));
    OK(clFinish(queue));
}

static void command_buffer_and_launch(void) {
    command_buffer();
    cl_mem buffer = new_buffer(numbers);
    size_t items = N;
    OK(clEnqueueNDRangeKernel(queue, adder(buffer, buffer, 1), 1, NULL, &items, NULL, NO_EVENTS));
    OK(clFinish(queue));
}

static void refused(void) {
    cl_mem buffer = new_buffer(numbers);
    cl_kernel kernel = adder(buffer, buffer, 1);
    size_t items = N, group = 1 << 30;
    printf("%d\n", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, NO_EVENTS));
    printf("%d\n", clEnqueueNDRangeKernel(NULL, kernel, 1, NULL, &items, NULL, NO_EVENTS));
    printf("%d\n", clEnqueueNDRangeKernel(queue, kernel, 4, NULL, &items, NULL, NO_EVENTS));
    printf("%d\n", clEnqueueWriteBuffer(queue, buffer, CL_TRUE, BYTES, 4, numbers, NO_EVENTS));
    printf("%d %d\n", clFinish(NULL), clWaitForEvents(0, NULL));
    print_ends(queue, buffer);
}

static void overlap(void) {
    cl_command_queue queues[] = {queue, new_queue(0)};
    cl_kernel kernels[] = {spinner(1), spinner(1)};
    for (int i = 0; i < 2; i++) { /* NVIDIA's driver blocks while it first places a buffer */
        OK(clSetKernelArg(kernels[i], 1, sizeof(int), &(int){1}));
        launch(queues[i], kernels[i], 1, NULL, NULL);
        OK(clFinish(queues[i]));
        OK(clSetKernelArg(kernels[i], 1, sizeof(int), &(int){30000000}));
    }
    for (int i = 0; i < 2; i++) {
        launch(queues[i], kernels[i], 1, NULL, NULL);
        OK(clFlush(queues[i]));
    }
    for (int i = 0; i < 2; i++)
        OK(clFinish(queues[i]));
}

/* repeated COUNT: each launch adds 1 in place, and also reads a buffer that never changes. */
static void repeated(void) {
    cl_mem total = new_buffer(numbers);
    cl_kernel count = adder(total, total, 1);
    cl_kernel same = adder(new_buffer(NULL), new_buffer(numbers), 0);
    cl_kernel spin = spinner(1);
    for (int i = 0; i < atoi(arguments[2]); i++) {
        launch(queue, arguments[3] ? same : count, N, NULL, NULL);
        launch(queue, spin, 1, NULL, NULL);
    }
    print_ends(queue, total);
}

static void partly_written(void) {
    cl_mem a = new_buffer(NULL), b = new_buffer(NULL), out = new_buffer(NULL);
    OK(clEnqueueWriteBuffer(queue, a, CL_FALSE, 0, 64, numbers, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, a, b, 0, 128, 256, NO_EVENTS));
    launch(queue, adder(out, b, 1), N, NULL, NULL);
    launch(queue, adder(a, out, 1), N, NULL, NULL);
    OK(clFinish(queue));
}

static void run_seven(cl_program made) {
    cl_kernel kernel = MADE(clCreateKernel(made, "seven", &status));
    cl_mem out = new_buffer(numbers);
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    launch(queue, kernel, N, NULL, NULL);
    print_ends(queue, out);
}

/* built SOURCE OPTIONS...: builds one program object with each, and runs its kernel `seven`. */
static void built(void) {
    const char *source = arguments[2];
    cl_program made = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    for (char **options = arguments + 3; *options; options++)
        OK(clBuildProgram(made, 0, NULL, *options, NULL, NULL));
    run_seven(made);
}

static void linked(void) {
    const char *sources[] = {
        "#define SEVEN 7",
        "#include \"seven.h\"\nint value(void) { return SEVEN; }",
        "int value(void);\nkernel void seven(global int *out) { out[get_global_id(0)] = value(); }",
    };
    cl_program parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = MADE(clCreateProgramWithSource(context, 1, &sources[i], NULL, &status));
    for (int i = 1; i < 3; i++)
        OK(clCompileProgram(parts[i], 0, NULL, NULL, 1, parts, &(const char *){"seven.h"}, NULL,
                            NULL));
    run_seven(MADE(clLinkProgram(context, 0, NULL, NULL, 2, parts + 1, NULL, NULL, &status)));
}

static void no_launch(void) {
    cl_mem buffer = new_buffer(numbers);
    cl_kernel without_arguments = MADE(clCreateKernel(program, "add", &status));
    clEnqueueNDRangeKernel(queue, without_arguments, 1, NULL, &(size_t){N}, NULL, NO_EVENTS);
    print_ends(queue, buffer);
}

/* A driver may give the second sub-device the handle of the first. */
static void sub_devices(void) {
    for (int units = 1; units <= 2; units++) {
        cl_device_partition_property counts[] = {CL_DEVICE_PARTITION_BY_COUNTS, units, 0, 0};
        cl_device_id part;
        OK(clCreateSubDevices(device, counts, 1, &part, NULL));
        cl_context own = MADE(clCreateContext(NULL, 1, &part, NULL, NULL, &status));
        cl_command_queue on = MADE(clCreateCommandQueue(own, part, 0, &status));
        OK(clReleaseCommandQueue(on));
        OK(clReleaseContext(own));
        OK(clReleaseDevice(part));
    }
}

int main(int count, char **words) {
    (void)count;
    return run_scenario(
        (struct scenario[]){SCENARIO(durations),      SCENARIO(properties),
                            SCENARIO(transfers),      SCENARIO(geometry),
                            SCENARIO(images),         SCENARIO(svm),
                            SCENARIO(ordering),       SCENARIO(gated_upload),
                            SCENARIO(command_buffer), SCENARIO(command_buffer_and_launch),
                            SCENARIO(refused),        SCENARIO(overlap),
                            SCENARIO(repeated),       SCENARIO(partly_written),
                            SCENARIO(built),          SCENARIO(linked),
                            SCENARIO(aliased_maps),   SCENARIO(sub_devices),
                            SCENARIO(no_launch),      {0}},
        words);
}
