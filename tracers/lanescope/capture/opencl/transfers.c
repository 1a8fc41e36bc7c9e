/* Reads, writes, copies, fills and migrations. */
#include "layer.h"

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueReadBuffer", LS_READ, blocking);
    use_host(&e, host, ls_row_of(size));
    use_buffer(&e, buffer, LS_READS, offset, size);
    return SUBMIT(e,
                  next.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host, EVENTS(e)));
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueWriteBuffer", LS_WRITE, blocking);
    use_host(&e, host, ls_row_of(size));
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
    capture_pattern(&e, pattern, pattern_size);
    return SUBMIT(
        e, next.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, EVENTS(e)));
}

static cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                             const size_t *origin, const size_t *host_origin, const size_t *region,
                             size_t row, size_t slice, size_t host_row, size_t host_slice,
                             void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueReadBufferRect", LS_READ, blocking);
    use_host_rectangle(&e, host, host_origin, region, host_row, host_slice);
    use_rectangle(&e, buffer, LS_READS, origin, region, row, slice);
    return SUBMIT(e,
                  next.clEnqueueReadBufferRect(queue, buffer, blocking, origin, host_origin, region,
                                               row, slice, host_row, host_slice, host, EVENTS(e)));
}

static cl_int write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                              const size_t *origin, const size_t *host_origin, const size_t *region,
                              size_t row, size_t slice, size_t host_row, size_t host_slice,
                              const void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueWriteBufferRect", LS_WRITE, blocking);
    use_host_rectangle(&e, host, host_origin, region, host_row, host_slice);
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
    return SUBMIT(e,
                  next.clEnqueueCopyBufferRect(queue, from, to, from_origin, to_origin, region,
                                               from_row, from_slice, to_row, to_slice, EVENTS(e)));
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                         const size_t *origin, const size_t *region, size_t row, size_t slice,
                         void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueReadImage", LS_READ, blocking);
    use_host_region(&e, host, image, region, row, slice);
    use_image(&e, image, LS_READS, origin, region);
    return SUBMIT(e, next.clEnqueueReadImage(queue, image, blocking, origin, region, row, slice,
                                             host, EVENTS(e)));
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                          const size_t *origin, const size_t *region, size_t row, size_t slice,
                          const void *host, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueWriteImage", LS_WRITE, blocking);
    use_host_region(&e, host, image, region, row, slice);
    use_image(&e, image, LS_WRITES, origin, region);
    return SUBMIT(e, next.clEnqueueWriteImage(queue, image, blocking, origin, region, row, slice,
                                              host, EVENTS(e)));
}

static cl_int copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                         const size_t *to_origin, const size_t *region, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueCopyImage", LS_COPY, false);
    use_image(&e, from, LS_READS, from_origin, region);
    use_image(&e, to, LS_WRITES, to_origin, region);
    return SUBMIT(
        e, next.clEnqueueCopyImage(queue, from, to, from_origin, to_origin, region, EVENTS(e)));
}

static cl_int copy_image_to_buffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                   const size_t *origin, const size_t *region, size_t offset,
                                   EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueCopyImageToBuffer", LS_COPY, false);
    use_image(&e, image, LS_READS, origin, region);
    use_buffer(&e, buffer, LS_WRITES, offset, e.command.bytes);
    return SUBMIT(e, next.clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset,
                                                     EVENTS(e)));
}

static cl_int copy_buffer_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                   size_t offset, const size_t *origin, const size_t *region,
                                   EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueCopyBufferToImage", LS_COPY, false);
    use_image(&e, image, LS_WRITES, origin, region);
    use_buffer(&e, buffer, LS_READS, offset, e.command.bytes);
    return SUBMIT(e, next.clEnqueueCopyBufferToImage(queue, buffer, image, offset, origin, region,
                                                     EVENTS(e)));
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour,
                         const size_t *origin, const size_t *region, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueFillImage", LS_FILL, false);
    use_image(&e, image, LS_WRITES, origin, region);
    log_fill_colour(&e, image, colour);
    return SUBMIT(e, next.clEnqueueFillImage(queue, image, colour, origin, region, EVENTS(e)));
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
    capture_pattern(&e, pattern, pattern_size);
    return SUBMIT(e, next.clEnqueueSVMMemFill(queue, to, pattern, pattern_size, size, EVENTS(e)));
}

static cl_int svm_migrate(cl_command_queue queue, cl_uint count, const void **pointers,
                          const size_t *sizes, cl_mem_migration_flags flags, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueSVMMigrateMem", LS_MIGRATE, false);
    for (cl_uint i = 0; sizes && i < count; i++)
        e.command.bytes += sizes[i];
    return SUBMIT(e, next.clEnqueueSVMMigrateMem(queue, count, pointers, sizes, flags, EVENTS(e)));
}

/* Another API hands objects over, with whatever it wrote to them, or takes them back. */
#define HAND_OVER(wrapper, function, access)                                            \
    static cl_int wrapper(cl_command_queue queue, cl_uint count, const cl_mem *objects, \
                          EVENT_PARAMETERS) {                                           \
        BEGIN(e, #function, LS_OTHER, false);                                           \
        use_objects(&e, count, objects, access);                                        \
        return SUBMIT(e, next.function(queue, count, objects, EVENTS(e)));              \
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
    table->clEnqueueMigrateMemObjects = migrate;
    table->clEnqueueSVMMemcpy = svm_copy;
    table->clEnqueueSVMMemFill = svm_fill;
    table->clEnqueueSVMMigrateMem = svm_migrate;
    table->clEnqueueAcquireGLObjects = acquire_gl;
    table->clEnqueueReleaseGLObjects = release_gl;
    table->clEnqueueAcquireEGLObjectsKHR = acquire_egl;
    table->clEnqueueReleaseEGLObjectsKHR = release_egl;
}
