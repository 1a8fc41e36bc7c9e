"""Images and samplers are recorded on real drivers. tests/level_zero has the same for its API."""

import numpy as np
import pytest

import lanescope
from lanescope.capture.reader.images import filled_texel
from lanescope.compare.transfers import check_transfers
from lanescope.diagnose.arguments import NamedArguments
from lanescope.replay.address import Address, Region
from lanescope.replay.history import bytes_at, history, last_write
from lanescope.trace.api_trace import BufferKind, CommandKind
from lanescope.trace.images import (
    CL_KINDS,
    Addressing,
    ChannelOrder,
    ChannelType,
    Filter,
    Image,
    ImageKind,
    Sampler,
    Texel,
)
from lanescope.trace.table import NONE
from tests.capture.support import DRIVER, DRIVERS, kernels, record

KINDS = {kind: number for number, kind in CL_KINDS.items() if kind is not ImageKind.ONE_D_BUFFER}
EXTENTS = {"1d": (8,), "1d-array": (8, 4), "2d": (8, 4), "2d-array": (8, 4, 3), "3d": (8, 4, 3)}
UNIT = Image(ImageKind.TWO_D, ChannelOrder.RGBA, ChannelType.UNORM_INT8, 8, 4)
SMOOTH = Sampler(False, Addressing.CLAMP, Filter.LINEAR)


def captured(folder, *command, driver=DRIVER):
    done = record(folder, *command, capture=["*"], driver=driver)
    assert done.status == 0, done.output
    return done


def assert_it_ends_as_printed(trace, output):
    """The program printed its last images, as the driver gave them back."""
    printed = [line for line in output.split() if len(line) >= 64]
    for placed, line in zip(trace.images[-len(printed) :], printed, strict=True):
        whole = Address(Region(placed.buffer), placed.offset_bytes, placed.image.size_bytes)
        assert bytes_at(trace, whole).hex() == line


def texel(placed, *coordinates):
    offset = placed.image.offset_of(Texel(coordinates))
    return Address(Region(placed.buffer), offset, placed.image.texel_bytes)


def assert_transfers_are_sound(trace):
    found = check_transfers(trace, "A")
    maps = (trace.commands.kind == CommandKind.MAP).sum()  # which are counted, and not checked
    assert not found.faults and len(found.checked) == found.total - maps > 0


@pytest.mark.parametrize("kind", KINDS)
def test_every_transfer_is_followed_and_checked(images, tmp_path, kind):
    if (DRIVER, kind) == ("nvidia", "1d-array"):
        pytest.skip("its driver refuses to copy several layers of one to a buffer")
    done = captured(tmp_path, images, "transfers", KINDS[kind])
    assert [(n.image.kind, n.image.extent) for n in done.trace.images] == [
        (kind, EXTENTS[kind])
    ] * 2
    assert_it_ends_as_printed(done.trace, done.output)
    assert_transfers_are_sound(done.trace)


def test_a_texel_is_written_only_by_the_regions_that_hold_it(images, tmp_path):
    trace = record(tmp_path, images, "transfers", KINDS["3d"]).trace
    a, b = trace.images
    write, fill, copy, _, from_buffer, _, unmap = range(7)
    expected = np.full((2, 3, 4, 8), NONE)
    expected[0, 1:3, 1:3, 1:3], expected[0, 0:2, 2:4, 3:5] = write, fill
    expected[0, 1:3, 0:2, 6:8] = unmap
    expected[1, 1:3, 0:2, 6:8], expected[1, 1:3, 1:3, 1:3] = copy, from_buffer
    for (which, z, y, x), command in np.ndenumerate(expected):
        found = last_write(trace, texel((a, b)[which], x, y, z))
        assert (found.command, found.certain) == (command, True)
    assert len(history(trace, texel(a, 5, 1, 1))) == 1  # It lies in the gaps of all three.
    assert last_write(trace, texel(b, 7, 1, 2)).source == texel(a, 2, 2, 2)
    assert last_write(trace, texel(b, 1, 2, 1)).source == Address(Region(2), 20, 4)


def test_a_fill_keeps_the_rounding_that_its_driver_chose(images, tmp_path):
    done = captured(tmp_path, images, "fill")
    assert done.output[:8] in ("7f33ffff", "8033ffff")
    assert_it_ends_as_printed(done.trace, done.output)
    assert_transfers_are_sound(done.trace)


@pytest.mark.parametrize(
    ("red", "seen", "expected"),
    [(0.5, 127, 127), (0.5, 128, 128), (0.5, 126, 128), (0.5, None, None), (0.2, 52, 51)],
)
def test_only_a_rounding_that_is_allowed_is_taken(red, seen, expected):
    colour = np.float32([red, 0, 0, 1]).tobytes()
    found = filled_texel(UNIT, colour, None if seen is None else np.uint8([seen, 0, 0, 255]))
    assert (None if found is None else found[0]) == expected


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("words", [(), ("hidden",)])
def test_a_launch_keeps_its_images_and_its_sampler(images, tmp_path, driver, words):
    done = captured(tmp_path, images, "shift", *words, driver=driver)
    (capture,) = done.trace.captures
    assert [(n.image, n.sampler) for n in capture.arguments] == [(UNIT, None)] * 2 + [
        (None, SMOOTH)
    ]
    given = (np.arange(4)[:, None] * 48 + np.arange(32)) * 7  # rows of the host's, 48 bytes apart
    faults = [(each.operation, each.channel) for each in check_transfers(done.trace, "A").faults]
    if driver == "oclgrind":  # It ignores that pitch.
        assert faults == [("creation", "in(0, 1).r")]
    else:
        assert capture.snapshots[0].before.tolist() == (given.ravel() % 256).tolist() and not faults
    assert capture.snapshots[1].after.tobytes().hex() == done.output.strip()


def test_samplers_and_images_are_known_without_a_capture(images, tmp_path):
    trace = record(tmp_path, images, "shift").trace
    assert [each.image for each in trace.images] == [UNIT, UNIT]
    named = NamedArguments(trace).of(kernels(trace)[0])
    assert named == {"in": "in", "out": "out", "given": {"sampler": str(SMOOTH)}}


def test_an_image_over_a_buffer_is_that_buffer(images, tmp_path):
    trace = captured(tmp_path, images, "alias").trace
    assert trace.buffers.kind.tolist() == [BufferKind.BUFFER]
    line, same = trace.captures[0].arguments
    assert (line.snapshot, line.image.kind, same.snapshot) == (0, ImageKind.ONE_D_BUFFER, 0)


def test_a_region_leaves_the_rest_unwritten(images, tmp_path):
    trace = captured(tmp_path, images, "half_written").trace
    assert trace.captures[0].snapshots[0].defined.tolist() == ([True] * 16 + [False] * 16) * 4


@pytest.mark.parametrize(
    ("scenario", "kind"), [("unordered", "unordered-access"), ("mapped", "host-access")]
)
@pytest.mark.parametrize("x", [3, 4])
def test_regions_conflict_only_if_they_share_a_texel(images, tmp_path, scenario, kind, x):
    trace = record(tmp_path, images, scenario, x).trace
    assert (trace.commands.kind == CommandKind.WRITE).any()
    found = [(n.severity, n.confidence) for n in lanescope.findings(trace) if n.kind == kind]
    assert found == [("error", "proven")] * (x < 4)
