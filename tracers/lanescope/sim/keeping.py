"""Keeps what was last simulated on demand, within one bound for all the traces that are open."""

import threading
from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary, ref

from lanescope.trace.derived import derived
from lanescope.trace.lanes import FULL_TABLES, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import Table

MOST_DETAILS = 24
MOST_BYTES = 192 << 20  # of their tables; their indexes take about as much again


class _Details:
    """One owner's. They go with it, and one that is still in use is found even once dropped."""

    def __init__(self) -> None:
        self.kept: dict[Hashable, Dispatch] = {}
        self.alive: WeakValueDictionary[Hashable, Dispatch] = WeakValueDictionary()


_sizes: dict[tuple[ref[_Details], Hashable], int] = {}  # the least recently used first
_lock = threading.Lock()


def kept(owner: Dispatch | Trace, key: Hashable, make: Callable[[], Dispatch]) -> Dispatch:
    """Two threads may both make a detail, and then both get the first."""
    details = _details_of(owner)
    detail = details.alive.get(key) or make()
    with _lock:
        detail = details.kept[key] = details.alive.setdefault(key, detail)
        entry = ref(details), key
        _sizes[entry] = _sizes.pop(entry, 0) or _bytes_of(detail)
        while len(_sizes) > 1 and (len(_sizes) > MOST_DETAILS or sum(_sizes.values()) > MOST_BYTES):
            holder, oldest = next(iter(_sizes))
            del _sizes[holder, oldest]
            if (others := holder()) is not None:
                del others.kept[oldest]
    return detail


@derived()
def _details_of(owner: Dispatch | Trace) -> _Details:
    return _Details()


def _bytes_of(detail: Dispatch) -> int:
    """A whole dispatch has its own copy of its memory, as it began and as it ended."""
    parts = [] if detail.summary else [getattr(detail, name) for name in FULL_TABLES]
    tables = sum(len(p) * p.row_bytes() if isinstance(p, Table) else p.nbytes for p in parts)
    return tables + (0 if detail.window else 2 * sum(a.size_bytes for a in detail.allocations))
