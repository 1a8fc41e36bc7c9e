/* What images and samplers are, as their drivers say. */
#include "layer.h"

struct sampler {
    uint32_t value;
    unsigned references; /* the program's */
};

static struct ls_map samplers;

static size_t size_info(cl_mem handle, cl_image_info name) {
    size_t value = 0;
    next.clGetImageInfo(handle, name, sizeof value, &value, NULL);
    return value;
}

static cl_image_format format_of(cl_mem handle) {
    cl_image_format format = {0};
    next.clGetImageInfo(handle, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
    return format;
}

/* The orders of extensions include those with planes. */
static bool has_only_rows(cl_mem handle) {
    cl_uint levels = 0, samples = 0;
    next.clGetImageInfo(handle, CL_IMAGE_NUM_MIP_LEVELS, sizeof levels, &levels, NULL);
    next.clGetImageInfo(handle, CL_IMAGE_NUM_SAMPLES, sizeof samples, &samples, NULL);
    cl_channel_order order = format_of(handle).image_channel_order;
    return levels <= 1 && samples <= 1 && order >= CL_R && order <= CL_ABGR;
}

struct ls_image describe_image(cl_mem handle, cl_mem_object_type type, const struct memory *over) {
    struct ls_image image = {.id = ls_new_id(), .is_1d_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY};
    size_t width = size_info(handle, CL_IMAGE_WIDTH), rows = 1, slices = 1;
    if (!width || !has_only_rows(handle) || (over->image.id && !over->image.texel_bytes))
        return image;
    if (type != CL_MEM_OBJECT_IMAGE1D && type != CL_MEM_OBJECT_IMAGE1D_BUFFER)
        rows = size_info(handle, image.is_1d_array ? CL_IMAGE_ARRAY_SIZE : CL_IMAGE_HEIGHT);
    if (type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY)
        slices =
            size_info(handle, type == CL_MEM_OBJECT_IMAGE3D ? CL_IMAGE_DEPTH : CL_IMAGE_ARRAY_SIZE);
    image.texel_bytes = (uint8_t)size_info(handle, CL_IMAGE_ELEMENT_SIZE);
    image.whole = ls_image_packed(image.texel_bytes, width, rows, slices);
    if (over->buffer && over->kind == MEMORY_BUFFER && type == CL_MEM_OBJECT_IMAGE2D) {
        image.whole.row_pitch = size_info(handle, CL_IMAGE_ROW_PITCH) ?: image.whole.width;
        image.whole.slice_pitch = image.whole.row_pitch * rows;
    }
    return image;
}

void log_image(cl_mem handle, cl_mem_object_type type, const struct memory *memory) {
    cl_image_format format = format_of(handle);
    struct ls_metadata record = ls_image_record(&memory->image, memory->buffer, memory->offset);
    ls_metadata_int(&record, "kind", type);
    ls_metadata_int(&record, "order", format.image_channel_order);
    ls_metadata_int(&record, "type", format.image_channel_data_type);
    ls_metadata_end(&record);
}

void log_fill_colour(const struct enqueue *e, cl_mem handle, const void *colour) {
    struct ls_image image = find_object(handle).image;
    if (!colour || !image.texel_bytes || !ls_capturing())
        return;
    size_t channels = format_of(handle).image_channel_order == CL_DEPTH ? 1 : 4;
    struct ls_metadata record = ls_metadata_begin("colour", e->command.id);
    ls_metadata_int(&record, "image", image.id);
    ls_metadata_bytes(&record, "value", colour, channels * sizeof(cl_float));
    ls_metadata_end(&record);
}

uint32_t find_sampler(const void *handle) {
    pthread_mutex_lock(&state_lock);
    const struct sampler *sampler = ls_map_get(&samplers, LS_KEY(handle));
    uint32_t value = sampler ? sampler->value : 0;
    pthread_mutex_unlock(&state_lock);
    return value;
}

static cl_uint sampler_info(cl_sampler handle, cl_sampler_info name) {
    cl_uint value = 0;
    next.clGetSamplerInfo(handle, name, sizeof value, &value, NULL);
    return value;
}

static cl_sampler sampler_created(cl_sampler handle) {
    struct sampler *sampler = handle ? malloc(sizeof *sampler) : NULL;
    if (!sampler)
        return handle;
    cl_uint mode = sampler_info(handle, CL_SAMPLER_ADDRESSING_MODE) - CL_ADDRESS_NONE;
    bool linear = sampler_info(handle, CL_SAMPLER_FILTER_MODE) == CL_FILTER_LINEAR;
    uint32_t value = mode <= LS_ADDRESS_MIRRORED_REPEAT / 2 ? 2 * mode : LS_ADDRESS_OTHER;
    value |= linear ? LS_FILTER_LINEAR : LS_FILTER_NEAREST;
    value |= sampler_info(handle, CL_SAMPLER_NORMALIZED_COORDS) ? LS_NORMALISED : 0;
    *sampler = (struct sampler){value, .references = 1};
    free(remember(&samplers, handle, sampler));
    return handle;
}

static cl_sampler create_sampler(cl_context context, cl_bool normalised,
                                 cl_addressing_mode addressing, cl_filter_mode filter,
                                 cl_int *status) {
    return sampler_created(next.clCreateSampler(context, normalised, addressing, filter, status));
}

static cl_sampler create_sampler_with_properties(cl_context context,
                                                 const cl_sampler_properties *properties,
                                                 cl_int *status) {
    return sampler_created(next.clCreateSamplerWithProperties(context, properties, status));
}

static void count_references(cl_sampler handle, int change) {
    pthread_mutex_lock(&state_lock);
    struct sampler *sampler = ls_map_get(&samplers, LS_KEY(handle));
    if (sampler && !(sampler->references += change))
        free(ls_map_take(&samplers, LS_KEY(handle)));
    pthread_mutex_unlock(&state_lock);
}

static cl_int retain_sampler(cl_sampler handle) {
    count_references(handle, 1);
    return next.clRetainSampler(handle);
}

static cl_int release_sampler(cl_sampler handle) {
    count_references(handle, -1);
    return next.clReleaseSampler(handle);
}

void hook_samplers(cl_icd_dispatch *table) {
    table->clCreateSampler = create_sampler;
    table->clCreateSamplerWithProperties = create_sampler_with_properties;
    table->clRetainSampler = retain_sampler;
    table->clReleaseSampler = release_sampler;
}
