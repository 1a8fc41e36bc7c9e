"""Launches of one kernel share what they can, and nothing that they must not."""

import json
import zipfile

import numpy as np
import pytest

from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.kernel import findings
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, save_trace
from lanescope.trace.manifest import encode
from lanescope.trace.repeats import outline_of
from tests.replay.kernels import run, zeros
from tests.trace.test_file import edit_manifest

SOURCE = """kernel void k(global int *a, global int *b, int stride, int shared, int value) {
    int i = get_global_id(0);
    b[i] = a[i * stride] + value; /* a remark that the file should hold once */
    if (shared) b[64] = i * value;
}"""
LAUNCHES = [(9, 0, 1), (9, 0, 2), (1, 0, 3), (9, 0, 4), (1, 1, 0), (1, 1, 5), (99, 0, 1)]


@pytest.fixture(scope="module")
def trace():
    names = ("stride", "shared", "value")
    each = [{"args": {"a": "a", "b": "b", **dict(zip(names, n, strict=True))}} for n in LAUNCHES]
    return run(SOURCE, 64, 32, buffers=zeros(600, "a", "b"), dispatch=each)


@pytest.fixture
def saved(trace, tmp_path):
    save_trace(trace, tmp_path / "t.lanescope")
    return tmp_path / "t.lanescope"


def test_the_file_holds_the_kernel_once_and_loses_nothing(trace, saved):
    with zipfile.ZipFile(saved) as archive:
        records = json.loads(archive.read("manifest.json"))["trace"]["dispatches"]
    for key in ("module", "listing", "sources", "code", "device"):
        assert [key in each for each in records] == [True] + [False] * (len(LAUNCHES) - 1)
    assert encode(load_trace(saved), np.ndarray.tobytes) == encode(trace, np.ndarray.tobytes)


def test_only_launches_that_went_the_same_way_share_an_outline(saved):
    outlines = [outline_of(each) for each in load_trace(saved).dispatches]
    assert [outlines.index(each) for each in outlines] == [0, 0, 2, 0, 4, 4, 6]


def test_findings_are_those_of_examining_every_launch(saved, monkeypatch):
    found = [each.to_json() for each in all_findings(load_trace(saved))]
    monkeypatch.setattr(findings, "outline_of", id)
    assert found == [each.to_json() for each in all_findings(load_trace(saved))]
    commands = {each["kind"]: each["commands"] for each in found}
    assert (commands["data-race"], commands["redundant-store"]) == ([5], [4])
    assert commands["uncoalesced"][:3] == [0, 1, 3]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"like": 1}, r"dispatches\[1\].like names no earlier"),
        ({"like": "0"}, "names no earlier"),
        ({"ticks": "many"}, r"dispatches\[1\].ticks should be of type int"),
        ({"ticks": 0}, "runs.tick"),
        ({"sources": []}, "code.file"),
        ({"allocations": []}, "batches.allocation"),
    ],
)
def test_a_launch_like_a_sound_one_is_still_checked(saved, change, cause):
    edit_manifest(saved, lambda manifest: manifest["trace"]["dispatches"][1].update(change))
    with pytest.raises(InputError, match=cause):
        load_trace(saved)
