/* `record --capture`: copies of a kernel's memory before and after it, and of what the host sends.
 *
 * The device makes the copies, in the program's own list. A relay signals the
 * program's event after the last copy, so that nothing overwrites a buffer sooner. In a regular
 * list the copies are added once, and read after each execution.
 *
 * They go to host USM, since Intel's driver makes a small copy to plain memory on the CPU, after
 * waiting for the list. So the inputs of a kernel that does not end are stored while it runs. */
#include "tracer.h"

/* A staging buffer has this, then the inputs, then the outputs. */
struct moments {
    uint64_t began, ended; /* by the device's timer */
};

struct capture {
    struct ls_snapshots all;
    char *kernel; /* its name; NULL for a transfer */
    uint64_t code;
    bool has_signature;
    const char *skipped; /* why no copies were added */
    size_t bytes;        /* of the inputs, and of the outputs */
    struct event *begun, *inputs_copied, *done;
    struct argument pattern;
};

void capture_free(struct capture *capture) {
    if (!capture)
        return;
    for (size_t i = 0; i < capture->all.count; i++)
        if (capture->all.copies[i].own.held)
            buffer_let_go(capture->all.copies[i].own.held);
    ls_snapshots_free(&capture->all);
    event_drop(capture->begun);
    event_drop(capture->inputs_copied);
    event_drop(capture->done);
    free(capture->pattern.value);
    free(capture->kernel);
    free(capture);
}

struct event *capture_inputs_event(const struct op *op) {
    return op->capture ? op->capture->inputs_copied : NULL;
}

struct event *capture_event(const struct op *op) {
    return op->capture ? op->capture->done : NULL;
}

void capture_pattern(struct op *op, const void *pattern, size_t size) {
    if (ls_capturing() && pattern && NEW(op->capture) &&
        (op->capture->pattern.value = malloc(size ?: 1)))
        memcpy(op->capture->pattern.value, pattern, op->capture->pattern.size = size);
}

static void collect_all(void *unused) {
    (void)unused;
    pthread_mutex_lock(&tracer_lock);
    device_collect_events(NULL, 0);
    pthread_mutex_unlock(&tracer_lock);
}

static struct capture *capture_new(struct call *call) {
    pthread_mutex_unlock(&tracer_lock);
    if (call->queue)
        ls_capture_catch_up(collect_all, NULL);
    pthread_mutex_lock(&tracer_lock);
    return NEW(call->op->capture);
}

/* What several arguments share is copied once. */
static void add_image(struct ls_snapshots *all, const struct image *image) {
    if (!image || !image->texels.texel_bytes)
        return;
    for (size_t i = all->allocations; i < all->count; i++)
        if (all->copies[i].buffer == image->buffer)
            return;
    ls_snapshots_add(all, image_copy(image, 0, image->size));
}

/* An immediate launch runs once, so its occurrence can be counted now. */
static bool plan_kernel(struct call *call) {
    const struct kernel *kernel = call->kernel;
    if (call->op->shape.empty || !(call->queue ? ls_capture_wanted(kernel->text, kernel->code)
                                               : ls_capture_names(kernel->text)))
        return false;
    char *name = strdup(kernel->text);
    struct capture *capture = name ? capture_new(call) : NULL;
    if (!capture) {
        free(name);
        return false;
    }
    capture->kernel = name;
    capture->code = kernel->code;
    capture->has_signature = kernel->parameters;
    capture->all.kernel = kernel->id;
    if (call->op->shape.global[0])
        buffers_offer(&capture->all, call->list, kernel);
    else
        capture->skipped = "size-unknown";
    for (uint32_t i = 0; i < kernel->count; i++)
        add_image(&capture->all, kernel_image(kernel, i));
    return true;
}

/* What a write sent, and the ends of any transfer that the host can write unseen. */
static bool plan_transfer(struct call *call) {
    struct op *op = call->op;
    for (uint32_t i = 0; ls_is_transfer(op->command.kind) && i < op->use_count; i++) {
        const struct ls_use *use = &op->uses[i];
        const struct end *end = &call->ends[i];
        const struct ls_range *range = end->address ? buffer_at(end->address) : NULL;
        bool is_upload = op->command.kind == LS_WRITE && use->access == LS_WRITES;
        bool host_visible = range && ((struct buffer *)range->value)->type != ZE_MEMORY_TYPE_DEVICE;
        if (!host_visible && !(is_upload && (range || end->image)))
            continue;
        struct ls_copy copy = {.buffer = use->buffer,
                               .offset = use->offset,
                               .size = use->size,
                               .named = true,
                               .is_end = !is_upload,
                               .own.offset = LS_KEY(end->address)};
        if (end->image)
            copy = image_copy(end->image, use->offset, use->size);
        if (!op->capture && !capture_new(call))
            return false;
        if (!ls_capture_transfer_fits(copy.size))
            op->capture->skipped = LS_OVER_BUDGET;
        ls_snapshots_add(&op->capture->all, copy);
    }
    return op->capture && op->capture->all.count;
}

/* Points the copies at their places in a staging buffer. */
static void place_copies(struct capture *capture, const struct staging_buffer *staging) {
    struct ls_snapshots *all = &capture->all;
    char *before = staging->bytes + sizeof(struct moments);
    char *after = staging->bytes + staging->size - capture->bytes;
    for (struct ls_copy *copy = all->copies; copy < all->copies + all->count; copy++) {
        copy->before = before;
        copy->after = after;
        before += copy->wanted ? copy->size : 0;
        after += copy->wanted ? copy->size : 0;
    }
}

/* A word past an allocation's end names it, unknown to the program. So all are held. */
static const char *stage(struct op *op, const struct list *list) {
    struct capture *capture = op->capture;
    struct ls_snapshots *all = &capture->all;
    const char *skipped = list->mutable ? "mutable-list" : ls_snapshots_reserve(all);
    if (skipped)
        return skipped;
    for (struct ls_copy *copy = all->copies; copy < all->copies + all->count; copy++) {
        capture->bytes += copy->wanted ? copy->size : 0;
        if (copy->wanted && copy->own.handle)
            buffer_hold(copy->own.held = copy->own.handle);
    }
    size_t size = sizeof(struct moments) + capture->bytes * (capture->kernel ? 2 : 1);
    if (!(op->staging = staging_buffer_new(list->context, size)) ||
        !(capture->done = list_event_new(list, EVENT_HOST_MARKER)) ||
        (capture->kernel && !(capture->inputs_copied = list_event_new(list, EVENT_HOST_MARKER))))
        return "no-staging-memory";
    /* Intel's driver skips a barrier without an event here, and may then copy on the CPU. */
    if (list->queue && list->in_order && !(capture->begun = list_event_new(list, EVENT_MARKER)))
        return "no-staging-memory";
    memset(op->staging->bytes, 0, sizeof(struct moments));
    place_copies(capture, op->staging);
    return NULL;
}

static bool append_copies(ze_command_list_handle_t list, const struct ls_snapshots *all,
                          bool after) {
    for (const struct ls_copy *copy = all->copies; copy < all->copies + all->count; copy++) {
        const void *from = (void *)(uintptr_t)(copy->address ?: copy->own.offset);
        void *to = after ? copy->after : copy->before;
        if (copy->wanted && !(copy->own.image ? append_image_copy(list, to, copy)
                                              : append_copy(list, to, from, copy->size)))
            return false;
    }
    return true;
}

/* If the driver refuses, the moment stays 0, which is not known. */
static void append_moment(ze_command_list_handle_t list, const struct op *op, size_t offset) {
    if (op->capture->kernel)
        ze.zeCommandListAppendWriteGlobalTimestamp(list, (uint64_t *)(op->staging->bytes + offset),
                                                   NULL, 0, NULL);
}

/* Behind the kernel's own waits, and all that is before it in the list. */
static bool copy_before(const struct call *call, ze_command_list_handle_t list) {
    const struct capture *capture = call->op->capture;
    uint32_t count = WAIT_COUNT_OF(call);
    if (count && !injected(ze.zeCommandListAppendBarrier(list, NULL, count, WAITS_OF(call))))
        return false;
    if (!append_barrier(list, capture->begun))
        return false;
    append_moment(list, call->op, offsetof(struct moments, began));
    return append_copies(list, &capture->all, false) &&
           append_barrier(list, capture->inputs_copied);
}

void capture_before(struct call *call) {
    if (!ls_capturing() || !(call->kernel ? plan_kernel(call) : plan_transfer(call)))
        return;
    struct capture *capture = call->op->capture;
    if (capture->skipped || (capture->skipped = stage(call->op, call->list)))
        return;
    ze_command_list_handle_t list = call->list->handle;
    pthread_mutex_unlock(&tracer_lock); /* an append to an immediate list may block */
    bool added = !capture->kernel || copy_before(call, list);
    pthread_mutex_lock(&tracer_lock);
    if (capture->begun)
        capture->begun->needs_reset = true;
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
    pthread_mutex_unlock(&tracer_lock);
    bool added = append_barrier(list, capture->kernel ? NULL : capture->begun) &&
                 append_copies(list, &capture->all, true) && append_barrier(list, NULL);
    append_moment(list, op, offsetof(struct moments, ended));
    added &= append_barrier(list, capture->done);
    pthread_mutex_lock(&tracer_lock);
    capture->all.incomplete |= !added;
}

/* Without a signature, what looks like a pointer may be a structure that holds one. */
static struct ls_argument as_captured(const struct ls_given *given, bool has_signature) {
    if (given->kind == LS_GIVEN_MEMORY && (has_signature || given->image))
        return (struct ls_argument){"buffer", .buffer = given->buffer, .offset = given->offset,
                                    .image = given->image};
    if (given->kind == LS_GIVEN_UNKNOWN)
        return (struct ls_argument){.kind = "handle that was made unseen"};
    return (struct ls_argument){given->kind == LS_GIVEN_LOCAL ? "local"
                                : given->is_sampler           ? "sampler"
                                                              : "value",
                                .value = (void *)given->value, .size = given->size};
}

void capture_submit(struct call *call, struct op *op, ls_id command, bool counted) {
    const struct capture *capture = op->capture;
    if (capture->pattern.value)
        ls_log_pattern(command, capture->pattern.value, capture->pattern.size);
    if (capture->skipped && !capture->kernel)
        ls_log_transfer_over_budget(command);
    bool wanted = !capture->kernel || counted || ls_capture_wanted(capture->kernel, capture->code);
    if (wanted && capture->kernel)
        ls_log_capture(command, capture->skipped);
    if (capture->skipped || !capture->done)
        return;
    for (uint32_t i = 0; wanted && i < op->given_count; i++)
        ls_log_argument(command, i, as_captured(&op->given[i], capture->has_signature));
    if (capture->inputs_copied)
        capture->inputs_copied->needs_reset = true;
    struct pending *pending = pending_add(call, call->queue, capture->done);
    if (pending) {
        pending->command = wanted ? command : 0;
        pending->staging = wanted ? staging_buffer_keep(op->staging) : NULL;
        pending->captured = op;
        op->references++;
    }
}

/* With no staging buffer, the launch is logged as left out. */
void capture_store(const struct op *op, ls_id command, const struct staging_buffer *staging,
                   bool ended) {
    struct capture *capture = op->capture;
    struct ls_snapshots *all = &capture->all;
    if (!staging) {
        if (capture->kernel)
            ls_log_capture(command, LS_OVER_BUDGET);
        else
            ls_log_transfer_over_budget(command);
        return;
    }
    struct moments moments;
    memcpy(&moments, staging->bytes, ended ? sizeof moments : sizeof moments.began);
    place_copies(capture, staging);
    for (struct ls_copy *copy = all->copies; copy < all->copies + all->count; copy++) {
        copy->began = moments.began;
        copy->ended = ended ? moments.ended : 0;
    }
    all->command = command;
    ls_snapshots_store(all, ended);
    all->repeat |= ended;
}
