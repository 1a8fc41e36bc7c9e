"""`who`, `values` and `origin` on texels."""

import pytest

from lanescope.replay.history import history
from lanescope.replay.origin import origin_of_element
from lanescope.replay.regions import find_element
from lanescope.replay.values import values_at
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, save_trace
from tests.sim.images.support import traced

SOURCE = """kernel void k(read_only image2d_t src, write_only image2d_t dst, sampler_t s) {
    int2 p = (int2)(get_global_id(0), get_global_id(1));
    float4 c = read_imagef(src, s, convert_float2(p) + (float2)(0.25f, 0.5f));
    write_imagef(dst, p, c);
}"""


@pytest.fixture(scope="module", params=["lockstep", "by-group"])
def trace(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("images") / "blur.lanescope"
    text = f"""global = [4, 2]
    local = [2, 2]
    schedule = '{request.param}'
    images.src = {{ size = [4, 2], format = 'rg32f', series = [0, 0.05], row_pitch_bytes = 40 }}
    images.dst = {{ size = [4, 2], format = 'BGRA UNORM_INT8' }}
    samplers.s = {{ addressing = 'clamp', filter = 'linear' }}"""
    save_trace(traced(SOURCE, text), path)
    return load_trace(path)


def test_a_texel_is_named_by_its_coordinates(trace):
    green = find_element(trace, "dst(3, 1).g")
    assert (green.name, green.address.offset_bytes) == ("dst(3, 1).g", 29)
    assert find_element(trace, "dst[1][3].g") == green
    assert list(find_element(trace, "dst(3,1)").members) == list("bgra")
    assert find_element(trace, "src(0, 1).g").address.offset_bytes == 44
    (write,) = history(trace, green.address)
    assert (write.item, write.line, write.data) == ((3, 1, 0), 4, bytes([185]))
    for text, cause in (("dst(4, 0)", "which is 4 × 2"), ("src(0, 0).b", "it has r, g")):
        with pytest.raises(InputError, match=cause):
            find_element(trace, text)


def test_an_origin_leads_through_a_filter_to_its_texels(trace):
    (value,) = origin_of_element(trace, find_element(trace, "dst(3, 1).g")).sources
    assert value.how == "0.25 * src(2, 1).g + 0.75 * src(3, 1).g"
    assert [each.value for each in value.sources] == pytest.approx([0.65, 0.75])
    assert [each.value for each in value.sources[0].indexes] == [3.25, 1.5]
    (edge,) = origin_of_element(trace, find_element(trace, "dst(0, 1).r")).sources
    assert edge.how == "0.25 * border + 0.75 * src(0, 1).r"


def test_values_show_images_samplers_and_the_texel_written(trace):
    (write,) = history(trace, find_element(trace, "dst(3, 1)").address)
    found = values_at(trace.dispatches[0], write.own_step, write.lane)
    shown = {each.name: each.text for each in found.variables}
    assert shown["src"] == "src (4 × 2, RG FLOAT)"
    assert shown["s"] == "unnormalised, clamp, linear"
    assert found.on_line[-1].name == "dst(3, 1) ←"
    assert found.on_line[-1].value == pytest.approx([0.675, 0.725, 0, 1])
