"""Images and samplers, on the test driver."""

from dataclasses import replace

import pytest

from lanescope.capture.level_zero_images import KINDS, Format, format_of, order_and_type
from lanescope.trace.api_trace import CommandFlag
from lanescope.trace.errors import InputError
from lanescope.trace.images import ChannelOrder, ChannelType
from tests.capture.test_images import (
    EXTENTS,
    SMOOTH,
    UNIT,
    assert_it_ends_as_printed,
    assert_transfers_are_sound,
)
from tests.level_zero.support import record, with_images


def captured(folder, name, number=0):
    return record(with_images(name, number), folder, {"capture": ["*"]})


@pytest.mark.parametrize("kind", EXTENTS)
def test_every_transfer_is_followed_and_checked(tmp_path, kind):
    done = captured(tmp_path, "transfers", KINDS.index(kind))
    assert [(n.image.kind, n.image.extent) for n in done.trace.images] == [
        (kind, EXTENTS[kind])
    ] * 2
    assert done.trace.commands.has(CommandFlag.USES_KNOWN).all()
    assert_it_ends_as_printed(done.trace, done.output)
    assert_transfers_are_sound(done.trace)


@pytest.mark.parametrize("order", [ChannelOrder.RGBA, ChannelOrder.BGRA])
def test_a_launch_keeps_its_images_and_its_sampler(tmp_path, order):
    done = captured(tmp_path, "shift", int(order is ChannelOrder.BGRA))
    (capture,) = done.trace.captures
    given = [(replace(UNIT, order=order), None), (UNIT, None), (None, SMOOTH)]
    assert [(each.image, each.sampler) for each in capture.arguments] == given
    assert len(done.trace.buffers) == 2  # A view has none of its own.
    assert capture.snapshots[0].before.tolist() == [n * 7 % 256 for n in range(128)]
    assert capture.snapshots[1].after.tobytes().hex() == done.output.split()[0]


@pytest.mark.parametrize(
    ("layout", "swizzle", "order"),
    [
        (0, "R001", "R"),
        (0, "RGBA", "R"),
        (0, "RXXX", "R"),
        (0, "000R", "A"),
        (0, "RRR1", "LUMINANCE"),
        (3, "RGBA", "RG"),
        (4, "BGRA", "BGRA"),
        (4, "GBAR", "ARGB"),
        (4, "RRGG", None),
        (15, "RGBA", None),
    ],
)
def test_a_swizzle_is_a_channel_order(layout, swizzle, order):
    found = order_and_type(Format(layout, 2, *map("RGBA01X".index, swizzle)), is_srgb=False)
    assert found == (order and (order, ChannelType.UNORM_INT8))
    if found:
        assert order_and_type(format_of(replace(UNIT, order=found[0])), is_srgb=False) == found


def test_a_format_that_the_api_lacks_is_named():
    with pytest.raises(InputError, match="no image format for RGB of UNORM_SHORT_565"):
        format_of(replace(UNIT, order=ChannelOrder.RGB, type=ChannelType.UNORM_SHORT_565))
