"""Alignment, structure, concurrency, findings and timing, on traces with exact times."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.compare import alignment
from lanescope.compare.comparing import compare
from lanescope.compare.model import Change, Kind, Options
from lanescope.files import open_trace
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.api_trace import CommandFlag, CommandKind, Thread
from lanescope.trace.model import Source
from tests.diagnose.script import Script
from tests.replay.kernels import run
from tests.support import SAMPLES, shared_file


def serial(names, lengths=None, **more):
    script, now = Script(), 1
    queue = script.queue()
    for name, length in zip(names, lengths or [1] * len(names), strict=True):
        script.kernel(queue, now, now + length, name=name, reads=["x"], writes=["x"], **more)
        now += length
    return script.trace()


def together(overlap, length=1, on_cpu=False, queues=1):
    script = Script()
    script.devices[0].is_cpu = on_cpu
    made = [script.queue(in_order=False) for _ in range(queues)]
    for n in range(4):
        start = 1 + (0 if overlap else n * length)
        script.kernel(made[n % queues], start, start + length, name="k", writes=[f"out{n}"])
    return script.trace()


def titles(comparison, kind=Kind.STRUCTURE):
    return [each.title for each in comparison.differences if each.kind == kind]


def slow_longest_common(a, b):
    row = [0] * (len(b) + 1)
    for x in a:
        above = list(row)
        for at, y in enumerate(b):
            row[at + 1] = above[at] + 1 if x == y else max(above[at + 1], row[at])
    return row[-1]


@settings(deadline=None, derandomize=True)
@given(*[st.lists(st.integers(0, 3), max_size=40)] * 2)
def test_the_common_subsequence_is_the_longest(a, b):
    in_a, in_b = alignment.common_subsequence(np.array(a, np.int64), np.array(b, np.int64))
    assert [a[at] for at in in_a] == [b[at] for at in in_b]
    assert (np.diff(in_a) > 0).all()
    assert (np.diff(in_b) > 0).all()
    assert len(in_a) == slow_longest_common(a, b)


def test_a_trace_does_not_differ_from_itself():
    trace = open_trace(SAMPLES / "edges_nvidia.lanescope")
    assert compare(trace, trace, Options(timing_threshold=0)).differences == []


def test_a_launch_missing_from_a_loop_is_found_in_its_place():
    loop = "abc" * 30
    comparison = compare(serial(loop), serial(loop[:40] + loop[41:] + "z"))
    assert (comparison.alignment.only_a.tolist(), comparison.alignment.only_b.tolist()) == (
        [40],
        [89],
    )
    assert titles(comparison) == ["1 launch of b missing from B", "1 launch of z only in B"]
    assert comparison.matters


def test_past_the_search_limit_counts_are_still_right(monkeypatch):
    monkeypatch.setattr(alignment, "MAX_EDITS", 2)
    comparison = compare(serial("abc" * 30), serial("abcac" * 15))
    assert titles(comparison) == ["15 launches of b missing from B"]


def test_a_moved_command_is_matched_and_matters_only_from_one_thread():
    a, b = serial("abcde"), serial("acdeb")
    comparison = compare(a, b)
    assert comparison.alignment.b.tolist() == [0, 4, 1, 2, 3]
    assert (titles(comparison), comparison.matters) == (
        ["1 command submitted in another order"],
        True,
    )
    calls = b.calls.replace(thread=[0, 1, 0, 1, 0])
    assert not compare(a, replace(b, calls=calls, threads=[Thread("x"), Thread("y")])).matters


def test_geometry_differs_only_where_both_tell_it():
    a = serial("ab", groups=4, group=64)
    assert (
        titles(compare(a, serial("ab", groups=2, group=128)))[0] == "a has another work-group size"
    )
    assert titles(compare(a, serial("ab", groups=8, group=64)))[1] == "b has another global size"
    untold = replace(a, shapes=a.shapes.replace(local_x=[0, 0]))
    no_shapes = replace(a, commands=a.commands.replace(shape=[-1, -1]))
    assert titles(compare(a, untold)) == titles(compare(no_shapes, a)) == []
    assert len(compare(no_shapes, a).timings) == 2


def test_other_launch_sizes_may_be_allowed():
    a, b = serial("ab", groups=4, group=64), serial("ab", groups=3, group=128)
    assert compare(a, b).matters
    allowed = compare(a, b, Options(any_size=True))
    assert len(titles(allowed)) == 4 and not allowed.matters


def test_sizes_that_are_fitted_to_the_device_do_not_pair_launches():
    a = serial("aba", groups=4, group=64)
    a, b = (
        replace(a, shapes=a.shapes.replace(global_x=n)) for n in ([64, 64, 128], [128, 64, 256])
    )
    comparison = compare(a, b, Options(any_size=True))
    assert (comparison.alignment.b.tolist(), comparison.matters) == ([0, 1, 2], False)
    assert compare(a, b).alignment.b.tolist() != [0, 1, 2]


def test_transfers_match_across_apis_by_kind_and_size():
    def transfer(name, kind, size_bytes, **more):
        script = Script(**more)
        script.add(kind, script.queue(), 1, 2, name=name, size_bytes=size_bytes)
        return script.trace()

    a = transfer("clEnqueueWriteBuffer", CommandKind.WRITE, 64)
    assert not compare(a, transfer("zeCopy", CommandKind.WRITE, 64, api="Level Zero")).matters
    assert not compare(a, transfer("zeCopy", CommandKind.COPY, 0, source=Source.IMPORTED)).matters
    assert titles(compare(a, transfer("zeCopy", CommandKind.WRITE, 65))) == [
        "write has another size"
    ]


def test_a_new_failure_or_exit_status_matters():
    good, failed = serial("a"), serial("a", flags=CommandFlag.FAILED)
    assert (compare(good, failed).matters, compare(failed, good).matters) == (True, False)
    assert compare(*(replace(good, details={"exit_status": n}) for n in (0, 139))).matters


@pytest.mark.parametrize(
    ("a", "b", "matters"),
    [
        (together(True), together(False), True),
        (together(False), together(True), False),
        (together(True, on_cpu=True), together(False, on_cpu=True), False),
        (together(True, 50, on_cpu=True), together(False, 50, on_cpu=True), True),
        (together(True, on_cpu=True, queues=4), together(False, on_cpu=True), True),
        (together(True), replace(together(False), timing_disturbed=True), False),
    ],
    ids=["lost", "gained", "a busy CPU", "too long for chance", "other queues", "captured"],
)
def test_lost_concurrency_matters_unless_chance_explains_it(a, b, matters):
    comparison = compare(a, b)
    assert (comparison.differences[0].kind, comparison.matters) == (Kind.CONCURRENCY, matters)


def from_two_threads(locked, length):
    script = Script()
    script.devices[0].is_cpu = True
    queues = [script.queue(), script.queue()]
    for n in range(6):
        start = 1 + length * (n if locked else n // 2)
        script.now = start - 0.01
        script.kernel(queues[n % 2], start, start + length - 0.1, name="k", writes=[f"out{n}"])
        script.finish(queues[n % 2], start + length - 0.05)
        script.calls[-1]["thread"] = script.calls[-2]["thread"] = n % 2
    return replace(script.trace(), threads=[Thread("one"), Thread("other")])


@pytest.mark.parametrize(("length", "settled"), [(10, True), (1, False)])
def test_a_lock_around_the_wait_is_named_as_the_cause(length, settled):
    free, locked = from_two_threads(False, length), from_two_threads(True, length)
    for a, b in ((free, locked), (locked, free)):
        difference = compare(a, b).differences[0]
        assert "The cause there is host-sync" in difference.message
        assert "busy machine" not in difference.message
        assert ("by chance" in difference.message) != settled
        assert difference.matters == (settled and a is free)


def test_repeats_settle_concurrency_either_way():
    yes, no = together(True, on_cpu=True), together(False, on_cpu=True)
    assert compare(yes, no, repeats=([yes, yes], [no, no])).matters
    assert not titles(compare(yes, no, repeats=([yes, yes], [no, yes])), Kind.CONCURRENCY)


def test_only_a_new_error_matters():
    good, bad = (
        open_trace(SAMPLES / f"init_{n}.lanescope") for n in ("finished", "missing_finish")
    )
    [new] = [each for each in compare(good, bad).differences if each.matters]
    assert "unordered-access" in new.message
    assert not compare(bad, good).matters
    assert not compare(replace(good, source=Source.IMPORTED), bad).matters


@pytest.mark.parametrize(
    ("a", "b", "change", "matters"),
    [
        ([1], [9], Change.TOO_FEW, False),
        ([1, 2, 3], [2, 3, 4], Change.WITHIN_NOISE, False),
        ([1, 1.1, 1.2], [2, 2.1, 2.2], Change.SLOWER, True),
        ([1, 1.01, 1.02], [1.05, 1.06, 1.07], Change.SLOWER, False),
        ([0.001] * 3, [0.003] * 3, Change.WITHIN_NOISE, False),
        ([0.001] * 12, [0.003] * 12, Change.SLOWER, True),
        ([1] * 11 + [50], [2] * 12, Change.SLOWER, True),
        ([2, 2.1, 2.2], [1, 1.1, 1.2], Change.FASTER, False),
    ],
)
def test_timing_matters_only_past_a_threshold_and_the_noise(a, b, change, matters):
    a, b = serial("k" * len(a), a), serial("k" * len(b), b)
    comparison = compare(a, b, Options(timing_threshold=0.1))
    assert (comparison.timings[0].change, comparison.matters) == (change, matters)
    assert not compare(a, b).matters


def test_a_threshold_that_cannot_judge_says_so():
    comparison = compare(serial("k"), serial("k"), Options(timing_threshold=0.1))
    assert "threshold could not judge 1 of 1" in comparison.coverage


def test_a_change_is_noted_only_if_it_adds_up():
    def verdict(long):
        a, b = (serial("k" * 12 + "z", [each] * 12 + [long]) for each in (0.002, 0.001))
        return compare(a, b).verdict

    assert verdict(0.01) == "B passes, with 1 difference noted"
    assert verdict(100) == "No difference that matters"


def test_a_child_that_is_cut_short_matters_on_one_side_only():
    whole, cut = (replace(serial("a"), details={"children_cut_short": n}) for n in ("", "worker"))
    assert "worker" in compare(whole, cut).differences[0].message
    pairs = (whole, cut), (cut, cut), (serial("a"), cut)
    assert [compare(*pair).matters for pair in pairs] == [True, False, False]


def test_imported_traces():
    def matters(*names):
        return compare(*(open_trace(shared_file(f"traces/cli_{n}.json")) for n in names)).matters

    assert matters("multi_queue", "finish_each")
    assert matters("ooq", "ooq_chain")
    assert not matters("multi_queue", "2022_multi_queue")
    assert not matters("inorder", "multi_queue")


def test_simulated_traces_compare_their_memory(tmp_path):
    def simulated(barrier):
        (tmp_path / "k.cl").write_text(
            "kernel void turn(global int *out) {\n local int slot[64];\n int i = get_local_id(0);\n"
            f" slot[i] = 0;\n barrier(CLK_LOCAL_MEM_FENCE);\n if (i < 32) {{ slot[i] = -1; }}\n"
            f" {barrier}\n out[i] = slot[63 - i] + {len(barrier) > 0:d};\n}}\n"
        )
        (tmp_path / "k.sim").write_text("k.cl\nturn\n64 1 1\n64 1 1\n<size=256 fill=0>\n")
        return simulate(read_launch(tmp_path / "k.sim"))

    good, racy = simulated("barrier(CLK_LOCAL_MEM_FENCE);"), simulated("")
    assert not compare(good, good).matters
    comparison = compare(good, racy)
    first = comparison.first_difference
    assert (first.values, first.writer.line, first.cause.kind) == ((1, 0), 8, "data-race")
    assert [each.kind for each in comparison.differences if each.matters] == ["output", "findings"]
    assert "of A's kernel explains it" in compare(racy, good).first_difference.explanation


def test_a_list_that_atomics_append_to_may_come_in_any_order(tmp_path):
    def appended(value):
        (tmp_path / "k.cl").write_text(
            "kernel void append(global int *count, global int *list) {\n"
            f" int i = get_global_id(0);\n list[atomic_inc(count)] = {value};\n}}\n"
        )
        (tmp_path / "k.sim").write_text(
            "k.cl\nappend\n300 1 1\n4 1 1\n<size=4 fill=0>\n<size=2048 fill=0>\n"
        )
        return simulate(read_launch(tmp_path / "k.sim"))

    up, down, lenient = appended("i"), appended("299 - i"), Options(any_order=("l*",))
    assert "--any-order list" in compare(up, down).first_difference.explanation
    assert not compare(up, down, lenient).matters
    assert compare(up, down, Options(any_order=("count",))).matters
    stray = compare(up, appended("i == 9 ? 999 : 299 - i"), lenient).first_difference
    assert (stray.values[1], stray.writer.work_item) == (999, (9, 0, 0))
    assert stray.buffers[0].differs.sum() == 1


def test_records_in_any_order_stay_whole():
    assert not compare(
        stores("out[i].tag = i; out[i].id = 2 * i;"),
        stores("out[7 - i].tag = i; out[7 - i].id = 2 * i;"),
        Options(any_order=("out",)),
    ).matters
    assert compare(
        stores("out[i].tag = i; out[i].id = 2 * i;"),
        stores("out[i].tag = i; out[7 - i].id = 2 * i;"),
        Options(any_order=("out",)),
    ).matters


def stores(body):
    source = f"""typedef struct {{ char tag; int id; }} Item;
    kernel void k(global Item *out) {{ int i = get_global_id(0); {body} }}"""
    return run(source, 8, 8, buffers={"out": {"count": 64}})


def test_a_member_that_only_one_side_writes_differs_and_padding_does_not():
    whole = stores("Item item = {1, i}; out[i] = item;")
    assert not compare(whole, stores("out[i].tag = 1; out[i].id = i;")).matters
    skips = compare(whole, stores("out[i].tag = 1; if (i) out[i].id = i;"))
    assert skips.differences[0].message.startswith("out[0].id is 0 in A and never written in B")


def test_outputs_may_be_required():
    captured = open_trace(SAMPLES / "edges_nvidia.lanescope")
    bare = replace(captured, captures=[])
    assert not compare(captured, bare).matters
    [difference] = compare(captured, bare, Options(require_outputs=True)).differences
    assert (difference.matters, "Record B with" in difference.message) == (True, True)


def test_a_shorter_run_is_mentioned_and_a_cause_is_told_once():
    comparison = compare(together(False, 10), together(True, 10))
    assert "B's run is shorter: 10 ms against 40 ms" in comparison.coverage
    assert sum("ran one by one" in each.message for each in comparison.differences) == 1
