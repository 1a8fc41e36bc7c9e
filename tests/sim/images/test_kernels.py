"""What OpenCL C can do with images, and neither driver here can."""

from lanescope.sim import simulator
from lanescope.sim.captured.unseen import _rewind
from lanescope.sim.cost.model import cost_of
from lanescope.sim.launch.binding import Binder
from tests.sim.images.support import errors, launch_of, numbers, traced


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


def test_a_replay_that_is_cut_short_starts_again_from_the_images_first_texels():
    source = "kernel void k(write_only image2d_t to) { write_imageui(to, (int2)(0, 0), 7); }"
    launch = launch_of(source, "global = 1\nimages.to = {size = [1, 1], format = 'r8ui', fill = 3}")
    job = Binder(launch).job(launch.dispatches[0])
    dispatch, image = simulator.run(job), job.arguments[0].buffer
    assert image.data.tolist() == [7]
    _rewind(job, dispatch)
    assert image.data.tolist() == [3]


def test_a_cost_does_not_depend_on_the_sampler_of_another_launch():
    source = """kernel void k(read_only image2d_t from, sampler_t how, global float4 *out) {
        out[get_global_id(0)] = read_imagef(from, how, (float2)(get_global_id(0) + 0.7f, 0.7f));
    }"""
    text = """global = 64
        buffers.out = { count = 64 }
        images.from = { size = [65, 2], format = 'rgba8', fill = 0.5 }
        samplers.how = { filter = '%s', addressing = 'clamp-to-edge' }"""

    def dispatch_with(how):
        launch = launch_of(source, text % how)
        launch.device = "h200"
        return simulator.run(Binder(launch).job(launch.dispatches[0]))

    alone = cost_of(dispatch_with("nearest")).instructions
    first, _ = dispatch_with("nearest"), dispatch_with("linear")
    assert cost_of(first).instructions == alone


def test_the_check_of_an_images_bounds_is_no_write_to_the_cost_model():
    source = """kernel void k(read_only image2d_t from, global float *given, global float *out) {
        int i = get_global_id(0);
        float before = given[i], texel = read_imagef(from, (int2)(i, 0)).x;
        out[i] = before * texel + %s;
    }"""
    text = """global = 64
        buffers = { given = { count = 64 }, out = { count = 64 } }
        images.from = { size = [64, 1], format = 'r32f', fill = 0.5 }"""

    def accesses_with(last):
        launch = launch_of(source % last, text)
        launch.device = "h200"
        dispatch = simulator.run(Binder(launch).job(launch.dispatches[0]))
        return cost_of(dispatch).instructions["global"]

    assert accesses_with("given[i]") == accesses_with("before")
