"""Each kind of step, both ways, against a scan of every step."""

import pytest

from lanescope.replay.cursor import Breakpoint
from lanescope.replay.regions import find_element
from lanescope.replay.stepping import Stride, step_to
from lanescope.trace.lanes import CodeKind
from tests.replay.kernels import MIXED, line_of, mixed_trace
from tests.replay.slow import replay_of

pytestmark = pytest.mark.parametrize(
    ("schedule", "subgroup"), [("lockstep", None), ("round-robin", None), ("random", 4)]
)


def path(trace, subgroup):
    """The steps that count, each with its frame."""
    return [
        (step, frame)
        for step, frame in enumerate(replay_of(trace).frames)
        if any(subgroup in (None, lane // 4) for lane in frame.active)
    ]


def column(frame, name):
    return getattr(frame.dispatch.code, name)[frame.code]


def check(trace, stops, stride, *, ends=False, **options):
    assert len(stops) > 1
    count = trace.steps.count
    for step in {*range(0, count, count // 25), *stops[:8], *stops[-3:], count}:
        ahead = [each for each in [*stops, *[count] * ends] if each > step]
        behind = [each for each in [*[0] * ends, *stops] if each < step]
        assert step_to(trace, step, stride, **options) == min(ahead, default=None)
        assert step_to(trace, step, stride, back=True, **options) == max(behind, default=None)


def line_starts(steps, depth=99):
    starts, last = [], None
    for step, frame in steps:
        place = frame.dispatch, column(frame, "call"), column(frame, "line")
        if column(frame, "line") and column(frame, "depth") <= depth:
            starts += [step] * (place != last)
            last = place
    return starts


def test_by_instruction_and_by_line(schedule, subgroup):
    trace = mixed_trace(schedule)
    steps = path(trace, subgroup)
    check(trace, [step for step, _ in steps], Stride.INSTRUCTION, ends=True, subgroup=subgroup)
    check(trace, line_starts(steps), Stride.LINE, ends=True, subgroup=subgroup)


def test_over_and_out_of_calls(schedule, subgroup):
    trace = mixed_trace(schedule)
    steps = path(trace, subgroup)
    starts = {depth: line_starts(steps, depth) for depth in range(3)}
    inner = [(step, frame) for step, frame in steps if column(frame, "depth")]
    assert {column(frame, "depth") for _, frame in inner} == {1, 2}
    for step, frame in steps[30 : -30 : len(steps) // 25] + inner[:: len(inner) // 25]:
        depth = column(frame, "depth")
        stops = {Stride.OVER: [each for each in starts[depth] if frame.dispatch.command == 0]}
        if depth:
            stops[Stride.OUT] = [each for each, other in steps if column(other, "depth") < depth]
        for stride, found in stops.items():
            own = [each for each in found if trace.steps.locate(each)[0] == frame.dispatch.command]
            if ahead := [each for each in own if each > step]:
                assert step_to(trace, step, stride, subgroup=subgroup) == ahead[0]
            if behind := [each for each in own if each < step]:
                assert step_to(trace, step, stride, back=True, subgroup=subgroup) == behind[-1]
    last = max(step for step, frame in steps if frame.dispatch.command == 0)
    assert step_to(trace, steps[0][0], Stride.OUT, subgroup=subgroup) == last


def test_to_a_barrier(schedule, subgroup):
    trace = mixed_trace(schedule)
    stops = [s for s, frame in path(trace, subgroup) if column(frame, "kind") == CodeKind.BARRIER]
    check(trace, stops, Stride.BARRIER, subgroup=subgroup)


def test_to_where_lanes_part(schedule, subgroup):
    trace = mixed_trace(schedule)
    next_code, stops = {}, []
    for step, frame in reversed(path(trace, None)):
        if column(frame, "kind") == CodeKind.BRANCH:
            ways = {
                (lane // 4, next_code[lane])
                for lane in frame.active
                if subgroup in (None, lane // 4)
            }
            stops += [step] * (len(ways) > len(dict(ways)))
        next_code |= dict.fromkeys(frame.active, frame.code)
    check(trace, stops[::-1], Stride.DIVERGENCE, subgroup=subgroup)


def test_to_breakpoints_watches_and_findings(schedule, subgroup):
    trace = mixed_trace(schedule)
    line = line_of(MIXED, "int y = twice(x)")
    code = trace.dispatches[0].code
    first = (code.line == line).argmax()
    breaks = [step for step, frame in path(trace, subgroup) if frame.code == first]
    options = {"subgroup": subgroup, "breakpoints": [Breakpoint("kernel.cl", line)]}
    check(trace, breaks, Stride.BREAKPOINT, **options)
    listed = [Breakpoint("", int(code.listing_line[first]))]
    check(trace, breaks, Stride.BREAKPOINT, subgroup=subgroup, breakpoints=listed)
    assert step_to(trace, 0, Stride.BREAKPOINT, breakpoints=[Breakpoint("other.cl", line)]) is None

    watches = [find_element(trace, text).address for text in ("data[3]", "sums[1]", "tile[2]")]
    writes = sorted(
        {each.step for address in watches for each in replay_of(trace).writes_to(address)}
    )
    check(trace, [0, *writes], Stride.WATCH, watches=watches)
    check(trace, sorted({0, *writes, *breaks}), Stride.STOP, watches=watches, **options)
    check(trace, [17, 400], Stride.FINDING, findings=[400, None, 17])
