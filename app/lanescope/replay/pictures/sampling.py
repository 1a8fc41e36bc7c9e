"""The accesses of a few of a launch's work-groups, by the place of the work-item that made each."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from lanescope.replay.aside import groups_of_capture
from lanescope.replay.lanes import active_lanes
from lanescope.sim.simulator import detail_at, windows_of
from lanescope.spirv.module import Instruction
from lanescope.trace.arrays import Ints, changes, stable_order
from lanescope.trace.geometry import Geometry
from lanescope.trace.lanes import Dispatch, Space
from lanescope.trace.model import Trace
from lanescope.trace.record import batch_of
from lanescope.trace.table import NONE, Column, Table

_VISITS = 16  # of each instruction, for each work-item
_DIVISIONS = ("OpUDiv", "OpSDiv")
_MOST_DIVISIONS = 4


class Touches(Table):
    """Accesses to global and constant memory. Each work-item's are in the order executed."""

    allocation = Column(np.int64)
    code = Column(np.int64)
    lane = Column(np.int64)
    offset = Column(np.int64)  # in the allocation
    size = Column(np.int64)


def groups_to_sample(geometry: Geometry, fold: int = 0) -> list[int]:
    """One in the middle, where edges clamp nothing, and its neighbours. Then the first and the
    last few, which show how far the launch reaches. With `fold`, the launch is one row that
    stands for rows of that length."""
    (across, down, _), count = geometry.groups, geometry.group_count
    x, y, z = ((each - 1) // 2 for each in geometry.groups)
    middle, last = x + across * (y + down * z), count - 1
    groups = [middle, middle + 1, middle + across, middle + across * down]
    groups += [0, last, last - 1, last - across, last - across - 1]
    if fold:
        groups += [middle + fold // geometry.local_size[0] + more for more in (0, 1)]
    return sorted({group for group in groups if 0 <= group < count})


def last_busy_groups(trace: Trace, command: int, geometry: Geometry) -> list[int]:
    """The corners of the work-groups that touch memory, by their first row and column. A launch
    may be rounded so far up that its own last ones do nothing."""

    def is_idle(stride: int, place: int) -> bool:
        group = [stride * place]
        return not len(touches_in(with_groups(trace, command, group), group))

    across, down, _ = geometry.groups
    right, bottom = (
        stride * bisect_left(range(1, count), True, key=partial(is_idle, stride))
        for stride, count in ((1, across), (across, down))
    )
    return [right, bottom, right + bottom]


def with_groups(trace: Trace, command: int, groups: list[int]) -> Dispatch:
    """The trace's own dispatch, or else one that ran these work-groups from the capture."""
    return _own_dispatch(trace, command) or groups_of_capture(trace, command, groups)


def needs_compiler(trace: Trace, command: int) -> bool:
    """Whether `with_groups` would have to build the kernel from its source."""
    shape = trace.commands.shape[command]
    program = NONE if shape == NONE else trace.shapes.program[shape]
    is_built = program != NONE and len(trace.programs[program].spirv) > 0
    return not is_built and _own_dispatch(trace, command) is None


def _own_dispatch(trace: Trace, command: int) -> Dispatch | None:
    """None if its capture can show more."""
    dispatch = trace.dispatch_of(command)
    is_partial = dispatch and not dispatch.has_every_group and trace.capture_of(command)
    return None if is_partial else dispatch


def touches_in(dispatch: Dispatch, groups: list[int]) -> Touches:
    spaces = (Space.GLOBAL, Space.CONSTANT)
    is_shared = np.array([each.space in spaces for each in dispatch.allocations], np.bool_)
    geometry, parts = dispatch.geometry, []
    for record, group in _records(dispatch, groups):
        lanes, batches = record.accesses.lane, record.batches
        first = group * geometry.lanes_per_group
        rows = np.flatnonzero((lanes >= first) & (lanes < first + geometry.lanes_per_group))
        batch = batch_of(record, rows)
        rows, batch = (each[is_shared[batches.allocation[batch]]] for each in (rows, batch))
        early = rank_among(batches.code[batch]) < _VISITS * geometry.group_size
        rows, batch = rows[early], batch[early]
        parts.append(
            Touches(
                allocation=batches.allocation[batch],
                code=batches.code[batch],
                lane=lanes[rows],
                offset=record.accesses.offset[rows],
                size=batches.size_bytes[batch],
            )
        )
    return Touches.concatenate(parts) if parts else Touches()


def rank_among(keys: np.ndarray) -> Ints:
    """For each key, how many equal ones come before it."""
    order, index = stable_order(keys), np.arange(len(keys))
    ranks = np.empty(len(keys), np.int64)
    ranks[order] = index - np.maximum.accumulate(index * changes(keys[order]))
    return ranks


def divisor_of_id(dispatch: Dispatch, group: int, code: dict[int, Instruction]) -> int:
    """What a work-group divided its global ids by, as `y = i / width` does; 0 if nothing."""
    rows = [row for row, each in code.items() if each.op in _DIVISIONS][:_MOST_DIVISIONS]
    for record, _ in _records(dispatch, [group]) if rows else ():
        from lanescope.replay.values import values_at  # which imports the interpreter

        for step, lane in _first_runs(record, rows, group):
            operands = [each.value for each in values_at(dispatch, step, lane).operands]
            if len(operands) == 2 and operands[0] == dispatch.geometry.item(lane)[0] > 0:
                return max(int(operands[1]), 0)
    return 0


def _first_runs(record: Dispatch, rows: Iterable[int], group: int) -> Iterator[tuple[int, int]]:
    """For each row of code, a step at which it first ran, and a lane of the work-group's if any."""
    runs = record.runs
    for row in rows:
        if len(found := np.flatnonzero((runs.code <= row) & (row < runs.code + runs.length))):
            step = int(runs.steps_before[found[0]]) + row - int(runs.code[found[0]]) + 1
            lanes = active_lanes(record, step)
            own = lanes[lanes // record.geometry.lanes_per_group == group]
            yield step, int((own if len(own) else lanes)[-1])


def _records(dispatch: Dispatch, groups: list[int]) -> Iterator[tuple[Dispatch, int]]:
    """Of a long work-group, the start and the end: it reads in one, and writes in the other."""
    for group in groups:
        if dispatch.summary is None:
            yield dispatch, group
        elif windows := windows_of(dispatch, group):
            for step in sorted({windows[0], windows[-1]}):
                yield detail_at(dispatch, step), group
