/* Maps and unmaps. A map reads its range, and the unmap of a writable one writes it. */
#include "layer.h"

/* A mapped range, until it is unmapped. One pointer can be mapped several times over, and through
 * several objects, as a buffer and its sub-buffer are. */
struct mapping {
    struct mapping *earlier;
    void *owner;       /* the `handle` of its memory */
    uint64_t offset;   /* within that */
    struct ls_box box; /* empty where it is not known which part of an image it is */
    bool writable;
    ls_id command; /* the map */
};

static struct ls_map mappings;

static void log_mapping(const struct mapping *mapping, struct memory memory) {
    if (!memory.buffer || !ls_box_bytes(mapping->box))
        return;
    struct ls_metadata record = ls_metadata_begin("mapping", mapping->command);
    ls_metadata_int(&record, "buffer", memory.buffer);
    ls_metadata_int(&record, "offset", (int64_t)(memory.offset + mapping->offset));
    ls_metadata_int(&record, "size", (int64_t)ls_box_span(mapping->box));
    ls_metadata_int(&record, "writable", mapping->writable);
    ls_metadata_end(&record);
}

static void *mapped(const struct enqueue *e, struct memory memory, void *pointer,
                    cl_map_flags flags, uint64_t offset, struct ls_box box) {
    struct mapping *mapping = pointer ? malloc(sizeof *mapping) : NULL;
    if (!mapping)
        return pointer;
    *mapping =
        (struct mapping){NULL, memory.handle, offset, box, flags != CL_MAP_READ, e->command.id};
    log_mapping(mapping, memory);
    pthread_mutex_lock(&state_lock);
    mapping->earlier = ls_map_get(&mappings, LS_KEY(pointer));
    if (!ls_map_put(&mappings, LS_KEY(pointer), mapping))
        free(mapping);
    pthread_mutex_unlock(&state_lock);
    return pointer;
}

/* Removes the owner's latest mapping at this pointer, and returns it or NULL. */
static struct mapping *take_mapping(const void *owner, const void *pointer) {
    pthread_mutex_lock(&state_lock);
    struct mapping *latest = ls_map_take(&mappings, LS_KEY(pointer)), **link = &latest;
    while (*link && (*link)->owner != owner)
        link = &(*link)->earlier;
    struct mapping *mapping = *link;
    if (mapping)
        *link = mapping->earlier;
    if (latest)
        ls_map_put(&mappings, LS_KEY(pointer), latest);
    pthread_mutex_unlock(&state_lock);
    return mapping;
}

/* What the host wrote to a mapping reaches the buffer here. */
static void use_unmapped(struct enqueue *e, struct memory memory, const void *pointer) {
    struct mapping *mapping = take_mapping(memory.handle, pointer);
    if (!mapping)
        return;
    e->command.bytes = ls_box_bytes(mapping->box);
    struct ls_metadata record = ls_metadata_begin("mapping", mapping->command);
    ls_metadata_int(&record, "unmap", e->command.id);
    ls_metadata_end(&record);
    if (mapping->writable && ls_box_bytes(mapping->box))
        use_box(e, memory, LS_WRITES, mapping->offset, mapping->box);
    else if (mapping->writable)
        use_memory(e, memory, LS_WRITES, 0, memory.size, true);
    free(mapping);
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t size, EVENT_PARAMETERS, cl_int *status_out) {
    BEGIN(e, "clEnqueueMapBuffer", LS_MAP, blocking);
    e.command.bytes = size;
    if (!(flags & CL_MAP_WRITE_INVALIDATE_REGION))
        use_buffer(&e, buffer, LS_READS, offset, size);
    enqueue_submit(&e);
    cl_int status = CL_SUCCESS;
    void *pointer =
        next.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, EVENTS(e), &status);
    enqueue_end(&e, status);
    if (status_out)
        *status_out = status;
    return mapped(&e, find_object(buffer), pointer, flags, offset, ls_row_of(size));
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                       const size_t *origin, const size_t *region, size_t *row, size_t *slice,
                       EVENT_PARAMETERS, cl_int *status_out) {
    BEGIN(e, "clEnqueueMapImage", LS_MAP, blocking);
    struct memory memory = find_object(image);
    uint64_t offset = 0;
    struct ls_box box;
    if (!find_region(memory, origin, region, &offset, &box))
        box = ls_row_of(0);
    e.command.bytes = ls_box_bytes(box);
    if (flags & CL_MAP_WRITE_INVALIDATE_REGION)
        ls_log_box(e.command.id, LS_READS, box); /* of its mapping */
    else
        use_image(&e, image, LS_READS, origin, region);
    enqueue_submit(&e);
    cl_int status = CL_SUCCESS;
    void *pointer = next.clEnqueueMapImage(queue, image, blocking, flags, origin, region, row,
                                           slice, EVENTS(e), &status);
    enqueue_end(&e, status);
    if (status_out)
        *status_out = status;
    return mapped(&e, memory, pointer, flags, offset, box);
}

static cl_int unmap(cl_command_queue queue, cl_mem object, void *pointer, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueUnmapMemObject", LS_UNMAP, false);
    use_unmapped(&e, find_object(object), pointer);
    return SUBMIT(e, next.clEnqueueUnmapMemObject(queue, object, pointer, EVENTS(e)));
}

static cl_int svm_map(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer,
                      size_t size, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueSVMMap", LS_MAP, blocking);
    e.command.bytes = size;
    if (!(flags & CL_MAP_WRITE_INVALIDATE_REGION))
        use_pointer(&e, pointer, LS_READS, size);
    cl_int status =
        SUBMIT(e, next.clEnqueueSVMMap(queue, blocking, flags, pointer, size, EVENTS(e)));
    uint64_t offset;
    struct memory memory = find_pointer(pointer, &offset);
    if (status == CL_SUCCESS && memory.buffer)
        mapped(&e, memory, pointer, flags, offset, ls_row_of(size));
    return status;
}

static cl_int svm_unmap(cl_command_queue queue, void *pointer, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueSVMUnmap", LS_UNMAP, false);
    uint64_t offset;
    use_unmapped(&e, find_pointer(pointer, &offset), pointer);
    return SUBMIT(e, next.clEnqueueSVMUnmap(queue, pointer, EVENTS(e)));
}

void hook_mappings(cl_icd_dispatch *table) {
    table->clEnqueueMapBuffer = map_buffer;
    table->clEnqueueMapImage = map_image;
    table->clEnqueueUnmapMemObject = unmap;
    table->clEnqueueSVMMap = svm_map;
    table->clEnqueueSVMUnmap = svm_unmap;
}
