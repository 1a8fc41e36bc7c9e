constant sampler_t unchecked = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

kernel void shift(read_only image2d_t in, write_only image2d_t out, sampler_t given) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 texel = read_imagef(in, given, convert_float2(at) + (float2)(1.25f, 0.5f));
    write_imagef(out, at, texel.xyzw * 0.75f);
}

kernel void gather(read_only image1d_t line, read_only image1d_array_t lines,
                   read_only image2d_array_t layers, read_only image3d_t cube, global uint4 *sums) {
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    sums[(at.z * 4 + at.y) * 8 + at.x] =
        read_imageui(line, unchecked, at.x) + 2 * read_imageui(lines, unchecked, at.xy) +
        3 * read_imageui(layers, unchecked, at) + 5 * read_imageui(cube, unchecked, at);
}

/* The image lies over the first half of the buffer. */
kernel void alias(read_only image1d_buffer_t line, global uchar4 *same) {
    int x = get_global_id(0);
    same[8 + x] = convert_uchar4(read_imageui(line, 7 - x));
}

kernel void beyond(read_only image2d_t in, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, unchecked, at + (int2)(at.y == 0, 0)));
}

/* The filter reaches past the first column. Every bit but the lowest is a tie, which may go either way. */
kernel void edges(read_only image2d_t in, write_only image2d_t out, global uint *bits) {
    const sampler_t smooth = CLK_ADDRESS_NONE | CLK_FILTER_LINEAR;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 place = convert_float2(at) + (float2)(0, 0.5f);
    write_imagef(out, at, read_imagef(in, smooth, place));
    uint ties = 0;
    for (int bit = 1; bit < 32; bit++)
        if (read_imagef(in, smooth, place).y < read_imagef(in, smooth, place + 1e-9f).y)
            ties |= 1u << bit;
    bits[at.y * 8 + at.x] = ties;
}
