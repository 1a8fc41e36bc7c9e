"""Each fast query against a slow, obvious one."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.diagnose.queues import dependence
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.graph import Edges, path_to, propagate, reaches
from lanescope.diagnose.queues.intervals import IntervalSet, Moments
from lanescope.diagnose.summary import covered_ns, max_concurrency
from lanescope.trace.api_trace import CommandFlag, CommandKind
from tests.diagnose.script import Script, kinds

checks = settings(max_examples=40, deadline=None)
small = st.integers(0, 11)
pairs = st.lists(st.tuples(small, small), max_size=25)


def columns(rows):
    return np.array(rows, np.int64).reshape(-1, 2).T


def closure(count, edges):
    reached = np.zeros((count, count), bool)
    for before, after in edges:
        reached[before, after] = True
    for middle in range(count):
        reached |= np.outer(reached[:, middle], reached[middle])
    return reached


@checks
@given(pairs, st.lists(small, min_size=12, max_size=12))
def test_settle_gives_the_longest_paths(edges, weights):
    edges = [(a, b) for a, b in edges if a < b]
    slow = list(weights)
    for before, after in sorted(edges):
        slow[after] = max(slow[after], slow[before] + weights[after])
    fast, exact = propagate(np.array(weights), Edges(*columns(edges)), np.array(weights))
    assert exact
    assert fast.tolist() == slow


def test_a_long_chain_settles_and_is_walked():
    nodes = np.arange(300_000)
    ones = np.ones_like(nodes)
    ends, exact = propagate(ones, Edges(nodes[:-1], nodes[1:]), ones)
    assert exact
    assert (ends == nodes + 1).all()
    assert (path_to(len(nodes) - 1, nodes - 1) == nodes).all()


@checks
@given(pairs, st.permutations(range(12)))
def test_reaches_follows_edges_that_point_backwards(edges, number):
    edges = [(number[a], number[b]) for a, b in edges if a < b]
    everyone = Edges(*np.divmod(np.arange(144), 12))
    found, decided = reaches(Edges(*columns(edges)), everyone, np.full(12, -1))
    assert decided.all()
    assert (found.reshape(12, 12) == closure(12, edges)).all()


@checks
@given(pairs, small, small)
def test_intervals(spans, low, high):
    spans = [(start, start + length) for start, length in spans]
    running = [sum(start <= time < end for start, end in spans) for time in range(24)]
    assert max_concurrency(*columns(spans)) == max(running)
    assert covered_ns(*columns(spans)) == np.count_nonzero(running)
    within = IntervalSet(*columns(spans)).within(np.array([low]), np.array([high]))
    assert within[0] == np.count_nonzero(running[low:high])


@checks
@given(pairs, small, small)
def test_moments(rows, group, time):
    moments = Moments(np.arange(len(rows)), *columns(rows))
    mine = sorted((at, row) for row, (of, at) in enumerate(rows) if of == group)
    ask = np.array([group]), np.array([time])
    assert moments.first_from(*ask)[0] == next((row for at, row in mine if at >= time), -1)
    assert moments.last_until(*ask)[0] == next((row for at, row in mine[::-1] if at <= time), -1)


steps = st.lists(
    st.tuples(
        st.sampled_from(
            ["read", "write"] * 2 + ["blocking", "barrier", "marker", "finish", "wait"]
        ),
        st.integers(0, 3),
        st.lists(st.integers(0, 30), max_size=2),
        st.integers(0, 3),
        st.integers(1, 4),
    ),
    max_size=16,
)


@settings(max_examples=100, deadline=None)
@given(steps)
def test_a_race_is_found_exactly_where_the_rules_of_opencl_leave_one(program):
    script = Script()
    in_order = [True, True, False, False]
    for flag in in_order:
        script.queue(flag)
    edges, placed, known, uses = [], [], set(), {}
    for action, queue, events, offset, size in program:
        events = [event % len(placed) for event in events] if placed else []
        mine = [row for row, (on, _) in enumerate(placed) if on == queue]
        if action == "finish":
            script.finish(queue)
            known |= set(mine)
            continue
        if action == "wait":
            for event in events:
                script.wait(event)
            known |= set(events)
            continue
        row = len(placed)
        if action in ("barrier", "marker"):
            script.add(CommandKind[action.upper()], queue, after=events)
        else:
            use = {"writes" if action == "write" else "reads": [("x", offset, size)]}
            flags = CommandFlag.BLOCKING if action == "blocking" else 0
            script.add(CommandKind.COPY, queue, row, row, after=events, flags=flags, **use)
            uses[row] = (action == "write", set(range(offset, offset + size)))
        gathers = in_order[queue] or (action in ("barrier", "marker") and not events)
        held = [other for other in mine if gathers or placed[other][1] == "barrier"]
        edges += [(other, row) for other in {*events, *held, *known}]
        placed.append((queue, action))
        if action == "blocking":
            known.add(row)

    ordered = closure(len(placed), edges)
    races = {
        (a, b)
        for a, (a_writes, a_bytes) in uses.items()
        for b, (b_writes, b_bytes) in uses.items()
        if a < b and (a_writes or b_writes) and a_bytes & b_bytes and not ordered[a, b]
    }
    analysis = Analysis(script.trace())
    first, second = np.triu_indices(len(placed), 1)
    assert (analysis.order.unordered(Edges(first, second)) == ~ordered[first, second]).all()
    found = [finding for finding in script.findings() if finding.kind == "unordered-access"]
    assert bool(found) == bool(races)
    assert {row for f in found for row in f.commands} <= {row for race in races for row in race}


def test_joined_cells_raise_no_false_error(monkeypatch):
    monkeypatch.setattr(dependence, "_FREE_CELLS", 0)
    script = Script()
    queues = [script.queue(), script.queue()]
    for piece in range(64):
        script.add(CommandKind.FILL, queues[piece % 2], writes=[("x", 8 * piece, 8)])
    for queue in queues:
        script.finish(queue)
    for _ in range(64):
        script.kernel(queues[0], None, None, reads=["x"])
    assert kinds(script.findings()) == []
    script.add(CommandKind.FILL, queues[1], writes=[("x", 80, 8)])
    assert kinds(script.findings()) == ["unordered-access"]
