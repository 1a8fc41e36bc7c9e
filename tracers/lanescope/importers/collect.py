"""Gathers parsed events into columns, so that no Python object is kept for any one of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress, repeat
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lanescope.importers.damage import Damage
from lanescope.importers.events import Events, Flows, Label, Slices, Track, Values
from lanescope.importers.numbers import Integers, integers, nanoseconds, whole_number
from lanescope.importers.pairing import pair_ends
from lanescope.importers.scan import Event, Scanner
from lanescope.trace.run import NO_TIME
from lanescope.trace.table import Table

AnyTable = TypeVar("AnyTable", bound=Table)

TIME_ARGUMENTS = frozenset({"appended", "submitted"})
"""Keys of `args` that hold microseconds as text, or nanoseconds as an integer."""

_NOT_DRAWN = {"i": "instant", "I": "instant", "R": "instant", "n": "instant", "C": "counter"}
_NO_ARGUMENTS: dict[str, Any] = {}
# unitrace repeats each flow's id in its category, which would make every category distinct.
_ID_IN_CATEGORY = re.compile(r"(?<=Flow_[HD]2[DH])_\d+")


class Numbering(dict[Hashable, int]):
    """Numbers keys in the order in which they are first looked up."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]

    def of(self, *columns: Sequence[Any]) -> NDArray[np.int32]:
        """Numbers the rows of some columns."""
        try:
            return self._of(zip(*columns, strict=True), len(columns[0]))
        except TypeError:  # a list or an object where a name should be
            return self._of(zip(*(map(_text, c) for c in columns), strict=True), len(columns[0]))

    def _of(self, keys: Iterable[Hashable], count: int) -> NDArray[np.int32]:
        return np.fromiter(map(self.__getitem__, keys), np.int32, count)


def collect(scanner: Scanner, wanted: frozenset[str], damage: Counter[Damage]) -> Events:
    """Reads all events. Of each slice's `args`, only the keys in `wanted` are kept."""
    collector = _Collector(wanted, damage)
    for batch in scanner.batches():
        collector.add(batch)
    return collector.finish(scanner)


class _Collector:
    def __init__(self, wanted: frozenset[str], damage: Counter[Damage]) -> None:
        self.wanted = wanted
        self.damage = damage
        self.labels, self.tracks, self.families = Numbering(), Numbering(), Numbering()
        self.stacks, self.flow_ids = Numbering(), Numbering()
        self.slices: list[Slices] = []
        self.slice_count = 0
        self.flows: list[Flows] = []
        self.arguments: dict[str, list[Values]] = defaultdict(list)
        self.halves: list[Integers] = []  # rows of: stack, time, slice (or -1 for an end)
        self.metadata: dict[str, dict[Track, dict[str, Any]]] = defaultdict(dict)
        self.not_drawn: Counter[str] = Counter()

    def add(self, events: list[Any]) -> None:
        try:
            phases = _column(events, "ph")
            distinct = set(phases)
        except TypeError:
            events = [event if isinstance(event, dict) else {"ph": None} for event in events]
            phases = [ph if isinstance(ph, str) else None for ph in _column(events, "ph")]
            distinct = set(phases)

        def having(*wanted: Any) -> list[Event]:
            if distinct.isdisjoint(wanted):
                return []
            if distinct.issubset(wanted):
                return events
            return list(compress(events, map(frozenset(wanted).__contains__, phases)))

        self._add_complete(having("X"))
        self._add_halves(having("B", "E", "b", "e"))
        self._add_flows(having("s", "t", "f"))
        for event in having("M"):
            track = Track(_text(event.get("pid")), _text(event.get("tid")))
            arguments = event.get("args")
            self.metadata[_text(event.get("name"))][track] = (
                arguments if isinstance(arguments, dict) else {}
            )
        # Some writers close the array with an empty object.
        self.damage[Damage.NOT_AN_EVENT] += sum(map(bool, having(None)))
        for phase in distinct.difference("XBEbestfM", [None]):
            self.not_drawn[_NOT_DRAWN.get(phase, "other")] += phases.count(phase)

    def _timed(self, events: list[Event], *keys: str) -> tuple[list[Event], list[Integers]]:
        """The events that have a time under each key, and those times."""
        if not events:
            return events, []
        times = [nanoseconds(_column(events, key)) for key in keys]
        good = np.logical_and.reduce([column != NO_TIME for column in times])
        if good.all():
            return events, times
        self.damage[Damage.NO_TIME] += int((~good).sum())
        return list(compress(events, good)), [column[good] for column in times]

    def _add_complete(self, events: list[Event]) -> None:
        events, times = self._timed(events, "ts", "dur")
        if events:
            self._add_slices(events, times[0], times[0] + times[1])

    def _add_halves(self, events: list[Event]) -> None:
        events, times = self._timed(events, "ts")
        if not events:
            return
        for event in events:
            if event["ph"] in "be":  # these pair by id, and are on no thread
                event["stack"] = f"{event.get('cat')} {event.get('id', event.get('id2'))}"
                event["tid"] = _text(event.get("cat")) or "async"
        stack = self.stacks.of(*(_column(events, key) for key in ("pid", "tid", "stack")))
        begins = np.array([event["ph"] in "Bb" for event in events])
        row = np.where(begins, self.slice_count + np.cumsum(begins) - 1, -1)
        self.halves.append(np.stack([stack, times[0], row]))
        start = times[0][begins]
        self._add_slices(list(compress(events, begins)), start, np.full_like(start, NO_TIME))

    def _add_slices(self, events: list[Event], start: Integers, end: Integers) -> None:
        label = self.labels.of(_column(events, "cat"), _column(events, "name"))
        track = self.tracks.of(_column(events, "pid"), _column(events, "tid"))
        self.slices.append(Slices(label=label, track=track, start_ns=start, end_ns=end))
        rows = np.arange(self.slice_count, self.slice_count + len(events))
        self.slice_count += len(events)

        arguments = _column(events, "args", _NO_ARGUMENTS)
        if set(map(type, arguments)) != {dict}:
            arguments = [args if type(args) is dict else _NO_ARGUMENTS for args in arguments]
        for key in self.wanted.intersection(set().union(*arguments)):
            values = _column(arguments, key)
            if key in TIME_ARGUMENTS:
                values = [int(nanoseconds([v])[0]) if type(v) is str else v for v in values]
            row, value = integers(rows, values)
            self.arguments[key].append(Values(row=row, value=value))

    def _add_flows(self, events: list[Event]) -> None:
        events, times = self._timed(events, "ts")
        if not events:
            return
        ids = _column(events, "id")
        try:
            numbers = np.fromiter(ids, np.int64)
        except (ValueError, TypeError, OverflowError):
            numbers = np.array([whole_number(id, -1) for id in ids], np.int64)
            for at in np.flatnonzero(numbers < 0):
                numbers[at] = -2 - self.flow_ids[_text(ids[at])]
        categories = "\n".join(map(repr, _column(events, "cat", "")))
        self.flows.append(
            Flows(
                family=self.families.of(_ID_IN_CATEGORY.sub("", categories).split("\n")),
                id=numbers,
                track=self.tracks.of(_column(events, "pid"), _column(events, "tid")),
                time_ns=times[0],
                is_source=[phase == "s" for phase in _column(events, "ph")],
            )
        )

    def finish(self, scanner: Scanner) -> Events:
        slices, flows = _drain(Slices, self.slices), _drain(Flows, self.flows)
        if self.halves:
            stack, time, row = np.concatenate(self.halves, axis=1)
            begins, ends = pair_ends(stack, time, row >= 0)
            if len(begins):
                slices.end_ns[row[begins]] = time[ends]
            self.damage[Damage.UNCLOSED] += int((row >= 0).sum()) - len(begins)
            self.damage[Damage.UNOPENED] += int((row < 0).sum()) - len(ends)

        # One file may spell a thread both as 7 and as "7".
        tracks = Numbering()
        spelled = [tracks[Track(*texts)] for texts in _texts(self.tracks)]
        renumber = np.array(spelled, np.int32)
        return Events(
            slices=slices.replace(track=renumber[slices.track]),
            labels=[Label(*texts) for texts in _texts(self.labels)],
            tracks=[Track(*texts) for texts in _texts(tracks)],
            flows=flows.replace(track=renumber[flows.track]),
            families=[texts[0].strip("'") for texts in _texts(self.families)],
            arguments={key: _drain(Values, parts) for key, parts in self.arguments.items()},
            metadata=dict(self.metadata),
            header=scanner.header,
            damage=self.damage,
            not_drawn=self.not_drawn,
        )


def _column(events: Iterable[Event], key: str, default: Any = None) -> list[Any]:
    return list(map(dict.get, events, repeat(key), repeat(default)))


def _text(value: Any) -> str:
    text = "" if value is None else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def _texts(keys: Iterable[Any]) -> Iterable[list[str]]:
    return ([_text(part) for part in key] for key in keys)


def _drain(kind: type[AnyTable], parts: list[AnyTable]) -> AnyTable:
    whole = kind.concatenate(parts)
    parts.clear()
    return whole
