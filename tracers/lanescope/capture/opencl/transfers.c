/* Reads, writes, copies, fills, maps and migrations. */
#include "layer.h"

/* A mapped range, until it is unmapped. One pointer can be mapped several times over. */
struct mapping {
    struct mapping *earlier;
    uint64_t offset, size;
    bool writable, sparse;
};

static struct ls_map mappings;

static void use_buffer(struct enqueue *e, cl_mem buffer, uint8_t access, size_t offset,
                       size_t size) {
    e->command.bytes = size;
    enqueue_use(e, find_object(buffer), access, offset, size, false);
}

/* Logged as the range from its first byte to its last. */
static void use_rectangle(struct enqueue *e, cl_mem buffer, uint8_t access, const size_t *origin,
                          const size_t *region, size_t row_pitch, size_t slice_pitch) {
    if (!origin || !region)
        return;
    row_pitch = row_pitch ? row_pitch : region[0];
    slice_pitch = slice_pitch ? slice_pitch : row_pitch * region[1];
    size_t offset = origin[2] * slice_pitch + origin[1] * row_pitch + origin[0];
    size_t span = (region[2] - 1) * slice_pitch + (region[1] - 1) * row_pitch + region[0];
    e->command.bytes = region[0] * region[1] * region[2];
    enqueue_use(e, find_object(buffer), access, offset, span, span != e->command.bytes);
}

/* An image's layout is the driver's secret, so any part counts as some of the whole. */
static void use_image(struct enqueue *e, cl_mem image, uint8_t access, const size_t *region) {
    struct memory memory = find_object(image);
    size_t pixel = 0;
    if (memory.buffer && region) {
        next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, NULL);
        e->command.bytes = pixel * region[0] * region[1] * region[2];
    }
    enqueue_use(e, memory, access, 0, memory.size, e->command.bytes < memory.size);
}

void use_objects(struct enqueue *e, cl_uint count, const cl_mem *objects, uint8_t access) {
    for (cl_uint i = 0; objects && i < count; i++) {
        struct memory memory = find_object(objects[i]);
        e->command.bytes += memory.size;
        if (access)
            enqueue_use(e, memory, access, 0, memory.size, true);
    }
}

/* A pointer outside every allocation is the host's own memory. */
void use_pointer(struct enqueue *e, const void *pointer, uint8_t access, size_t size) {
    uint64_t offset;
    struct memory memory = find_pointer(pointer, &offset);
    e->command.bytes = size;
    if (memory.buffer)
        enqueue_use(e, memory, access, offset, size, false);
}

void use_pointer_copy(struct enqueue *e, void *to, const void *from, size_t size) {
    uint64_t offset;
    bool to_device = find_pointer(to, &offset).buffer;
    bool from_device = find_pointer(from, &offset).buffer;
    e->command.kind = to_device == from_device ? LS_COPY : to_device ? LS_WRITE : LS_READ;
    if (to_device != from_device)
        e->command.host_address = (uintptr_t)(to_device ? from : to);
    use_pointer(e, from, LS_READS, size);
    use_pointer(e, to, LS_WRITES, size);
}

void log_pattern(const struct enqueue *e, const void *pattern, size_t size) {
    enum { LARGEST_PATTERN = 128 };
    if (!pattern || size > LARGEST_PATTERN || !ls_capturing())
        return;
    struct ls_fact fact = ls_fact_begin("pattern", e->command.id);
    ls_fact_bytes(&fact, "value", pattern, size);
    ls_fact_end(&fact);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueReadBuffer", LS_READ, blocking);
    e.command.host_address = (uintptr_t)host;
    use_buffer(&e, buffer, LS_READS, offset, size);
    return SUBMIT(e,
                  next.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host, EVENTS(e)));
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueWriteBuffer", LS_WRITE, blocking);
    e.command.host_address = (uintptr_t)host;
    use_buffer(&e, buffer, LS_WRITES, offset, size);
    return SUBMIT(
        e, next.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, EVENTS(e)));
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueCopyBuffer", LS_COPY, false);
    use_buffer(&e, from, LS_READS, from_offset, size);
    use_buffer(&e, to, LS_WRITES, to_offset, size);
    return SUBMIT(
        e, next.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, EVENTS(e)));
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueFillBuffer", LS_FILL, false);
    use_buffer(&e, buffer, LS_WRITES, offset, size);
    log_pattern(&e, pattern, pattern_size);
    return SUBMIT(e, next.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size,
                                              EVENTS(e)));
}

static cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                             const size_t *origin, const size_t *host_origin, const size_t *region,
                             size_t row, size_t slice, size_t host_row, size_t host_slice,
                             void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueReadBufferRect", LS_READ, blocking);
    e.command.host_address = (uintptr_t)host;
    use_rectangle(&e, buffer, LS_READS, origin, region, row, slice);
    return SUBMIT(e, next.clEnqueueReadBufferRect(queue, buffer, blocking, origin, host_origin,
                                                  region, row, slice, host_row, host_slice, host,
                                                  EVENTS(e)));
}

static cl_int write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                              const size_t *origin, const size_t *host_origin, const size_t *region,
                              size_t row, size_t slice, size_t host_row, size_t host_slice,
                              const void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueWriteBufferRect", LS_WRITE, blocking);
    e.command.host_address = (uintptr_t)host;
    use_rectangle(&e, buffer, LS_WRITES, origin, region, row, slice);
    return SUBMIT(e, next.clEnqueueWriteBufferRect(queue, buffer, blocking, origin, host_origin,
                                                   region, row, slice, host_row, host_slice, host,
                                                   EVENTS(e)));
}

static cl_int copy_rectangle(cl_command_queue queue, cl_mem from, cl_mem to,
                             const size_t *from_origin, const size_t *to_origin,
                             const size_t *region, size_t from_row, size_t from_slice,
                             size_t to_row, size_t to_slice, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueCopyBufferRect", LS_COPY, false);
    use_rectangle(&e, from, LS_READS, from_origin, region, from_row, from_slice);
    use_rectangle(&e, to, LS_WRITES, to_origin, region, to_row, to_slice);
    return SUBMIT(e, next.clEnqueueCopyBufferRect(queue, from, to, from_origin, to_origin, region,
                                                  from_row, from_slice, to_row, to_slice,
                                                  EVENTS(e)));
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                         const size_t *origin, const size_t *region, size_t row, size_t slice,
                         void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueReadImage", LS_READ, blocking);
    e.command.host_address = (uintptr_t)host;
    use_image(&e, image, LS_READS, region);
    return SUBMIT(e, next.clEnqueueReadImage(queue, image, blocking, origin, region, row, slice,
                                             host, EVENTS(e)));
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                          const size_t *origin, const size_t *region, size_t row, size_t slice,
                          const void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueWriteImage", LS_WRITE, blocking);
    e.command.host_address = (uintptr_t)host;
    use_image(&e, image, LS_WRITES, region);
    return SUBMIT(e, next.clEnqueueWriteImage(queue, image, blocking, origin, region, row, slice,
                                              host, EVENTS(e)));
}

static cl_int copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                         const size_t *to_origin, const size_t *region, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueCopyImage", LS_COPY, false);
    use_image(&e, from, LS_READS, region);
    use_image(&e, to, LS_WRITES, region);
    return SUBMIT(
        e, next.clEnqueueCopyImage(queue, from, to, from_origin, to_origin, region, EVENTS(e)));
}

static cl_int copy_image_to_buffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                   const size_t *origin, const size_t *region, size_t offset,
                                   EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueCopyImageToBuffer", LS_COPY, false);
    use_image(&e, image, LS_READS, region);
    use_buffer(&e, buffer, LS_WRITES, offset, e.command.bytes);
    return SUBMIT(e, next.clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset,
                                                     EVENTS(e)));
}

static cl_int copy_buffer_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                   size_t offset, const size_t *origin, const size_t *region,
                                   EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueCopyBufferToImage", LS_COPY, false);
    use_image(&e, image, LS_WRITES, region);
    use_buffer(&e, buffer, LS_READS, offset, e.command.bytes);
    return SUBMIT(e, next.clEnqueueCopyBufferToImage(queue, buffer, image, offset, origin, region,
                                                     EVENTS(e)));
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour,
                         const size_t *origin, const size_t *region, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueFillImage", LS_FILL, false);
    use_image(&e, image, LS_WRITES, region);
    return SUBMIT(e, next.clEnqueueFillImage(queue, image, colour, origin, region, EVENTS(e)));
}

static void *mapped(void *pointer, cl_map_flags flags, uint64_t offset, uint64_t size,
                    bool sparse) {
    struct mapping *mapping = pointer ? malloc(sizeof *mapping) : NULL;
    if (!mapping)
        return pointer;
    pthread_mutex_lock(&state_lock);
    *mapping = (struct mapping){ls_map_get(&mappings, LS_KEY(pointer)), offset, size,
                                flags != CL_MAP_READ, sparse};
    if (!ls_map_put(&mappings, LS_KEY(pointer), mapping))
        free(mapping);
    pthread_mutex_unlock(&state_lock);
    return pointer;
}

/* What the host wrote to a mapping reaches the buffer here. */
static void use_unmapped(struct enqueue *e, struct memory memory, const void *pointer) {
    pthread_mutex_lock(&state_lock);
    struct mapping *mapping = ls_map_take(&mappings, LS_KEY(pointer));
    if (mapping && mapping->earlier)
        ls_map_put(&mappings, LS_KEY(pointer), mapping->earlier);
    pthread_mutex_unlock(&state_lock);
    if (mapping)
        e->command.bytes = mapping->size;
    if (mapping && mapping->writable)
        enqueue_use(e, memory, LS_WRITES, mapping->offset, mapping->size, mapping->sparse);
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
    return mapped(pointer, flags, offset, size, false);
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                       const size_t *origin, const size_t *region, size_t *row, size_t *slice,
                       EVENT_PARAMETERS, cl_int *status_out) {
    BEGIN(e, "clEnqueueMapImage", LS_MAP, blocking);
    use_image(&e, image, LS_READS, region);
    enqueue_submit(&e);
    cl_int status = CL_SUCCESS;
    void *pointer = next.clEnqueueMapImage(queue, image, blocking, flags, origin, region, row,
                                           slice, EVENTS(e), &status);
    enqueue_end(&e, status);
    if (status_out)
        *status_out = status;
    uint64_t size = find_object(image).size;
    return mapped(pointer, flags, 0, size, e.command.bytes < size);
}

static cl_int unmap(cl_command_queue queue, cl_mem object, void *pointer, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueUnmapMemObject", LS_UNMAP, false);
    use_unmapped(&e, find_object(object), pointer);
    return SUBMIT(e, next.clEnqueueUnmapMemObject(queue, object, pointer, EVENTS(e)));
}

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                      cl_mem_migration_flags flags, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueMigrateMemObjects", LS_MIGRATE, false);
    use_objects(&e, count, objects, 0);
    return SUBMIT(e, next.clEnqueueMigrateMemObjects(queue, count, objects, flags, EVENTS(e)));
}

static cl_int svm_copy(cl_command_queue queue, cl_bool blocking, void *to, const void *from,
                       size_t size, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueSVMMemcpy", LS_COPY, blocking);
    use_pointer_copy(&e, to, from, size);
    return SUBMIT(e, next.clEnqueueSVMMemcpy(queue, blocking, to, from, size, EVENTS(e)));
}

static cl_int svm_fill(cl_command_queue queue, void *to, const void *pattern, size_t pattern_size,
                       size_t size, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueSVMMemFill", LS_FILL, false);
    use_pointer(&e, to, LS_WRITES, size);
    log_pattern(&e, pattern, pattern_size);
    return SUBMIT(e, next.clEnqueueSVMMemFill(queue, to, pattern, pattern_size, size, EVENTS(e)));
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
    if (status == CL_SUCCESS && find_pointer(pointer, &offset).buffer)
        mapped(pointer, flags, offset, size, false);
    return status;
}

static cl_int svm_unmap(cl_command_queue queue, void *pointer, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueSVMUnmap", LS_UNMAP, false);
    uint64_t offset;
    use_unmapped(&e, find_pointer(pointer, &offset), pointer);
    return SUBMIT(e, next.clEnqueueSVMUnmap(queue, pointer, EVENTS(e)));
}

static cl_int svm_migrate(cl_command_queue queue, cl_uint count, const void **pointers,
                          const size_t *sizes, cl_mem_migration_flags flags, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueSVMMigrateMem", LS_MIGRATE, false);
    for (cl_uint i = 0; sizes && i < count; i++)
        e.command.bytes += sizes[i];
    return SUBMIT(e, next.clEnqueueSVMMigrateMem(queue, count, pointers, sizes, flags, EVENTS(e)));
}

/* Another API hands objects over, with whatever it wrote to them, or takes them back. */
#define HAND_OVER(wrapper, function, access)                                             \
    static cl_int wrapper(cl_command_queue queue, cl_uint count, const cl_mem *objects,  \
                          EVENT_PARAMETERS) {                                            \
        BEGIN(e, #function, LS_OTHER, false);                                            \
        use_objects(&e, count, objects, access);                                         \
        return SUBMIT(e, next.function(queue, count, objects, EVENTS(e)));               \
    }

HAND_OVER(acquire_gl, clEnqueueAcquireGLObjects, LS_WRITES)
HAND_OVER(release_gl, clEnqueueReleaseGLObjects, LS_READS)
HAND_OVER(acquire_egl, clEnqueueAcquireEGLObjectsKHR, LS_WRITES)
HAND_OVER(release_egl, clEnqueueReleaseEGLObjectsKHR, LS_READS)

void hook_transfers(cl_icd_dispatch *table) {
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueCopyBuffer = copy_buffer;
    table->clEnqueueFillBuffer = fill_buffer;
    table->clEnqueueReadBufferRect = read_rectangle;
    table->clEnqueueWriteBufferRect = write_rectangle;
    table->clEnqueueCopyBufferRect = copy_rectangle;
    table->clEnqueueReadImage = read_image;
    table->clEnqueueWriteImage = write_image;
    table->clEnqueueCopyImage = copy_image;
    table->clEnqueueCopyImageToBuffer = copy_image_to_buffer;
    table->clEnqueueCopyBufferToImage = copy_buffer_to_image;
    table->clEnqueueFillImage = fill_image;
    table->clEnqueueMapBuffer = map_buffer;
    table->clEnqueueMapImage = map_image;
    table->clEnqueueUnmapMemObject = unmap;
    table->clEnqueueMigrateMemObjects = migrate;
    table->clEnqueueSVMMemcpy = svm_copy;
    table->clEnqueueSVMMemFill = svm_fill;
    table->clEnqueueSVMMap = svm_map;
    table->clEnqueueSVMUnmap = svm_unmap;
    table->clEnqueueSVMMigrateMem = svm_migrate;
    table->clEnqueueAcquireGLObjects = acquire_gl;
    table->clEnqueueReleaseGLObjects = release_gl;
    table->clEnqueueAcquireEGLObjectsKHR = acquire_egl;
    table->clEnqueueReleaseEGLObjectsKHR = release_egl;
}
