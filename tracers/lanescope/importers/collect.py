"""Gathers parsed events into columns, so that no Python object is kept for any one of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import compress, repeat
from operator import attrgetter
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence import problems
from lanescope.importers.events import Damage, Events, Flows, Label, Slices, Track, Values
from lanescope.importers.numbers import integers, nanoseconds, whole_number
from lanescope.importers.python_stacks import CALL_STACK
from lanescope.importers.scan import AnyEvent, Event
from lanescope.trace.api_trace import NO_TIME
from lanescope.trace.arrays import Ints
from lanescope.trace.joins import pair_ends
from lanescope.trace.table import Table

AnyTable = TypeVar("AnyTable", bound=Table)

TIME_ARGUMENTS = frozenset({"appended", "submitted"})
"""Keys of `args` that hold microseconds as text, or nanoseconds as an integer."""

TEXT_ARGUMENTS = frozenset({CALL_STACK})
"""Keys whose text is kept, as an index into `Events.texts`."""

_NOT_DRAWN = {"i": "instant", "I": "instant", "R": "instant", "n": "instant", "C": "counter"}
_WHOLE_POINT = re.compile(r"^(-?\d+)\.0$")
# unitrace repeats each flow's id in its category, which would make every category distinct.
_ID_IN_CATEGORY = re.compile(r"(?<=Flow_[HD]2[DH])_\d+")


class Numbering(dict[Hashable, int]):
    """Numbers keys in the order in which they are first looked up."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]

    def of(self, events: list[AnyEvent], key: Callable[[AnyEvent], Any]) -> NDArray[np.int32]:
        try:
            return np.fromiter(map(self.__getitem__, map(key, events)), np.int32, len(events))
        except TypeError:  # a list or an object where a name should be
            return self.of(events, lambda event: tuple(map(_text, key(event))))


Unpackers = Mapping[str, Callable[[str], dict[str, object]]]
"""For keys of `args` whose text packs several figures: a way to make keys of those."""


class EventSource(Protocol):
    def batches(self) -> Iterator[list[AnyEvent]]: ...
    def header(self, key: str) -> Any: ...


def collect(
    scanner: EventSource, wanted: frozenset[str], packed: Unpackers, damage: Damage
) -> Events:
    """Reads all events. Of each slice's `args`, only the keys in `wanted` are kept."""
    collector = _Collector(wanted, packed, damage)
    for batch in scanner.batches():
        collector.add(batch)
    return collector.finish(scanner)


class _Collector:
    def __init__(self, wanted: frozenset[str], packed: Unpackers, damage: Damage) -> None:
        self.wanted = wanted
        self.packed = {key: lru_cache(4096)(unpack) for key, unpack in packed.items()}
        self.damage = damage
        # One look-up for each event is the cheapest: its category, name, process and thread.
        self.kinds, self.flow_kinds = Numbering(), Numbering()
        self.stacks, self.flow_ids = Numbering(), Numbering()
        self.texts = Numbering()
        self.slices: list[Slices] = []  # until the end, `label` holds the kind
        self.slice_count = 0
        self.flows: list[Flows] = []
        self.arguments: dict[str, list[Values]] = defaultdict(list)
        self.halves: list[Ints] = []  # rows of: stack, time, slice (or -1 for an end)
        self.thread_names: dict[Track, str] = {}
        self.process_names: dict[str, str] = {}
        self.notes: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.not_drawn: Counter[str] = Counter()

    def add(self, events: list[AnyEvent]) -> None:
        phases = [event.ph for event in events]
        distinct = set(phases)

        def having(*wanted: Any) -> list[AnyEvent]:
            if distinct.isdisjoint(wanted):
                return []
            if distinct.issubset(wanted):
                return events
            return list(compress(events, map(frozenset(wanted).__contains__, phases)))

        self._add_complete(having("X"))
        self._add_halves(having("B", "E", "b", "e"))
        self._add_flows(having("s", "t", "f"))
        for event in having("M"):
            self._add_metadata(event)
        # Some writers close the array with an empty object.
        self.damage[problems.NotEvents] += sum(event != Event() for event in having(None))
        for phase in distinct.difference("XBEbestfM", [None]):
            self.not_drawn[_NOT_DRAWN.get(phase or "", "other")] += phases.count(phase)

    def _add_metadata(self, event: AnyEvent) -> None:
        track, arguments = _track(event.pid, event.tid), event.args or {}
        match _text(event.name):
            case "thread_name":
                self.thread_names[track] = _text(arguments.get("name")).strip()
            case "process_name":
                self.process_names[track.process] = _text(arguments.get("name"))
            case name:
                self.notes[name].append(arguments)

    def _timed(self, events: list[AnyEvent], *more: list[Any]) -> tuple[list[AnyEvent], list[Ints]]:
        """The events that have a `ts` and a time in each of `more`, and those times."""
        if not events:
            return events, []
        times = [nanoseconds(column) for column in ([event.ts for event in events], *more)]
        good = np.logical_and.reduce([column != NO_TIME for column in times])
        if good.all():
            return events, times
        self.damage[problems.UntimedEvents] += int((~good).sum())
        return list(compress(events, good)), [column[good] for column in times]

    def _add_complete(self, events: list[AnyEvent]) -> None:
        events, times = self._timed(events, [event.dur for event in events])
        if events:
            self._add_slices(events, times[0], times[0] + times[1])

    def _add_halves(self, events: list[AnyEvent]) -> None:
        events, times = self._timed(events)
        if not events:
            return
        for event in events:
            if event.ph in ("b", "e"):  # these pair by category and id, and are on no thread
                event.tid, event.id = _text(event.cat) or "async", event.id or event.id2
            else:
                event.id = None
        stack = self.stacks.of(events, attrgetter("pid", "tid", "id"))
        begins = np.array([event.ph in ("B", "b") for event in events])
        row = np.where(begins, self.slice_count + np.cumsum(begins) - 1, -1)
        self.halves.append(np.stack([stack, times[0], row]))
        start = times[0][begins]
        self._add_slices(list(compress(events, begins)), start, np.full_like(start, NO_TIME))

    def _add_slices(self, events: list[AnyEvent], start: Ints, end: Ints) -> None:
        kind = self.kinds.of(events, attrgetter("cat", "name", "pid", "tid"))
        self.slices.append(Slices(label=kind, start_ns=start, end_ns=end))
        rows = np.arange(self.slice_count, self.slice_count + len(events))
        self.slice_count += len(events)

        arguments: list[Any] = [event.args or () for event in events]
        if not any(arguments):
            return
        # Those of one size mostly have the same keys, so few look-ups find nothing.
        sizes = np.fromiter(map(len, arguments), np.int64, len(arguments))
        for size in np.flatnonzero(np.bincount(sizes)[1:]) + 1:
            alike = sizes == size
            self._add_arguments(rows[alike], list(compress(arguments, alike.tolist())))

    def _add_arguments(self, rows: Ints, arguments: list[dict[str, Any]]) -> None:
        keys = set[str]().union(*arguments)
        for key in keys.intersection(self.packed):
            for each in arguments:
                if isinstance(text := each.get(key), str):
                    each.update(self.packed[key](text))
                    keys.update(each)
        for key in self.wanted & keys:
            values = list(map(dict.get, arguments, repeat(key)))
            if key in TIME_ARGUMENTS:
                values = [int(nanoseconds([v])[0]) if type(v) is str else v for v in values]
            elif key in TEXT_ARGUMENTS:
                values = [self.texts[v] if type(v) is str else None for v in values]
            row, value = integers(rows, values)
            self.arguments[key].append(Values(row=row, value=value))

    def _add_flows(self, events: list[AnyEvent]) -> None:
        events, times = self._timed(events)
        if not events:
            return
        ids = [event.id for event in events]
        try:
            numbers = np.fromiter(ids, np.int64)
        except (ValueError, TypeError, OverflowError):
            numbers = np.array([whole_number(id, -1) for id in ids], np.int64)
            # Ids that are no numbers get negative ones, below NONE.
            for at in np.flatnonzero(numbers < 0):
                numbers[at] = -2 - self.flow_ids[_text(ids[at])]
        if "Flow_" in f"{events[0].cat} {events[-1].cat}":
            for event in events:
                event.cat = _ID_IN_CATEGORY.sub("", _text(event.cat))
        kind = self.flow_kinds.of(events, attrgetter("cat", "ph", "pid", "tid"))
        self.flows.append(Flows(family=kind, id=numbers, time_ns=times[0]))

    def _close_slices(self, slices: Slices) -> None:
        """Gives each slice that a "B" or "b" began the time of its end event."""
        # As text, as for tracks. Keys that were objects are so already, and their neighbours too.
        stacks = Numbering()
        merged = np.array([stacks[_track(pid, tid), id] for pid, tid, id in _texts(self.stacks)])
        stack, time, row = np.concatenate(self.halves, axis=1)
        begins, ends = pair_ends(merged[stack], time, row >= 0)
        if len(begins):
            slices.end_ns[row[begins]] = time[ends]
        self.damage[problems.UnclosedSlices] += int((row >= 0).sum()) - len(begins)
        self.damage[problems.UnopenedSlices] += int((row < 0).sum()) - len(ends)

    def finish(self, scanner: EventSource) -> Events:
        slices, flows = _drain(Slices, self.slices), _drain(Flows, self.flows)
        if self.halves:
            self._close_slices(slices)

        # As text, since one file may write a thread both as 7 and as "7".
        labels, tracks, families = Numbering(), Numbering(), Numbering()
        kinds = [(labels[c, n], tracks[_track(p, t)]) for c, n, p, t in _texts(self.kinds)]
        label, track = np.array(kinds, np.int32).reshape(-1, 2).T
        flow_kinds = [
            (families[_ID_IN_CATEGORY.sub("", category)], phase == "s", tracks[_track(pid, tid)])
            for category, phase, pid, tid in _texts(self.flow_kinds)
        ]
        family, is_source, flow_track = np.array(flow_kinds, np.int32).reshape(-1, 3).T
        return Events(
            slices=slices.replace(label=label[slices.label], track=track[slices.label]),
            labels=[Label(*texts) for texts in _texts(labels)],
            tracks=[Track(*texts) for texts in _texts(tracks)],
            flows=flows.replace(
                family=family[flows.family],
                is_source=is_source[flows.family],
                track=flow_track[flows.family],
            ),
            families=list(map(str, families)),
            arguments={
                key: _by_row(_drain(Values, parts)) for key, parts in self.arguments.items()
            },
            texts=list(map(str, self.texts)),
            thread_names=self.thread_names,
            process_names=self.process_names,
            notes=dict(self.notes),
            header=scanner.header,
            damage=self.damage,
            not_drawn=self.not_drawn,
        )


def _text(value: Any) -> str:
    text = "" if value is None else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def _track(pid: Any, tid: Any) -> Track:
    """Tools that hold every number as a float write 7 as 7.0."""
    return Track(*(_WHOLE_POINT.sub(r"\1", _text(id)) for id in (pid, tid)))


def _texts(keys: Iterable[Any]) -> Iterable[list[str]]:
    return ([_text(part) for part in key] for key in keys)


def _by_row(values: Values) -> Values:
    if (values.row[1:] >= values.row[:-1]).all():
        return values
    return values.take(np.argsort(values.row, kind="stable"))


def _drain(kind: type[AnyTable], parts: list[AnyTable]) -> AnyTable:
    whole = kind.concatenate(parts)
    parts.clear()
    return whole
