/* What each append asks for, read from its arguments into an op. */
#include "tracer.h"

static void launch(struct call *call, ze_kernel_handle_t handle, const ze_group_count_t *groups) {
    call->op->command.kind = LS_KERNEL;
    if ((call->kernel = kernel_of(handle)))
        kernel_describe(call->op, call->kernel, groups);
    else
        call->op->command.flags |= LS_INDIRECT;
}

void describe_launch(struct call *call) {
    launch(call, ARG(call, 1, ze_kernel_handle_t), ARG(call, 2, ze_group_count_t *));
}

void describe_launch_with_arguments(struct call *call) {
    ze_kernel_handle_t handle = ARG(call, 1, ze_kernel_handle_t);
    struct kernel *kernel = kernel_of(handle);
    if (kernel)
        memcpy(kernel->group, &ARG(call, 3, GroupSize), sizeof kernel->group);
    if (kernel && ARG(call, 4, void **))
        kernel_take_arguments(kernel, handle, ARG(call, 4, void **));
    launch(call, handle, &ARG(call, 2, ze_group_count_t));
}

void describe_indirect_launch(struct call *call) {
    launch(call, ARG(call, 1, ze_kernel_handle_t), NULL);
    buffer_use(
        call->op, ARG(call, 2, void *),
        (struct ls_use){.argument = -1, .access = LS_READS, .size = sizeof(ze_group_count_t)});
}

/* They share one event, and only the device knows how many ran. So they are one command. */
void describe_launches(struct call *call) {
    call->op->command.kind = LS_KERNEL;
    call->op->command.flags |= LS_INDIRECT;
}

static bool on_host(const void *address) {
    return ((struct buffer *)buffer_at(address)->value)->type == ZE_MEMORY_TYPE_HOST;
}

static void touch(struct op *op, const void *address, uint8_t access, size_t span) {
    if (span)
        buffer_use(op, address,
                   (struct ls_use){.argument = -1,
                                   .access = access,
                                   .size = span,
                                   .sparse = span != op->command.bytes});
}

/* Plain host memory has no place in the trace, so a copy from or to it is the host's doing. */
static enum ls_command_kind direction(const void *to, const void *from) {
    if (!buffer_at(from))
        return LS_WRITE;
    if (!buffer_at(to))
        return LS_READ;
    if (on_host(from) == on_host(to))
        return LS_COPY;
    return on_host(from) ? LS_WRITE : LS_READ;
}

static void copy(struct call *call, const void *to, size_t to_span, const void *from,
                 size_t from_span, size_t bytes) {
    struct op *op = call->op;
    op->command.bytes = bytes;
    op->command.kind = direction(to, from);
    touch(op, from, LS_READS, from_span);
    touch(op, to, LS_WRITES, to_span);
    op->command.host_address = LS_KEY(!buffer_at(from) ? from : !buffer_at(to) ? to : NULL);
    op->source = op->command.kind == LS_WRITE && from_span == bytes ? from : NULL;
    call->destination = to;
}

void describe_copy(struct call *call) {
    size_t size = ARG(call, 3, size_t);
    copy(call, ARG(call, 1, void *), size, ARG(call, 2, void *), size, size);
}

void describe_copy_from_context(struct call *call) {
    size_t size = ARG(call, 4, size_t);
    copy(call, ARG(call, 1, void *), size, ARG(call, 3, void *), size, size);
}

/* The first byte of the box that four arguments give, and how far it is to its last. */
static const char *box_start(struct call *call, int first, size_t *span, size_t *bytes) {
    const ze_copy_region_t *box = ARG(call, first + 1, ze_copy_region_t *);
    size_t pitch = ARG(call, first + 2, uint32_t), slice = ARG(call, first + 3, uint32_t);
    *span = *bytes = 0;
    if (!box || !box->height)
        return NULL;
    size_t depth = box->depth ?: 1;
    *bytes = (size_t)box->width * box->height * depth;
    *span = box->width + (box->height - 1) * pitch + (depth - 1) * slice;
    return ARG(call, first, char *) + box->originX + box->originY * pitch + box->originZ * slice;
}

void describe_box_copy(struct call *call) {
    size_t to_span, from_span, bytes;
    const char *to = box_start(call, 1, &to_span, &bytes);
    const char *from = box_start(call, 5, &from_span, &bytes);
    copy(call, to, to_span, from, from_span, bytes);
}

void describe_fill(struct call *call) {
    call->op->command.kind = LS_FILL;
    call->op->command.bytes = ARG(call, 4, size_t);
    touch(call->op, ARG(call, 1, void *), LS_WRITES, ARG(call, 4, size_t));
    capture_pattern(call->op, ARG(call, 2, void *), ARG(call, 3, size_t));
}

static void unknown_memory(struct call *call, enum ls_command_kind kind, uint32_t flags) {
    call->op->command.kind = kind;
    call->op->command.flags |= LS_INDIRECT | flags;
}

void describe_image_copy(struct call *call) {
    unknown_memory(call, LS_COPY, 0);
}

void describe_image_read(struct call *call) {
    unknown_memory(call, LS_READ, 0);
}

void describe_image_write(struct call *call) {
    unknown_memory(call, LS_WRITE, 0);
}

void describe_graph(struct call *call) {
    unknown_memory(call, LS_OTHER, 0);
}

void describe_other(struct call *call) {
    unknown_memory(call, LS_OTHER, LS_UNTIMED);
}

void describe_barrier(struct call *call) {
    call->op->command.kind = LS_BARRIER;
    call->op->command.flags |= LS_UNTIMED;
}

void describe_timestamp(struct call *call) {
    call->op->command.kind = LS_OTHER;
    call->op->command.flags |= LS_UNTIMED;
    call->op->command.bytes = sizeof(uint64_t);
    touch(call->op, ARG(call, 1, void *), LS_WRITES, sizeof(uint64_t));
}

void describe_stamp_query(struct call *call) {
    describe_other(call);
    relay_redirect_copy(call);
}

/* A value at an address is followed as an event is. Its key is odd, and so no handle. */
static struct event *value_in_memory(struct call *call) {
    uint64_t place[] = {KEY(call, 1), ARG(call, 2, uint64_t)};
    return event_keep(event_of((ze_event_handle_t)(uintptr_t)ls_key_of(place, sizeof place)));
}

void describe_memory_wait(struct call *call) {
    describe_barrier(call);
    if (NEW(call->op->waits))
        call->op->waits[call->op->wait_count++] = value_in_memory(call);
}

void describe_memory_write(struct call *call) {
    call->op->command.kind = LS_MARKER;
    call->op->command.flags |= LS_UNTIMED;
    call->op->signal = value_in_memory(call);
}
