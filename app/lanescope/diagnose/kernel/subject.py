"""The dispatch that the rules examine, and the words in which they speak of it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Ints, numbered
from lanescope.replay.machine import device_of
from lanescope.trace.lanes import Dispatch, Fence, Space
from lanescope.trace.model import Trace
from lanescope.trace.scalars import scalar_in, type_of
from lanescope.trace.table import NONE


class Subject:
    def __init__(self, trace: Trace, dispatch: Dispatch) -> None:
        self.trace, self.dispatch = trace, dispatch
        self.geometry, self.device = dispatch.geometry, device_of(dispatch)
        self.is_shader = any(argument.binding for argument in dispatch.arguments)

    @cached_property
    def places(self) -> Ints:
        """For each row of code, its place: a number that the rows of one source line share."""
        code = self.dispatch.code
        line = np.where(code.line > 0, code.line, code.listing_line).astype(np.int64)
        # The listing is file 0, and a source that is not named (NONE) is file 1.
        file = np.where(code.line > 0, code.file.astype(np.int64) + 2, 0)
        return numbered(file, line, compact=True)[0]

    @property
    def group_size_is_assumed(self) -> bool:
        """The program left it to the driver, whose choice cannot be seen."""
        shape = self.trace.commands.shape[self.dispatch.command]
        return bool(shape != NONE and self.trace.shapes.local_x[shape] == 0)

    def line(self, code: int) -> str:
        """Such as 'line 12'."""
        if line := self.dispatch.code.line[code]:
            return f"line {line}"
        return f"line {self.dispatch.code.listing_line[code]} of the SPIR-V"

    def line_text(self, code: int) -> str:
        """Empty where the trace does not hold that source."""
        dispatch, rows = self.dispatch, self.dispatch.code
        text, line = dispatch.listing, rows.listing_line[code]
        if rows.line[code] and rows.file[code] != NONE:
            text, line = dispatch.sources[rows.file[code]].text, rows.line[code]
        return "".join(text.split("\n")[line - 1 : line])

    def item(self, lane: int) -> str:
        return f"work-item {self.geometry.item(lane)}"

    def element(self, allocation: int, offset_bytes: int) -> str:
        """Such as 'out[7]' or 'particles[3].mass'."""
        return scalar_in(self.dispatch.allocations[allocation], offset_bytes).name

    def is_local(self, allocation: int) -> bool:
        return self.dispatch.allocations[allocation].space == Space.LOCAL

    def fence_for(self, allocation: int) -> Fence:
        return Fence.LOCAL if self.is_local(allocation) else Fence.GLOBAL

    def barrier_for(self, allocation: int) -> str:
        """How the kernel's language spells the barrier that orders an allocation."""
        if self.is_shader:
            return "barrier()" if self.is_local(allocation) else "memoryBarrierBuffer(); barrier()"
        return f"barrier(CLK_{self.fence_for(allocation).name}_MEM_FENCE)"

    def finding(
        self,
        kind: str,
        severity: Severity,
        title: str,
        message: str,
        fix: str,
        *,
        codes: Sequence[int] = (),
        step: int | None = None,
        lanes: Sequence[int] = (),
        allocation: int = NONE,
        offset_bytes: int | None = None,
        count: int = 1,
        proven: bool = True,
        rests_on_group_size: bool = False,
        details: dict[str, Any] | None = None,
    ) -> Finding:
        """`step` is the dispatch's own, and belongs to the first of `codes` and of `lanes`."""
        dispatch, code = self.dispatch, self.dispatch.code
        if rests_on_group_size and self.group_size_is_assumed:
            size = " × ".join(map(str, self.geometry.local_size[: self.geometry.dimensions]))
            message += f" This assumes work-groups of {size}: the driver chose the real size."
            proven = False
        found = Finding(
            kind,
            severity,
            Confidence.PROVEN if proven else Confidence.LIKELY,
            title,
            message,
            fix,
            [dispatch.command],
            count=int(count),
            lines=list(dict.fromkeys(int(code.line[c] or code.listing_line[c]) for c in codes)),
            kernel=dispatch.kernel,
            line_texts=[self.line_text(c) for c in codes],
            work_items=[self.geometry.item(lane) for lane in lanes],
            details={"kernel": dispatch.kernel, **(details or {})},
        )
        if step is not None:
            found.step = self.trace.steps.before(dispatch.command) + int(step)
        if codes and code.line[codes[0]] and code.file[codes[0]] != NONE:
            found.file = dispatch.sources[code.file[codes[0]]].name
        if lanes:
            found.details["lane"] = int(lanes[0])
        if allocation != NONE:
            memory = dispatch.allocations[allocation]
            found.buffer = memory.name
            found.details |= {"allocation": int(allocation), "space": memory.space.value}
            if offset_bytes is not None:
                found.element = int(offset_bytes) // type_of(memory)[0].itemsize
                found.details["offset_bytes"] = int(offset_bytes)
        return found
