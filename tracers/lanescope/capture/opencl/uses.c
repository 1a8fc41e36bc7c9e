/* The ranges of buffers that a transfer, or any command but a kernel, reads and writes. */
#include "layer.h"

void use_memory(struct enqueue *e, struct memory memory, uint8_t access, uint64_t offset,
                uint64_t size, bool sparse) {
    if (!memory.buffer) {
        e->command.flags |= LS_INDIRECT;
        return;
    }
    struct ls_use use = {memory.buffer, -1, access, sparse, memory.offset + offset, size};
    ls_log_uses(e->command.id, &use, 1);
    /* The reader can work out what a plain fill or copy leaves behind. */
    bool derivable = !sparse && (e->command.kind == LS_FILL || e->command.kind == LS_COPY);
    /* Only an image that was filled shows how its colour was rounded. */
    bool fills_image = memory.image.id && e->command.kind == LS_FILL;
    bool is_upload = access & LS_WRITES && !derivable && !fills_image;
    bool is_end = fills_image || (memory.host_visible && ls_is_transfer(e->command.kind));
    if ((is_upload || is_end) && ls_capturing())
        capture_transfer(e, memory, offset, size, is_upload);
    e->host.buffer = use.buffer;
    e->host.offset = use.offset;
}

void use_buffer(struct enqueue *e, cl_mem buffer, uint8_t access, size_t offset, size_t size) {
    e->command.bytes = size;
    use_memory(e, find_object(buffer), access, offset, size, false);
}

/* A pitch of 0 leaves no gap. Gives the offset of the first byte too. */
static struct ls_box box_of(const size_t *origin, const size_t *region, size_t row_pitch,
                            size_t slice_pitch, size_t *offset) {
    row_pitch = row_pitch ? row_pitch : region[0];
    slice_pitch = slice_pitch ? slice_pitch : row_pitch * region[1];
    *offset = origin[2] * slice_pitch + origin[1] * row_pitch + origin[0];
    return (struct ls_box){region[0], region[1], region[2], row_pitch, slice_pitch};
}

/* Its use is the range from its first byte to its last. */
void use_box(struct enqueue *e, struct memory memory, uint8_t access, uint64_t offset,
             struct ls_box box) {
    size_t span = ls_box_span(box);
    e->command.bytes = ls_box_bytes(box);
    ls_log_box(e->command.id, access, box);
    use_memory(e, memory, access, offset, span, span != e->command.bytes);
}

void use_rectangle(struct enqueue *e, cl_mem buffer, uint8_t access, const size_t *origin,
                   const size_t *region, size_t row_pitch, size_t slice_pitch) {
    if (!origin || !region)
        return;
    size_t offset;
    struct ls_box box = box_of(origin, region, row_pitch, slice_pitch, &offset);
    use_box(e, find_object(buffer), access, offset, box);
}

void use_host(struct enqueue *e, const void *host, struct ls_box box) {
    e->command.host_address = (uintptr_t)host;
    if (e->command.kind == LS_WRITE && ls_box_span(box) == ls_box_bytes(box))
        e->source = host;
    e->host.start = ls_box_bytes(box) && ls_capturing() ? host : NULL;
    e->host.box = box;
    ls_log_box(e->command.id, e->command.kind == LS_READ ? LS_WRITES : LS_READS, box);
}

void use_host_rectangle(struct enqueue *e, const void *host, const size_t *origin,
                        const size_t *region, size_t row_pitch, size_t slice_pitch) {
    if (!host || !origin || !region)
        return;
    size_t offset;
    struct ls_box box = box_of(origin, region, row_pitch, slice_pitch, &offset);
    use_host(e, (const char *)host + offset, box);
}

bool find_region(struct memory image, const size_t *origin, const size_t *region, uint64_t *offset,
                 struct ls_box *box) {
    if (!image.image.texel_bytes || !origin || !region)
        return false;
    struct ls_region given = {{origin[0], origin[1], origin[2]}, {region[0], region[1], region[2]}};
    *box = ls_region_in_image(&image.image, given, offset);
    return *offset < image.size && ls_box_span(*box) <= image.size - *offset;
}

/* A part of one that is not just rows counts as some of the whole. */
void use_image(struct enqueue *e, cl_mem image, uint8_t access, const size_t *origin,
               const size_t *region) {
    struct memory memory = find_object(image);
    uint64_t offset;
    struct ls_box box;
    if (find_region(memory, origin, region, &offset, &box)) {
        use_box(e, memory, access, offset, box);
        return;
    }
    size_t texel = 0;
    if (memory.buffer && region) {
        next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof texel, &texel, NULL);
        e->command.bytes = texel * region[0] * region[1] * region[2];
    }
    use_memory(e, memory, access, 0, memory.size, true);
}

void use_host_region(struct enqueue *e, const void *host, cl_mem image, const size_t *region,
                     size_t row_pitch, size_t slice_pitch) {
    struct ls_image texels = find_object(image).image;
    struct ls_region given = {0};
    if (region)
        memcpy(given.size, region, sizeof given.size);
    use_host(e, host, ls_region_in_memory(&texels, given, row_pitch, slice_pitch));
}

void use_objects(struct enqueue *e, cl_uint count, const cl_mem *objects, uint8_t access) {
    for (cl_uint i = 0; objects && i < count; i++) {
        struct memory memory = find_object(objects[i]);
        e->command.bytes += memory.size;
        if (access)
            use_memory(e, memory, access, 0, memory.size, true);
    }
}

/* A pointer outside every allocation is the host's own memory. */
void use_pointer(struct enqueue *e, const void *pointer, uint8_t access, size_t size) {
    uint64_t offset;
    struct memory memory = find_pointer(pointer, &offset);
    e->command.bytes = size;
    if (memory.buffer)
        use_memory(e, memory, access, offset, size, false);
}

void use_pointer_copy(struct enqueue *e, void *to, const void *from, size_t size) {
    uint64_t offset;
    bool to_device = find_pointer(to, &offset).buffer;
    bool from_device = find_pointer(from, &offset).buffer;
    e->command.kind = to_device == from_device ? LS_COPY : to_device ? LS_WRITE : LS_READ;
    if (to_device != from_device)
        use_host(e, to_device ? from : to, ls_row_of(size));
    use_pointer(e, from, LS_READS, size);
    use_pointer(e, to, LS_WRITES, size);
}
