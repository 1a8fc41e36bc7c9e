"""Faults and races on texels, with a full record and with a summary."""

import pytest

from lanescope.diagnose.findings import all_findings
from tests.sim.images.support import errors, numbers, traced

FAULTY = """constant sampler_t NONE = CLK_ADDRESS_NONE, EDGE = CLK_ADDRESS_CLAMP_TO_EDGE,
    SMOOTH = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR, REPEAT = CLK_ADDRESS_REPEAT;
kernel void k(read_only image2d_t in, read_only image2d_t ids, read_only image2d_t fresh,
              write_only image2d_t out, write_only image3d_t cube, global float4 *sums) {
    int2 p = (int2)(get_global_id(0), get_global_id(1));
    float2 at = convert_float2(p);
    float4 sum = read_imagef(in, EDGE, p - 9) + read_imagef(in, SMOOTH, at * 9);
    float4 unused = read_imagef(fresh, p) + read_imagef(ids, p);
    sum += read_imagef(in, p + (int2)(1, 0));
    sum += read_imagef(in, NONE, at - (float2)(0, 0.5f));
    sum += read_imagef(fresh, p).y;
    sum += convert_float4(read_imagei(ids, p));
    sum += read_imagef(in, SMOOTH, p);
    sum += convert_float4(read_imageui(ids, SMOOTH, at));
    sum += read_imagef(in, REPEAT, at);
    write_imagef(out, (int2)(p.x / 2, p.y), (float4)(0, p.x, 0, 0));
    write_imagef(cube, (int4)(p, p.x == 2 ? -2000000000 : 0, 0), sum);
    sums[p.y * 4 + p.x] = sum;
}"""
SAID = {
    9: ("out-of-bounds", "reads in(4, 0), but in is 4 × 2 texels. It happens twice"),
    10: ("out-of-bounds", "reads in(0, -1) through a sampler with no addressing mode"),
    11: ("uninitialised-read", "uses fresh(0, 0) before anything has been written"),
    12: ("undefined-result", "ids, whose format is R UNSIGNED_INT8, as signed integers"),
    13: ("undefined-result", "at integer coordinates through a sampler that is unnormalised, cl"),
    14: ("undefined-result", "reads ids, whose format is R UNSIGNED_INT8, through a sampler"),
    15: ("undefined-result", "through a sampler that is unnormalised, repeat, nearest"),
    16: ("data-race", "writes out(0, 0)."),
    17: ("out-of-bounds", "writes cube(2, 0, -2000000000), but cube is 4 × 2 × 1 texels"),
}


@pytest.mark.parametrize("schedule", ["lockstep", "by-group"])
def test_each_fault_is_told_by_its_texel(schedule):
    trace = traced(
        FAULTY,
        f"""global = [4, 2]
        local = [4, 1]
        schedule = '{schedule}'
        build_options = '-cl-std=CL2.0'
        buffers.sums = {{ count = 8 }}
        [images]
        in = {{ size = [4, 2], format = 'rgba8', random = [0, 1] }}
        ids = {{ size = [4, 2], format = 'r8ui', fill = 1 }}
        fresh = {{ size = [4, 2], format = 'rg16f' }}
        out = {{ size = [4, 2], format = 'rgba32f' }}
        cube = {{ size = [4, 2, 1], format = 'r32f' }}""",
    )
    found = errors(trace)
    assert {line: each.kind for line, each in found.items()} == {k: v[0] for k, v in SAID.items()}
    for line, (_, said) in SAID.items():
        assert said in found[line].message
        assert "buffer" not in found[line].fix
    assert "uncoalesced" not in {each.kind for each in all_findings(trace)}


@pytest.mark.parametrize(("fence", "races"), [("IMAGE", False), ("GLOBAL", True)])
def test_only_the_image_fence_orders_texels(fence, races):
    source = f"""kernel void k(read_write image1d_t line, global int *out) {{
        int i = get_global_id(0);
        write_imagei(line, i, (int4)(i));
        work_group_barrier(CLK_{fence}_MEM_FENCE);
        out[i] = read_imagei(line, 7 - i).x;
    }}"""
    trace = traced(
        source,
        """global = 8
        build_options = '-cl-std=CL2.0'
        buffers.out = { count = 8 }
        images.line = { size = 8, format = 'r32i' }""",
    )
    assert numbers(trace, "out").tolist() == list(range(8))[::-1]
    fixes = [each.fix for each in errors(trace).values()]
    assert ["`CLK_IMAGE_MEM_FENCE`" in each for each in fixes] == [True] * races


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_texel_with_no_weight_is_not_read_and_samplers_pass_through_calls(level):
    source = """constant sampler_t SMOOTH = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    float look(read_only image1d_t line, sampler_t how, float at) {
        return read_imagef(line, how, at).x;
    }
    kernel void first(write_only image1d_t a) { write_imagef(a, 0, (float4)(3)); }
    kernel void k(read_only image1d_t a, read_only image1d_t b, sampler_t s, global float *out) {
        int i = get_global_id(0);
        if (i) out[i] = look(b, s, 1.0f); else out[i] = look(a, SMOOTH, 0.5f);
    }"""
    trace = traced(
        source,
        f"""build_options = '{level}'
        dispatch = [{{ kernel = 'first', global = 1 }}, {{ kernel = 'k', global = 2 }}]
        buffers.out = {{ count = 2 }}
        images.a = {{ size = 2, format = 'r32f' }}
        images.b = {{ size = 2, format = 'r32f', values = [5, 6] }}
        samplers.s = {{}}""",
    )
    assert numbers(trace, "out").tolist() == [3, 6]
    assert errors(trace) == {}
