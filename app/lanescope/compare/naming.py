"""How comparisons speak of commands, launches and queues."""

from collections import Counter

import numpy as np

from lanescope.trace.model import Trace
from lanescope.trace.run import CommandKind
from lanescope.trace.table import NONE
from lanescope.wording.units import counted, size

_QUEUE_NOUNS = {True: "in-order queue", False: "out-of-order queue", None: "queue"}


def sort_name(trace: Trace, command: int) -> str:
    """A kernel's name, or a transfer's kind."""
    kind = CommandKind(trace.commands.kind[command])
    return trace.command_name(command) if kind == CommandKind.KERNEL else kind.name.lower()


def spelled_shape(trace: Trace, command: int, which: str = "global") -> str:
    """The `global` or `local` size or the `offset`, such as '512 × 8'; empty if not known."""
    if (shape := trace.commands.shape[command]) == NONE:
        return ""
    sizes = [int(getattr(trace.shapes, f"{which}_{axis}")[shape]) for axis in "xyz"]
    unused = 0 if which == "offset" else 1  # what a dimension that is not used holds
    while len(sizes) > 1 and sizes[-1] <= unused:
        sizes.pop()
    return " × ".join(f"{each:,}" for each in sizes) if any(sizes) or which == "offset" else ""


def spelled_size(trace: Trace, command: int) -> str:
    size_bytes = int(trace.commands.size_bytes[command])
    return spelled_shape(trace, command) or (size(size_bytes) if size_bytes else "")


def queue_orders(trace: Trace) -> list[bool | None]:
    """`Queue.in_order`, for each queue that ran anything."""
    commands = trace.commands
    used = np.flatnonzero(np.bincount(commands.queue[commands.ran()] + 1)[1:])
    return [trace.queues[queue].in_order for queue in used]


def spelled_queues(orders: list[bool | None]) -> str:
    counts = Counter(_QUEUE_NOUNS[each] for each in orders)
    return " and ".join(counted(count, noun) for noun, count in sorted(counts.items()))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
