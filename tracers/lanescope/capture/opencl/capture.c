/* Keeps the memory of chosen kernels, before and after, and the data of uploads.
 *
 * The device copies it to the host, in a chain: the program's wait list, the copies before, the
 * command, the copies after. They wait for nothing that the command does not, and the host depends
 * on none of them, so user events cannot deadlock. They are stored once they have ended.
 */
#include "layer.h"

/* A copy's `own.held` is its allocation, or for an object the buffer that it is read through. */
struct capture {
    struct ls_snapshots all;
    cl_mem flag; /* what the device copies to `inputs_copied` */
    bool refused;
};

static bool is_object(enum memory_kind kind) {
    return kind == MEMORY_BUFFER || kind == MEMORY_IMAGE;
}

static bool can_copy(const struct memory *memory) {
    return memory->kind != MEMORY_IMAGE || memory->image.texel_bytes;
}

static struct ls_argument as_logged(const struct argument *argument) {
    const struct memory *memory = &argument->memory;
    switch (argument->kind) {
    case ARGUMENT_VALUE:
    case ARGUMENT_POINTER:
        return (struct ls_argument){argument->is_sampler ? "sampler" : "value",
                                    .value = argument->value, .size = argument->size};
    case ARGUMENT_LOCAL:
        return (struct ls_argument){"local", .size = argument->size};
    case ARGUMENT_MEMORY:
        return (struct ls_argument){memory->kind == MEMORY_IMAGE && !memory->image.id ? "pipe"
                                                                                      : "buffer",
                                    .image = memory->image.id, .buffer = memory->buffer,
                                    .offset = memory->offset + argument->offset};
    default:
        return (struct ls_argument){.kind = "value that was never set"};
    }
}

/* `offset` counts from the start of `memory`. What several arguments share is copied once. */
static void add_range(struct ls_snapshots *all, struct memory memory, uint64_t offset,
                      uint64_t size) {
    struct ls_region region = {0};
    if (memory.kind == MEMORY_IMAGE)
        region = ls_region_around(&memory.image, &offset, &size);
    void *handle = is_object(memory.kind) ? memory.handle : (char *)memory.handle + offset;
    for (size_t i = all->allocations; all->kernel && i < all->count; i++)
        if (all->copies[i].own.handle == handle && all->copies[i].size >= size)
            return;
    ls_snapshots_add(all, (struct ls_copy){.buffer = memory.buffer,
                                           .offset = memory.offset + offset,
                                           .size = size,
                                           .named = true,
                                           .own = {.handle = handle,
                                                   .offset = offset,
                                                   .kind = (int)memory.kind,
                                                   .region = region}});
}

static void add_argument(struct ls_snapshots *all, const struct argument *argument) {
    const struct memory *memory = &argument->memory;
    if (argument->kind == ARGUMENT_VALUE || argument->kind == ARGUMENT_POINTER)
        ls_snapshots_name(all, argument->value, argument->size);
    if (argument->kind != ARGUMENT_MEMORY || !can_copy(memory))
        return;
    struct ls_copy *copy = ls_snapshots_at(all, (uintptr_t)memory->handle);
    if (is_object(memory->kind)) {
        add_range(all, *memory, 0, memory->size);
    } else if (copy) {
        /* The program knows that this one is in use, and a blocking free of it must block. */
        copy->named = true;
        let_go(copy->own.held);
        copy->own.held = NULL;
    }
}

static void flush_and_collect(void *data) {
    const struct queue *queue = data;
    if (queue->device->thread_safe) /* the others run the queue in the caller's thread */
        next.clFlush(queue->handle);
    collect_events(NULL);
}

static struct capture *new_capture(const struct enqueue *e) {
    ls_capture_catch_up(flush_and_collect, e->queue);
    struct capture *capture = calloc(1, sizeof *capture);
    if (capture)
        capture->all = (struct ls_snapshots){.command = e->command.id, .kernel = e->command.kernel};
    return capture;
}

/* Gives the command its capture, or frees that and says why not. */
static const char *start_capture(struct enqueue *e, struct capture *capture) {
    const char *skipped = ls_snapshots_reserve(&capture->all);
    if (!skipped && !ls_snapshots_stage(&capture->all))
        skipped = "no-staging-memory";
    if (skipped) {
        free_snapshots(capture);
        return skipped;
    }
    e->snapshots = capture;
    e->event = &e->own;
    return NULL;
}

void capture_kernel(struct enqueue *e, const struct kernel *kernel) {
    struct capture *capture = new_capture(e);
    if (capture) {
        hold_allocations(e->queue->context, &capture->all);
        for (cl_uint i = 0; i < kernel->argument_count; i++)
            add_argument(&capture->all, &kernel->arguments[i]);
        add_argument(&capture->all, &kernel->listed[0]);
        add_argument(&capture->all, &kernel->listed[1]);
    }
    const char *skipped = capture ? start_capture(e, capture) : "no-staging-memory";
    ls_log_capture(e->command.id, skipped);
    for (cl_uint i = 0; !skipped && i < kernel->argument_count; i++)
        ls_log_argument(e->command.id, i, as_logged(&kernel->arguments[i]));
}

/* Taken from the device: the host's data need not be there until the wait list has ended. */
void capture_transfer(struct enqueue *e, struct memory memory, uint64_t offset, uint64_t size,
                      bool is_upload) {
    if (!e->queue || !can_copy(&memory) || !size)
        return;
    if (!ls_capture_transfer_fits(size)) {
        ls_log_transfer_over_budget(e->command.id);
        return;
    }
    if (!e->planned && !(e->planned = new_capture(e)))
        return;
    struct ls_snapshots *all = &e->planned->all;
    add_range(all, memory, offset, size);
    if (!all->incomplete)
        all->copies[all->count - 1].is_end = !is_upload;
}

void capture_planned(struct enqueue *e) {
    if (start_capture(e, e->planned))
        ls_log_transfer_over_budget(e->command.id);
}

void capture_pattern(const struct enqueue *e, const void *pattern, size_t size) {
    enum { LARGEST_PATTERN = 128 }; /* the driver is about to refuse a larger one */
    if (pattern && size <= LARGEST_PATTERN && ls_capturing())
        ls_log_pattern(e->command.id, pattern, size);
}

/* Takes over the event, and makes what follows wait for it. */
static void chain(struct enqueue *e, cl_event event) {
    if (e->last_copy)
        next.clReleaseEvent(e->last_copy);
    e->last_copy = event;
    e->wait_count = 1;
    e->waits = &e->last_copy;
}

/* An object that the host may not read goes through a buffer that it may. */
static cl_int read_object(struct enqueue *e, cl_command_queue on, struct ls_copy *copy, void *to,
                          cl_event *copied) {
    cl_mem from = copy->own.handle;
    cl_mem_flags flags = 0;
    uint64_t offset = copy->own.offset;
    const size_t *origin = copy->own.region.origin, *region = copy->own.region.size;
    bool is_image = copy->own.kind == MEMORY_IMAGE;
    next.clGetMemObjectInfo(from, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    if (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)) {
        if (!copy->own.held)
            copy->own.held = next.clCreateBuffer(e->queue->context, 0, copy->size, NULL, NULL);
        cl_int status =
            is_image ? next.clEnqueueCopyImageToBuffer(on, from, copy->own.held, origin, region, 0,
                                                       e->wait_count, e->waits, copied)
                     : next.clEnqueueCopyBuffer(on, from, copy->own.held, offset, 0, copy->size,
                                                e->wait_count, e->waits, copied);
        if (status != CL_SUCCESS)
            return status;
        chain(e, *copied);
        if (to == copy->before && next.clRetainEvent(*copied) == CL_SUCCESS)
            copy->own.events[0] = *copied;
        from = copy->own.held;
        offset = 0;
    } else if (is_image) {
        return next.clEnqueueReadImage(on, from, CL_FALSE, origin, region, 0, 0, to, e->wait_count,
                                       e->waits, copied);
    }
    return next.clEnqueueReadBuffer(on, from, CL_FALSE, offset, copy->size, to, e->wait_count,
                                    e->waits, copied);
}

static cl_int enqueue_copy(struct enqueue *e, cl_command_queue on, struct ls_copy *copy, void *to,
                           cl_event *copied) {
    if (is_object(copy->own.kind))
        return read_object(e, on, copy, to, copied);
    if (copy->own.kind == MEMORY_SVM)
        return next.clEnqueueSVMMemcpy(on, CL_FALSE, to, copy->own.handle, copy->size,
                                       e->wait_count, e->waits, copied);
    return copy_usm(e->queue, on, to, copy->own.handle, copy->size, e->wait_count, e->waits,
                    copied);
}

static void enqueue_copies(struct enqueue *e, cl_command_queue on, bool after) {
    struct ls_snapshots *all = &e->snapshots->all;
    for (struct ls_copy *copy = all->copies; copy < all->copies + all->count; copy++) {
        cl_event copied;
        if (!copy->wanted)
            continue;
        if (enqueue_copy(e, on, copy, after ? copy->after : copy->before, &copied) != CL_SUCCESS) {
            ls_snapshots_drop(all, copy);
            continue;
        }
        chain(e, copied);
        if (all->kernel && !copy->own.events[after] && next.clRetainEvent(copied) == CL_SUCCESS)
            copy->own.events[after] = copied;
    }
}

void capture_before(struct enqueue *e) {
    struct capture *capture = e->snapshots;
    if (!capture->all.kernel)
        return;
    enqueue_copies(e, e->queue->handle, false);
    uint32_t *flag = capture->all.inputs_copied, set = 1;
    cl_event copied;
    if (flag)
        capture->flag =
            next.clCreateBuffer(e->queue->context, CL_MEM_COPY_HOST_PTR, sizeof set, &set, NULL);
    if (capture->flag &&
        next.clEnqueueReadBuffer(e->queue->handle, capture->flag, CL_FALSE, 0, sizeof set, flag,
                                 e->wait_count, e->waits, &copied) == CL_SUCCESS)
        chain(e, copied);
}

/* After a blocking call the program is free to overwrite the memory at once, so the copy must
 * have ended too. It waits only for a command whose own waits are over, and on a queue of our own:
 * the program's may be held up by user events. */
static void copy_now(struct enqueue *e) {
    cl_command_queue on =
        next.clCreateCommandQueue(e->queue->context, e->queue->device->handle, 0, NULL);
    e->snapshots->refused = !on;
    if (on) {
        enqueue_copies(e, on, true);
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
        e->snapshots->refused = true;
        if (e->last_copy)
            collect_event_later(e, e->last_copy, NULL);
        else
            free_snapshots(e->snapshots);
        return;
    }
    chain(e, NULL);
    e->waits = &e->own;
    if (e->call.blocking)
        copy_now(e);
    else
        enqueue_copies(e, e->queue->handle, true);
}

static uint64_t stamp_of(cl_event event, cl_profiling_info name) {
    uint64_t ticks = 0;
    if (event)
        next.clGetEventProfilingInfo(event, name, sizeof ticks, &ticks, NULL);
    return ticks;
}

void store_snapshots(struct capture *capture, bool completed) {
    struct ls_snapshots *all = &capture->all;
    if (capture->refused || !(completed || (all->inputs_copied && *all->inputs_copied)))
        return;
    for (struct ls_copy *copy = all->copies; copy < all->copies + all->count; copy++) {
        copy->began = stamp_of(copy->own.events[0], CL_PROFILING_COMMAND_START);
        copy->ended = stamp_of(copy->own.events[1], CL_PROFILING_COMMAND_END);
    }
    ls_snapshots_store(all, completed);
}

void free_snapshots(struct capture *capture) {
    struct ls_snapshots *all = &capture->all;
    for (struct ls_copy *copy = all->copies; copy < all->copies + all->count; copy++) {
        if (!is_object(copy->own.kind))
            let_go(copy->own.held);
        else if (copy->own.held)
            next.clReleaseMemObject(copy->own.held);
        for (int i = 0; i < 2; i++)
            if (copy->own.events[i])
                next.clReleaseEvent(copy->own.events[i]);
    }
    if (capture->flag)
        next.clReleaseMemObject(capture->flag);
    ls_snapshots_free(all);
    free(capture);
}
