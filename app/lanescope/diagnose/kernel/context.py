"""The dispatch that the rules examine, and how a rule's evidence becomes a finding."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from lanescope.devices.model import device_of
from lanescope.diagnose.finding import Finding, Severity
from lanescope.evidence import Caveat
from lanescope.evidence.kernel import AssumedGroupSize, KernelEvidence
from lanescope.evidence.kernel_faults import BadMask
from lanescope.trace.arrays import Ints, numbered
from lanescope.trace.counts import counters_of
from lanescope.trace.lanes import CodeKind, Dispatch, Fence, SourceFile, Space
from lanescope.trace.model import Trace
from lanescope.trace.scalars import scalar_in, type_of
from lanescope.trace.table import NONE
from lanescope.wording.dialects import GLSL, OPENCL, dialect_of


class KernelContext:
    """`dispatch` is `whole`, or a detail of it."""

    def __init__(self, trace: Trace, dispatch: Dispatch, whole: Dispatch | None = None) -> None:
        self.trace, self.dispatch, self.whole = trace, dispatch, whole or dispatch
        self.geometry, self.device = dispatch.geometry, device_of(dispatch)
        is_shader = any(argument.binding for argument in dispatch.arguments)
        self.dialect = (
            dialect_of(dispatch.language) if dispatch.language else GLSL if is_shader else OPENCL
        )

    def of(self, detail: Dispatch) -> "KernelContext":
        return self if detail is self.dispatch else KernelContext(self.trace, detail, self.whole)

    @property
    def sees_every_access(self) -> bool:
        summary = self.whole.summary
        return summary is None or len(self.dispatch.accesses) == summary.groups.accesses.sum()

    @cached_property
    def has_barriers(self) -> bool:
        waits = np.isin(self.whole.code.kind, (CodeKind.BARRIER, CodeKind.COLLECTIVE))
        return bool(waits.any() and counters_of(self.whole).runs[waits].any())

    @cached_property
    def line_ids(self) -> Ints:
        """For each row of code, a number that only the rows of its file and line share."""
        code = self.dispatch.code
        line = np.where(code.line > 0, code.line, code.listing_line).astype(np.int64)
        # The listing is file 0, and a source that is not named (NONE) is file 1.
        file = np.where(code.line > 0, code.file.astype(np.int64) + 2, 0)
        return numbered(file, line, compact=True)[0]

    def is_local(self, allocation: int) -> bool:
        return self.dispatch.allocations[allocation].space == Space.LOCAL

    @cached_property
    def _fences(self) -> list[Fence]:
        return self.dispatch.fences()

    def fence_for(self, allocation: int) -> Fence:
        return self._fences[allocation]

    def is_image(self, allocation: int, code: int) -> bool:
        """Whether a row of code has it as an image. It may be a buffer to other rows."""
        fence, line = self.fence_for(allocation), int(self.dispatch.code.listing_line[code])
        if fence != Fence.IMAGE | Fence.GLOBAL:
            return fence == Fence.IMAGE
        return "OpImage" in "".join(self.dispatch.listing.split("\n")[line - 1 : line])

    def trace_step(self, step: int) -> int:
        """From the dispatch's own numbering to the whole trace's."""
        return self.trace.steps.before(self.dispatch.command) + int(step)

    @property
    def has_calls_apart(self) -> bool:
        """Whether calls of a warp function that a GPU would join were run apart."""
        causes = (fault.evidence for fault in self.whole.faults)
        return any(isinstance(each, BadMask) and each.may_meet for each in causes)

    def group_size_caveats(self) -> list[Caveat]:
        """For a finding that rests on the work-group size, which a driver may choose unseen."""
        shape = self.trace.commands.shape[self.dispatch.command]
        if shape == NONE or self.trace.shapes.local_x[shape] != 0:
            return []
        return [AssumedGroupSize(local_size=self.geometry.local_size[: self.geometry.dimensions])]

    def finding(
        self,
        evidence: KernelEvidence,
        severity: Severity,
        caveats: Sequence[Caveat] = (),
        *,
        step: int,
        codes: Sequence[int] = (),
        lanes: Sequence[int] = (),
        allocation: int = NONE,
        offset_bytes: int | None = None,
        count: int = 1,
    ) -> Finding:
        """Adds where it is to a rule's evidence.

        `step` is the dispatch's own, and belongs to the first of `codes` and of `lanes`.
        """
        dispatch = self.dispatch
        evidence = replace(
            evidence,
            kernel=dispatch.kernel,
            lines=tuple(dict.fromkeys(dispatch.code.line_of(code) for code in codes)),
            work_items=tuple(self.geometry.item(lane) for lane in lanes),
            lane=int(lanes[0]) if lanes else None,
        )
        buffer, element, made_by = None, None, NONE
        if allocation != NONE:
            memory = dispatch.allocations[allocation]
            buffer = memory.name
            made_by = NONE if memory.buffer == NONE else int(self.trace.buffers.call[memory.buffer])
            space = "image" if codes and self.is_image(allocation, codes[0]) else memory.space.value
            evidence = replace(evidence, allocation=int(allocation), memory=buffer, space=space)
            if offset_bytes is not None:
                element = offset_bytes // type_of(memory)[0].itemsize
                name = scalar_in(memory, offset_bytes).name
                evidence = replace(evidence, offset_bytes=offset_bytes, element_name=name)
        source = self._source_of(codes[0]) if codes else None
        return Finding(
            evidence,
            severity,
            list(caveats),
            self.dialect,
            commands=[dispatch.command],
            count=int(count),
            kernel=dispatch.kernel,
            step=self.trace_step(step),
            file=source.name if source else None,
            lines=list(dict.fromkeys(line.number for line in evidence.lines)),
            line_texts=[self._text_of(code) for code in codes],
            work_items=list(evidence.work_items),
            buffer=buffer,
            buffer_call=made_by,
            element=element,
        )

    def _source_of(self, code: int) -> SourceFile | None:
        file, line = self.dispatch.code.file[code], self.dispatch.code.line[code]
        return self.dispatch.sources[int(file)] if line and file != NONE else None

    def _text_of(self, code: int) -> str:
        """Of its source line, or else of its line in the listing."""
        rows, source = self.dispatch.code, self._source_of(code)
        text = source.text if source else self.dispatch.listing
        line = int(rows.line[code] if source else rows.listing_line[code])
        return "".join(text.split("\n")[line - 1 : line])
