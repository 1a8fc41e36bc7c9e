/* Devices and queues. Profiling is switched on here, and hidden from the program. */
#include "layer.h"

enum {
    DEVICE_UUID_KHR = 0x106A,
    DEVICE_COMPUTE_CAPABILITY_MAJOR_NV = 0x4000,
    DEVICE_COMPUTE_CAPABILITY_MINOR_NV = 0x4001,
    DEVICE_WARP_SIZE_NV = 0x4003,
    DEVICE_WAVEFRONT_WIDTH_AMD = 0x4043,
    VENDOR_AMD = 0x1002,
    VENDOR_NVIDIA = 0x10de,
    VENDOR_INTEL = 0x8086,
};

/* Entries stay until their handle is reused: events can outlive the program's last reference. */
static struct ls_map devices, queues;

/* Any of the driver's integer types, on a little-endian host; 0 if it gives none. */
static int64_t device_number(cl_device_id device, cl_device_info name) {
    int64_t value = 0;
    size_t size = 0;
    if (next.clGetDeviceInfo(device, name, 0, NULL, &size) == CL_SUCCESS && size <= sizeof value)
        next.clGetDeviceInfo(device, name, size, &value, NULL);
    return value;
}

static void add_text(struct ls_fact *fact, const char *key, cl_device_id device,
                     cl_device_info name) {
    char text[512] = "";
    next.clGetDeviceInfo(device, name, sizeof text - 1, text, NULL);
    ls_fact_text(fact, key, text);
}

static void add_numbers(struct ls_fact *fact, cl_device_id device) {
    ls_fact_int(fact, "units", device_number(device, CL_DEVICE_MAX_COMPUTE_UNITS));
    ls_fact_int(fact, "max_group_size", device_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
    ls_fact_int(fact, "local_bytes", device_number(device, CL_DEVICE_LOCAL_MEM_SIZE));
    ls_fact_int(fact, "global_bytes", device_number(device, CL_DEVICE_GLOBAL_MEM_SIZE));
    ls_fact_int(fact, "clock_mhz", device_number(device, CL_DEVICE_MAX_CLOCK_FREQUENCY));
    int64_t vendor = device_number(device, CL_DEVICE_VENDOR_ID);
    if (vendor == VENDOR_AMD)
        ls_fact_int(fact, "subgroup_size", device_number(device, DEVICE_WAVEFRONT_WIDTH_AMD));
    if (vendor == VENDOR_NVIDIA) {
        ls_fact_int(fact, "subgroup_size", device_number(device, DEVICE_WARP_SIZE_NV));
        ls_fact_int(fact, "compute_capability",
                    10 * device_number(device, DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                        device_number(device, DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
    }
}

static struct device *describe_device(cl_device_id handle) {
    struct device *device = calloc(1, sizeof *device);
    if (!device)
        return NULL;
    device->id = ls_new_id();
    device->handle = handle;
    next.clGetDeviceInfo(handle, CL_DEVICE_PLATFORM, sizeof(void *), &device->platform, NULL);
    char platform[256] = "", version[512] = "";
    next.clGetPlatformInfo(device->platform, CL_PLATFORM_NAME, 255, platform, NULL);
    next.clGetPlatformInfo(device->platform, CL_PLATFORM_VERSION, 511, version, NULL);
    device->has_argument_info = strncmp(version, "OpenCL 1.2", 10) >= 0;
    /* Oclgrind takes no locks, and runs commands only inside the program's own waits. */
    device->thread_safe = !strstr(platform, "Oclgrind");
    cl_device_type type = (cl_device_type)device_number(handle, CL_DEVICE_TYPE);
    device->intel = device_number(handle, CL_DEVICE_VENDOR_ID) == VENDOR_INTEL &&
                    type & CL_DEVICE_TYPE_GPU;

    struct ls_fact fact = ls_fact_begin("device", device->id);
    add_text(&fact, "name", handle, CL_DEVICE_NAME);
    add_text(&fact, "vendor", handle, CL_DEVICE_VENDOR);
    add_text(&fact, "driver", handle, CL_DRIVER_VERSION);
    add_text(&fact, "version", handle, CL_DEVICE_VERSION);
    ls_fact_text(&fact, "platform", platform);
    ls_fact_text(&fact, "type",
                 type & CL_DEVICE_TYPE_CPU   ? "cpu"
                 : type & CL_DEVICE_TYPE_GPU ? "gpu"
                                             : "accelerator");
    add_numbers(&fact, handle);
    char uuid[16];
    if (next.clGetDeviceInfo(handle, DEVICE_UUID_KHR, sizeof uuid, uuid, NULL) == CL_SUCCESS)
        ls_fact_bytes(&fact, "identity", uuid, sizeof uuid);
    ls_fact_end(&fact);
    return device;
}

static const struct device *find_device(cl_device_id handle) {
    struct device *device = find(&devices, handle);
    if (!device && (device = describe_device(handle)))
        remember(&devices, handle, device);
    return device;
}

static struct queue *describe_queue(cl_command_queue handle, bool profiling_hidden) {
    cl_device_id device;
    cl_command_queue_properties flags = 0;
    if (next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof device, &device, NULL))
        return NULL;
    struct queue *queue = calloc(1, sizeof *queue);
    if (!queue || !(queue->device = find_device(device))) {
        free(queue);
        remember(&queues, handle, NULL);
        return NULL;
    }
    next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL);
    next.clGetCommandQueueInfo(handle, CL_QUEUE_CONTEXT, sizeof(void *), &queue->context, NULL);
    queue->id = ls_new_id();
    queue->handle = handle;
    queue->in_order = !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    queue->timed = flags & CL_QUEUE_PROFILING_ENABLE;
    queue->profiling_hidden = profiling_hidden;

    struct ls_fact fact = ls_fact_begin("queue", queue->id);
    ls_fact_int(&fact, "device", queue->device->id);
    ls_fact_int(&fact, "in_order", queue->in_order);
    ls_fact_end(&fact);

    pthread_mutex_lock(&state_lock);
    struct queue *earlier = ls_map_take(&queues, LS_KEY(handle));
    if (earlier && !earlier->busy) {
        free(earlier->properties);
        free(earlier);
    }
    ls_map_put(&queues, LS_KEY(handle), queue);
    pthread_mutex_unlock(&state_lock);
    return queue;
}

struct queue *find_queue(cl_command_queue handle) {
    struct queue *queue = find(&queues, handle);
    return queue || !handle ? queue : describe_queue(handle, false);
}

static cl_command_queue queue_created(struct ls_call *call, cl_command_queue handle, bool hidden,
                                      cl_int status, cl_int *status_out) {
    struct queue *queue = handle ? describe_queue(handle, hidden) : NULL;
    call->queue = queue ? queue->id : 0;
    ls_call_end(call, status);
    if (status_out)
        *status_out = status;
    return handle;
}

static cl_command_queue create_command_queue(cl_context context, cl_device_id device,
                                             cl_command_queue_properties flags,
                                             cl_int *status_out) {
    struct ls_call call = ls_call_begin(LS_NAME("clCreateCommandQueue"), LS_CALL_OTHER);
    cl_int status;
    cl_command_queue handle =
        next.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, &status);
    bool hidden = handle && !(flags & CL_QUEUE_PROFILING_ENABLE);
    if (!handle)
        handle = next.clCreateCommandQueue(context, device, flags, &status);
    return queue_created(&call, handle, hidden, status, status_out);
}

cl_command_queue create_queue(create_queue_fn create, cl_context context, cl_device_id device,
                              const cl_queue_properties *properties, cl_int *status_out) {
    struct ls_call call =
        ls_call_begin(LS_NAME("clCreateCommandQueueWithProperties"), LS_CALL_OTHER);
    size_t count = 0;
    while (properties && properties[count])
        count += 2;
    cl_queue_properties timed[count + 3];
    memset(timed, 0, sizeof timed);
    size_t flags_at = count;
    for (size_t i = 0; i < count; i++) {
        timed[i] = properties[i];
        if (i % 2 == 0 && properties[i] == CL_QUEUE_PROPERTIES)
            flags_at = i;
    }
    bool add = !(timed[flags_at + 1] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
    timed[flags_at] = CL_QUEUE_PROPERTIES;
    timed[flags_at + 1] |= CL_QUEUE_PROFILING_ENABLE;

    cl_int status;
    cl_command_queue handle = add ? create(context, device, timed, &status) : NULL;
    bool hidden = handle;
    if (!handle)
        handle = create(context, device, properties, &status);
    queue_created(&call, handle, hidden, status, status_out);

    struct queue *queue = hidden ? find(&queues, handle) : NULL;
    size_t size = (count + 1) * sizeof *properties;
    if (queue)
        queue->create = create;
    if (queue && properties && (queue->properties = malloc(size)))
        memcpy(queue->properties, properties, size);
    return handle;
}

static cl_command_queue create_with_properties(cl_context context, cl_device_id device,
                                               const cl_queue_properties *properties,
                                               cl_int *status) {
    return create_queue(next.clCreateCommandQueueWithProperties, context, device, properties,
                        status);
}

/* Drivers echo a property list in ways of their own, so ask a queue made as the program asked. */
static cl_int ask_twin(const struct queue *queue, size_t capacity, void *out, size_t *size_out) {
    cl_int status;
    cl_device_id device = queue->device->handle;
    cl_command_queue twin = queue->create
                                ? queue->create(queue->context, device, queue->properties, &status)
                                : next.clCreateCommandQueue(queue->context, device, 0, &status);
    if (!twin)
        return status;
    status = next.clGetCommandQueueInfo(twin, CL_QUEUE_PROPERTIES_ARRAY, capacity, out, size_out);
    next.clReleaseCommandQueue(twin);
    return status;
}

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info name, size_t capacity,
                             void *out, size_t *size_out) {
    const struct queue *queue = find(&queues, handle);
    bool hidden = queue && queue->profiling_hidden;
    size_t size;
    if (hidden && name == CL_QUEUE_PROPERTIES_ARRAY &&
        next.clGetCommandQueueInfo(handle, name, 0, NULL, &size) == CL_SUCCESS && size)
        return ask_twin(queue, capacity, out, size_out);
    cl_int status = next.clGetCommandQueueInfo(handle, name, capacity, out, size_out);
    if (hidden && name == CL_QUEUE_PROPERTIES && status == CL_SUCCESS && out)
        *(cl_bitfield *)out &= ~(cl_bitfield)CL_QUEUE_PROFILING_ENABLE;
    return status;
}

static cl_int set_queue_property(cl_command_queue handle, cl_command_queue_properties flags,
                                 cl_bool enable, cl_command_queue_properties *earlier) {
    const cl_bitfield profiling = CL_QUEUE_PROFILING_ENABLE;
    struct queue *queue = find(&queues, handle);
    bool keep = queue && queue->timed && !enable;
    cl_int status =
        next.clSetCommandQueueProperty(handle, keep ? flags & ~profiling : flags, enable, earlier);
    if (status != CL_SUCCESS || !queue)
        return status;
    if (earlier && queue->profiling_hidden)
        *earlier &= ~profiling;
    if (flags & profiling) {
        queue->profiling_hidden = keep;
        queue->timed |= enable != CL_FALSE;
    }
    if (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        ls_problem("A queue's ordering was changed while in use; it is shown as it was created");
    return status;
}

static struct ls_call begin_on(cl_command_queue handle, ls_id name, enum ls_call_kind kind) {
    const struct queue *queue = find_queue(handle);
    struct ls_call call = ls_call_begin(name, queue ? kind : LS_CALL_OTHER);
    call.queue = queue ? queue->id : 0;
    return call;
}

static cl_int flush(cl_command_queue handle) {
    struct ls_call call = begin_on(handle, LS_NAME("clFlush"), LS_CALL_FLUSH);
    cl_int status = next.clFlush(handle);
    ls_call_end(&call, status);
    return status;
}

static cl_int finish(cl_command_queue handle) {
    struct ls_call call = begin_on(handle, LS_NAME("clFinish"), LS_CALL_FINISH);
    ls_log_call(&call);
    cl_int status = next.clFinish(handle);
    ls_call_end(&call, status);
    harvest(find(&queues, handle));
    return status;
}

/* A release flushes. */
static cl_int release_queue(cl_command_queue handle) {
    struct ls_call call = begin_on(handle, LS_NAME("clReleaseCommandQueue"), LS_CALL_FLUSH);
    cl_int status = next.clReleaseCommandQueue(handle);
    ls_call_end(&call, status);
    return status;
}

void hook_queues(cl_icd_dispatch *table) {
    table->clCreateCommandQueue = create_command_queue;
    table->clCreateCommandQueueWithProperties = create_with_properties;
    table->clGetCommandQueueInfo = get_queue_info;
    table->clSetCommandQueueProperty = set_queue_property;
    table->clFlush = flush;
    table->clFinish = finish;
    table->clReleaseCommandQueue = release_queue;
}
