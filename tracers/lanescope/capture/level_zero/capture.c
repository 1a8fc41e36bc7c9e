/* `record --capture`: copies of a kernel's buffers before and after it, and of what the host sends.
 *
 * The device makes the copies, in the program's own list; the host never waits. The program's event
 * is signalled after the last copy, so that nothing overwrites a buffer sooner. In a regular list
 * the copies are added once, and read after each execution. */
#include "tracer.h"

#include "snapshots.h"

struct range {
    ls_id buffer;
    const char *start;
    uint64_t offset, size;
};

struct capture {
    char *kernel;        /* its name; NULL for a transfer */
    const char *skipped; /* why no copies were added */
    struct range *ranges;
    size_t range_count, bytes;
    struct event *done;
    struct ls_argument *arguments; /* their values are our own copies */
    uint32_t argument_count;
    struct argument pattern;
};

void capture_free(struct capture *capture) {
    if (!capture)
        return;
    for (uint32_t i = 0; i < capture->argument_count; i++)
        free(capture->arguments[i].value);
    event_drop(capture->done);
    free(capture->pattern.value);
    free(capture->arguments);
    free(capture->ranges);
    free(capture->kernel);
    free(capture);
}

struct event *capture_event(const struct op *op) {
    return op->capture ? op->capture->done : NULL;
}

static void *copy_value(const void *value, size_t size) {
    void *copy = value ? malloc(size ?: 1) : NULL;
    return copy ? memcpy(copy, value, size) : NULL;
}

void capture_pattern(struct op *op, const void *pattern, size_t size) {
    if (ls_capturing() && NEW(op->capture))
        op->capture->pattern = (struct argument){size, copy_value(pattern, size)};
}

static void add_range(struct capture *capture, struct range range) {
    for (size_t i = 0; i < capture->range_count; i++)
        if (capture->ranges[i].buffer == range.buffer)
            return;
    capture->ranges[capture->range_count++] = range;
    capture->bytes += range.size;
}

static const char *value_kind(const struct argument *argument) {
    for (size_t at = 0; at < argument->size; at += sizeof(void *))
        if (buffer_at(pointer_at(argument, at)))
            return "structure that holds pointers";
    return "value";
}

/* A kernel may index backwards from a pointer, so the whole allocation is kept. */
static void take_argument(struct capture *capture, const struct kernel *kernel, uint32_t index) {
    const struct argument *given = &kernel->arguments[index];
    struct ls_argument *argument = &capture->arguments[capture->argument_count++];
    const char *pointer = pointer_at(given, 0);
    const struct ls_range *range = buffer_at(pointer);
    switch (argument_kind(kernel, index)) {
    case PARAMETER_VALUE:
        argument->kind = value_kind(given);
        argument->value = copy_value(given->value, given->size);
        argument->size = given->size;
        break;
    case PARAMETER_LOCAL:
        argument->kind = "local";
        argument->size = given->size;
        break;
    case PARAMETER_HANDLE:
        argument->kind = "image or sampler";
        break;
    case PARAMETER_POINTER:
        argument->kind = range ? "buffer" : pointer ? "pointer to plain host memory" : "null";
        if (range) {
            argument->buffer = ((struct buffer *)range->value)->id;
            argument->offset = (uintptr_t)pointer - range->start;
            add_range(capture,
                      (struct range){argument->buffer, pointer - argument->offset, 0, range->size});
        }
    }
}

/* An immediate launch runs once, so its occurrence can be counted now. */
static bool plan_kernel(struct call *call) {
    const struct kernel *kernel = call->kernel;
    struct capture *capture;
    bool chosen = call->queue ? ls_capture_wanted(kernel->text, 0) : ls_capture_names(kernel->text);
    if (!chosen || !NEW(capture))
        return false;
    capture->kernel = strdup(kernel->text);
    capture->arguments = calloc(kernel->count + 1, sizeof *capture->arguments);
    capture->ranges = calloc(kernel->count + 1, sizeof *capture->ranges);
    if (!capture->kernel || !capture->arguments || !capture->ranges) {
        capture_free(capture);
        return false;
    }
    for (uint32_t i = 0; i < kernel->count; i++)
        take_argument(capture, kernel, i);
    if (!call->op->shape.global[0])
        capture->skipped = "size-unknown";
    call->op->capture = capture;
    return true;
}

static bool plan_upload(struct call *call) {
    struct op *op = call->op;
    const struct ls_use *use = op->use_count ? &op->uses[op->use_count - 1] : NULL;
    if (op->command.kind != LS_WRITE || !use || use->access != LS_WRITES || !NEW(op->capture) ||
        !NEW(op->capture->ranges))
        return false;
    add_range(op->capture, (struct range){use->buffer, call->destination, use->offset, use->size});
    return true;
}

static const char *reserve_staging(struct call *call) {
    struct op *op = call->op;
    size_t size = op->capture->bytes * (op->capture->kernel ? 2 : 1);
    if (call->list->mutable)
        return "mutable-list";
    if ((!op->capture->kernel && !ls_capture_transfer_fits(size)) || !ls_capture_reserve(size))
        return LS_OVER_BUDGET;
    if ((op->staging = staging_buffer_new(call->list->context, size)))
        op->staging->reserved = true;
    else
        ls_capture_release(size);
    if (!op->staging || !(op->capture->done = list_event_new(call->list, EVENT_HOST_MARKER)))
        return "no-staging-memory";
    return NULL;
}

static bool copy_ranges(ze_command_list_handle_t list, const struct capture *capture, char *to) {
    for (size_t i = 0; i < capture->range_count; to += capture->ranges[i++].size)
        if (!append_copy(list, to, capture->ranges[i].start, capture->ranges[i].size))
            return false;
    return true;
}

/* Behind the kernel's own waits, and all that is before it in the list. */
static bool copy_before(const struct call *call, ze_command_list_handle_t list) {
    uint32_t count = WAIT_COUNT_OF(call);
    if (count && !injected(ze.zeCommandListAppendBarrier(list, NULL, count, WAITS_OF(call))))
        return false;
    return append_barrier(list, NULL) &&
           copy_ranges(list, call->op->capture, call->op->staging->bytes) &&
           append_barrier(list, NULL);
}

void capture_before(struct call *call) {
    if (!ls_capturing() || !(call->kernel ? plan_kernel(call) : plan_upload(call)))
        return;
    struct capture *capture = call->op->capture;
    if (capture->skipped || (capture->skipped = reserve_staging(call)))
        return;
    ze_command_list_handle_t list = call->list->handle;
    pthread_mutex_unlock(&tracer_lock); /* an append to an immediate list may block */
    bool added = !capture->kernel || copy_before(call, list);
    pthread_mutex_lock(&tracer_lock);
    if (added)
        call->op->relayed = SIGNAL_OF(call);
    else
        capture->skipped = "copy-refused";
}

void capture_after(struct call *call) {
    const struct op *op = call->op;
    struct capture *capture = op->capture;
    if (!capture || !capture->done || capture->skipped)
        return;
    ze_command_list_handle_t list = call->list->handle;
    char *to = op->staging->bytes + op->staging->size - capture->bytes;
    pthread_mutex_unlock(&tracer_lock);
    bool added = append_barrier(list, NULL) && copy_ranges(list, capture, to) &&
                 append_barrier(list, capture->done);
    pthread_mutex_lock(&tracer_lock);
    if (!added)
        capture->skipped = "copy-refused";
}

void capture_submit(struct call *call, struct op *op, ls_id command, bool counted) {
    const struct capture *capture = op->capture;
    if (capture->pattern.value) {
        ls_log_pattern(command, capture->pattern.value, capture->pattern.size);
        return;
    }
    bool wanted = !capture->kernel || counted || ls_capture_wanted(capture->kernel, 0);
    if (wanted && capture->kernel)
        ls_log_capture(command, capture->skipped);
    if (capture->skipped || !capture->done) {
        if (!capture->kernel)
            capture_store(op, command, NULL);
        return;
    }
    for (uint32_t i = 0; wanted && i < capture->argument_count; i++)
        ls_log_argument(command, i, capture->arguments[i]);
    struct pending *pending = pending_add(call, call->queue, capture->done);
    if (pending && wanted) {
        pending->command = command;
        pending->staging = staging_buffer_keep(op->staging);
        pending->captured = op;
        op->references++;
    }
}

/* With no staging buffer, the snapshots are logged as left out. */
void capture_store(const struct op *op, ls_id command, const struct staging_buffer *staging) {
    const struct capture *capture = op->capture;
    size_t at = 0;
    for (int after = !capture->kernel; after < 2; after++)
        for (size_t i = 0; i < capture->range_count; at += capture->ranges[i++].size)
            ls_log_snapshot(command, capture->ranges[i].buffer, after ? "after" : "before",
                            capture->ranges[i].offset,
                            staging && !capture->skipped ? staging->bytes + at : NULL,
                            capture->ranges[i].size);
}
