"""The timeline's fast queries, against slow and obvious ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.gui.timeline import stacking
from lanescope.gui.timeline.build import Options, RowsBy, build_chart
from lanescope.gui.timeline.tracks import Level, stacked_rows
from lanescope.trace.api_trace import NO_TIME, Calls, CommandFlag, Thread
from tests.gui.driving import MS, queue_trace

intervals = st.lists(st.tuples(st.integers(0, 200), st.integers(1, 60)), min_size=1, max_size=40)


def arrays(pairs):
    start, length = np.array(sorted(pairs)).T
    return start, start + length


def depth_at(start, end, time):
    return int(((start <= time) & (time < end)).sum())


def drawn(chart):
    tracks = [track for group in chart.groups for track in group.tracks]
    return sorted(int(each) for track in tracks for row in track.rows for each in row.ids)


@pytest.mark.parametrize("one_by_one", [0, 50_000])
@settings(deadline=None, derandomize=True)
@given(intervals)
def test_stacking_hides_nothing_and_wastes_no_row(one_by_one, pairs):
    start, end = arrays(pairs)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stacking, "_ONE_BY_ONE", one_by_one)
        rows = stacked_rows(np.arange(len(start)), start, end)
    assert sorted(np.concatenate([row.ids for row in rows])) == list(range(len(start)))
    assert all((row.start[1:] >= row.end[:-1]).all() for row in rows)
    assert len(rows) == max(depth_at(start, end, time) for time in start)


@settings(deadline=None, derandomize=True)
@given(intervals, st.integers(1, 30))
def test_each_pixel_shows_what_lies_in_it(pairs, width):
    start, end = arrays(pairs)
    row = stacked_rows(np.arange(len(start)), start, end)[0]
    edges = np.arange(-10, 300, width)
    shown, covered = row.sample(edges)
    levels = Level(start, end).sample(edges)
    for pixel, left in enumerate(edges[:-1]):
        times = range(left, left + width)
        inside = np.flatnonzero((row.start < left + width) & (row.end > left))
        assert shown[pixel] in (inside if len(inside) else [-1])
        busy = sum(depth_at(row.start, row.end, time) for time in times)
        assert covered[pixel] == pytest.approx(busy / width)
        assert levels[pixel] == max(depth_at(start, end, time) for time in times)


def test_one_peak_among_a_million_intervals_shows_at_any_zoom():
    start = np.append(np.arange(1_000_000) * 10, [5_432_101] * 2)
    level = Level(start, start + 8)
    for pixels in (7, 100, 1500, 20_000):
        edges = np.linspace(0, 10_000_000, pixels + 1).astype(np.int64)
        levels = level.sample(edges)
        assert levels[edges.searchsorted(5_432_101, "right") - 1] == 3
        assert (levels == 3).sum() <= 2


@pytest.mark.parametrize("by", RowsBy)
def test_every_command_is_drawn_once(by):
    trace = queue_trace([(0, 0, 5), (0, 2, 7), (1, 1, 3), (2, 3, 3)], ["a", "b"])
    assert drawn(build_chart(trace, Options(by))) == [0, 1, 2, 3]


def test_a_thousand_queues_start_folded_and_unfold():
    trace = queue_trace([(n, n, n + 2) for n in range(1000)])
    (group,) = (chart := build_chart(trace, Options(strips=False))).groups
    assert [len(track.rows) for track in group.tracks] == [2]
    assert drawn(chart) == list(range(1000))
    unfolded = build_chart(trace, Options(strips=False, folded={group.key: False}))
    assert len(unfolded.groups[0].tracks) == 1000


def test_impossible_and_missing_stamps_are_drawn_but_do_not_stretch_the_zoom():
    trace = queue_trace([(0, 0, 1), (0, 1, 600_000), (0, 2, 3), (0, 0, 0)])
    start = np.array([0, MS, 2 * MS, NO_TIME])
    flags = [0, CommandFlag.SUSPECT, 0, CommandFlag.UNKNOWN_OUTCOME]
    trace.commands = trace.commands.replace(start_ns=start, flags=flags, queued_ns=[0, 0, 0, MS])
    chart = build_chart(trace, Options())
    assert chart.first_zoom == chart.extent == (0, 3.75 * MS)  # with room for what never ended
    assert drawn(chart) == [0, 1, 2, 3]


def test_processes_are_told_apart():
    trace = queue_trace([(0, 0, 1), (1, 0, 1)])
    trace.threads = [Thread("rank", 7), Thread("rank", 8)]
    trace.calls = Calls(thread=[0, 1], start_ns=[0, 0], end_ns=[1, 1])
    host = build_chart(trace, Options()).groups[0]
    assert host.note == "2 threads in 2 processes"
    assert [track.note for track in host.tracks] == ["PID 7", "PID 8"]
