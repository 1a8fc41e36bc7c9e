"""What is done with measurements, on the samples from a real GPU; and joint runs, on PoCL."""

from dataclasses import replace

import numpy as np
import pytest

import lanescope
from lanescope.capture.drivers import find_driver
from lanescope.diagnose import measured_words
from lanescope.diagnose.measured import Figures, measured_lines
from lanescope.evidence.reruns import CannotProbe
from lanescope.files.cropping import crop
from lanescope.replay.residency import Residency, residency_of
from lanescope.rerunning.from_capture import launch_of
from lanescope.rerunning.launch import Queued, Run
from lanescope.rerunning.probes.measuring import Measurer
from lanescope.rerunning.probes.overlap import batches
from lanescope.rerunning.process import DriverProcess
from lanescope.rerunning.reruns import RerunLaunch
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.trace.errors import InputError
from lanescope.trace.file import save_trace
from lanescope.trace.measured import Measurement, ProbedRun
from lanescope.trace.verdict import Agreement
from tests.support import SAMPLES, lanescope_json
from tests.support import lanescope as command


def sample(name):
    return lanescope.open(SAMPLES / f"{name}.lanescope")


def test_measured_lanes_are_those_that_the_source_implies():
    trace = sample("measured_interleaved")
    lines = {each.line: each for each in measured_lines(trace, 0)}
    source = (SAMPLES / "sources/measured/interleaved.cl").read_text().split("\n")
    adding = lines[next(n for n, text in enumerate(source, 1) if "+=" in text)]
    working = np.array([np.arange(256) % (2 << turn) == 0 for turn in range(8)]).reshape(-1, 32)
    assert adding.executions == working.any(axis=1).sum() * 3456
    assert adding.by_lane / adding.issued == pytest.approx(
        working.sum(axis=0) / working.any(axis=1).sum()
    )
    assert adding.active == pytest.approx(adding.simulated.simt_efficiency)
    assert (trace.dispatches[0].registers_estimated, trace.devices[0].units) == (False, 132)


@pytest.mark.parametrize(
    ("name", "at_once", "said"),
    [("out_of_order", 1, "never shared the device"), ("queue_each", 4, "up to 4 at once")],
)
def test_the_report_says_whether_small_kernels_shared_the_device(name, at_once, said):
    path = SAMPLES / f"measured_{name}.lanescope"
    assert said in " ".join(command("report", path).stdout.split())
    found = lanescope_json("report", path)
    assert [each["residency"]["launches_at_once"] for each in found["measured"]] == [at_once] * 4
    assert found["summary"]["max_kernel_concurrency"] == at_once


@pytest.mark.parametrize("seed", range(20))
def test_residency_agrees_with_counting_each_nanosecond(seed):
    rng = np.random.default_rng(seed)
    launch, unit = np.sort(np.arange(12) % 3), rng.choice([0, 2, 3], 12)
    start = rng.integers(0, 40, 12)
    end = start + rng.integers(1, 3 + seed, 12)
    residency = Residency([Measurement(n) for n in range(3)], 5, launch, unit, start, end)
    held = np.zeros((3, 5, end.max()), int)
    for row in range(12):
        held[launch[row], unit[row], start[row] : end[row]] += 1
    on_unit, launches = held.sum(axis=0), held.any(axis=1).sum(axis=0)
    assert residency.peak == on_unit.max()
    assert residency.idle_share == pytest.approx((on_unit == 0).mean())
    assert residency.launches_at_once == (launches.max(), (launches > 1).sum())
    shared = ((held > 0).sum(axis=0) > 1).any(axis=1)
    assert residency.shared_units.tolist() == np.flatnonzero(shared).tolist()
    assert residency.tail_from_ns == min(np.flatnonzero(u)[-1] + 1 for u in on_unit if u.any())
    assert all((residency.held_at(t) == held[..., t]).all() for t in range(end.max()))
    slices = held[1, residency.used_units, 3:21].reshape(-1, 6, 3).mean(axis=2)
    assert residency.mean_held(1, 3, 21, 6) == pytest.approx(slices)


def changed(measured, table, **columns):
    given = {k: np.full(len(getattr(measured, table)), value) for k, value in columns.items()}
    return replace(measured, **{table: getattr(measured, table).replace(**given)})


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (lambda m: replace(m, command=99), "names row 99"),
        (lambda m: replace(m, command=4), "no launch"),
        (lambda m: replace(m, command=1), "two measurements"),
        (lambda m: replace(m, together=[0, 1]), "same run"),
        (lambda m: replace(m, together=[1, 2, 3]), "its own command"),
        (lambda m: replace(m, group_count=0), "group_count"),
        (lambda m: replace(m, lanes=m.lanes[1:]), "32 counts"),
        (lambda m: replace(m, lanes=m.lanes + 1), "more of a line"),
        (lambda m: replace(m, timing=ProbedRun(registers=-1)), "registers"),
        (lambda m: changed(m, "groups", unit=30000), "groups.unit"),
        (lambda m: changed(m, "groups", end_ns=0, start_ns=5), "ends before"),
        (lambda m: changed(m, "lines", file=7), "lines.file"),
    ],
)
def test_impossible_measurements_are_refused(tmp_path, damage, why):
    trace, path = sample("measured_queue_each"), tmp_path / "bad.lanescope"
    first, *rest = trace.measurements
    save_trace(replace(trace, measurements=[damage(first), *rest]), path)
    with pytest.raises(InputError, match=why):
        lanescope.open(path)


def test_a_cropped_trace_keeps_its_measurements(tmp_path):
    trace, path = sample("measured_out_of_order"), tmp_path / "part.lanescope"
    save_trace(crop(trace, int(trace.commands.end_ns[1]) + 1, 1 << 60), path)
    assert [each.command for each in residency_of(lanescope.open(path), 1).launches] == [0, 1]


def test_probes_that_change_residency_or_the_output_are_owned_up_to():
    trace = sample("measured_interleaved")
    timing = ProbedRun(None, 1, 64, Agreement.DIFFERENT)
    said = measured_words.all_about(Figures(trace, replace(trace.measurements[0], timing=timing)))
    assert "room for 4, not 8" in said["Registers"] and "output changed" in said["Probes"]


@pytest.mark.parametrize(("unsteady", "output"), [((), Agreement.DIFFERENT), ((0,), None)])
def test_another_output_in_any_probed_run_is_noticed(unsteady, output):
    trace, note = sample("measured_interleaved"), ProbedRun(output=Agreement.IDENTICAL)
    measurer = Measurer(trace, unsteady, None, 1, lambda _: lambda _: Tolerance())
    right = [np.array(each.after) for each in trace.captures[0].snapshots]
    measurer.check(0, Run(right, 1), note)
    assert note.output is Agreement.IDENTICAL
    for outputs in ([right[0], right[1] ^ 1], right):
        measurer.check(0, Run(outputs, 1), note)
        assert note.output is output


@pytest.mark.parametrize(
    ("form", "count"), [("queue_each", 1), ("out_of_order", 1), ("in_order", 0), ("finish_each", 0)]
)
def test_only_launches_in_no_order_were_meant_to_overlap(form, count):
    found = batches(sample(f"small_kernels_{form}_nvidia"), range(4))
    assert list(found) == [[(command, ()) for command in range(4)]] * count


def test_a_rerun_joins_again_what_it_joined_before():
    trace = sample("measured_queue_each")
    assert list(batches(trace, range(4))) == [[(command, ()) for command in range(4)]]
    apart = [replace(each, together=[]) for each in trace.measurements]
    assert not list(batches(replace(trace, measurements=apart), range(4)))


def test_a_launch_passes_only_if_its_probes_ran_and_left_its_output():
    trace = sample("measured_escape")
    launch = RerunLaunch(0, "escape", trace.dispatches[0].verdict)
    sound = trace.measurements[0]
    assert replace(launch, measurement=sound).passed
    for run in (ProbedRun(CannotProbe("why")), ProbedRun(output=Agreement.DIFFERENT)):
        assert not replace(launch, measurement=replace(sound, counting=run)).passed


def test_an_event_between_two_of_a_batch_is_kept():
    trace = sample("small_kernels_queue_each_nvidia")
    trace = replace(trace, waits=trace.waits.replace(command=[3], on=[1]))
    assert list(batches(trace, range(4))) == [[(0, ()), (1, ()), (2, ()), (3, (1,))]]


def test_launches_that_run_together_keep_their_own_memory_and_their_order(pipeline):
    trace = lanescope.open(pipeline)
    with DriverProcess(find_driver("pocl"), 60) as process:
        queued = [
            Queued(launch_of(trace, each.command, "OpenCL", ""), row % 2, row % 2 == 1, after)
            for row, (each, after) in enumerate(
                zip(trace.captures, [(), (), (1,), ()], strict=True)
            )
        ]
        (runs,) = process.each_run(queued, 1)
    for run, capture in zip(runs, trace.captures, strict=True):
        assert all(map(np.array_equal, run.outputs, [each.after for each in capture.snapshots]))
    assert min(runs[2].start_ns, runs[3].start_ns) >= runs[1].start_ns + runs[1].duration_ns


def test_another_driver_says_that_it_has_no_probes(pipeline):
    done = command("rerun", pipeline, "--driver", "pocl", "--probe", status=2)
    assert "pocl has no probes" in done.stderr


def test_the_saved_trace_has_the_chosen_device_and_its_times(pipeline, monkeypatch, tmp_path):
    monkeypatch.setenv("POCL_DEVICES", "pthread basic")
    done = lanescope.rerun(pipeline, "pocl", tmp_path / "out.lanescope", device="BASIC")
    saved, commands = lanescope.open(tmp_path / "out.lanescope"), [e.command for e in done.launches]
    assert [each.name[:5] for each in saved.devices] == ["basic"] and not len(saved.calls)
    assert np.flatnonzero(saved.commands.ran()).tolist() == commands
    took = saved.commands.end_ns[commands] - saved.commands.start_ns[commands]
    assert took.tolist() == [each.duration_ns for each in done.launches]
    with pytest.raises(InputError, match=r"no device '2', but these: 0, \w+.*; 1, "):
        lanescope.rerun(pipeline, "pocl", device=2)
