/* Queues. Profiling is switched on here, and hidden from the program. */
#include "layer.h"

/* Entries stay until their handle is reused: events can outlive the program's last reference. */
static struct ls_map queues;

/* NULL for a handle that the driver refuses. */
static struct queue *describe_queue(cl_command_queue handle, bool profiling_hidden) {
    cl_device_id device;
    cl_command_queue_properties flags = 0;
    if (next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof device, &device, NULL))
        return NULL;
    struct queue *queue = calloc(1, sizeof *queue);
    if (!queue || !(queue->device = find_device(device))) {
        free(queue);
        return NULL;
    }
    next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL);
    next.clGetCommandQueueInfo(handle, CL_QUEUE_CONTEXT, sizeof(void *), &queue->context, NULL);
    queue->id = ls_new_id();
    queue->handle = handle;
    queue->in_order = !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    queue->timed = flags & CL_QUEUE_PROFILING_ENABLE;
    queue->profiling_hidden = profiling_hidden;
    return queue;
}

static void log_queue(const struct queue *queue) {
    struct ls_metadata record = ls_metadata_begin("queue", queue->id);
    ls_metadata_int(&record, "device", queue->device->id);
    ls_metadata_int(&record, "in_order", queue->in_order);
    ls_metadata_end(&record);
}

/* One that was made by a call that we do not see is described when it is first used. */
struct queue *find_queue(cl_command_queue handle) {
    wake_loaders();
    struct queue *queue = find(&queues, handle);
    struct queue *made = queue || !handle ? NULL : describe_queue(handle, false);
    if (!made)
        return queue;
    queue = remember_first(&queues, handle, made);
    if (queue == made)
        log_queue(made);
    else
        free(made);
    return queue;
}

/* Frees the queue that had the handle before, unless event_collection.c still has it. */
static void replace_queue(cl_command_queue handle, struct queue *queue) {
    struct queue *earlier = remember(&queues, handle, queue);
    pthread_mutex_lock(&state_lock);
    if (earlier && !earlier->busy) {
        free(earlier->properties);
        free(earlier);
    }
    pthread_mutex_unlock(&state_lock);
}

static cl_command_queue queue_created(struct ls_call *call, cl_command_queue handle, bool hidden,
                                      cl_int status, cl_int *status_out) {
    struct queue *queue = handle ? describe_queue(handle, hidden) : NULL;
    replace_queue(handle, queue);
    if (queue) {
        log_queue(queue);
        call->queue = queue->id;
    }
    ls_call_end(call, status);
    wake_loaders();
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

/* Copies `count` names and values to a list with space for three more, and asks for profiling
 * there. False if the program has asked itself, or if the queue is the device's own. */
static bool add_profiling(cl_queue_properties *timed, const cl_queue_properties *properties,
                          size_t count) {
    size_t flags_at = count;
    for (size_t i = 0; i < count; i++) {
        timed[i] = properties[i];
        if (i % 2 == 0 && properties[i] == CL_QUEUE_PROPERTIES)
            flags_at = i;
    }
    timed[count] = timed[count + 1] = timed[count + 2] = 0;
    cl_queue_properties flags = timed[flags_at + 1];
    timed[flags_at] = CL_QUEUE_PROPERTIES;
    timed[flags_at + 1] |= CL_QUEUE_PROFILING_ENABLE;
    return !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

cl_command_queue create_queue(create_queue_fn create, cl_context context, cl_device_id device,
                              const cl_queue_properties *properties, cl_int *status_out) {
    struct ls_call call =
        ls_call_begin(LS_NAME("clCreateCommandQueueWithProperties"), LS_CALL_OTHER);
    size_t count = 0;
    while (properties && properties[count])
        count += 2;
    cl_queue_properties timed[count + 3];
    bool add = add_profiling(timed, properties, count);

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
    wake_loaders();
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
        ls_problem("queue-order-changed");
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
    ls_check_uploads(&call);
    ls_log_call(&call);
    struct ls_host_reads reads = ls_take_host_reads();
    cl_int status = next.clFinish(handle);
    ls_call_end(&call, status);
    ls_keep_host_reads(reads, status == CL_SUCCESS, &(uint64_t){LS_KEY(handle)});
    collect_events(find(&queues, handle));
    return status;
}

/* A release flushes. */
static cl_int release_queue(cl_command_queue handle) {
    struct ls_call call = begin_on(handle, LS_NAME("clReleaseCommandQueue"), LS_CALL_FLUSH);
    ls_forget_host_reads(); /* Some drivers wait here. */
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
