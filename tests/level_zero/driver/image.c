/* Images and samplers. An image's texels lie side by side in host memory, which PoCL uses in place,
 * so that its copies are boxes like any other. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include "driver.h"

typedef struct _ze_image_handle_t Image;
typedef struct _ze_sampler_handle_t Sampler;

/* Both begin with PoCL's object, which is what a launch passes on. */
struct _ze_image_handle_t {
    void *in_pocl;
    char *texels;
    ze_image_type_t type;
    ze_image_region_t whole;
    size_t texel_bytes;
    bool is_view;
};

struct _ze_sampler_handle_t {
    void *in_pocl;
};

/* False for one that PoCL has no name for. */
static bool find_format(ze_image_format_t given, cl_image_format *format, size_t *texel_bytes) {
    static const struct {
        size_t channels, size; /* of each, as a power of 2 */
    } layouts[] = {{1, 0}, {1, 1}, {1, 2}, {2, 0}, {4, 0}, {2, 1}, {4, 1}, {2, 2}, {4, 2}};
    static const cl_channel_type types[][3] = {
        {CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32},
        {CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32},
        {CL_UNORM_INT8, CL_UNORM_INT16},
        {CL_SNORM_INT8, CL_SNORM_INT16},
        {0, CL_HALF_FLOAT, CL_FLOAT}};
    if (given.layout >= LENGTH(layouts) || given.type >= LENGTH(types))
        return false;
    size_t channels = layouts[given.layout].channels, size = layouts[given.layout].size;
    bool red_first = given.x == ZE_IMAGE_FORMAT_SWIZZLE_R;
    *texel_bytes = channels << size;
    *format = (cl_image_format){red_first ? CL_RGBA : CL_BGRA, types[given.type][size]};
    if (channels < 4)
        format->image_channel_order = channels == 2 ? CL_RG : red_first ? CL_R : CL_A;
    return format->image_channel_data_type;
}

static ze_result_t create(const ze_image_desc_t *desc, const Image *viewed, Image **out) {
    static const cl_mem_object_type kinds[] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_ARRAY,
                                               CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY,
                                               CL_MEM_OBJECT_IMAGE3D};
    Image image = {.type = desc->type, .is_view = viewed};
    cl_image_format format;
    if (desc->type >= LENGTH(kinds)) /* Intel's driver has no buffer images either. */
        return FAILED(UNSUPPORTED_FEATURE);
    if (!find_format(desc->format, &format, &image.texel_bytes))
        return FAILED(UNSUPPORTED_IMAGE_FORMAT);
    uint32_t rows[] = {1, desc->arraylevels, desc->height, desc->height, desc->height};
    uint32_t slices[] = {1, 1, 1, desc->arraylevels, desc->depth};
    image.whole = (ze_image_region_t){0, 0, 0, desc->width, rows[desc->type], slices[desc->type]};
    size_t size = image.texel_bytes * desc->width * image.whole.height * image.whole.depth;
    image.texels = viewed ? viewed->texels : memset(valloc(size), GARBAGE, size);
    cl_image_desc shape = {.image_type = kinds[desc->type],
                           .image_width = desc->width,
                           .image_height = desc->height,
                           .image_depth = desc->depth,
                           .image_array_size = desc->arraylevels};
    if (!(image.in_pocl = pocl_image(&format, &shape, image.texels))) {
        free(viewed ? NULL : image.texels);
        return FAILED(UNSUPPORTED_IMAGE_FORMAT);
    }
    *NEW(*out) = image;
    return OK;
}

ze_result_t zeImageCreate(ze_context_handle_t, ze_device_handle_t, const ze_image_desc_t *desc,
                          Image **out) {
    return create(desc, NULL, out);
}

ze_result_t zeImageViewCreateExp(ze_context_handle_t, ze_device_handle_t,
                                 const ze_image_desc_t *desc, Image *viewed, Image **out) {
    return create(desc, viewed, out);
}

ze_result_t zeImageDestroy(Image *image) {
    pocl_release_image(image->in_pocl);
    free(image->is_view ? NULL : image->texels);
    free(image);
    return OK;
}

ze_result_t zeSamplerCreate(ze_context_handle_t, ze_device_handle_t, const ze_sampler_desc_t *desc,
                            Sampler **out) {
    static const cl_addressing_mode modes[] = {CL_ADDRESS_NONE, CL_ADDRESS_REPEAT,
                                               CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP,
                                               CL_ADDRESS_MIRRORED_REPEAT};
    void *made = desc->addressMode < LENGTH(modes)
                     ? pocl_sampler(desc->isNormalized, modes[desc->addressMode],
                                    CL_FILTER_NEAREST + desc->filterMode)
                     : NULL;
    if (made)
        NEW(*out)->in_pocl = made;
    return made ? OK : FAILED(INVALID_ENUMERATION);
}

ze_result_t zeSamplerDestroy(Sampler *sampler) {
    pocl_release_sampler(sampler->in_pocl);
    free(sampler);
    return OK;
}

typedef struct {
    char *start; /* NULL if the region is not inside its image */
    size_t pitch[2];
} End;

static End in_image(const Image *image, const ze_image_region_t *region) {
    const ze_image_region_t *whole = &image->whole;
    size_t row = whole->width * image->texel_bytes, slice = row * whole->height;
    if (region->originX + region->width > whole->width ||
        region->originY + region->height > whole->height ||
        region->originZ + region->depth > whole->depth)
        return (End){0};
    char *start = image->texels + region->originX * image->texel_bytes + region->originY * row;
    return (End){start + region->originZ * slice, {row, slice}};
}

/* The layers of a 1D array are the rows of its regions, and lie a slice's pitch apart. */
static End in_memory(const void *start, const Image *image, const ze_image_region_t *region,
                     size_t row, size_t slice) {
    row = row ?: region->width * image->texel_bytes;
    if (image->type == ZE_IMAGE_TYPE_1DARRAY)
        row = slice ?: row;
    return (End){(char *)start, {row, slice ?: row * region->height}};
}

static ze_result_t copy(List *list, End to, End from, const Image *image,
                        const ze_image_region_t *region, SIGNAL_AND_WAITS) {
    if (!to.start || !from.start)
        return misuse("copied what is outside an image");
    Op op = {.kind = OP_COPY,
             .to = to.start,
             .from = from.start,
             .width = region->width * image->texel_bytes,
             .rows = region->height,
             .slices = region->depth,
             .to_pitch = {to.pitch[0], to.pitch[1]},
             .from_pitch = {from.pitch[0], from.pitch[1]}};
    return list_append(list, op, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendImageCopyRegion(List *list, Image *to, Image *from,
                                               const ze_image_region_t *to_region,
                                               const ze_image_region_t *region, SIGNAL_AND_WAITS) {
    region = region ?: &from->whole;
    return copy(list, in_image(to, to_region ?: &to->whole), in_image(from, region), from, region,
                signal, wait_count, waits);
}

ze_result_t zeCommandListAppendImageCopy(List *list, Image *to, Image *from, SIGNAL_AND_WAITS) {
    return zeCommandListAppendImageCopyRegion(list, to, from, NULL, NULL, signal, wait_count,
                                              waits);
}

ze_result_t zeCommandListAppendImageCopyToMemoryExt(List *list, void *to, Image *image,
                                                    const ze_image_region_t *region, uint32_t row,
                                                    uint32_t slice, SIGNAL_AND_WAITS) {
    region = region ?: &image->whole;
    return copy(list, in_memory(to, image, region, row, slice), in_image(image, region), image,
                region, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendImageCopyToMemory(List *list, void *to, Image *image,
                                                 const ze_image_region_t *region,
                                                 SIGNAL_AND_WAITS) {
    return zeCommandListAppendImageCopyToMemoryExt(list, to, image, region, 0, 0, signal,
                                                   wait_count, waits);
}

ze_result_t zeCommandListAppendImageCopyFromMemoryExt(List *list, Image *image, const void *from,
                                                      const ze_image_region_t *region, uint32_t row,
                                                      uint32_t slice, SIGNAL_AND_WAITS) {
    region = region ?: &image->whole;
    return copy(list, in_image(image, region), in_memory(from, image, region, row, slice), image,
                region, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendImageCopyFromMemory(List *list, Image *image, const void *from,
                                                   const ze_image_region_t *region,
                                                   SIGNAL_AND_WAITS) {
    return zeCommandListAppendImageCopyFromMemoryExt(list, image, from, region, 0, 0, signal,
                                                     wait_count, waits);
}
