"""Every launch's arguments, and its kernel's parameters."""

from dataclasses import replace

import numpy as np
import pytest

from lanescope.capture.merge import merge
from lanescope.diagnose.arguments import NamedArguments
from lanescope.diagnose.findings import coverage
from lanescope.evidence.refusals import NothingRan
from lanescope.files.cropping import crop
from lanescope.files.stripping import strip
from lanescope.sim.captured.jobs import refusal
from lanescope.trace.check import check_trace
from tests.capture.support import DRIVERS, kernels, record, untraced
from tests.support import lanescope_json


def given(launch):
    return {
        "out": "out",
        "step": -(launch % 100),
        "scale": 0.1,
        "v": [1, -2, 3],
        "p": {"bytes": np.array([7, 0, 0, 0, launch % 2], np.int32).tobytes().hex()},
        "tile": {"local_bytes": 128},
        "none": None,
        "big": 2**64 - 1,
    }


def named(trace):
    return [NamedArguments(trace).of(command) for command in kernels(trace)]


@pytest.fixture(scope="module")
def trace(builds, tmp_path_factory):
    return record(tmp_path_factory.mktemp("values"), builds, "values", 250).trace


@pytest.mark.parametrize("compiler", ["ours", "the device's"])
@pytest.mark.parametrize("driver", DRIVERS)
def test_parameters_are_learnt_unseen(builds, tmp_path, monkeypatch, driver, compiler):
    if compiler != "ours":
        monkeypatch.setattr("lanescope.capture.reader.kernels._compiled", lambda *_: [])
    run = record(tmp_path, builds, "values", 2, driver=driver)
    assert run.output == untraced(tmp_path, builds, "values", "2", driver=driver)
    parameters = run.trace.kernel_of(0).parameters
    assert [(each.name, each.type_name, each.space) for each in parameters[4:7]] == [
        ("p", "Pair", "private"),
        ("tile", "int*", "local"),
        ("none", "float*", "global"),
    ]
    assert sorted(parameters[6].qualifiers) == ["const", "restrict"]
    listed = lanescope_json("list", tmp_path / "run.lanescope")
    assert [each["arguments"] for each in listed] == [given(0), given(1), None]


def test_each_launch_has_its_own_and_equal_ones_are_stored_once(trace):
    assert named(trace) == [given(launch) for launch in range(250)]
    assert len(trace.argument_lists) == 100 * 8 and len(trace.arguments) == 100 + 2 + 6


def test_they_survive_cropping_and_merging(trace):
    late = crop(trace, int(trace.commands.start_ns[248]), int(trace.commands.end_ns.max()))
    assert named(late)[-2:] == [given(248), given(249)]
    check_trace(both := merge([late, trace], together=True))
    assert sorted(map(str, named(both))) == sorted(map(str, named(late) + named(trace)))


def test_stripping_removes_them(trace):
    check_trace(stripped := strip(trace))
    assert named(stripped) == [None] * 250 and not len(stripped.argument_bytes)


@pytest.mark.parametrize(
    ("table", "cause"), [("argument_lists", "too few arguments"), ("argument_bytes", "its bytes")]
)
def test_a_trace_with_too_few_is_refused(trace, table, cause):
    with pytest.raises(ValueError, match=cause):
        check_trace(replace(trace, **{table: getattr(trace, table).take(slice(-1))}))


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_launch_of_no_work_items_runs_nothing(builds, tmp_path, driver):
    run = record(tmp_path, builds, "empty", capture=["*"], driver=driver)
    if run.output != "0\n0 255\n":
        pytest.skip("the driver refuses it, as OpenCL did before 2.1")
    assert not run.trace.captures and 0 not in run.trace.uses.command
    assert refusal(run.trace, 0) == NothingRan() and not coverage(run.trace).not_captured
