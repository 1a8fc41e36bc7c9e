"""Images against Oclgrind, PoCL and an NVIDIA H200. `python -m tests.conformance` tries more."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lanescope.sim.job import Buffer, ImageView
from lanescope.trace import texels
from lanescope.trace.images import Addressing, Filter, Sampler
from tests.oracles import images
from tests.oracles.images import disagreement, image_of
from tests.sim.core.parity import engines_compared
from tests.sim.interpreter.support import run

LINEAR = Sampler(True, Addressing.CLAMP_TO_EDGE, Filter.LINEAR)


@pytest.mark.parametrize(
    ("driver", "chosen"),
    [
        ("pocl", [("2d", "BGRA", "UNORM_INT8")]),
        ("oclgrind", [("3d", "RGBA", "HALF_FLOAT"), ("2d-array", "RG", "SIGNED_INT8")]),
    ],
)
def test_a_driver_agrees(driver, chosen, tmp_path):
    cases = [case for each in chosen for case in images.cases_of(image_of(*each))]
    cases = [each for each in cases if not images.is_drivers_fault(driver, each)]
    results = images.run_on_driver(driver, cases, tmp_path)
    found = {case.name: disagreement(case, each) for case, each in zip(cases, results, strict=True)}
    assert {name: each for name, each in found.items() if each} == {}


@pytest.mark.parametrize("of", ["FLOAT", "UNORM_INT8"])
def test_an_h200s_samplers_are_allowed_and_each_others_are_not(of):
    with np.load(Path(__file__).with_name("h200_sampling.npz")) as saved:
        saved = dict(saved)
    image, at = image_of(of=of), np.pad(saved["at"], ((0, 0), (0, 2)))
    results = {name: each for name, each in saved.items() if name.startswith(f"{of}-")}
    assert len(results) == 8
    for row, (name, result) in enumerate(results.items()):
        _, addressing, smoothing = name.lower().split("-")
        sampler = Sampler(True, Addressing(addressing.replace("_", "-")), Filter(smoothing))
        given = [(image, saved[of].ravel().view("u1")), sampler, at, np.zeros_like(result)]
        case = images.sampling(image, sampler)._replace(size=(256,), arguments=given)
        assert disagreement(case, result.ravel().view("u1")) == 0, name
        if row < 2:
            assert disagreement(case, list(results.values())[row + 2].ravel().view("u1")) > 1000


def test_a_filter_is_allowed_a_256th_of_a_texel_and_not_a_50th():
    case = images.sampling(image_of(), LINEAR)
    for shift, is_allowed in ((1 / 270, True), (1 / 50, False)):
        moved = case.arguments[2] + np.float32([shift / 7, shift / 5, 0, 0])
        other = case._replace(arguments=[*case.arguments[:2], moved, case.arguments[3]])
        assert (disagreement(case, images.simulated(other)[2]) == 0) == is_allowed


@pytest.mark.parametrize(("order", "of"), [("RGBA", "UNORM_INT8"), ("RGB", "UNORM_SHORT_565")])
def test_a_write_may_round_either_way_only_near_a_tie(order, of):
    image = image_of("2d", order, of)
    case, most = images.writing(image), [texels.full_scale(n) for n in image.format.channels][:3]

    def differs(ours, theirs):
        values = [np.tile(np.append(np.divide(n, most), 1), (35, 1)) for n in (ours, theirs)]
        given = [case.arguments[0], values[0].astype("f4"), case.arguments[2]]
        device = texels.encode(image, values[1].reshape(1, 5, 7, 4))
        return bool(disagreement(case._replace(arguments=given), device))

    assert not differs([9.45, 9.55, 9], [10, 9, 9])
    assert differs([9.35, 9, 9], [10, 9, 9])
    assert differs([9.45, 9, 9], [10, 9, 8])  # One channel's doubt is not another's.
    assert differs([9.45, 9, 9], [11, 9, 9])


def test_both_engines_convert_every_format_as_numpy_does():
    """No driver here has the packed ones or sRGB."""
    source = """kernel void k(read_only image2d_t from, write_only image2d_t to,
                              global float4 *seen, global float4 *given) {
        int i = get_global_id(0);
        seen[i] = read_imagef(from, (int2)(i % 7, i / 7));
        write_imagef(to, (int2)(i % 7, i / 7), given[i]);
    }"""
    every = [each for each in images.every_format() if each.format.value_dtype.kind == "f"]
    chosen = {(each.type, each.order.startswith("s")): each for each in every}.values()
    given = np.random.default_rng(1).uniform(-1, 1.3, (1, 5, 7, 4)).astype("f4")
    given[0, 0, 0] = np.nan, np.inf, -0.0, 1
    for image in [*chosen, image_of("2d", "RGB", "UFLOAT_10_11_11")]:
        image = replace(image, row_pitch_bytes=image.row_pitch_bytes + 8, slice_pitch_bytes=0)
        data, seen = images.contents(image), np.zeros_like(given)
        views = [ImageView(Buffer("b", each), image) for each in (data, np.zeros_like(data))]
        with engines_compared():
            assert not run(source, 35, 35, *views, seen, given.copy()).faults
        np.testing.assert_array_equal(seen, texels.decode(image, data), str(image))
        np.testing.assert_array_equal(views[1].buffer.data, texels.encode(image, given), str(image))
