/* The program's images and samplers. */
#include "tracer.h"

static struct ls_map images, samplers;

const struct image *image_of(const void *handle) {
    return ls_map_get(&images, LS_KEY(handle));
}

uint32_t sampler_of(const void *handle) {
    return (uint32_t)LS_KEY(ls_map_get(&samplers, LS_KEY(handle)));
}

/* The media formats follow these, and may have planes. */
static uint8_t texel_bytes(ze_image_format_layout_t layout) {
    static const uint8_t sizes[] = {1, 2, 4, 2, 4, 4, 8, 8, 16, 4, 4, 2, 2, 2};
    return layout < sizeof sizes ? sizes[layout] : 0;
}

static struct ls_image describe(const ze_image_desc_t *desc) {
    struct ls_image image = {.id = ls_new_id(), .is_1d_array = desc->type == ZE_IMAGE_TYPE_1DARRAY};
    uint8_t texel = texel_bytes(desc->format.layout);
    if (!texel || desc->miplevels > 1 || desc->type > ZE_IMAGE_TYPE_BUFFER)
        return image;
    size_t width = desc->type == ZE_IMAGE_TYPE_BUFFER ? desc->width / texel : desc->width;
    size_t rows[] = {1, desc->arraylevels, desc->height, desc->height, desc->height, 1};
    size_t slices[] = {1, 1, 1, desc->arraylevels, desc->depth, 1};
    image.texel_bytes = width ? texel : 0;
    image.whole = ls_image_packed(texel, width, rows[desc->type], slices[desc->type]);
    return image;
}

static void add(void *handle, struct image given, const ze_image_desc_t *desc) {
    struct image *image;
    free(ls_map_take(&images, LS_KEY(handle)));
    if (!NEW(image))
        return;
    *image = given;
    image->handle = handle;
    if (!ls_map_put(&images, LS_KEY(handle), image))
        free(image);
    const ze_srgb_ext_desc_t *srgb = find_chained(desc->pNext, ZE_STRUCTURE_TYPE_SRGB_EXT_DESC);
    struct ls_metadata record = ls_image_record(&given.texels, given.buffer, given.offset);
    ls_metadata_int(&record, "kind", desc->type);
    ls_metadata_bytes(&record, "format", &desc->format, sizeof desc->format);
    ls_metadata_int(&record, "srgb", srgb && srgb->sRGB);
    ls_metadata_end(&record);
}

/* One over USM has a pitch that only its driver knows. */
void image_created(struct call *call) {
    if (!call->result) {
        const ze_image_desc_t *desc = ARG(call, 2, ze_image_desc_t *);
        const PitchedImageDesc *pitched = find_chained(desc->pNext, STYPE_PITCHED_IMAGE);
        const struct ls_range *range = pitched ? buffer_at(pitched->start) : NULL;
        struct image image = {.texels = describe(desc), .is_view = range};
        if (range) {
            image.texels.texel_bytes = 0;
            image.buffer = ((struct buffer *)range->value)->id;
            image.offset = (uintptr_t)pitched->start - range->start;
            image.size = range->size - image.offset;
        } else {
            image.buffer = call->log.object = ls_new_id();
            image.size = ls_box_span(image.texels.whole);
            struct ls_metadata record = ls_metadata_begin("buffer", image.buffer);
            ls_metadata_int(&record, "size", (int64_t)image.size);
            ls_metadata_text(&record, "kind", "image");
            ls_metadata_end(&record);
        }
        add(MADE(call, 3), image, desc);
    }
    plain_after(call);
}

/* Its rows are known only if they are those of the image that it views. */
void image_viewed(struct call *call) {
    const struct image *viewed = call->result ? NULL : image_of(ARG(call, 3, void *));
    if (viewed) {
        const ze_image_desc_t *desc = ARG(call, 2, ze_image_desc_t *);
        struct image view = *viewed;
        view.is_view = true;
        view.texels = describe(desc);
        if (view.texels.texel_bytes != viewed->texels.texel_bytes ||
            memcmp(&view.texels.whole, &viewed->texels.whole, sizeof view.texels.whole) != 0)
            view.texels.texel_bytes = 0;
        add(MADE(call, 4), view, desc);
    }
    plain_after(call);
}

void image_destroying(struct call *call) {
    struct image *image = ls_map_take(&images, KEY(call, 0));
    call_begin(call, image && image->is_view ? LS_CALL_OTHER : LS_CALL_FREE);
    call->log.object = image ? image->buffer : 0;
    free(image);
}

void sampler_created(struct call *call) {
    static const uint32_t modes[] = {LS_ADDRESS_NONE, LS_ADDRESS_REPEAT, LS_ADDRESS_CLAMP_TO_EDGE,
                                     LS_ADDRESS_CLAMP, LS_ADDRESS_MIRRORED_REPEAT};
    if (call->result)
        return;
    const ze_sampler_desc_t *desc = ARG(call, 2, ze_sampler_desc_t *);
    uintptr_t value = desc->addressMode < sizeof modes / sizeof *modes ? modes[desc->addressMode]
                                                                       : LS_ADDRESS_OTHER;
    value |=
        desc->filterMode == ZE_SAMPLER_FILTER_MODE_LINEAR ? LS_FILTER_LINEAR : LS_FILTER_NEAREST;
    value |= desc->isNormalized ? LS_NORMALISED : 0;
    ls_map_put(&samplers, LS_KEY(MADE(call, 3)), (void *)value);
}

void sampler_destroying(struct call *call) {
    ls_map_take(&samplers, KEY(call, 0));
}

struct ls_copy image_copy(const struct image *image, uint64_t offset, uint64_t size) {
    struct ls_region region = ls_region_around(&image->texels, &offset, &size);
    return (struct ls_copy){.buffer = image->buffer,
                            .offset = offset,
                            .size = size,
                            .named = true,
                            .own = {.image = image->handle, .region = region}};
}

bool append_image_copy(ze_command_list_handle_t list, void *to, const struct ls_copy *copy) {
    const size_t *origin = copy->own.region.origin, *size = copy->own.region.size;
    ze_image_region_t region = {origin[0], origin[1], origin[2], size[0], size[1], size[2]};
    return injected(
        ze.zeCommandListAppendImageCopyToMemory(list, to, copy->own.image, &region, NULL, 0, NULL));
}
