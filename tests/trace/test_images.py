import itertools

import numpy as np
import pytest

from lanescope.trace import texels
from lanescope.trace.errors import InputError
from lanescope.trace.images import ChannelOrder, ChannelType, Image, ImageKind, Texel


def image(kind="2d", order="RGBA", of="UNORM_INT8", *sides, **rest):
    return Image(ImageKind(kind), ChannelOrder(order), ChannelType(of), *sides or (1,), **rest)


@pytest.mark.parametrize(
    ("order", "of", "stored", "value"),
    [
        ("BGRA", "UNORM_INT8", "00 33 ff 66", [1, 0.2, 0, 0.4]),
        ("A", "SNORM_INT8", "81", [0, 0, 0, -1]),
        ("INTENSITY", "HALF_FLOAT", "00 38", [0.5] * 4),
        ("LUMINANCE", "UNORM_INT16", "33 33", [0.2, 0.2, 0.2, 1]),
        ("RG", "SIGNED_INT16", "fe ff 07 00", [-2, 7, 0, 1]),
        ("RGB", "UNORM_SHORT_565", "20 f8", [1, 1 / 63, 0, 1]),
        ("RGBA", "UNORM_INT_101010_2", "01 00 c0 ff", [1, 0, 0, 1 / 3]),
        ("RGB", "UFLOAT_10_11_11", "c0 03 20 70", [1, 2, 0.5, 1]),
        ("sRGBA", "UNORM_INT8", "bc 00 ff 33", [0.5028865, 0, 1, 0.2]),
    ],
)
def test_a_texel_is_decoded_and_encoded(order, of, stored, value):
    one, data = image("2d", order, of), np.frombuffer(bytes.fromhex(stored), np.uint8)
    assert texels.decode(one, data).ravel() == pytest.approx(value)
    assert texels.encode(one, np.array(value)).tobytes() == data.tobytes()


def test_each_texel_has_its_own_bytes_and_padding_has_none():
    whole = image("2d-array", "R", "UNORM_INT8", 5, 3, layers=2, row_pitch_bytes=8, levels=3)
    expected = {
        whole.offset_of(texel): texel
        for level in range(3)
        for at in itertools.product(*map(range, whole.level(level)[1].extent))
        for texel in [Texel(at, level)]
    }
    assert len(expected) == 2 * (15 + 2 + 1)
    assert max(expected) == whole.size_bytes - 1
    assert {at: found for at in range(-4, 99) if (found := whole.texel_at(at))} == expected


@pytest.mark.parametrize(
    ("given", "rest", "cause"),
    [
        (("1d", "R", "FLOAT", 4, 2), {}, "height cannot be 2"),
        (("2d", "R", "FLOAT", 4, 2), {"row_pitch_bytes": 12}, "row pitch of 12"),
        (("2d", "RGBA", "UNORM_SHORT_565"), {}, "does not go with"),
        (("2d", "R", "FLOAT", 4, 2), {"levels": 4}, "4 mip levels"),
    ],
)
def test_an_impossible_image_is_refused(given, rest, cause):
    with pytest.raises(InputError, match=cause):
        image(*given, **rest)
