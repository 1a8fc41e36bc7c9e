/* Functions that a program looks up by name, and would then call past the layer: USM, command
 * buffers and the like. The look-up returns a wrapper, which finds its platform's real function. */
#include "layer.h"

#define EXTENSIONS(X)                                          \
    X(clHostMemAllocINTEL, allocate_host)                      \
    X(clDeviceMemAllocINTEL, allocate_device)                  \
    X(clSharedMemAllocINTEL, allocate_shared)                  \
    X(clMemFreeINTEL, free_usm)                                \
    X(clMemBlockingFreeINTEL, free_usm_blocking)               \
    X(clSetKernelArgMemPointerINTEL, set_usm_argument)         \
    X(clEnqueueMemcpyINTEL, usm_copy)                          \
    X(clEnqueueMemFillINTEL, usm_fill)                         \
    X(clEnqueueMemsetINTEL, usm_set)                           \
    X(clEnqueueMigrateMemINTEL, usm_migrate)                   \
    X(clEnqueueMemAdviseINTEL, usm_advise)                     \
    X(clEnqueueReadGlobalVariableINTEL, read_variable)         \
    X(clEnqueueWriteGlobalVariableINTEL, write_variable)       \
    X(clCreateBufferWithPropertiesINTEL, create_buffer)        \
    X(clCreateCommandQueueWithPropertiesKHR, create_queue_khr) \
    X(clCreateProgramWithILKHR, create_program)                \
    X(clCreateCommandBufferKHR, create_command_buffer)         \
    X(clEnqueueCommandBufferKHR, enqueue_command_buffer)       \
    X(clEnqueueWaitSemaphoresKHR, wait_semaphores)             \
    X(clEnqueueSignalSemaphoresKHR, signal_semaphores)         \
    X(clEnqueueAcquireExternalMemObjectsKHR, acquire_external) \
    X(clEnqueueReleaseExternalMemObjectsKHR, release_external)

#define AS_INDEX(name, wrapper) INDEX_OF_##wrapper,
enum extension { EXTENSIONS(AS_INDEX) EXTENSION_COUNT };
#define AS_NAME(name, wrapper) #name,
static const char *const names[] = {EXTENSIONS(AS_NAME)};

/* What the first look-up gave, and whether another platform's has differed since. */
static void *first_found[EXTENSION_COUNT];
static bool differs[EXTENSION_COUNT];
static struct ls_map command_buffers; /* to their first queue */

static cl_platform_id platform_of_context(cl_context context) {
    size_t size = 0;
    cl_platform_id platform = NULL;
    if (next.clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size) || !size)
        return NULL;
    cl_device_id devices[size / sizeof(cl_device_id)];
    if (next.clGetContextInfo(context, CL_CONTEXT_DEVICES, size, devices, NULL) == CL_SUCCESS)
        next.clGetDeviceInfo(devices[0], CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    return platform;
}

static cl_platform_id platform_of_queue(cl_command_queue handle) {
    const struct queue *queue = find_queue(handle);
    return queue ? queue->device->platform : NULL;
}

static cl_platform_id platform_of_kernel(cl_kernel kernel) {
    cl_context context = NULL;
    next.clGetKernelInfo(kernel, CL_KERNEL_CONTEXT, sizeof context, &context, NULL);
    return platform_of_context(context);
}

static void *real_function(enum extension index, cl_platform_id platform) {
    void *found =
        platform ? next.clGetExtensionFunctionAddressForPlatform(platform, names[index]) : NULL;
    return found ? found : __atomic_load_n(&first_found[index], __ATOMIC_ACQUIRE);
}

/* The function that `wrapper` stands for. `platform` is evaluated only if there are several. */
#define REAL(wrapper, platform)           \
    ((__typeof__(&wrapper))real_function( \
        INDEX_OF_##wrapper,               \
        __atomic_load_n(&differs[INDEX_OF_##wrapper], __ATOMIC_ACQUIRE) ? (platform) : NULL))
#define IN_CONTEXT(wrapper) REAL(wrapper, platform_of_context(context))
#define ON_QUEUE(wrapper) REAL(wrapper, platform_of_queue(queue))
#define NAME_OF(wrapper) LS_NAME(names[INDEX_OF_##wrapper])

/* The body of a wrapper with `size` and `status_out`. */
#define ALLOCATE(wrapper, host_visible, ...)                                            \
    struct ls_call call = ls_call_begin(NAME_OF(wrapper), LS_CALL_ALLOCATE);            \
    cl_int status = CL_SUCCESS;                                                         \
    void *pointer = IN_CONTEXT(wrapper)(__VA_ARGS__, &status);                          \
    pointer_allocated(&call, context, pointer, size, MEMORY_USM, host_visible, status); \
    if (status_out)                                                                     \
        *status_out = status;                                                           \
    return pointer

static void *allocate_host(cl_context context, const cl_ulong *properties, size_t size,
                           cl_uint alignment, cl_int *status_out) {
    ALLOCATE(allocate_host, true, context, properties, size, alignment);
}

static void *allocate_device(cl_context context, cl_device_id device, const cl_ulong *properties,
                             size_t size, cl_uint alignment, cl_int *status_out) {
    /* A CPU's memory is the host's, and oneMKL writes it with no command. */
    const struct device *owner = device ? find_device(device) : NULL;
    ALLOCATE(allocate_device, owner && owner->is_cpu, context, device, properties, size, alignment);
}

static void *allocate_shared(cl_context context, cl_device_id device, const cl_ulong *properties,
                             size_t size, cl_uint alignment, cl_int *status_out) {
    ALLOCATE(allocate_shared, true, context, device, properties, size, alignment);
}

static cl_int free_usm(cl_context context, void *pointer) {
    return free_pointer(IN_CONTEXT(free_usm), NAME_OF(free_usm), context, pointer);
}

static cl_int free_usm_blocking(cl_context context, void *pointer) {
    return free_pointer(IN_CONTEXT(free_usm_blocking), NAME_OF(free_usm_blocking), context,
                        pointer);
}

static cl_int set_usm_argument(cl_kernel kernel, cl_uint index, const void *pointer) {
    cl_int status = REAL(set_usm_argument, platform_of_kernel(kernel))(kernel, index, pointer);
    if (status == CL_SUCCESS)
        pointer_argument_set(kernel, index, pointer);
    return status;
}

static cl_int usm_copy(cl_command_queue queue, cl_bool blocking, void *to, const void *from,
                       size_t size, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueMemcpyINTEL", LS_COPY, blocking);
    use_pointer_copy(&e, to, from, size);
    return SUBMIT(e, ON_QUEUE(usm_copy)(queue, blocking, to, from, size, EVENTS(e)));
}

cl_int copy_usm(const struct queue *owner, cl_command_queue queue, void *to, const void *from,
                size_t size, EVENT_PARAMETERS) {
    __typeof__(&usm_copy) copy = real_function(INDEX_OF_usm_copy, owner->device->platform);
    return copy ? copy(queue, CL_FALSE, to, from, size, wait_count, waits, event)
                : CL_INVALID_OPERATION;
}

static cl_int usm_fill(cl_command_queue queue, void *to, const void *pattern, size_t pattern_size,
                       size_t size, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueMemFillINTEL", LS_FILL, false);
    use_pointer(&e, to, LS_WRITES, size);
    capture_pattern(&e, pattern, pattern_size);
    return SUBMIT(e, ON_QUEUE(usm_fill)(queue, to, pattern, pattern_size, size, EVENTS(e)));
}

static cl_int usm_set(cl_command_queue queue, void *to, cl_int value, size_t size,
                      EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueMemsetINTEL", LS_FILL, false);
    use_pointer(&e, to, LS_WRITES, size);
    capture_pattern(&e, &(uint8_t){(uint8_t)value}, 1);
    return SUBMIT(e, ON_QUEUE(usm_set)(queue, to, value, size, EVENTS(e)));
}

static cl_int usm_migrate(cl_command_queue queue, const void *pointer, size_t size,
                          cl_bitfield flags, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueMigrateMemINTEL", LS_MIGRATE, false);
    e.command.bytes = size;
    return SUBMIT(e, ON_QUEUE(usm_migrate)(queue, pointer, size, flags, EVENTS(e)));
}

static cl_int usm_advise(cl_command_queue queue, const void *pointer, size_t size, cl_uint advice,
                         EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueMemAdviseINTEL", LS_OTHER, false);
    return SUBMIT(e, ON_QUEUE(usm_advise)(queue, pointer, size, advice, EVENTS(e)));
}

#define VARIABLE(wrapper, kind)                                                                   \
    static cl_int wrapper(cl_command_queue queue, cl_program program, const char *name,           \
                          cl_bool blocking, size_t size, size_t offset, void *host,               \
                          EVENT_PARAMETERS) {                                                     \
        BEGIN(e, names[INDEX_OF_##wrapper], kind, blocking);                                      \
        e.command.bytes = size;                                                                   \
        e.command.flags |= LS_INDIRECT;                                                           \
        return SUBMIT(                                                                            \
            e, ON_QUEUE(wrapper)(queue, program, name, blocking, size, offset, host, EVENTS(e))); \
    }

VARIABLE(read_variable, LS_READ)
VARIABLE(write_variable, LS_WRITE)

static cl_mem create_buffer(cl_context context, const cl_ulong *properties, cl_mem_flags flags,
                            size_t size, void *host, cl_int *status_out) {
    struct ls_call call = ls_call_begin(NAME_OF(create_buffer), LS_CALL_ALLOCATE);
    cl_int status = CL_SUCCESS;
    cl_mem handle = IN_CONTEXT(create_buffer)(context, properties, flags, size, host, &status);
    return object_created(&call, handle, (struct contents){.start = host}, status, status_out);
}

static cl_command_queue create_queue_khr(cl_context context, cl_device_id device,
                                         const cl_queue_properties *properties, cl_int *status) {
    return create_queue(IN_CONTEXT(create_queue_khr), context, device, properties, status);
}

static cl_program create_program(cl_context context, const void *il, size_t size, cl_int *status) {
    return program_from_il(IN_CONTEXT(create_program)(context, il, size, status), il, size);
}

/* Only these two calls have kept their signatures through the extension's provisional versions,
 * so a command buffer is one command that may touch anything. */
static void *create_command_buffer(cl_uint count, const cl_command_queue *queues,
                                   const cl_ulong *properties, cl_int *status) {
    cl_command_queue queue = count && queues ? queues[0] : NULL;
    void *buffer = ON_QUEUE(create_command_buffer)(count, queues, properties, status);
    if (buffer)
        remember(&command_buffers, buffer, queue);
    return buffer;
}

static cl_int enqueue_command_buffer(cl_uint count, cl_command_queue *queues, void *buffer,
                                     EVENT_PARAMETERS) {
    cl_command_queue queue = count && queues ? queues[0] : find(&command_buffers, buffer);
    BEGIN(e, "clEnqueueCommandBufferKHR", LS_OTHER, false);
    e.command.flags |= LS_INDIRECT;
    return SUBMIT(e, ON_QUEUE(enqueue_command_buffer)(count, queues, buffer, EVENTS(e)));
}

#define SEMAPHORES(wrapper)                                                                 \
    static cl_int wrapper(cl_command_queue queue, cl_uint count, const void *semaphores,    \
                          const cl_ulong *payloads, EVENT_PARAMETERS) {                     \
        BEGIN(e, names[INDEX_OF_##wrapper], LS_OTHER, false);                               \
        return SUBMIT(e, ON_QUEUE(wrapper)(queue, count, semaphores, payloads, EVENTS(e))); \
    }

SEMAPHORES(wait_semaphores)
SEMAPHORES(signal_semaphores)

#define HAND_OVER(wrapper, access)                                                      \
    static cl_int wrapper(cl_command_queue queue, cl_uint count, const cl_mem *objects, \
                          EVENT_PARAMETERS) {                                           \
        BEGIN(e, names[INDEX_OF_##wrapper], LS_OTHER, false);                           \
        use_objects(&e, count, objects, access);                                        \
        return SUBMIT(e, ON_QUEUE(wrapper)(queue, count, objects, EVENTS(e)));          \
    }

HAND_OVER(acquire_external, LS_WRITES)
HAND_OVER(release_external, LS_READS)

static void *wrap(const char *name, void *real) {
#define AS_WRAPPER(name, wrapper) (void *)wrapper,
    static void *const wrappers[] = {EXTENSIONS(AS_WRAPPER)};
    for (size_t i = 0; real && i < EXTENSION_COUNT; i++) {
        if (strcmp(name, names[i]) != 0)
            continue;
        void *first = NULL;
        if (!__atomic_compare_exchange_n(&first_found[i], &first, real, false, __ATOMIC_ACQ_REL,
                                         __ATOMIC_ACQUIRE) &&
            first != real)
            __atomic_store_n(&differs[i], true, __ATOMIC_RELEASE);
        return wrappers[i];
    }
    if (real && strncmp(name, "clEnqueue", 9) == 0)
        ls_log_untraced(name);
    return real;
}

static void *look_up_for_platform(cl_platform_id platform, const char *name) {
    return wrap(name, next.clGetExtensionFunctionAddressForPlatform(platform, name));
}

static void *look_up(const char *name) {
    return wrap(name, next.clGetExtensionFunctionAddress(name));
}

void hook_extensions(cl_icd_dispatch *table) {
    table->clGetExtensionFunctionAddressForPlatform = look_up_for_platform;
    table->clGetExtensionFunctionAddress = look_up;
}
