import numpy as np
import pytest

from lanescope.diagnose import what_if as scheduling
from lanescope.diagnose.causes import WaitedFor, causes_of
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.launch_occupancy import launch_occupancy
from lanescope.diagnose.what_if import what_if
from lanescope.trace.api_trace import CommandFlag, CommandKind
from lanescope.trace.model import Source, Trace
from tests.diagnose.script import MS, Script, ns, one_queue, only, solver


def cause_of_last(script):
    return causes_of(script.trace()).explain(len(script.commands) - 1)


@pytest.mark.parametrize(
    ("index", "groups", "same_queue", "after", "kind", "words"),
    [
        (0, 1, True, [], WaitedFor.QUEUE, "ahead of it"),
        (1, 1, False, [0], WaitedFor.EVENT, "An event or a barrier"),
        (0, 1, False, [], WaitedFor.ENGINE, "its engine was running"),
        (1, 64, False, [], WaitedFor.DEVICE, "the device was full"),
        (1, 1, False, [], WaitedFor.NOTHING, "it may be the driver"),
    ],
)
def test_what_a_kernel_waited_for(index, groups, same_queue, after, kind, words):
    script = Script("Level Zero", engines=2)
    first, second = script.queue(index=0), script.queue(index=index)
    script.kernel(first, 0.01, 10, name="blur", groups=groups, group=1024)  # fills a unit
    script.kernel(first if same_queue else second, 10.01, 20, after=after)
    cause = cause_of_last(script)
    assert (cause.kind, cause.command, cause.from_ns) == (kind, 0, 10 * MS)
    assert words in cause.sentence
    assert "kernel blur (#0)" in cause.sentence


def test_a_barrier_leads_to_the_work_behind_it():
    script = Script()
    queue = script.queue(in_order=False)
    script.kernel(queue, 0.01, 10), script.kernel(queue, 0.01, 5)
    script.add(CommandKind.BARRIER, queue)
    script.kernel(queue, 10.01, 20)
    cause = cause_of_last(script)
    assert (cause.kind, cause.command) == (WaitedFor.EVENT, 0)


def test_the_host_is_followed_to_what_it_waited_for():
    script = one_queue(sync=True)
    cause = cause_of_last(script)
    assert (cause.kind, cause.command, cause.call) == (WaitedFor.HOST, -1, 6)
    assert "had been in finish, waiting for kernel kernel (#2)" in cause.sentence


def test_only_what_held_the_host_since_its_last_submission_is_named():
    causes = causes_of(solver(0.001, 1, build_ms=100, steps=2))
    assert "had been in clBuildProgram for 100 ms" in causes.explain(2).sentence
    assert "had been in" not in causes.explain(3).sentence


def test_a_long_delay_with_no_cause_is_not_given_one():
    script = Script()
    script.kernel(script.queue(), 50, 60)
    assert cause_of_last(script).kind == WaitedFor.NOTHING
    script.commands[0]["submitted_ns"] = ns(49.9)
    assert "queued but not submitted" in cause_of_last(script).sentence


def test_a_command_with_impossible_stamps_is_not_explained():
    script = Script()
    script.kernel(script.queue(), 50, 60, flags=CommandFlag.SUSPECT)
    assert "no timestamps that can be trusted" in cause_of_last(script).sentence


def test_the_critical_path_crosses_queues_and_the_host():
    script = Script()
    left, right = script.queue(), script.queue()
    long = script.kernel(left, 0.01, 10)
    script.kernel(right, 0.01, 3)
    joined = script.kernel(right, 10, 15, after=[long])
    script.kernel(left, 10, 12)
    script.finish(right, 15)
    script.now = 20
    last = script.kernel(left, 20.01, 30.01)
    path = causes_of(script.trace()).critical_path()
    assert path.commands.tolist() == [long, joined, last]
    assert "takes 30 ms: 25 ms running, 5 ms waiting for the host, and 10 µs" in path.sentence


def test_an_empty_trace_has_no_critical_path():
    assert len(causes_of(Trace(Source.RECORDED)).critical_path().commands) == 0


def schedule_of(script, kind):
    trace = script.trace()
    return what_if(trace, only(all_findings(trace), kind))


@pytest.mark.parametrize(("units", "rows"), [(64, 4), (2, 2)])
@pytest.mark.parametrize("sync", [False, True])
def test_the_model_overlaps_kernels_as_far_as_the_device_allows(units, rows, sync):
    script = one_queue(Script(units=units), sync=sync)
    script.add(CommandKind.READ, 0, 41, 42, reads=["out3"])
    schedule = schedule_of(script, "host-sync" if sync else "in-order-queue")
    assert schedule.rows == rows
    assert schedule.end_ns.max() == pytest.approx(ns(2.1 + 9.9 * 4 / rows), abs=ns(0.2))
    assert schedule.commands[-1] == 4
    assert schedule.start_ns[-1] >= schedule.end_ns[:-1].max()
    assert schedule.label.startswith("Modelled")


def test_the_model_keeps_true_dependence():
    def two_chains(i):
        return {"reads": [f"out{i - 1}"] if i != 2 else [], "writes": [f"out{i}"]}

    schedule = schedule_of(one_queue(each=two_chains), "in-order-queue")
    starts = schedule.start_ns[np.argsort(schedule.commands)]
    assert starts.tolist() == [ns(1), ns(10.9), ns(1), ns(10.9)]


def test_tiny_commands_become_one():
    script = Script()
    queue = script.queue()
    for i in range(100):
        script.add(CommandKind.FILL, queue, 1 + i / 100, 1.002 + i / 100)
    script.kernel(queue, 2, 3, groups=64)
    schedule = schedule_of(script, "tiny-commands")
    assert schedule.commands.tolist() == [0, 100]
    assert schedule.saving_ns == ns(0.99)


def test_a_long_run_is_modelled_in_part_and_says_so(monkeypatch):
    monkeypatch.setattr(scheduling, "MOST_COMMANDS", 10)
    schedule = schedule_of(one_queue(count=40), "in-order-queue")
    assert len(schedule.commands) == 10
    assert "10 commands end 90 ms sooner" in schedule.label


def test_a_finding_without_a_saving_has_no_schedule():
    assert schedule_of(one_queue(), "low-parallelism") is None


@pytest.mark.parametrize(
    ("api", "said"), [("OpenCL", "work-groups a compute unit"), ("CUDA", "blocks an SM")]
)
def test_a_launchs_occupancy_names_what_it_assumes(api, said):
    script = Script(api)
    kernel = script.kernel(script.queue(), 1, 2, group=1024)
    sentence = launch_occupancy(script.trace(), kernel)
    assert sentence.startswith("100% on the") and said in sentence
    assert sentence.endswith("Registers are not known, and may lower it.")
    assert "assumed" not in sentence and "CPU" not in sentence
