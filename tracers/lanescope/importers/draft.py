"""A trace under construction: the steps that every dialect takes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lanescope.evidence import problems
from lanescope.importers.api_names import Work, call_kind
from lanescope.importers.events import Events, Label, Track
from lanescope.importers.numbers import whole_number
from lanescope.trace.api_trace import (
    NO_TIME,
    CallKind,
    Calls,
    CommandFlag,
    CommandKind,
    Commands,
    Device,
    Queue,
    Shapes,
    Thread,
)
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.joins import Keys, distinct_rows, find, follow, latest
from lanescope.trace.model import Names, Source, Trace
from lanescope.trace.table import NONE

Key = TypeVar("Key", bound=tuple[str | int, ...])

RANGE = "user_annotation"
"""The category of a stretch that the program named."""


class Draft:
    """Its times are the file's, and its commands are in the file's order."""

    def __init__(self, events: Events, made_by: str) -> None:
        self.events = events
        self.trace = Trace(Source.IMPORTED, made_by=made_by)
        self.names = Names()
        self.call_rows: Ints = np.empty(0, np.int64)  # the slice of each call
        self.command_rows: Ints = np.empty(0, np.int64)
        self._devices: dict[Hashable, int] = {}

    def finished(self) -> Trace:
        return replace(self.trace, names=list(self.names))

    def change_commands(self, **columns: ArrayLike) -> None:
        self.events.allow_cancel()  # nearly every step ends here
        self.trace.commands = self.trace.commands.replace(**columns)

    def device(self, key: Hashable, device: Device) -> int:
        """The index of the device with this key. If there is none yet, `device` becomes it."""
        if key not in self._devices:
            self._devices[key] = len(self.trace.devices)
            self.trace.devices.append(device)
        return self._devices[key]

    def set_calls(self, chosen: Bools, name_of: Callable[[str], str] = str) -> None:
        """Makes a call of each chosen slice, in order of time, and a thread of each track."""
        events, rows = self.events, np.flatnonzero(chosen & ~self.events.unstamped)
        events.damage[problems.UntimedEvents] += int(chosen.sum()) - len(rows)
        start, end = events.slices.start_ns, events.slices.end_ns
        rows = rows[np.argsort(start[rows], kind="stable")]
        if (start[rows[1:]] == start[rows[:-1]]).any():  # then the outer call comes first
            rows = rows[np.lexsort((~end[rows], start[rows]))]
        events.allow_cancel()
        slices = events.slices.take(rows)
        labels, label = self._labels_of(rows)
        names = [name_of(label.name) for label in labels]
        kinds = [
            CallKind.RANGE if label.category == RANGE else call_kind(name)
            for label, name in zip(labels, names, strict=True)
        ]
        first, thread = distinct_rows(slices.track)
        self.trace.threads = [self._thread(events.tracks[at]) for at in slices.track[first]]
        self.trace.calls = Calls(
            name=np.array([self.names[name] for name in names], np.int32)[label],
            kind=np.array(kinds, np.uint8)[label],
            thread=thread,
            start_ns=slices.start_ns,
            end_ns=np.where(slices.end_ns < slices.start_ns, NO_TIME, slices.end_ns),
        )
        self.call_rows = rows

    def _thread(self, track: Track) -> Thread:
        processes = self.events.process_names
        number = whole_number(track.thread, NONE)
        plain = track.thread if number == NONE else f"Thread {track.thread}"
        name = self.events.thread_name(track) or plain or processes.get(track.process) or "Host"
        return Thread(name, whole_number(track.process), max(number, 0))

    def set_commands(self, rows: Ints, describe: Callable[[Label], Work]) -> None:
        """Makes a command of each of the slices `rows`."""
        labels, label = self._labels_of(rows)
        self._set_commands(rows, list(map(describe, labels)), label)

    def set_commands_of_two_apis(
        self, rows: Ints, level_zero: Bools, describe: Callable[[Label, bool], Work]
    ) -> None:
        """The same for Intel's tools, in which a label means one thing on Level Zero and another
        on OpenCL. They all time Level Zero with events of their own, of host scope."""
        label = self.events.slices.label[rows]
        first, which = distinct_rows(label, level_zero.view(np.uint8))
        labels = [self.events.labels[at] for at in label[first]]
        self._set_commands(rows, list(map(describe, labels, level_zero[first].tolist())), which)
        self.flag(level_zero, CommandFlag.HOST_SCOPE_EVENT | CommandFlag.INJECTED_EVENT)

    def _set_commands(self, rows: Ints, works: Sequence[Work], which: Ints) -> None:
        """Command i is the slice `rows[i]`, and does `works[which[i]]`."""
        slices = self.events.slices
        self.command_rows = rows
        self.trace.commands = Commands(start_ns=slices.start_ns[rows], end_ns=slices.end_ns[rows])
        self.flag(self.events.unstamped[rows], CommandFlag.SUSPECT)
        shaped = np.array([work.global_size[0] > 0 for work in works], bool)
        self.trace.shapes = Shapes.from_rows([_shape(w) for w in works if w.global_size[0]])
        self.change_commands(
            name=np.array([self.names[work.name] for work in works], np.int32)[which],
            kind=np.array([work.kind for work in works], np.uint8)[which],
        )
        if shaped.any():
            self.change_commands(shape=np.where(shaped, np.cumsum(shaped) - 1, NONE)[which])
        if any(work.size_bytes for work in works):
            self.change_commands(size_bytes=np.array([work.size_bytes for work in works])[which])

    def set_shapes(self, columns: dict[str, Ints], has_shape: Bools) -> None:
        """From the columns of `Shapes`, with a row for each command. Equal rows become one."""
        first, shape = distinct_rows(*columns.values())
        self.trace.shapes = Shapes(**{name: column[first] for name, column in columns.items()})
        self.change_commands(shape=np.where(has_shape, shape, NONE))

    def set_queues_by_track(
        self, keys: Sequence[Key], make: Callable[[Key], Queue], *, sort: bool = False
    ) -> None:
        """Puts the commands of tracks with one key on one queue. `keys` has one for each track.
        Queues come in the order of their tracks, or with `sort`, of their keys."""
        numbers = {key: at for at, key in enumerate(dict.fromkeys(sorted(keys) if sort else keys))}
        track = self.events.slices.track
        by_command = self.events.by_track((numbers[key] for key in keys), self.command_rows)
        self.set_queues(by_command, lambda row: make(keys[track[row]]))

    def set_queues(self, key: Ints, make: Callable[[int], Queue]) -> None:
        """Puts commands with one key on one queue, which is made from the first one's slice."""
        first, queue = distinct_rows(key)
        self.trace.queues = [make(int(row)) for row in self.command_rows[first]]
        self.change_commands(queue=queue)

    def track_of(self, row: int) -> Track:
        return self.events.tracks[int(self.events.slices.track[row])]

    def link(self, call: Ints) -> None:
        """Names the call of each command that has none yet."""
        commands, calls = self.trace.commands, self.trace.calls
        if (call == NONE).all():
            return
        self.change_commands(call=np.where(commands.call == NONE, call, commands.call))
        kind = calls.kind.copy()
        linked = call[call != NONE]
        kind[linked[kind[linked] == CallKind.OTHER]] = CallKind.ENQUEUE
        self.trace.calls = calls.replace(kind=kind)

    def flag(self, which: Bools, flag: CommandFlag) -> None:
        if which.any():
            self.change_commands(flags=self.trace.commands.flags | which * np.uint16(flag))

    def calls_around(self, track: Ints, time_ns: Ints) -> Ints:
        """The call that last began on each track, if it was still going on at each time."""
        calls = self.trace.calls
        call = latest(self.events.slices.track[self.call_rows], calls.start_ns, track, time_ns)
        return np.where(follow(call, calls.end_ns, NO_TIME) >= time_ns, call, NONE)

    def set_stages(self, queued: Bools, submitted: Bools) -> None:
        """Takes each command's earlier times from the slices of its stages, which share its id."""
        events, own = self.events, self.command_rows
        for column, chosen in (("queued_ns", queued), ("submitted_ns", submitted)):
            if len(rows := np.flatnonzero(chosen)):
                ids = events.argument("id", own)
                scopes = events.process_of(rows), events.process_of(own)
                stage = find_ids(events.argument("id", rows), ids, scopes)
                times = follow(stage, events.slices.start_ns[rows], NO_TIME)
                self.change_commands(**{column: times})

    def add_unknown_outcomes(self, calls: Ints, describe: Callable[[Label], Work]) -> None:
        """Adds a command with no times for each of `calls`. It must be the last step."""
        labels, label = self._labels_of(self.call_rows[calls])
        works = list(map(describe, labels))
        kind = np.array([work.kind for work in works], np.uint8)[label]
        is_work = kind <= CommandKind.UNMAP
        if not (count := int(is_work.sum())):
            return
        if not len(self.trace.commands):
            self.events.damage[problems.NoDeviceTimes] += count
            return
        self.events.damage[problems.NeverRan] += count
        known = len(self.trace.commands)
        unknown = Commands(
            name=np.array([self.names[work.name] for work in works])[label][is_work],
            kind=kind[is_work],
            queue=np.full(count, 0 if len(self.trace.queues) == 1 else NONE),
            flags=np.full(count, CommandFlag.UNKNOWN_OUTCOME),
        )
        self.trace.commands = Commands.concatenate([self.trace.commands, unknown])
        self.link(np.concatenate([np.full(known, NONE), calls[is_work]]))

    def _labels_of(self, rows: Ints) -> tuple[list[Label], Ints]:
        label = self.events.slices.label[rows]
        first, which = distinct_rows(label)
        return [self.events.labels[at] for at in label[first]], which


def find_ids(ids: Ints, wanted: Ints, scopes: tuple[Keys, Keys] | None = None) -> Ints:
    """As `joins.find`, but what has no id does not match something else that has none."""
    return np.where(wanted == NONE, NONE, find(ids, wanted, scopes))


def merge_tiles(draft: Draft, tiled: Bools, ids: Ints) -> Ints:
    """Widens the first slice of each command that was split over tiles to cover them all.

    `tiled` and `ids` are by slice. Returns the other slices, which are no commands of their own.
    """
    slices, rows = draft.events.slices, np.flatnonzero(tiled & (ids != NONE))
    if not len(rows):
        return rows
    first, group = distinct_rows(draft.events.process_of(rows), ids[rows])
    np.minimum.at(slices.start_ns, rows[first][group], slices.start_ns[rows])
    np.maximum.at(slices.end_ns, rows[first][group], slices.end_ns[rows])
    return np.delete(rows, first)


def _shape(work: Work) -> dict[str, int]:
    sizes = {"global": work.global_size, "local": work.local_size, "offset": work.offset}
    return {
        "dimensions": work.dimensions,
        "local_bytes": work.local_bytes,
        "private_bytes": work.private_bytes,
        **{
            f"{column}_{axis}": size
            for column, triple in sizes.items()
            for axis, size in zip("xyz", triple, strict=True)
        },
    }
