"""GLSL's images. The expected values follow Vulkan's chapter on image operations."""

import numpy as np
import pytest

from tests.sim.images.support import errors, numbers, traced

HEAD = "#version 460\n#extension GL_EXT_nonuniform_qualifier : enable\n"
# Texel (x, y) of `grid` holds x + 4y; its next level 2.5, 4.5, 10.5 and 12.5; its last 7.5.
GRID = "size = [4, 4], format = 'r32f', series = [0, 1], levels = 3"
LOOKUPS = {
    "texelFetch(grid, ivec2(1, 2), 0).r": 9,
    "texelFetch(grid, ivec2(1, 1), 1).r": 12.5,
    "texelFetchOffset(grid, ivec2(1, 2), 0, ivec2(1, -1)).r": 6,
    "texture(grid, vec2(0.5, 0.25)).r": 3.5,
    "textureLod(grid, vec2(0.25), 1.0).r": 2.5,
    "textureLod(grid, vec2(0.25), 1.5).r": 5,
    "textureLod(grid, vec2(0.25), 9.0).r": 7.5,
    "textureLodOffset(grid, vec2(0.125), 0.0, ivec2(-1, 1)).r": 7,
    "textureProjLod(grid, vec3(0.75, 0.25, 2), 0.0).r": 1,
    "textureGrad(grid, vec2(0.75), vec2(0.5, 0), vec2(0, 0.1)).r": 12.5,
    "dot(textureGather(grid, vec2(0.5)), vec4(1e6, 1e4, 1e2, 1))": 9100605,
    "textureGather(grid, vec2(0.5), 3).x": 1,
    "textureGatherOffset(grid, vec2(0.5), ivec2(2, 0)).y": 8,
    "textureGatherOffsets(grid, vec2(0.5), ivec2[](ivec2(0), ivec2(1), ivec2(-1), ivec2(0))).y": 10,
    "textureSize(grid, 1).x + 10 * textureQueryLevels(grid)": 32,
    "textureLod(sampler2D(plain, edge), vec2(-0.3, 0.1), 0.0).r": 1,
    "textureLod(sampler2D(plain, white), vec2(-0.3, 0.1), 0.0).r": 1,
    "textureLod(sampler2D(plain, white), vec2(0.6, 0.1), 0.0).r": 2,
    "textureLod(sampler2D(plain, white), vec2(-0.3, 0.1), 0.0).g": 0,
    # Face f of `cube` holds 4f to 4f + 3.
    "texture(cube, vec3(1, 0.5, 0.5)).r": 0,
    "texture(cube, vec3(0.5, -1, 0.5)).r": 13,
    "texture(cube, vec3(0.5, -0.5, -1)).r": 22,
    "texture(cube, vec3(1, 0.5, 1)).r": (17 + 0) / 2,
    "texture(cube, vec3(1, 1, 1)).r": (17 + 0 + 11) / 3,
    "textureSize(cube, 0).y": 2,
    "textureLod(sampler2DShadow(plain, smooth_), vec3(0.5, 0.5, 7), 0.0)": 0.5,
    "dot(textureGather(sampler2DShadow(plain, edge), vec2(0.5), 9.0), vec4(8, 4, 2, 1))": 3,
    "texelFetch(list, 2).g": -5,
    "textureSize(list)": 4,
}


def test_lookups():
    lines = "".join(f"out_[{row}] = float({each});\n" for row, each in enumerate(LOOKUPS))
    source = f"""{HEAD}layout(binding = 0) uniform sampler2D grid;
    layout(binding = 1) uniform texture2D plain;
    layout(binding = 2) uniform sampler edge;
    layout(binding = 3) uniform sampler white;
    layout(binding = 4) uniform samplerCube cube;
    layout(binding = 5) uniform isamplerBuffer list;
    layout(binding = 6) buffer B {{ float out_[]; }};
    layout(binding = 7) uniform sampler smooth_;
    void main() {{ {lines} }}"""
    trace = traced(
        source,
        f"""global = 1
        args.smooth_ = 'smooth'
        buffers.out_ = {{ count = {len(LOOKUPS)} }}
        buffers.data = {{ type = 'int', count = 8, series = [0, -1] }}
        [images]
        grid = {{ {GRID}, sampler = 'smooth' }}
        plain = {{ buffer = 'grid', size = [4, 4], format = 'r32f' }}
        cube = {{ size = [2, 2, 6], format = 'r32f', series = [0, 1], sampler = 'smooth' }}
        list = {{ buffer = 'data', size = 4, format = 'rg32i' }}
        [samplers]
        smooth = {{ normalised = true, addressing = 'repeat', filter = 'linear', mip_filter = 'linear' }}
        edge = {{ normalised = true, addressing = 'mirrored-clamp-to-edge', compare = 'greater' }}
        white = {{ normalised = true, addressing = 'clamp', border = 'opaque-white' }}""",  # noqa: E501
    )
    assert dict(zip(LOOKUPS, numbers(trace, "out_").tolist(), strict=True)) == pytest.approx(
        LOOKUPS
    )
    assert errors(trace) == {}


STORAGE = f"""{HEAD}layout(local_size_x = 8) in;
layout(binding = 0, r32ui) uniform uimage2D counts;
layout(binding = 1, rgba8) uniform image1D either[2];
layout(binding = 2) buffer B {{ vec4 seen[]; }};
void main() {{
    int i = int(gl_GlobalInvocationID.x);
    imageAtomicAdd(counts, ivec2(i % 2, 1), uint(i));
    imageStore(either[nonuniformEXT(i % 2)], i, imageLoad(either[i % 2], i).abgr);
    seen[i] = imageLoad(either[1], 6 - i);
}}"""
STORAGE_LAUNCH = """global = 8
descriptors = { 0 = 'counts', '1[0]' = 'even', '1[1]' = 'odd', 2 = 'seen' }
buffers.seen = { count = 8 }
images.counts = { size = [2, 2], fill = 0 }
images.even = { size = 3, format = 'rgba8', fill = [0, 0, 0.2, 1] }
images.odd = { size = 7, fill = [1, 0, 0, 0] }"""


def test_storage_images_atomics_and_arrays_of_them():
    trace = traced(STORAGE, STORAGE_LAUNCH)
    assert numbers(trace, "counts").tolist() == [0, 0, 12, 16]
    assert numbers(trace, "even").tolist() == [255, 51, 0, 0, 0, 0, 51, 255, 255, 51, 0, 0]
    assert np.flatnonzero(numbers(trace, "odd")[3::4]).tolist() == [1, 3, 5]
    # Vulkan drops a write outside, and with it what a read outside gave.
    undefined = [each for each in trace.dispatches[0].faults if each.kind == "undefined-result"]
    assert [each.message for each in undefined] == [
        "The kernel reads odd(-1), but odd is 7 texels, and the result ends up in seen."
    ]


def test_an_image_must_be_as_it_is_declared():
    other = STORAGE_LAUNCH.replace("size = 7,", "size = 8, format = 'rgba16',")
    said = "declares odd as RGBA UNORM_INT8, but its format is RGBA UNORM_INT16"
    assert any(said in each.message for each in traced(STORAGE, other).dispatches[0].faults)
    other = STORAGE_LAUNCH.replace("size = 7", "kind = '2d', size = [7, 2]")
    said = "takes odd for a 1d image, but it is 2d"
    assert any(said in each.message for each in traced(STORAGE, other).dispatches[0].faults)


def test_an_index_that_names_no_image_is_out_of_bounds():
    faults = traced(STORAGE, STORAGE_LAUNCH.replace("'1[0]' = 'even', ", "")).dispatches[0].faults
    unbound = [each for each in faults if "none is bound" in each.message]
    assert [(each.kind, each.lanes) for each in unbound] == [("out-of-bounds", [0, 2, 4, 6])] * 2
