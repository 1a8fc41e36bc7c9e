"""A launch file's images and samplers."""

import numpy as np
import pytest
from PIL import Image as Picture

from lanescope.sim.launch.binding import Binder
from lanescope.sim.launch.toml_reader import parse_launch
from lanescope.sim.launch.toml_writer import launch_to_toml
from lanescope.trace import texels
from lanescope.trace.errors import InputError

COLOURS = np.arange(18, dtype=np.uint8).reshape(2, 3, 3) * 10


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    Picture.fromarray(COLOURS).save(folder / "colour.png")
    Picture.fromarray(COLOURS[..., 0].astype(np.uint16) * 257).save(folder / "deep.png")
    np.save(folder / "bytes.npy", COLOURS[..., :2])
    np.save(folder / "reals.npy", COLOURS[..., 0] / 255)
    (folder / "cut.png").write_bytes((folder / "colour.png").read_bytes()[:50])
    return folder


def made(keys, folder):
    text = f"source = ''\nbuffers.b = {{ bytes = 8, fill = 1 }}\nimages.a = {{ {keys} }}"
    launch = parse_launch(text, folder)
    assert parse_launch(launch_to_toml(launch), folder) == launch
    return Binder(launch).image("a")


@pytest.mark.parametrize(
    ("keys", "described", "last"),
    [
        ("file = 'colour.png'", "3 × 2, RGBA UNORM_INT8", [150, 160, 170, 255]),
        ("file = 'colour.png', format = 'sBGRA UNORM_INT8'", "sBGRA", [170, 160, 150, 255]),
        ("file = 'colour.png', format = 'rg16ui'", "RG UNSIGNED_INT16", [150, 160]),
        ("file = 'colour.png', kind = '3d', size = [3, 1, 2]", "3 × 1 × 2", [150, 160, 170, 255]),
        ("file = 'deep.png'", "3 × 2, R UNORM_INT16", [150 * 257]),
        ("file = 'bytes.npy'", "3 × 2, RG UNORM_INT8", [150, 160]),
        ("file = 'reals.npy', format = 'r8', row_pitch_bytes = 8", "R UNORM_INT8", [150]),
        ("size = 2, format = 'CL_RGB CL_UNORM_SHORT_565', fill = [0, 0, 1]", "2, RGB", [31]),
        ("size = [2, 2], format = 'r8_snorm', series = [0.5, -0.5]", "SNORM_INT8", [-127]),
        ("size = 3, format = 'r16i', buffer = 'b', offset_bytes = 2", "SIGNED_INT16", [1]),
    ],
)
def test_contents(keys, described, last, folder):
    view = made(keys, folder)
    assert described in str(view.image)
    stored = texels.stored_numbers(view.image, view.buffer.data[view.offset_bytes :])
    assert stored[-1, -1, -1].tolist() == last


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("format = 'r8'", "needs a size"),
        ("size = [2, 2]", "needs a format"),
        ("size = 2, format = 'RGBA UNORM8'", "'UNORM8' is not a channel type"),
        ("size = 2, format = 'r8', fill = 255", "is 0 to 1, not 255"),
        ("size = 2, format = 'rg8', values = [1, 1]", "takes 4 numbers, but is given 2"),
        ("size = 2, format = 'r8', kind = '2d'", "has 2 sizes, and not 1"),
        ("size = [99999, 99999], format = 'r8'", "more than the limit"),
        ("size = [2, 3], file = 'colour.png'", r"has the shape \(2, 3, 4\)"),
        ("file = 'cut.png'", "not a whole PNG"),
        ("size = 3, format = 'r32f', buffer = 'b'", "ends at byte 12, but b has 8"),
        ("size = 3, format = 'r8', buffer = 'a'", "no buffer or image 'a' with memory of its own"),
        ("size = 3, format = 'r8', sampler = 's'", "no sampler called 's'"),
    ],
)
def test_a_bad_image_is_refused(keys, cause, folder):
    with pytest.raises(InputError, match=cause):
        made(keys, folder)


def test_samplers_are_written_as_they_were_read():
    text = "source = ''\nsamplers.s = { normalised = true, filter = 'linear' }\nsamplers.t = {}"
    launch = parse_launch(text)
    assert parse_launch(launch_to_toml(launch)) == launch
    with pytest.raises(InputError, match="did you mean 'linear'"):
        parse_launch(text.replace("linear", "liner"))
