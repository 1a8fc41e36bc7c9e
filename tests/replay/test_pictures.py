from functools import cache

import numpy as np
import pytest
from PIL import Image

import lanescope
from lanescope.cli.main import main
from lanescope.replay.address import Region
from lanescope.replay.contents import Status
from lanescope.replay.memory import memory_at
from lanescope.replay.pictures.detecting import raster_of
from lanescope.replay.regions import find_layout, regions_of
from lanescope.replay.whole import version_at, whole_contents
from lanescope.trace.file import save_trace
from tests.replay.kernels import mixed_trace, run

W, H, PITCH = 50, 36, 208  # The pitch, in bytes, holds no whole number of RGB pixels.
KERNELS = """
#define PLACE int x = get_global_id(0), y = get_global_id(1); if (x >= w || y >= h) return
#define TAKES(T) (global T *p, int w, int h, int pitch)
kernel void rgb TAKES(uchar) {
    PLACE;
    for (int c = 0; c < 3; c++) p[y * pitch + 3 * x + c] = x + y * c;
}
kernel void cast TAKES(uchar) { PLACE; *(global float *)(p + y * pitch + 4 * x) = x - y; }
kernel void shorts TAKES(uchar) { PLACE; *(global short *)(p + y * pitch + 2 * x) = 1.f * x - y; }
kernel void vectors TAKES(uchar4) { PLACE; p[y * pitch / 4 + x] = x; }
kernel void turned TAKES(int) {
    int y = get_global_id(0), x = get_global_id(1);
    if (y < h && x < w) p[y * pitch / 4 + x] = 1;
}
kernel void four_rows TAKES(float) {
    int x = get_global_id(0);
    for (int y = 4 * get_global_id(1), end = min(y + 4, h); x < w && y < end; y++)
        p[y * pitch / 4 + x] = y;
}
kernel void upside_down TAKES(float) { PLACE; p[(h - 1 - y) * pitch / 4 + x] = y; }
kernel void every_other TAKES(float) {
    int x = 2 * get_global_id(0), y = 2 * get_global_id(1);
    if (x < w && y < h) p[y * pitch / 4 + x] = y;
}
kernel void folded TAKES(float) {
    int i = get_global_id(0), y = i / w;
    if (y < h) p[y * pitch / 4 + i % w] = y;
}
kernel void row_each TAKES(float) {
    for (int x = 0; x < w; x++) p[get_global_id(0) * pitch / 4 + x] = x;
}
kernel void planes TAKES(uchar) {
    int x = get_global_id(1), y = get_global_id(2);
    p[y * pitch + 4 * x + get_global_id(0)] = x;
}
kernel void strides TAKES(float) {
    for (int i = get_global_id(0); i < h * pitch / 4; i += get_global_size(0)) p[i] = i;
}
kernel void scattered TAKES(float) { PLACE; p[(x * x * 31 + y * y * y * 17) % (w * h)] = x; }
kernel void by_fours(global uchar *p, global uchar *q, int pitch) {
    int at = get_global_id(1) * pitch + 4 * get_global_id(0);
    vstore4(vload4(0, p + at), 0, q + at);
}
kernel void in_a_row(global uchar *p, global uchar *q) {
    q[get_global_id(0)] = p[get_global_id(0)];
}
"""
SIZES = {"p": "p", "w": W, "h": H, "pitch": PITCH}


@cache
def launched(kernel, size=(64, 40), local=(16, 4), **launch):
    buffers = {"p": {"bytes": (H + 3) * PITCH}}
    return run(
        KERNELS, list(size), list(local), kernel=kernel, buffers=buffers, args=SIZES, **launch
    )


def seen(trace, name="p"):
    raster = raster_of(trace, find_layout(trace, name).region)
    return raster and (raster.format_text, raster.width, raster.height, raster.pitch_bytes)


@pytest.mark.parametrize(
    ("launch", "expected"),
    [
        (["rgb"], ("RGB uint8", W, H, PITCH)),
        (["cast"], ("float32", W, H, PITCH)),
        (["shorts"], ("int16", PITCH // 2, H, PITCH)),  # Half of a row is not padding.
        (["vectors"], ("RGBA uint8", W, H, PITCH)),
        (["turned", (48, 52)], ("int32", W, H, PITCH)),
        (["four_rows", (256, 9), (256, 1)], ("float32", W, H, PITCH)),
        (["upside_down"], ("float32", W, H, PITCH)),
        (["every_other", (25, 18), (5, 2)], ("float32", PITCH // 4, H + 3, PITCH)),
        (["folded", (1824,), (32,)], ("float32", W, H, PITCH)),
        (["row_each", (H,), (4,)], ("float32", PITCH // 4, H, PITCH)),
        (["planes", (4, W, H), (4, 2, 2)], ("RGBA uint8", W, H, PITCH)),
        (["strides", (64,), (16,)], None),
        (["scattered"], None),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_buffer_has_the_rows_and_type_in_which_its_kernel_addressed_it(launch, expected):
    assert seen(launched(*launch)) == expected


def test_a_summary_shows_the_same_rows():
    assert seen(launched("rgb", schedule="by-group")) == ("RGB uint8", W, H, PITCH)


@pytest.mark.parametrize(
    "copy",
    [
        {"kernel": "by_fours", "global": [PITCH // 4, H], "args": {"pitch": PITCH}},
        {"kernel": "in_a_row", "global": PITCH * H, "local": 8},
    ],
    ids=lambda copy: copy["kernel"],
)
def test_a_buffer_that_is_walked_like_a_picture_is_one(copy):
    buffers = {name: {"bytes": H * PITCH, "fill": 0} for name in "pq"}
    dispatches = [{"kernel": "rgb", "args": SIZES}, copy]
    trace = run(KERNELS, [64, 40], [4, 4], buffers=buffers, dispatch=dispatches)
    assert seen(trace, "q") == ("RGB uint8", W, H, PITCH)


@pytest.mark.parametrize(
    ("guard", "given", "across", "pitch", "width"),
    [
        ("3 * x < n", 3 * W, 64, 192, W),
        ("1", 0, W, 192, W),
        (f"x < {W}", 0, 256, PITCH, W),
        ("x < n - 1", W, 64, 3 * W, W),
        ("x + get_global_id(1) < 68", 0, 68, PITCH, PITCH // 3),
    ],
    ids=["in bytes", "by the launch", "as a constant", "not a border", "nor part of a triangle"],
)
def test_padding_is_left_out_however_the_width_is_given(guard, given, across, pitch, width):
    source = f"""kernel void k(global uchar *p, int n, int pitch) {{
        int x = get_global_id(0);
        if ({guard}) vstore3((uchar3)x, x, p + get_global_id(1) * pitch);
    }}"""
    args = {"p": "p", "n": given, "pitch": pitch}
    trace = run(source, [across, H], [2, 4], buffers={"p": {"bytes": H * pitch}}, args=args)
    assert seen(trace) == ("RGB uint8", width, H, pitch)


@pytest.mark.parametrize("schedule", ["lockstep", "random", "by-group"])
def test_whole_contents_are_those_of_each_byte(schedule):
    trace = mixed_trace(schedule)
    steps = np.random.default_rng(2).integers(0, trace.steps.count, 12).tolist()
    for step in (0, *steps, trace.steps.last(0), None):
        for layout in regions_of(trace, trace.dispatches[0], group=2):
            whole = whole_contents(trace, version_at(trace, layout.region, step))
            each = memory_at(trace, layout.region, step, dtype=np.uint8)
            known = each.status == Status.KNOWN
            assert (whole.status == each.status).all()
            assert (whole.data[known] == each.values[known]).all()


@pytest.mark.parametrize("schedule", ["lockstep", "by-group"])
def test_what_is_marked_unread_has_not_been_read(schedule):
    trace = mixed_trace(schedule)
    for step in (trace.steps.count // 4, None):
        for layout in regions_of(trace, trace.dispatches[0], group=1):
            memory = memory_at(trace, layout.region, step)
            assert not memory.read_counts[memory.unread].any()
    assert memory_at(trace, find_layout(trace, "data").region).unread[66:].all()


def test_dump_writes_the_picture_without_its_padding(tmp_path, capsys):
    trace, path = launched("rgb", schedule="by-group"), tmp_path / "run.lanescope"
    save_trace(trace, path)
    y, x, channel = np.indices((H, W, 3))
    expected = x + y * channel

    def dump(name, *options):
        status = main(["dump", str(path), "p", "-o", str(tmp_path / name), *options])
        said = capsys.readouterr().err
        if status:
            return said
        return np.load(tmp_path / name) if name.endswith("npy") else Image.open(tmp_path / name)

    assert np.array_equal(dump("a.npy"), expected)
    assert np.array_equal(dump("a.png"), expected)
    assert np.array_equal(dump("a.png", "--channels", "bgr"), expected[..., ::-1])
    assert np.array_equal(dump("a.png", "--range", "0,51"), np.minimum(5 * expected, 255))
    part = dump("a.npy", "--offset", "211", "--width", "2", "--height", "3", "--pitch", "208")
    assert np.array_equal(part, expected[1:4, 1:3])
    assert dump("a.npy", "--flat").shape == ((H + 3) * PITCH,)
    assert "does not fit a pitch of 100" in dump("a.npy", "--pitch", "100", "--width", "50")
    assert "must end in .npy or .png" in dump("a.jpg")

    first = lanescope.dump(trace, "p", step=trace.dispatches[0].summary.steps_of(0)[-1])
    assert first.count() == 4 * 16 * 3
    assert np.array_equal(first[:4, :16], expected[:4, :16])


def test_dump_keeps_a_declared_shape_and_every_number_of_a_plain_buffer(tmp_path):
    source = "kernel void k(global float *a, global int *b) { b[get_global_id(0)] = a[1]; }"
    buffers = {"a": {"shape": [2, 3, 5], "series": [0, 1]}, "b": {"count": 7}}
    trace = run(source, 6, 6, buffers=buffers)
    assert np.array_equal(lanescope.dump(trace, "a"), np.arange(30).reshape(2, 3, 5))
    assert lanescope.dump(trace, "b").tolist() == [1] * 6 + [None]
    assert raster_of(trace, Region(1)) is None
    with pytest.raises(lanescope.InputError, match="give a width"):
        lanescope.dump(trace, "b", tmp_path / "b.png")
    lanescope.dump(trace, "a", tmp_path / "a.png")
    assert Image.open(tmp_path / "a.png").getextrema() == (0, 255)


def test_whole_contents_of_a_buffer_that_is_written_far_apart():
    source = "kernel void k(global uchar *p) { p[0] = 1; p[3000000] = 2; p[0] = 3; }"
    trace = run(source, 1, 1, buffers={"p": {"count": 3_000_001, "fill": 0}})
    region, steps = find_layout(trace, "p").region, range(trace.steps.count + 1)
    ends = (whole_contents(trace, version_at(trace, region, n)).data[[0, -1]] for n in steps)
    assert list(dict.fromkeys(map(tuple, ends))) == [(0, 0), (1, 0), (1, 2), (3, 2)]
