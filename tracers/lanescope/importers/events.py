"""A Chrome trace as columns, before any dialect has given it a meaning.

Names and tracks repeat, so a dialect looks at each distinct one in Python, and at rows in numpy.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lanescope.evidence.problems import ImportDamage
from lanescope.trace.api_trace import NO_TIME
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.table import NONE, Column, Table

Damage = Counter[type[ImportDamage]]
"""How much of each kind an import has dropped or repaired."""


def margin_ns(first_ns: int, last_ns: int) -> int:
    """How far outside a run's host calls a stamp may lie: twice the run, from 1 s up to a year,
    so that sums with it fit in 64 bits."""
    return min(max(2 * (last_ns - first_ns), 10**9), 365 * 86_400 * 10**9)


def earliest_ns(first_ns: int, last_ns: int) -> int:
    """For a command with no call, which may have been submitted before tracing began."""
    return first_ns - 30 * margin_ns(first_ns, last_ns)


class Label(NamedTuple):
    category: str
    name: str


class Track(NamedTuple):
    """Ids as the file writes them."""

    process: str
    thread: str


class Slices(Table):
    label = Column(np.int32)
    track = Column(np.int32)
    start_ns = Column(np.int64)
    end_ns = Column(np.int64, NO_TIME)


class Flows(Table):
    """The ends of arrows. Those with one `family` and `id` belong together."""

    family = Column(np.int32)
    id = Column(np.int64)
    track = Column(np.int32)
    time_ns = Column(np.int64)
    is_source = Column(np.bool_)


class Values(Table):
    """The integers under one key of `args`, by slice. A list gives several rows."""

    row = Column(np.int32)
    value = Column(np.int64)


@dataclass
class Events:
    slices: Slices
    labels: list[Label]
    tracks: list[Track]
    flows: Flows
    families: list[str]  # the flows' categories
    arguments: dict[str, Values]
    texts: list[str]  # that some arguments index
    thread_names: dict[Track, str]
    process_names: dict[str, str]
    notes: dict[str, list[dict[str, Any]]]  # the args of the other "M" events, by name
    header: Callable[[str], Any]
    damage: Damage
    not_drawn: Counter[str]
    allow_cancel: Callable[[], None] = lambda: None  # to call between long steps

    @cached_property
    def unstamped(self) -> Bools:
        """The slices that start at 0, a stamp that nothing set, if all others lie far from 0."""
        start_ns = self.slices.start_ns
        zero: Bools = start_ns == 0
        if zero.all() or not zero.any():
            return np.zeros_like(zero)
        others = self.slices.take(~zero)
        first_ns = int(others.start_ns.min())
        return zero & (earliest_ns(first_ns, int(others.end_ns.max(initial=first_ns))) > 0)

    def labelled(self, test: Callable[[Label], object]) -> Bools:
        """Which slices have a label that passes."""
        return np.array([bool(test(label)) for label in self.labels], bool)[self.slices.label]

    def named_ending(self, *endings: str) -> Bools:
        return self.labelled(lambda label: label.name.endswith(endings))

    def on_track(self, test: Callable[[Track], object]) -> Bools:
        return np.array([bool(test(track)) for track in self.tracks], bool)[self.slices.track]

    def by_track(self, values: Iterable[int], rows: Ints) -> Ints:
        """Gives each of the slices `rows` the value of its track."""
        return np.fromiter(values, np.int64)[self.slices.track[rows]]

    def process_of(self, rows: Ints) -> Ints:
        """A small number for each slice's process."""
        numbers: dict[str, int] = {}
        return self.by_track((numbers.setdefault(p, len(numbers)) for p, _ in self.tracks), rows)

    def by_label(self, value: Callable[[Label], int], rows: Ints) -> Ints:
        """Gives each of the slices `rows` the value of its label."""
        return np.fromiter(map(value, self.labels), np.int64)[self.slices.label[rows]]

    def values(self, key: str) -> Values:
        return self.arguments.get(key) or Values()

    def argument(self, key: str, rows: Ints, default: int = NONE, item: int = 0) -> Ints:
        """The value under `key` for each of the slices `rows`, or one item of it if a list."""
        values = self.values(key)
        if not len(values):
            return np.broadcast_to(np.int64(default), len(rows))
        at = np.minimum(values.row.searchsorted(rows.astype(np.int32)) + item, len(values) - 1)
        found = values.row[at] == rows
        if item:
            found &= values.row[np.maximum(at - item, 0)] == rows
        return np.where(found, values.value[at], default)

    def thread_name(self, track: Track) -> str:
        return self.thread_names.get(track, "")
