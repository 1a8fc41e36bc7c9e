"""Recorded launches with images are replayed, compared, rerun and reproduced."""

# ruff: noqa: F811

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import lanescope
from lanescope.cli.main import main
from lanescope.compare.transfers import check_transfers
from lanescope.trace.chunks import set_stored
from lanescope.trace.file import load_trace
from tests.capture.conftest import images  # noqa: F401
from tests.capture.support import DRIVER, on_the_host, with_lanes
from tests.capture.test_images import KINDS, captured
from tests.faulty.support import faulty_driver
from tests.level_zero.support import on_test_driver
from tests.level_zero.test_images import captured as captured_on_level_zero
from tests.rerunning.test_reproducer import DIFFERENT, SAME, run
from tests.support import SAMPLES

MATCHING = ("identical", "within tolerance")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, images):
    """Gives the path of a trace of a scenario."""

    @cache
    def path_of(name):
        folder = tmp_path_factory.mktemp("images")
        if name == "level zero":
            return captured_on_level_zero(folder, "shift", 1).path
        captured(folder, images, name)
        return folder / "run.lanescope"

    return path_of


def ze_driver():
    return on_test_driver()["ZE_ENABLE_ALT_DRIVERS"]


def verdict_of(trace):
    return with_lanes(trace).dispatches[0].verdict


def rerun(path, driver):
    (launch,) = lanescope.rerun(path, driver, repeats=1).launches
    return launch


@pytest.mark.parametrize(
    "name", ["shift", "kinds", "alias", "edges", pytest.param("level zero", marks=on_the_host)]
)
def test_a_replay_matches(recorded, name):
    verdict = verdict_of(load_trace(recorded(name)))
    assert verdict.agreement in MATCHING, verdict.message


def test_a_read_outside_an_image_is_found(recorded):
    found = lanescope.findings(with_lanes(load_trace(recorded("beyond"))))
    (error,) = [each for each in found if each.severity == "error"]
    assert error.kind == "out-of-bounds" and "in(8, 0)" in error.message


@pytest.mark.parametrize(
    ("snapshot", "byte", "value", "is_allowed"),
    [
        (1, 1, 4, True),  # half of the first texel's 7, with the border colour
        (1, 1, 7, True),  # or all of it
        (1, 1, 240, False),  # which an error below 0 must not wrap round to
        (1, 5, 24, False),  # midway between 7 and 35 is 21
        (2, 3, 0xC0, True),  # the highest ties
        (2, 128, 0, False),  # what no work-item writes
    ],
)
def test_what_a_device_may_give_at_edges_and_ties(recorded, snapshot, byte, value, is_allowed):
    trace = load_trace(recorded("edges"))
    after = np.array(trace.captures[0].snapshots[snapshot].after)
    after[byte] = value
    set_stored(trace.captures[0].snapshots[snapshot], after=after)
    assert (verdict_of(trace).agreement in MATCHING) == is_allowed


@pytest.mark.parametrize("name", ["shift", "kinds", "alias"])
def test_a_rerun_on_its_own_driver_is_identical(recorded, name):
    launch = rerun(recorded(name), DRIVER)
    assert launch.outcome == "identical", launch.message


@on_the_host
def test_a_rerun_on_level_zero(recorded):
    for name in ("kinds", "shift", "level zero"):
        launch = rerun(recorded(name), ze_driver())
        assert launch.outcome in MATCHING, launch.message
    assert "no images over buffers" in rerun(recorded("alias"), ze_driver()).message


@on_the_host
@pytest.mark.parametrize(
    ("fault", "texel"), [("border", "out(7, 0).r"), ("nearest", "out(0, 0).r")]
)
def test_a_faulty_sampler_is_named_by_its_first_texel(
    recorded,
    images,
    tmp_path,
    monkeypatch,
    fault,
    texel,
):
    sound = recorded("shift")
    monkeypatch.setenv("FAULT", fault)
    faulty = captured(tmp_path, images, "shift", driver=str(faulty_driver())).trace
    first = lanescope.diff(load_trace(sound), faulty).first_difference
    assert first.buffers[0].name_of(first.index) == texel and first.writer.line == 6
    assert [side[first.index] for side in first.buffers[0].wrong] == [False, True]
    assert texel in rerun(sound, faulty_driver()).message

    folder = tmp_path / "bug"
    assert main(["reproducer", str(sound), "--command", "0", "-o", str(folder)]) == 0
    status, output = run(folder, faulty_driver())
    assert status == DIFFERENT and f"{texel} is " in output
    assert run(folder)[0] == SAME


@on_the_host
@pytest.mark.parametrize(
    ("name", "api"), [("kinds", "opencl"), ("alias", "opencl"), ("level zero", "level-zero")]
)
def test_a_reproducer_passes_on_a_sound_driver(recorded, tmp_path, name, api):
    command = load_trace(recorded(name)).captures[0].command
    words = [
        "reproducer",
        recorded(name),
        "--command",
        command,
        "--api",
        api,
        "-o",
        tmp_path / "bug",
    ]
    assert main(list(map(str, words))) == 0
    assert run(tmp_path / "bug", ze_driver=ze_driver())[0] == SAME


@on_the_host
@pytest.mark.parametrize(
    ("fault", "function", "channel"),
    [
        ("image-origin", "clEnqueueWriteImage", "buffer0(1, 1).r"),
        ("image-pitch", "clEnqueueWriteImage", "buffer0(1, 2).r"),
        ("image-fill", "clEnqueueFillImage", "buffer0(3, 2).r"),
        ("image-copy", "clEnqueueCopyImage", "buffer1(6, 0).r"),
    ],
)
def test_a_faulty_transfer_is_named_with_its_texel(
    images,
    tmp_path,
    monkeypatch,
    fault,
    function,
    channel,
):
    monkeypatch.setenv("FAULT", fault)
    trace = captured(tmp_path, images, "transfers", KINDS["2d"], driver=str(faulty_driver())).trace
    found = check_transfers(trace, "B").faults[0]
    assert (found.command.name, found.channel) == (function, channel)


def test_the_sample_from_a_gpu_matches_and_its_black_pixel_leads_to_its_line():
    trace = load_trace(SAMPLES / "lens.lanescope")
    again = with_lanes(replace(trace, dispatches=[]))
    assert [each.verdict.agreement for each in again.dispatches] == ["within tolerance"] * 2
    first = lanescope.diff(load_trace(SAMPLES / "lens_repaired.lanescope"), trace).first_difference
    assert first.buffers[0].name_of(first.index) == "seen(58, 27).r"
    assert first.buffers[0].differs.sum() == 3 and "write_imagef(seen" in first.writer.source
