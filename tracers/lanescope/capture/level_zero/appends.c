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

static struct end row_at(const void *address, size_t size) {
    return (struct end){.address = address, .box = ls_row_of(size)};
}

static bool is_plain(struct end end) {
    return !end.image && !buffer_at(end.address);
}

static bool on_host(struct end end) {
    return !end.image &&
           ((struct buffer *)buffer_at(end.address)->value)->type == ZE_MEMORY_TYPE_HOST;
}

static void touch(struct call *call, struct end end, uint8_t access) {
    struct op *op = call->op;
    uint64_t span = ls_box_span(end.box);
    struct ls_use use = {
        .argument = -1, .access = access, .size = span, .sparse = span != op->command.bytes};
    if (!span)
        return;
    call->ends[op->use_count] = end;
    if (end.image) {
        use.buffer = end.image->buffer;
        use.offset = end.offset;
        use_add(op, use);
    } else {
        buffer_use(op, end.address, use);
    }
}

/* Plain host memory has no place in the trace, so a copy from or to it is the host's doing. */
static enum ls_command_kind direction(struct end to, struct end from) {
    if (is_plain(from))
        return LS_WRITE;
    if (is_plain(to))
        return LS_READ;
    if (on_host(from) == on_host(to))
        return LS_COPY;
    return on_host(from) ? LS_WRITE : LS_READ;
}

static void copy(struct call *call, struct end to, struct end from) {
    struct op *op = call->op;
    uint64_t bytes = op->command.bytes = ls_box_bytes(from.box);
    op->command.kind = direction(to, from);
    touch(call, from, LS_READS);
    touch(call, to, LS_WRITES);
    struct end host = is_plain(from) ? from : is_plain(to) ? to : (struct end){0};
    op->command.host_address = LS_KEY(host.address);
    if (op->command.kind == LS_WRITE && ls_box_span(from.box) == bytes)
        op->source = from.address;
    bool has_gaps = ls_box_span(from.box) != bytes || ls_box_span(to.box) != bytes;
    if (op->use_count && (ls_capturing() || has_gaps) && NEW(op->transfer))
        *op->transfer = (struct transfer){from.box, to.box,
                                          .host = {.buffer = op->uses->buffer,
                                                   .offset = op->uses->offset,
                                                   .start = ls_capturing() ? host.address : NULL,
                                                   .box = host.box}};
}

void describe_copy(struct call *call) {
    size_t size = ARG(call, 3, size_t);
    copy(call, row_at(ARG(call, 1, void *), size), row_at(ARG(call, 2, void *), size));
}

void describe_copy_from_context(struct call *call) {
    size_t size = ARG(call, 4, size_t);
    copy(call, row_at(ARG(call, 1, void *), size), row_at(ARG(call, 3, void *), size));
}

/* The box that four arguments give. */
static struct end box_at(struct call *call, int first) {
    const ze_copy_region_t *region = ARG(call, first + 1, ze_copy_region_t *);
    size_t pitch = ARG(call, first + 2, uint32_t), slice = ARG(call, first + 3, uint32_t);
    if (!region)
        return row_at(NULL, 0);
    size_t corner = region->originX + region->originY * pitch + region->originZ * slice;
    return (struct end){.address = ARG(call, first, char *) + corner,
                        .box = {region->width, region->height, region->depth ?: 1, pitch, slice}};
}

void describe_box_copy(struct call *call) {
    copy(call, box_at(call, 1), box_at(call, 5));
}

void describe_fill(struct call *call) {
    call->op->command.kind = LS_FILL;
    call->op->command.bytes = ARG(call, 4, size_t);
    touch(call, row_at(ARG(call, 1, void *), ARG(call, 4, size_t)), LS_WRITES);
    capture_pattern(call->op, ARG(call, 2, void *), ARG(call, 3, size_t));
}

static void unknown_memory(struct call *call, enum ls_command_kind kind, uint32_t flags) {
    call->op->command.kind = kind;
    call->op->command.flags |= LS_INDIRECT | flags;
}

/* False if it is not known where the region lies. With none given, it is the whole image. */
static bool find_region(const void *handle, const ze_image_region_t *given, struct end *end,
                        struct ls_region *region) {
    const struct image *image = image_of(handle);
    if (!image || !image->texels.texel_bytes)
        return false;
    *region = given ? (struct ls_region){{given->originX, given->originY, given->originZ},
                                         {given->width, given->height ?: 1, given->depth ?: 1}}
                    : ls_image_region(&image->texels);
    *end = (struct end){.image = image};
    end->box = ls_region_in_image(&image->texels, *region, &end->offset);
    return end->offset < image->size && ls_box_span(end->box) <= image->size - end->offset;
}

static void copy_images(struct call *call, const ze_image_region_t *to_region,
                        const ze_image_region_t *from_region) {
    struct end to, from;
    struct ls_region region;
    if (find_region(ARG(call, 1, void *), to_region, &to, &region) &&
        find_region(ARG(call, 2, void *), from_region, &from, &region) &&
        ls_box_bytes(to.box) == ls_box_bytes(from.box))
        copy(call, to, from);
    else
        unknown_memory(call, LS_COPY, 0);
}

void describe_image_copy(struct call *call) {
    copy_images(call, NULL, NULL);
}

void describe_region_copy(struct call *call) {
    copy_images(call, ARG(call, 3, ze_image_region_t *), ARG(call, 4, ze_image_region_t *));
}

/* The calls of the extension have two pitches after their region. */
static void copy_texels(struct call *call, enum ls_command_kind kind) {
    enum { WITH_PITCHES = 9 };
    bool reads = kind == LS_READ, pitched = call->hook->count == WITH_PITCHES;
    struct end image, memory = {.address = ARG(call, reads ? 1 : 2, char *)};
    struct ls_region region;
    if (!find_region(ARG(call, reads ? 2 : 1, void *), ARG(call, 3, void *), &image, &region)) {
        unknown_memory(call, kind, 0);
        return;
    }
    memory.box =
        ls_region_in_memory(&image.image->texels, region, pitched ? ARG(call, 4, uint32_t) : 0,
                            pitched ? ARG(call, 5, uint32_t) : 0);
    copy(call, reads ? memory : image, reads ? image : memory);
}

void describe_image_read(struct call *call) {
    copy_texels(call, LS_READ);
}

void describe_image_write(struct call *call) {
    copy_texels(call, LS_WRITE);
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
    touch(call, row_at(ARG(call, 1, void *), sizeof(uint64_t)), LS_WRITES);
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
