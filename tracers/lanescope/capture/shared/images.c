#include "images.h"

struct ls_box ls_image_packed(size_t texel_bytes, size_t width, size_t rows, size_t slices) {
    uint64_t row = texel_bytes * width;
    return (struct ls_box){row, rows ?: 1, slices ?: 1, row, row * (rows ?: 1)};
}

struct ls_metadata ls_image_record(const struct ls_image *image, ls_id buffer, uint64_t offset) {
    struct ls_metadata record = ls_metadata_begin("image", image->id);
    ls_metadata_int(&record, "buffer", buffer);
    ls_metadata_int(&record, "offset", (int64_t)offset);
    ls_metadata_int(&record, "texel_bytes", image->texel_bytes);
    ls_metadata_int(&record, "row_pitch", (int64_t)image->whole.row_pitch);
    if (image->texel_bytes)
        ls_metadata_int(&record, "width", (int64_t)(image->whole.width / image->texel_bytes));
    ls_metadata_int(&record, "rows", (int64_t)image->whole.rows);
    ls_metadata_int(&record, "slices", (int64_t)image->whole.slices);
    return record;
}

struct ls_region ls_image_region(const struct ls_image *image) {
    struct ls_box whole = image->whole;
    return (struct ls_region){.size = {whole.width / image->texel_bytes, whole.rows, whole.slices}};
}

struct ls_box ls_region_in_image(const struct ls_image *image, struct ls_region region,
                                 uint64_t *offset) {
    uint64_t row = image->whole.row_pitch, slice = image->whole.slice_pitch;
    *offset =
        region.origin[0] * image->texel_bytes + region.origin[1] * row + region.origin[2] * slice;
    return (struct ls_box){region.size[0] * image->texel_bytes, region.size[1], region.size[2], row,
                           slice};
}

struct ls_box ls_region_in_memory(const struct ls_image *image, struct ls_region region,
                                  uint64_t row_pitch, uint64_t slice_pitch) {
    uint64_t width = region.size[0] * image->texel_bytes;
    row_pitch = image->is_1d_array && slice_pitch ? slice_pitch : row_pitch ?: width;
    if (image->is_1d_array || !slice_pitch)
        slice_pitch = row_pitch * region.size[1];
    return (struct ls_box){width, region.size[1], region.size[2], row_pitch, slice_pitch};
}

struct ls_region ls_region_around(const struct ls_image *image, uint64_t *offset, uint64_t *size) {
    struct ls_box whole = image->whole;
    uint64_t first = *offset / whole.row_pitch, last = (*offset + *size - 1) / whole.row_pitch;
    uint64_t slice = first / whole.rows, slices = last / whole.rows - slice + 1;
    uint64_t row = slices > 1 ? 0 : first % whole.rows;
    uint64_t rows = slices > 1 ? whole.rows : last - first + 1;
    *offset = slice * whole.slice_pitch + row * whole.row_pitch;
    *size = slices * rows * whole.row_pitch;
    return (struct ls_region){{0, row, slice}, {whole.width / image->texel_bytes, rows, slices}};
}
