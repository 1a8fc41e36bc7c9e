"""Cuts a launch down to a box of work-groups that still shows a fault on a driver.

A box is launched with a global offset and a smaller size. Where there is source, macros give its
work-items the group ids and sizes that they had. The simulator then checks each box: it must write
what it wrote in the whole launch, or the expected output would not be true of it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lanescope.rerunning.judging import Simulated, simulate_capture
from lanescope.rerunning.reruns import with_outputs
from lanescope.sim.captured.buffers import allocations_of
from lanescope.sim.captured.reasons import rests_on_the_drivers_groups
from lanescope.sim.comparer.byte_kinds import written_bytes
from lanescope.trace.api_trace import Program, Shapes
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace

Box = tuple[range, ...]
"""Work-group ids along x, y and z."""

_REMARK = "/* Only some work-groups are launched. These let them see the whole launch. */\n"


class Cut(NamedTuple):
    box: Box
    trace: Trace  # in which the command launches only the box, and its capture expects that
    simulated: Simulated


class Cutter:
    def __init__(self, trace: Trace, command: int, whole: Simulated) -> None:
        self._trace, self._command, self._whole = trace, command, whole
        module = whole.job.module
        code = module.code_of(module.entry_point(whole.job.kernel))
        self._built_ins = {module.built_in(value) for each in code for value in each.used}

    def smallest(self, shows_fault: Callable[[Trace], bool]) -> Cut:
        """Bisects the end and then the start of each axis. Every box that it keeps was tried."""
        best = Cut(
            tuple(map(range, self._whole.dispatch.geometry.groups)), self._trace, self._whole
        )
        if rests_on_the_drivers_groups(self._trace, self._command, self._whole.job.module):
            return best  # Its work-groups are the driver's choice, and are not known.
        for axis in (2, 1, 0):
            for from_end in (True, False):
                ids = best.box[axis]
                too_few, enough = 0, len(ids)
                while enough - too_few > 1:
                    count = (too_few + enough) // 2
                    kept = ids[:count] if from_end else ids[-count:]
                    cut = self._cut((*best.box[:axis], kept, *best.box[axis + 1 :]))
                    if cut and shows_fault(cut.trace):
                        best, enough = cut, count
                    else:
                        too_few = count
        return best

    def _cut(self, box: Box) -> Cut | None:
        trace, capture = self._launching(box), self._trace.capture_of(self._command)
        assert capture is not None
        try:
            simulated = simulate_capture(trace, self._command)
        except InputError:
            return None
        dispatch, expected = simulated.dispatch, []
        if dispatch.faults and not self._whole.dispatch.faults:
            return None
        for index, row in allocations_of(capture, dispatch).items():
            written = written_bytes(dispatch, row)
            if (simulated.buffers[index].data != self._whole.buffers[index].data)[written].any():
                return None
            snapshot = capture.snapshots[index]
            expected.append(np.where(written, np.asarray(snapshot.after), snapshot.before))
        return Cut(box, replace(trace, captures=[with_outputs(capture, expected)]), simulated)

    def _launching(self, box: Box) -> Trace:
        trace, job = self._trace, self._whole.job
        columns = {"program": [len(trace.programs)]}
        axes = zip("xyz", box, job.global_size, job.local_size, job.offset, strict=True)
        for axis, ids, size, local, offset in axes:
            columns[f"offset_{axis}"] = [offset + ids.start * local]
            columns[f"global_{axis}"] = [min(ids.stop * local, size) - ids.start * local]
        rows = trace.commands.shape.copy()
        shape = trace.shapes.take(rows[[self._command]]).replace(**columns)
        rows[self._command] = len(trace.shapes)
        return replace(
            trace,
            programs=[*trace.programs, self._program(box)],
            shapes=Shapes.concatenate([trace.shapes, shape]),
            commands=trace.commands.replace(shape=rows),
        )

    def _program(self, box: Box) -> Program:
        program, geometry = self._trace.program_of(self._command), self._whole.dispatch.geometry
        assert program is not None
        first_ids = _by_axis([ids.start for ids in box])
        macros = {
            "WorkgroupId": f"get_group_id(d) (get_group_id(d) + {first_ids})",
            "NumWorkgroups": f"get_num_groups(d) {_by_axis(geometry.groups)}",
            "GlobalSize": f"get_global_size(d) {_by_axis(geometry.global_size)}",
            "GlobalOffset": f"get_global_offset(d) {_by_axis(geometry.offset)}",
        }
        lines = [f"#define {text}\n" for name, text in macros.items() if name in self._built_ins]
        if not (lines and program.source):
            return program
        head = "".join([_REMARK, *lines, "#line 1\n"])
        units = [replace(each, source=head + each.source) for each in program.units]
        return replace(program, source=head + program.source, units=units, spirv=b"")


def _by_axis(numbers: Sequence[int]) -> str:
    x, y, z = numbers
    return f"((size_t)((d) == 0 ? {x:d} : (d) == 1 ? {y:d} : {z:d}))"
