"""A summary and its details, against full records of one work-group after another."""

import numpy as np
import pytest

from lanescope.devices.sites import sites_of
from lanescope.sim import simulator
from lanescope.sim.batches import running
from lanescope.sim.preparing import program_of
from lanescope.trace import summary as summaries
from lanescope.trace.counts import counters_of
from lanescope.trace.lanes import WRITES, AccessKind, Space
from lanescope.trace.table import NONE
from tests.sim.interpreter.support import run

HEAD = """kernel void k(global int *a, global int *b) {
    int i = get_global_id(0), l = get_local_id(0); local int t[16];
"""
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
KERNELS = {
    "a copy": "b[i] = a[i * 2];",
    "loops of every length": "for (int k = 0; k < a[i] % 7; k++) b[i] += k;",
    "a sum": f"""t[l] = a[i]; {BARRIER}
        for (int s = 4; s; s /= 2) {{ if (l < s) t[l] += t[l + s]; {BARRIER} }}
        if (l == 0) b[i] = t[0];""",
    "tickets": "b[1 + atomic_inc(b)] = i;",
    "local atomics": f"t[l] = 0; {BARRIER} b[i] = atomic_cmpxchg(t + l % 3, 0, l + 1);",
    "a race between work-groups": "b[i] = i < 12 ? 1 : b[i - 12] + a[i];",
    "a late race": "b[i] = i; if (i == 70) b[13] += 2;",
    "mixed sizes": "b[i] = a[i]; if (i > 60) ((global uchar *)b)[i - 40] += 1;",
    "a late fault": "b[i] = a[i > 50 ? i * 9 : i];",
    "printing": 'if (i > 30 && l < 2) printf("%d\\n", i); if (l == 5) printf("-\\n");',
    "async copies": """event_t e = async_work_group_copy(t, a + i - l, 12, 0);
        wait_group_events(1, &e); b[i] = t[11 - l];""",
    "work-group functions": "b[i] = work_group_scan_inclusive_add(a[i] % 3 ? l : 2);",
    "private memory": "int p[4] = {1, 2, 3, 4}; p[a[i] % 4] = i; b[i] = p[l % 4];",
}
ITEMS, GROUP = 90, 12  # The last work-group is smaller, and so is each one's last subgroup.


def buffers():
    return np.arange(256, dtype=np.int32) * 5, np.zeros(128, np.int32)


def simulated(body, *arrays, **settings):
    source = HEAD + body + "\n}"
    return run(source, ITEMS, GROUP, *(arrays or buffers()), options="-cl-std=CL2.0", **settings)


def steps_of(dispatch, before=0):
    """Each step's code, lanes, accesses and barriers."""
    found, runs, batches = {}, dispatch.runs, dispatch.batches
    for run_ in range(len(runs)):
        for n in range(runs.length[run_]):
            step = before + int(runs.steps_before[run_]) + n + 1
            found[step] = [runs.code[run_] + n, dispatch.lanes_of(run_).tolist()]
    for batch in range(len(batches)):
        own = dispatch.accesses.take(np.arange(batches.count[batch]) + batches.first[batch])
        values = [dispatch.batch_values(batch, returned=r).tolist() for r in (False, True)]
        kind, memory = batches.kind[batch], batches.allocation[batch]
        row = kind, memory, own.lane.tolist(), own.offset.tolist(), values
        found[before + int(batches.step[batch])].append(row)
    for step, group in zip(dispatch.barriers.step, dispatch.barriers.group, strict=True):
        found[before + int(step)].append(group)
    return found


def in_turn(body):
    """The full record of each work-group, with the steps before it, and the buffers at the end."""
    arrays, before, parts = buffers(), 0, []
    for group in range(-(-ITEMS // GROUP)):
        parts.append((simulated(body, *arrays, schedule="lockstep", only_groups=[group]), before))
        before += parts[-1][0].step_count
    return parts, arrays


@pytest.fixture(autouse=True, params=["compiled", "numpy"])
def engine(request, monkeypatch):
    monkeypatch.setenv("LANESCOPE_ENGINE", request.param)


@pytest.fixture(params=["usual", "small parts", "few patches"])
def limits(request, monkeypatch):
    if request.param == "small parts":
        monkeypatch.setattr(running, "PART_BYTES", 3000)
    if request.param == "few patches":
        monkeypatch.setattr(summaries, "MAX_PATCHES", 3)


@pytest.mark.parametrize("body", KERNELS.values(), ids=KERNELS)
def test_details_are_the_records_of_one_group_after_another(body, limits):
    parts, _ = in_turn(body)
    whole, every = simulated(body, schedule="by-group"), {}
    for part, before in reversed(parts):
        assert steps_of(simulator.detail_at(whole, before + 1)) == steps_of(part, before)
        every |= steps_of(part, before)
    assert steps_of(simulator.full_record(whole)) == every
    some = steps_of(parts[1][0], parts[1][1]) | steps_of(*parts[5]) | steps_of(*parts[6])
    assert steps_of(simulator.detail_of(whole, [6, 1, 5])) == some


@pytest.mark.parametrize("body", KERNELS.values(), ids=KERNELS)
def test_a_summary_sums_them_up(body, limits):
    parts, expected = in_turn(body)
    arrays = buffers()
    whole = simulated(body, *arrays, schedule="by-group")
    summary, record = whole.summary, simulator.full_record(whole)
    assert np.array_equal(arrays[1], expected[1])
    assert whole.printed == "".join(part.printed for part, _ in parts)
    faults = [(f.code, f.step + before, f.lanes) for part, before in parts for f in part.faults]
    assert [(f.code, f.step, f.lanes) for f in whole.faults] == faults[:1]
    assert sum(f.count for f in whole.faults) == sum(f.count for p, _ in parts for f in p.faults)

    for ours, theirs in (
        (summary.counters, counters_of(record)),
        (summary.sites, sites_of(record)),
    ):
        for name, column in theirs.given.items():
            assert getattr(ours, name).tolist() == column.tolist(), name
    groups = summary.groups
    assert groups.steps.tolist() == [part.step_count for part, _ in parts]
    assert groups.lanes.tolist() == [counters_of(part).lanes.sum() for part, _ in parts]
    assert groups.accesses.tolist() == [len(part.accesses) for part, _ in parts]
    assert groups.has_fault.tolist() == [bool(part.faults) for part, _ in parts]
    check_memory(whole, record, expected)


def check_memory(whole, record, expected):
    """Who wrote and what was read, byte by byte."""
    summary, batches, writers, read = whole.summary, record.batches, {}, set()
    like = program_of(whole).like_stores
    for batch in range(len(batches)):
        memory, kind = int(batches.allocation[batch]), batches.kind[batch]
        for row in range(batches.first[batch], batches.first[batch] + batches.count[batch]):
            group = int(record.accesses.lane[row]) // whole.geometry.lanes_per_group
            for n in range(batches.size_bytes[batch]):
                byte = memory, int(record.accesses.offset[row]) + n
                if (kind not in WRITES or kind == AccessKind.ATOMIC_UPDATE) and byte not in writers:
                    read.add(byte)
                if kind in WRITES:
                    writers.setdefault(byte, []).append((group, like[batches.code[batch]]))
    for row, memory in enumerate(whole.allocations):
        if memory.space is not Space.GLOBAL:
            continue
        size, ranges = memory.size_bytes, summary.writers.of(row)
        assert summary.bytes_read(row, size).tolist() == [(row, n) in read for n in range(size)]
        columns = (ranges.group, like[summary.sites.code[ranges.site]], ranges.several)
        found = zip(*(ranges.spread(each, size).tolist() for each in columns), strict=True)
        assert list(found) == [
            (*each[-1], each[0][0] != each[-1][0])
            if (each := writers.get((row, n)))
            else (NONE,) * 3
            for n in range(size)
        ]
        assert summary.final.get(row, memory.initial).tobytes() == expected[row].tobytes()


def test_stores_of_one_type_share_a_range_and_others_do_not():
    channels = "global uchar *p = (global uchar *)b + 3 * i; p[0] = i; p[1] = i + 1; p[2] = i + 2;"
    assert len(simulated(channels, schedule="by-group").summary.writers) == -(-ITEMS // GROUP)
    mixed = "if (i % 2) b[i] = i + 1; else ((global float *)b)[i] = i;"
    assert len(simulated(mixed, schedule="by-group").summary.writers) == ITEMS


def test_a_long_group_comes_in_windows(monkeypatch):
    monkeypatch.setattr(simulator, "WINDOW_STEPS", 40)
    whole = simulated(KERNELS["loops of every length"], schedule="by-group")
    every = steps_of(simulator.full_record(whole))
    assert len(simulator.windows_of(whole, 3)) > 2
    for step in whole.summary.steps_of(3)[::7]:
        window = steps_of(simulator.detail_at(whole, step))
        assert step in window and len(window) < 70 and window.items() <= every.items()


def test_a_watch_has_every_write_to_an_element():
    whole = simulated(KERNELS["tickets"], schedule="by-group")
    watched = simulator.watch(whole, [(1, 0, 4)])
    assert watched.accesses.offset.tolist() == [0] * ITEMS
    assert watched.batch_values(len(watched.batches) - 1).view(np.int32)[-1, 0] == ITEMS
    step = int(watched.batches.step[2])
    assert simulator.memory_after(whole, step)[1].data.view(np.int32)[0] == 3 * GROUP
    assert simulator.memory_after(whole, step - 1)[1].data.view(np.int32)[0] == 2 * GROUP


def test_a_checkpoint_has_the_state_that_reexecution_reaches():
    whole = simulated(KERNELS["loops of every length"], schedule="by-group")
    step = whole.summary.steps_of(3)[100]
    found, detail = simulator.checkpoint(whole, step), simulator.detail_at(whole, step)
    assert found.steps_before == detail.runs.steps_before[detail.run_at(step)]
    state = simulator.reexecute(whole, 3, step).reexecution.state_at(found.steps_before)
    program, first = simulator.decoded(detail).program, 3 * whole.geometry.lanes_per_group
    for lane in range(GROUP):
        for segment in (each for each in program.segments if each.length):
            visit = found.visits.get(segment.code, [NONE] * GROUP)[lane]
            assert state.step_of(segment.code, first + lane) == visit + 1
            for register in (n for op in segment.ops for n in op.outputs if visit != NONE):
                assert found.registers[register][lane] == state.register(register, first + lane)


@pytest.mark.parametrize("items", [12, 96, 1200])
def test_like_groups_take_the_ticks_of_lockstep(items):
    def ticks(schedule):
        arrays = np.zeros(4096, np.int32), np.zeros(2048, np.int32)
        source = HEAD + KERNELS["a sum"] + "}"
        return run(source, items, GROUP, *arrays, schedule=schedule).ticks

    # Their loads straddle different numbers of sectors, which a summary has only the mean of.
    assert ticks("by-group") == pytest.approx(ticks("lockstep"), rel=0.02)
