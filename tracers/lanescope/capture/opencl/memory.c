/* Buffers and images. */
#include "layer.h"

struct object {
    struct memory memory;
    unsigned references; /* the program's */
    bool is_part;        /* of another object or allocation */
    bool holds_buffer;   /* an image is copied through its buffer, which the program may release */
};

static struct ls_map objects;

struct memory find_object(cl_mem handle) {
    pthread_mutex_lock(&state_lock);
    const struct object *object = ls_map_get(&objects, LS_KEY(handle));
    struct memory memory = object ? object->memory : (struct memory){0};
    pthread_mutex_unlock(&state_lock);
    return memory;
}

/* Any integer or handle, on a little-endian host; 0 if the driver gives none. */
static uint64_t object_info(cl_mem handle, cl_mem_info name) {
    uint64_t value = 0;
    next.clGetMemObjectInfo(handle, name, name == CL_MEM_TYPE ? sizeof(cl_uint) : sizeof value,
                            &value, NULL);
    return value;
}

/* Where the host's data lie. */
static struct ls_box box_of(const struct memory *memory, struct contents contents) {
    const struct ls_image *image = &memory->image;
    if (!image->texel_bytes)
        return ls_row_of(memory->size);
    return ls_region_in_memory(image, ls_image_region(image), contents.row_pitch,
                               contents.slice_pitch);
}

static void log_object(const struct memory *memory, struct contents contents, bool on_host) {
    struct ls_box box = box_of(memory, contents);
    struct ls_metadata record = ls_metadata_begin("buffer", memory->buffer);
    ls_metadata_int(&record, "size", (int64_t)memory->size);
    ls_metadata_text(&record, "kind", memory->kind == MEMORY_BUFFER ? "buffer" : "image");
    ls_metadata_int(&record, "initialised", contents.start != NULL);
    /* With a pitch, an offset in the buffer is not one in the host's memory. */
    ls_metadata_int(&record, "on_host", on_host && ls_box_span(box) == memory->size);
    ls_metadata_int(&record, "host_visible", on_host && ls_box_span(box) != memory->size);
    ls_metadata_int(&record, "host_address", (int64_t)((uintptr_t)contents.start & INT64_MAX));
    ls_metadata_end(&record);
    if (!contents.start || !ls_capture_transfer_fits(memory->size))
        return;
    if (memory->kind == MEMORY_BUFFER)
        ls_log_snapshot(0, memory->buffer, "after", 0, contents.start, memory->size);
    else if (memory->image.texel_bytes)
        ls_keep_host_end(
            &(struct ls_host_end){.buffer = memory->buffer, .start = contents.start, .box = box});
}

/* Sub-buffers, images of buffers and buffers over SVM all become ranges of what they alias. */
static struct object describe_object(cl_mem handle, struct contents contents) {
    cl_mem_flags flags = object_info(handle, CL_MEM_FLAGS);
    cl_mem_object_type type = object_info(handle, CL_MEM_TYPE);
    bool is_buffer = type == CL_MEM_OBJECT_BUFFER;
    struct object object = {.memory = {.kind = is_buffer ? MEMORY_BUFFER : MEMORY_IMAGE,
                                       .access = flags & CL_MEM_READ_ONLY    ? LS_READS
                                                 : flags & CL_MEM_WRITE_ONLY ? LS_WRITES
                                                                             : LS_READS | LS_WRITES,
                                       .size = object_info(handle, CL_MEM_SIZE),
                                       .handle = handle},
                            .references = 1};
    struct memory *memory = &object.memory;
    struct memory whole = find_object((cl_mem)object_info(handle, CL_MEM_ASSOCIATED_MEMOBJECT));
    uint64_t offset = whole.buffer && is_buffer ? object_info(handle, CL_MEM_OFFSET) : 0;
    if (!whole.buffer && is_buffer && contents.start && flags & CL_MEM_USE_HOST_PTR)
        whole = find_pointer(contents.start, &offset);
    if (!is_buffer && type != CL_MEM_OBJECT_PIPE)
        memory->image = describe_image(handle, type, &whole);
    if (memory->image.texel_bytes)
        memory->size = ls_box_span(memory->image.whole);
    object.is_part = whole.buffer;
    memory->buffer = whole.buffer ?: ls_new_id();
    memory->offset = whole.buffer ? whole.offset + offset : 0;
    if (!whole.buffer)
        log_object(memory, contents, flags & CL_MEM_USE_HOST_PTR);
    if (memory->image.id)
        log_image(handle, type, memory);
    if (memory->image.id && whole.buffer && whole.kind == MEMORY_BUFFER) {
        memory->kind = MEMORY_BUFFER;
        memory->handle = whole.handle;
        object.holds_buffer = ls_capturing() && next.clRetainMemObject(whole.handle) == CL_SUCCESS;
    }
    return object;
}

cl_mem object_created(struct ls_call *call, cl_mem handle, struct contents contents, cl_int status,
                      cl_int *status_out) {
    call->end_ns = ls_now();
    call->status = status;
    struct object *object = handle ? malloc(sizeof *object) : NULL;
    if (object) {
        *object = describe_object(handle, contents);
        call->object = object->memory.buffer;
        call->kind = object->is_part ? LS_CALL_OTHER : LS_CALL_ALLOCATE;
    }
    if (handle)
        free(remember(&objects, handle, object));
    ls_log_call(call);
    if (status_out)
        *status_out = status;
    return handle;
}

#define CONTENTS(...) ((struct contents){.start = __VA_ARGS__})
/* The body of a wrapper whose last parameter is `status_out`. */
#define CREATE(function, contents, ...)                                        \
    struct ls_call call = ls_call_begin(LS_NAME(#function), LS_CALL_ALLOCATE); \
    cl_int status = CL_SUCCESS;                                                \
    cl_mem handle = next.function(__VA_ARGS__, &status);                       \
    return object_created(&call, handle, contents, status, status_out)

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *status_out) {
    CREATE(clCreateBuffer, CONTENTS(host), context, flags, size, host);
}

static cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties *properties,
                                            cl_mem_flags flags, size_t size, void *host,
                                            cl_int *status_out) {
    CREATE(clCreateBufferWithProperties, CONTENTS(host), context, properties, flags, size, host);
}

static cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                const void *region, cl_int *status_out) {
    CREATE(clCreateSubBuffer, CONTENTS(NULL), parent, flags, type, region);
}

static struct contents image_contents(const void *host, const cl_image_desc *description) {
    return description
               ? CONTENTS(host, description->image_row_pitch, description->image_slice_pitch)
               : CONTENTS(host);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *description, void *host, cl_int *status_out) {
    CREATE(clCreateImage, image_contents(host, description), context, flags, format, description,
           host);
}

static cl_mem create_image_with_properties(cl_context context, const cl_mem_properties *properties,
                                           cl_mem_flags flags, const cl_image_format *format,
                                           const cl_image_desc *description, void *host,
                                           cl_int *status_out) {
    CREATE(clCreateImageWithProperties, image_contents(host, description), context, properties,
           flags, format, description, host);
}

static cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t row_pitch, void *host,
                              cl_int *status_out) {
    CREATE(clCreateImage2D, CONTENTS(host, row_pitch), context, flags, format, width, height,
           row_pitch, host);
}

static cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t depth, size_t row_pitch,
                              size_t slice_pitch, void *host, cl_int *status_out) {
    CREATE(clCreateImage3D, CONTENTS(host, row_pitch, slice_pitch), context, flags, format, width,
           height, depth, row_pitch, slice_pitch, host);
}

static cl_mem create_pipe(cl_context context, cl_mem_flags flags, cl_uint packet_size,
                          cl_uint packets, const cl_pipe_properties *properties,
                          cl_int *status_out) {
    CREATE(clCreatePipe, CONTENTS(NULL), context, flags, packet_size, packets, properties);
}

static cl_mem create_from_gl_buffer(cl_context context, cl_mem_flags flags, cl_GLuint name,
                                    cl_int *status_out) {
    CREATE(clCreateFromGLBuffer, CONTENTS(NULL), context, flags, name);
}

static cl_mem create_from_gl_texture(cl_context context, cl_mem_flags flags, cl_GLenum target,
                                     cl_GLint level, cl_GLuint name, cl_int *status_out) {
    CREATE(clCreateFromGLTexture, CONTENTS(NULL), context, flags, target, level, name);
}

static cl_int retain_object(cl_mem handle) {
    pthread_mutex_lock(&state_lock);
    struct object *object = ls_map_get(&objects, LS_KEY(handle));
    if (object)
        object->references++;
    pthread_mutex_unlock(&state_lock);
    return next.clRetainMemObject(handle);
}

static cl_int release_object(cl_mem handle) {
    pthread_mutex_lock(&state_lock);
    struct object *object = ls_map_get(&objects, LS_KEY(handle));
    bool last = object && --object->references == 0;
    if (last)
        ls_map_take(&objects, LS_KEY(handle));
    pthread_mutex_unlock(&state_lock);
    if (!last)
        return next.clReleaseMemObject(handle);
    struct ls_call call = ls_call_begin(LS_NAME("clReleaseMemObject"),
                                        object->is_part ? LS_CALL_OTHER : LS_CALL_FREE);
    call.object = object->memory.buffer;
    cl_int status = next.clReleaseMemObject(handle);
    if (object->holds_buffer)
        next.clReleaseMemObject(object->memory.handle);
    free(object);
    ls_call_end(&call, status);
    return status;
}

void hook_memory(cl_icd_dispatch *table) {
    table->clCreateBuffer = create_buffer;
    table->clCreateBufferWithProperties = create_buffer_with_properties;
    table->clCreateSubBuffer = create_sub_buffer;
    table->clCreateImage = create_image;
    table->clCreateImageWithProperties = create_image_with_properties;
    table->clCreateImage2D = create_image_2d;
    table->clCreateImage3D = create_image_3d;
    table->clCreatePipe = create_pipe;
    table->clCreateFromGLBuffer = create_from_gl_buffer;
    table->clCreateFromGLTexture = create_from_gl_texture;
    table->clRetainMemObject = retain_object;
    table->clReleaseMemObject = release_object;
}
