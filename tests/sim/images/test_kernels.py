"""What OpenCL C can do with images, and neither driver here can."""

from tests.sim.images.support import errors, numbers, traced


def test_depth_halves_blocks_and_an_image_over_a_buffer():
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #pragma OPENCL EXTENSION cl_intel_subgroups : enable
    kernel void k(read_only image2d_depth_t depth, read_only image1d_buffer_t list,
                  global half *data, read_only image2d_t from, write_only image2d_t to,
                  global float4 *out) {
        int i = get_global_id(0);
        data[i] = 2 * i;
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[i] = (float4)(read_imagef(depth, (int2)(i, 0)), read_imageh(list, i / 2).y,
                          get_image_width(list), 0);
        uint2 block = intel_sub_group_block_read2(from, (int2)(4, 1));
        intel_sub_group_block_write2(to, (int2)(0, 0), block);
    }"""
    trace = traced(
        source,
        """global = 8
        build_options = '-cl-std=CL2.0'
        buffers = { data = { count = 8 }, out = { count = 8 } }
        [images]
        depth = { size = [8, 1], format = 'DEPTH UNORM_INT16', fill = 0.2 }
        list = { buffer = 'data', size = 4, format = 'rg16f' }
        from = { size = [8, 2], format = 'r32ui', series = [0, 1] }
        to = { size = [8, 1], format = 'r32ui' }""",
    )
    assert numbers(trace, "out")[12:16].astype(float).round(6).tolist() == [0.2, 6, 4, 0]
    assert numbers(trace, "to").tolist() == [9, 10, 11, 12, 13, 14, 15, 15]
    assert errors(trace) == {}
