/* Images as ranges of bytes, and samplers as values.
 *
 * How a driver lays an image out is its secret, but copies show its texels in rows. So an image
 * with memory of its own is logged as a buffer of its texels, side by side, and a region of any
 * image as a box. In both APIs a region's rows are the layers of a 1D array.
 */
#ifndef LANESCOPE_IMAGES_H
#define LANESCOPE_IMAGES_H

#include "host_data.h"
#include "metadata.h"

struct ls_image {
    ls_id id;            /* 0 for memory that is no image */
    uint8_t texel_bytes; /* 0 if its texels are not just rows: it has planes or mip levels */
    bool is_1d_array;
    struct ls_box whole;
};

/* In texels. */
struct ls_region {
    size_t origin[3], size[3];
};

/* With no padding. A size of 0 counts as 1. */
struct ls_box ls_image_packed(size_t texel_bytes, size_t width, size_t rows, size_t slices);
/* Begins its record, for the tracer to add its kind, its format and its sizes. */
struct ls_metadata ls_image_record(const struct ls_image *image, ls_id buffer, uint64_t offset);
/* All of it. */
struct ls_region ls_image_region(const struct ls_image *image);
/* Also gives how far into the image the region starts. */
struct ls_box ls_region_in_image(const struct ls_image *image, struct ls_region region,
                                 uint64_t *offset);
/* Where a copy puts a region in memory. A pitch of 0 leaves no gap. */
struct ls_box ls_region_in_memory(const struct ls_image *image, struct ls_region region,
                                  uint64_t row_pitch, uint64_t slice_pitch);
/* The whole rows of one slice, or else the whole slices, that hold a range of an image that has no
 * padding. The range grows to theirs. */
struct ls_region ls_region_around(const struct ls_image *image, uint64_t *offset, uint64_t *size);

/* A sampler is logged as the value that these constants of OpenCL C would give it. */
enum {
    LS_NORMALISED = 1,
    LS_ADDRESS_NONE = 0,
    LS_ADDRESS_CLAMP_TO_EDGE = 2,
    LS_ADDRESS_CLAMP = 4,
    LS_ADDRESS_REPEAT = 6,
    LS_ADDRESS_MIRRORED_REPEAT = 8,
    LS_ADDRESS_OTHER = 14,
    LS_FILTER_NEAREST = 0x10,
    LS_FILTER_LINEAR = 0x20,
};

#endif
