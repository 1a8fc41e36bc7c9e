"""Writes the device commands as CSV, by start time."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.api_trace import NO_TIME, CommandFlag, CommandKind
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE

HEADER = (
    *("id", "kind", "name", "device", "queue", "queue_name"),
    *("queued_ns", "submitted_ns", "start_ns", "end_ns", "duration_ns"),
    *("size_bytes", "global_size", "local_size", "note"),
)
_NOTES = {
    CommandFlag.SUSPECT: "impossible timestamps",
    CommandFlag.UNKNOWN_OUTCOME: "unknown outcome",
    CommandFlag.FAILED: "failed",
}
_BLOCK_ROWS = 16384
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec|march|april|june|july)"
# A formula, or what a spreadsheet would turn into a number, a date, a truth value or an error.
_NOT_TEXT = re.compile(
    rf"\s*([=+\-@#'＝＋－＠]|[\t\r\n]|[$€£(]?\.?\d[\d.,:/%e+\-) ]*([ap]m|{_MONTH}[\d\- ]*)?$"
    rf"|(true|false)\s*$|{_MONTH}[\- /]?\d[\d,\- /]*$)",
    re.IGNORECASE,
)


def as_text(name: str) -> str:
    """With an apostrophe in front, where a spreadsheet would otherwise evaluate or convert it."""
    return f"'{name}" if _NOT_TEXT.match(name) else name


def write_csv(trace: Trace, stream: BinaryIO, progress: Progress) -> None:
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    text = io.TextIOWrapper(stream, "utf-8-sig", "replace", newline="")
    # Names are always quoted, for those whose spreadsheet also splits at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(text).writerow(HEADER)
    names = _cells(trace.names)
    kinds = _cells([kind.name.lower().replace("_", "-") for kind in CommandKind])
    devices = _cells([trace.devices[queue.device].name for queue in trace.queues])
    queues = _cells([queue.name for queue in trace.queues])
    sizes = [_sizes(trace, column) for column in ("global", "local")]
    start = trace.commands.start_ns
    order = np.lexsort((start, start == NO_TIME))
    for first in range(0, len(order), _BLOCK_ROWS):
        progress(first / len(order))
        rows = order[first : first + _BLOCK_ROWS]
        block = trace.commands.take(rows)
        times = (block.queued_ns, block.submitted_ns, block.start_ns, block.end_ns)
        stamped = (block.start_ns != NO_TIME) & (block.end_ns != NO_TIME)
        notes = np.select([block.has(flag) for flag in _NOTES], list(_NOTES.values()), "")
        columns = (  # as in HEADER
            rows,
            kinds[block.kind],
            names[block.name],
            devices[block.queue],
            _known(block.queue, NONE),
            queues[block.queue],
            *(_known(time, NO_TIME) for time in times),
            _known(np.where(stamped, block.end_ns - block.start_ns, NO_TIME), NO_TIME),
            _known(block.size_bytes, 0),
            *(size[block.shape] for size in sizes),
            notes,
        )
        writer.writerows(zip(*(column.tolist() for column in columns), strict=True))
    text.detach()


def _cells(texts: Sequence[str]) -> NDArray[Any]:
    """With an empty one at the end, for NONE."""
    return np.array([*map(as_text, texts), ""], object)


def _known(column: NDArray[Any], unknown: int) -> NDArray[Any]:
    return np.where(column == unknown, "", column.astype(object))


def _sizes(trace: Trace, name: str) -> NDArray[Any]:
    axes = zip(*(getattr(trace.shapes, f"{name}_{axis}").tolist() for axis in "xyz"), strict=True)
    return _cells([f"{x}x{y or 1}x{z or 1}" if x else "" for x, y, z in axes])
