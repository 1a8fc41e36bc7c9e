/* Keeps the memory of chosen kernels, before and after, and the data of uploads.
 *
 * Copies are made on the device, in a chain: the program's wait list, the copies before, the
 * command, the copies after. They wait for nothing that the command does not, and the host waits
 * for none of them, so user events cannot deadlock. They are read once they have ended.
 */
#include "layer.h"

struct snapshot {
    struct snapshot *next;
    struct memory memory;
    uint64_t offset, size; /* within `memory` */
    bool before;
    void *copy; /* a cl_mem, SVM, or for USM the host's own memory; NULL if it failed */
};

static void add_snapshot(struct enqueue *e, struct memory memory, uint64_t offset, uint64_t size,
                         bool before) {
    struct snapshot *snapshot = malloc(sizeof *snapshot);
    if (!snapshot) {
        ls_capture_release(size);
        return;
    }
    *snapshot = (struct snapshot){e->snapshots, memory, offset, size, before, NULL};
    e->snapshots = snapshot;
    e->event = &e->own;
}

static struct ls_argument as_logged(const struct argument *argument) {
    const struct memory *memory = &argument->memory;
    switch (argument->kind) {
    case ARGUMENT_VALUE:
        return (struct ls_argument){"value", .value = argument->value, .size = argument->size};
    case ARGUMENT_LOCAL:
        return (struct ls_argument){"local", .size = argument->size};
    case ARGUMENT_MEMORY:
        return (struct ls_argument){memory->kind == MEMORY_IMAGE ? "image" : "buffer",
                                    .buffer = memory->buffer,
                                    .offset = memory->offset + argument->offset};
    case ARGUMENT_POINTER:
        return (struct ls_argument){.kind = "pointer to the host's own memory"};
    default:
        return (struct ls_argument){.kind = "value that was never set"};
    }
}

/* Memory that several arguments share is copied once. */
static bool needs_snapshot(const struct kernel *kernel, cl_uint index) {
    const struct argument *argument = &kernel->arguments[index];
    for (const struct argument *earlier = kernel->arguments; earlier < argument; earlier++)
        if (earlier->kind == ARGUMENT_MEMORY && earlier->memory.handle == argument->memory.handle)
            return false;
    return argument->kind == ARGUMENT_MEMORY && argument->memory.kind != MEMORY_IMAGE;
}

void capture_kernel(struct enqueue *e, const struct kernel *kernel) {
    uint64_t size = 0;
    for (cl_uint i = 0; i < kernel->argument_count; i++)
        size += needs_snapshot(kernel, i) ? 2 * kernel->arguments[i].memory.size : 0;
    bool fits = ls_capture_reserve(size);
    ls_log_capture(e->command.id, fits ? NULL : LS_OVER_BUDGET);
    for (cl_uint i = 0; fits && i < kernel->argument_count; i++) {
        const struct memory *memory = &kernel->arguments[i].memory;
        ls_log_argument(e->command.id, i, as_logged(&kernel->arguments[i]));
        if (needs_snapshot(kernel, i)) {
            add_snapshot(e, *memory, 0, memory->size, true);
            add_snapshot(e, *memory, 0, memory->size, false);
        }
    }
}

/* Taken from the device: the host's data need not be there until the wait list has ended. */
void capture_transfer(struct enqueue *e, struct memory memory, uint64_t offset, uint64_t size) {
    if (e->queue && memory.kind != MEMORY_IMAGE && size && ls_capture_transfer_fits(size) &&
        ls_capture_reserve(size))
        add_snapshot(e, memory, offset, size, false);
}

void capture_pattern(const struct enqueue *e, const void *pattern, size_t size) {
    enum { LARGEST_PATTERN = 128 }; /* the driver is about to refuse a larger one */
    if (pattern && size <= LARGEST_PATTERN && ls_capturing())
        ls_log_pattern(e->command.id, pattern, size);
}

static void free_copy(const struct queue *queue, struct snapshot *snapshot) {
    if (snapshot->copy && snapshot->memory.kind == MEMORY_BUFFER)
        next.clReleaseMemObject(snapshot->copy);
    else if (snapshot->copy && snapshot->memory.kind == MEMORY_SVM)
        next.clSVMFree(queue->context, snapshot->copy);
    else
        free(snapshot->copy);
    snapshot->copy = NULL;
}

static cl_int enqueue_copy(const struct queue *queue, cl_command_queue on, struct snapshot *s,
                           EVENT_PARAMETERS) {
    const char *from = (const char *)s->memory.handle + s->offset;
    if (s->memory.kind == MEMORY_BUFFER &&
        (s->copy = next.clCreateBuffer(queue->context, CL_MEM_READ_WRITE, s->size, NULL, NULL)))
        return next.clEnqueueCopyBuffer(on, s->memory.handle, s->copy, s->offset, 0, s->size,
                                        wait_count, waits, event);
    if (s->memory.kind == MEMORY_SVM &&
        (s->copy = next.clSVMAlloc(queue->context, CL_MEM_READ_WRITE, s->size, 0)))
        return next.clEnqueueSVMMemcpy(on, CL_FALSE, s->copy, from, s->size, wait_count, waits,
                                       event);
    if (s->memory.kind == MEMORY_USM && (s->copy = malloc(s->size)))
        return copy_usm(queue, on, s->copy, from, s->size, wait_count, waits, event);
    return CL_OUT_OF_RESOURCES;
}

/* Chains the copies behind e->waits, which then names the last of them. */
static void enqueue_copies(struct enqueue *e, cl_command_queue on, bool before) {
    for (struct snapshot *snapshot = e->snapshots; snapshot; snapshot = snapshot->next) {
        cl_event copied;
        if (snapshot->before != before)
            continue;
        if (enqueue_copy(e->queue, on, snapshot, e->wait_count, e->waits, &copied) != CL_SUCCESS) {
            free_copy(e->queue, snapshot);
            continue;
        }
        if (e->last_copy)
            next.clReleaseEvent(e->last_copy);
        e->last_copy = copied;
        e->wait_count = 1;
        e->waits = &e->last_copy;
    }
}

void capture_before(struct enqueue *e) {
    enqueue_copies(e, e->queue->handle, true);
}

/* The program's queues may be held up by user events; a queue of our own never is. */
static cl_command_queue own_queue(const struct queue *queue) {
    return next.clCreateCommandQueue(queue->context, queue->device->handle, 0, NULL);
}

/* After a blocking call the program is free to overwrite the memory at once, so the copy must
 * have ended too. It waits only for a command whose own waits are over. */
static void copy_now(struct enqueue *e) {
    cl_command_queue on = own_queue(e->queue);
    if (on) {
        enqueue_copies(e, on, false);
        next.clFinish(on);
        next.clReleaseCommandQueue(on);
    }
    if (e->last_copy)
        next.clReleaseEvent(e->last_copy);
    e->last_copy = NULL;
}

void capture_after(struct enqueue *e, cl_int status) {
    if (status != CL_SUCCESS) {
        /* The command was refused, but the copies before it are under way. */
        if (e->last_copy)
            collect_event_later(e->queue, e->command.id, e->last_copy, NULL, e->snapshots);
        else
            store_snapshots(e->queue, e->command.id, e->snapshots, false);
        return;
    }
    if (e->last_copy)
        next.clReleaseEvent(e->last_copy);
    e->last_copy = NULL;
    e->wait_count = 1;
    e->waits = &e->own;
    if (e->call.blocking)
        copy_now(e);
    else
        enqueue_copies(e, e->queue->handle, false);
}

/* Returns the contents in memory that the caller frees, or NULL. */
static void *read_copy(cl_command_queue on, struct snapshot *s) {
    if (s->memory.kind == MEMORY_USM) {
        void *data = s->copy;
        s->copy = NULL;
        return data;
    }
    void *data = on && s->copy ? malloc(s->size) : NULL;
    if (!data)
        return NULL;
    cl_int status =
        s->memory.kind == MEMORY_BUFFER
            ? next.clEnqueueReadBuffer(on, s->copy, CL_TRUE, 0, s->size, data, 0, NULL, NULL)
            : next.clEnqueueSVMMemcpy(on, CL_TRUE, data, s->copy, s->size, 0, NULL, NULL);
    if (status == CL_SUCCESS)
        return data;
    free(data);
    return NULL;
}

void store_snapshots(const struct queue *queue, ls_id command, struct snapshot *first, bool good) {
    cl_command_queue on = first && good ? own_queue(queue) : NULL;
    while (first) {
        struct snapshot *snapshot = first;
        first = snapshot->next;
        void *data = good ? read_copy(on, snapshot) : NULL;
        if (data)
            ls_log_snapshot(command, snapshot->memory.buffer, snapshot->before ? "before" : "after",
                            snapshot->memory.offset + snapshot->offset, data, snapshot->size);
        free(data);
        free_copy(queue, snapshot);
        ls_capture_release(snapshot->size);
        free(snapshot);
    }
    if (on)
        next.clReleaseCommandQueue(on);
}
