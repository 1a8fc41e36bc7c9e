/* Images of 8 x 4 x 3 texels, as far as their kinds go, for the kernels of the OpenCL tests. */
#include "scenario.h"

enum { WIDTH = 8, ROWS = 4, SLICES = 3, TEXEL = 4, ROW_PITCH = 48, SLICE_PITCH = 240 };
#define NO_EVENTS NULL, 0, NULL

typedef ze_image_handle_t Image;
static unsigned char bytes[2048];

static ze_image_desc_t described(ze_image_type_t kind, ze_image_format_type_t type) {
    return (ze_image_desc_t){.stype = ZE_STRUCTURE_TYPE_IMAGE_DESC,
                             .flags = ZE_IMAGE_FLAG_KERNEL_WRITE,
                             .type = kind,
                             .format = {ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8, type,
                                        ZE_IMAGE_FORMAT_SWIZZLE_R, ZE_IMAGE_FORMAT_SWIZZLE_G,
                                        ZE_IMAGE_FORMAT_SWIZZLE_B, ZE_IMAGE_FORMAT_SWIZZLE_A},
                             .width = WIDTH,
                             .height = ROWS,
                             .depth = SLICES,
                             .arraylevels = kind == ZE_IMAGE_TYPE_1DARRAY ? ROWS : SLICES};
}

static Image uploaded(List list, ze_image_desc_t desc) {
    Image image;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = i * 7 + i / 256;
    CHECK(zeImageCreate(context, device, &desc, &image));
    CHECK(zeCommandListAppendImageCopyFromMemory(list, image, bytes, NULL, NO_EVENTS));
    return image;
}

static List synchronous(void) {
    ze_command_queue_desc_t desc = on_engine(0, 0);
    desc.mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS;
    return new_immediate(desc, 0);
}

static void print(List list, Image image, size_t count) {
    unsigned char texels[WIDTH * ROWS * SLICES * TEXEL];
    CHECK(zeCommandListAppendImageCopyToMemory(list, texels, image, NULL, NO_EVENTS));
    for (size_t i = 0; i < count * TEXEL; i++)
        printf("%02x", texels[i]);
    puts("");
}

/* Each sort, on a region of 2 x 2 x 2. The number is the image's kind. */
static void transfers(int kind) {
    List list = synchronous();
    ze_image_desc_t desc = described(kind, ZE_IMAGE_FORMAT_TYPE_UINT);
    Image a = uploaded(list, desc), b = uploaded(list, desc);
    uint32_t y = kind > ZE_IMAGE_TYPE_1D, z = kind > ZE_IMAGE_TYPE_2D;
    uint32_t slice = z ? SLICE_PITCH : kind == ZE_IMAGE_TYPE_1DARRAY ? 2 * ROW_PITCH : 0;
    ze_image_region_t first = {1, y, z, 2, 1 + y, 1 + z}, second = {6, 0, z, 2, 1 + y, 1 + z};
    char *memory = new_device_memory(BYTES);
    CHECK(zeCommandListAppendImageCopyFromMemoryExt(list, a, bytes + 1001, &first, ROW_PITCH, slice,
                                                    NO_EVENTS));
    CHECK(zeCommandListAppendImageCopy(list, b, a, NO_EVENTS));
    CHECK(zeCommandListAppendImageCopyRegion(list, b, a, &second, &first, NO_EVENTS));
    CHECK(zeCommandListAppendImageCopyToMemory(list, memory + 16, b, &second, NO_EVENTS));
    CHECK(zeCommandListAppendImageCopyFromMemory(list, a, memory + 16, &second, NO_EVENTS));
    CHECK(zeCommandListAppendImageCopyToMemoryExt(list, bytes, a, &first, ROW_PITCH, slice,
                                                  NO_EVENTS));
    print(list, a, WIDTH * (y ? ROWS : 1) * (z ? SLICES : 1));
    print(list, b, WIDTH * (y ? ROWS : 1) * (z ? SLICES : 1));
    CHECK(zeImageDestroy(a));
}

static void run(List list, Kernel kernel, uint32_t slices) {
    CHECK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){2, ROWS, slices},
                                          NO_EVENTS));
}

/* In a regular list. With a number, it reads through a view that swaps red and blue. */
static void shift(int viewed) {
    List list = new_list(0, 0);
    ze_image_desc_t desc = described(ZE_IMAGE_TYPE_2D, ZE_IMAGE_FORMAT_TYPE_UNORM);
    Image in = uploaded(list, desc), out;
    CHECK(zeImageCreate(context, device, &desc, &out));
    desc.format.x = ZE_IMAGE_FORMAT_SWIZZLE_B;
    desc.format.z = ZE_IMAGE_FORMAT_SWIZZLE_R;
    if (viewed)
        CHECK(zeImageViewCreateExp(context, device, &desc, in, &in));
    ze_sampler_desc_t smooth = {.stype = ZE_STRUCTURE_TYPE_SAMPLER_DESC,
                                .addressMode = ZE_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
                                .filterMode = ZE_SAMPLER_FILTER_MODE_LINEAR};
    ze_sampler_handle_t sampler;
    CHECK(zeSamplerCreate(context, device, &smooth, &sampler));
    Kernel kernel = new_kernel(module, "shift", WIDTH / 2);
    SET_ARGUMENT(kernel, 0, in);
    SET_ARGUMENT(kernel, 1, out);
    SET_ARGUMENT(kernel, 2, sampler);
    barrier(list);
    run(list, kernel, 1);
    CHECK(zeCommandListClose(list));
    Queue queue = new_queue(on_engine(0, 0));
    execute(queue, list);
    finish(queue);
    print(synchronous(), out, WIDTH * ROWS);
}

static void kinds(int) {
    List list = synchronous();
    Kernel kernel = new_kernel(module, "gather", WIDTH / 2);
    ze_image_type_t each[] = {ZE_IMAGE_TYPE_1D, ZE_IMAGE_TYPE_1DARRAY, ZE_IMAGE_TYPE_2DARRAY,
                              ZE_IMAGE_TYPE_3D};
    for (int i = 0; i < 4; i++) {
        Image image = uploaded(list, described(each[i], ZE_IMAGE_FORMAT_TYPE_UINT));
        SET_ARGUMENT(kernel, i, image);
    }
    void *sums = new_device_memory(WIDTH * ROWS * SLICES * 16);
    SET_ARGUMENT(kernel, 4, sums);
    run(list, kernel, SLICES);
}

int main(int count, char **words) {
    static const struct scenario all[] = {
        {"transfers", transfers}, {"shift", shift}, {"kinds", kinds}, {0}};
    return run_scenario(all, count, words);
}
