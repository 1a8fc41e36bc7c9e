"""The two ends of a transfer: where their bytes lie, and what the trace saw of them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.compare.host_data import steady_host_data
from lanescope.trace.api_trace import Access, CommandKind, Uses
from lanescope.trace.arrays import Bytes
from lanescope.trace.captures import Box, Payload
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


@dataclass
class End:
    """In plain host memory it has no buffer, and its bytes were kept side by side."""

    buffer: int
    start: int
    box: Box
    seen: Bytes | None  # the whole span, gaps included

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.box.span_bytes)

    def gather(self, span: NDArray[Any]) -> NDArray[Any]:
        """The bytes, or their flags, that the transfer moves."""
        return self.box.within(span).flatten()

    def spread(self, moved: NDArray[Any] | int, span: NDArray[Any]) -> NDArray[Any]:
        """Puts the moved bytes, or their flags, in their places in `span`."""
        within = self.box.within(span)
        within[...] = moved if isinstance(moved, int) else moved.reshape(within.shape)
        return span


class Ends:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._payloads, self._ends = _by_command(trace.payloads), _by_command(trace.transfer_ends)
        self._host_data = _by_command(steady_host_data(trace))

    def of(self, command: int, uses: Uses) -> tuple[End, End] | None:
        """The source and the target. None if the trace does not say where they lie."""
        target = self._end(command, uses, Access.WRITE)
        source = self._end(command, uses, Access.READ) if target else None
        return (source, target) if source and target else None

    def _end(self, command: int, uses: Uses, way: Access) -> End | None:
        size, uses = int(self._trace.commands.size_bytes[command]), uses.take(uses.access == way)
        row = Box.row(command, way == Access.WRITE, size)
        is_fill = self._trace.commands.kind[command] == CommandKind.FILL
        if not len(uses):
            kept = (self._payloads if is_fill else self._host_data)[command]
            data = [
                np.resize(each.data, size) for each in kept if is_fill or each.size_bytes == size
            ]
            return End(NONE, 0, row, next(iter(data), None))
        box = self._trace.box_of(command, row.written) or row
        buffer, start = int(uses.buffer[0]), int(uses.offset_bytes[0])
        fits = start + box.span_bytes <= self._trace.buffers.size_bytes[buffer]
        moves_all = box.size_bytes == size <= box.span_bytes
        if len(uses) > 1 or not (fits and moves_all and box.span_bytes == uses.size_bytes[0]):
            return None
        uploads = self._payloads[command] if row.written and not is_fill else []
        own = (each for each in self._ends[command] + uploads if each.buffer == buffer)
        parts = (each.part(start, box.span_bytes) for each in own)  # An image's has whole rows.
        return End(buffer, start, box, next((each for each in parts if each is not None), None))


def _by_command(payloads: Iterable[Payload]) -> dict[int, list[Payload]]:
    found = defaultdict(list)
    for each in payloads:
        found[each.command].append(each)
    return found
