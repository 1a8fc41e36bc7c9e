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

static void touch(struct call *call, const void *address, uint8_t access, size_t span) {
    struct op *op = call->op;
    if (!span)
        return;
    call->ends[op->use_count] = address;
    buffer_use(
        op, address,
        (struct ls_use){
            .argument = -1, .access = access, .size = span, .sparse = span != op->command.bytes});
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

static void copy(struct call *call, const void *to, struct ls_box to_box, const void *from,
                 struct ls_box from_box) {
    struct op *op = call->op;
    op->command.bytes = ls_box_bytes(from_box);
    op->command.kind = direction(to, from);
    touch(call, from, LS_READS, ls_box_span(from_box));
    touch(call, to, LS_WRITES, ls_box_span(to_box));
    const char *host = !buffer_at(from) ? from : !buffer_at(to) ? to : NULL;
    op->command.host_address = LS_KEY(host);
    if (op->command.kind == LS_WRITE && ls_box_span(from_box) == op->command.bytes)
        op->source = from;
    if (op->use_count && ls_capturing() && NEW(op->transfer))
        *op->transfer = (struct transfer){from_box, to_box,
                                          .host = {.buffer = op->uses->buffer,
                                                   .offset = op->uses->offset,
                                                   .start = host,
                                                   .box = host == from ? from_box : to_box}};
}

void describe_copy(struct call *call) {
    struct ls_box row = ls_row_of(ARG(call, 3, size_t));
    copy(call, ARG(call, 1, void *), row, ARG(call, 2, void *), row);
}

void describe_copy_from_context(struct call *call) {
    struct ls_box row = ls_row_of(ARG(call, 4, size_t));
    copy(call, ARG(call, 1, void *), row, ARG(call, 3, void *), row);
}

/* The first byte of the box that four arguments give. */
static const char *box_start(struct call *call, int first, struct ls_box *box) {
    const ze_copy_region_t *region = ARG(call, first + 1, ze_copy_region_t *);
    size_t pitch = ARG(call, first + 2, uint32_t), slice = ARG(call, first + 3, uint32_t);
    *box = ls_row_of(0);
    if (!region)
        return NULL;
    *box = (struct ls_box){region->width, region->height, region->depth ?: 1, pitch, slice};
    return ARG(call, first, char *) + region->originX + region->originY * pitch +
           region->originZ * slice;
}

void describe_box_copy(struct call *call) {
    struct ls_box to_box, from_box;
    const char *to = box_start(call, 1, &to_box), *from = box_start(call, 5, &from_box);
    copy(call, to, to_box, from, from_box);
}

void describe_fill(struct call *call) {
    call->op->command.kind = LS_FILL;
    call->op->command.bytes = ARG(call, 4, size_t);
    touch(call, ARG(call, 1, void *), LS_WRITES, ARG(call, 4, size_t));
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
    call->op->follows_all = !call->op->wait_count;
    call->op->command.kind = LS_BARRIER;
    call->op->command.flags |= LS_UNTIMED;
}

void describe_timestamp(struct call *call) {
    call->op->command.kind = LS_OTHER;
    call->op->command.flags |= LS_UNTIMED;
    call->op->command.bytes = sizeof(uint64_t);
    touch(call, ARG(call, 1, void *), LS_WRITES, sizeof(uint64_t));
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
    call->op->follows_all = false;
    if (NEW(call->op->waits)) {
        call->op->waits[0] = value_in_memory(call);
        call->op->wait_count = 1;
    }
}

void describe_memory_write(struct call *call) {
    call->op->command.kind = LS_MARKER;
    call->op->command.flags |= LS_UNTIMED;
    call->op->signal = value_in_memory(call);
}
