/* Buffers and images. */
#include "layer.h"

struct object {
    struct memory memory;
    unsigned references; /* the program's */
    bool is_part;        /* of another object or allocation */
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

/* `contents` is the host's data that the object was made with, or NULL. */
static void log_object(const struct memory *memory, const void *contents, bool on_host) {
    struct ls_metadata record = ls_metadata_begin("buffer", memory->buffer);
    ls_metadata_int(&record, "size", (int64_t)memory->size);
    ls_metadata_text(&record, "kind", memory->kind == MEMORY_BUFFER ? "buffer" : "image");
    ls_metadata_int(&record, "initialised", contents != NULL);
    ls_metadata_int(&record, "on_host", on_host);
    ls_metadata_int(&record, "host_address", (int64_t)((uintptr_t)contents & INT64_MAX));
    ls_metadata_end(&record);
    if (contents && memory->kind == MEMORY_BUFFER && ls_capture_transfer_fits(memory->size))
        ls_log_snapshot(0, memory->buffer, "after", 0, contents, memory->size);
}

/* Sub-buffers, images of buffers and buffers over SVM all become ranges of what they alias. */
static struct object describe_object(cl_mem handle, const void *contents) {
    cl_mem_flags flags = object_info(handle, CL_MEM_FLAGS);
    bool is_buffer = object_info(handle, CL_MEM_TYPE) == CL_MEM_OBJECT_BUFFER;
    struct memory memory = {.kind = is_buffer ? MEMORY_BUFFER : MEMORY_IMAGE,
                            .access = flags & CL_MEM_READ_ONLY    ? LS_READS
                                      : flags & CL_MEM_WRITE_ONLY ? LS_WRITES
                                                                  : LS_READS | LS_WRITES,
                            .size = object_info(handle, CL_MEM_SIZE),
                            .handle = handle};
    struct memory whole = find_object((cl_mem)object_info(handle, CL_MEM_ASSOCIATED_MEMOBJECT));
    uint64_t offset = whole.buffer ? object_info(handle, CL_MEM_OFFSET) : 0;
    if (!whole.buffer && contents && flags & CL_MEM_USE_HOST_PTR)
        whole = find_pointer(contents, &offset);
    if (whole.buffer) {
        memory.buffer = whole.buffer;
        memory.offset = whole.offset + offset;
        return (struct object){memory, .references = 1, .is_part = true};
    }
    memory.buffer = ls_new_id();
    log_object(&memory, contents, flags & CL_MEM_USE_HOST_PTR);
    return (struct object){memory, .references = 1};
}

cl_mem object_created(struct ls_call *call, cl_mem handle, const void *contents, cl_int status,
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

/* The body of a wrapper whose last parameter is `status_out`. */
#define CREATE(function, contents, ...)                                        \
    struct ls_call call = ls_call_begin(LS_NAME(#function), LS_CALL_ALLOCATE); \
    cl_int status = CL_SUCCESS;                                                \
    cl_mem handle = next.function(__VA_ARGS__, &status);                       \
    return object_created(&call, handle, contents, status, status_out)

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *status_out) {
    CREATE(clCreateBuffer, host, context, flags, size, host);
}

static cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties *properties,
                                            cl_mem_flags flags, size_t size, void *host,
                                            cl_int *status_out) {
    CREATE(clCreateBufferWithProperties, host, context, properties, flags, size, host);
}

static cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                const void *region, cl_int *status_out) {
    CREATE(clCreateSubBuffer, NULL, parent, flags, type, region);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *description, void *host, cl_int *status_out) {
    CREATE(clCreateImage, host, context, flags, format, description, host);
}

static cl_mem create_image_with_properties(cl_context context, const cl_mem_properties *properties,
                                           cl_mem_flags flags, const cl_image_format *format,
                                           const cl_image_desc *description, void *host,
                                           cl_int *status_out) {
    CREATE(clCreateImageWithProperties, host, context, properties, flags, format, description,
           host);
}

static cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t row_pitch, void *host,
                              cl_int *status_out) {
    CREATE(clCreateImage2D, host, context, flags, format, width, height, row_pitch, host);
}

static cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t depth, size_t row_pitch,
                              size_t slice_pitch, void *host, cl_int *status_out) {
    CREATE(clCreateImage3D, host, context, flags, format, width, height, depth, row_pitch,
           slice_pitch, host);
}

static cl_mem create_pipe(cl_context context, cl_mem_flags flags, cl_uint packet_size,
                          cl_uint packets, const cl_pipe_properties *properties,
                          cl_int *status_out) {
    CREATE(clCreatePipe, NULL, context, flags, packet_size, packets, properties);
}

static cl_mem create_from_gl_buffer(cl_context context, cl_mem_flags flags, cl_GLuint name,
                                    cl_int *status_out) {
    CREATE(clCreateFromGLBuffer, NULL, context, flags, name);
}

static cl_mem create_from_gl_texture(cl_context context, cl_mem_flags flags, cl_GLenum target,
                                     cl_GLint level, cl_GLuint name, cl_int *status_out) {
    CREATE(clCreateFromGLTexture, NULL, context, flags, target, level, name);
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
    free(object);
    cl_int status = next.clReleaseMemObject(handle);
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
