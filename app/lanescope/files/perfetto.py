"""Writes Chrome trace JSON that Perfetto opens, and that `importers.exported` reads back."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray

from lanescope.files.tracks import spread
from lanescope.importers import exported
from lanescope.trace.api_trace import NO_TIME, CallKind, Calls, CommandKind, Commands
from lanescope.trace.joins import distinct_rows
from lanescope.trace.manifest import encode
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE, Table

Event = dict[str, Any]
Timed = TypeVar("Timed", Calls, Commands)

_BLOCK_ROWS = 4096
_HOST_PID = 1  # each device is a process after it


def write_perfetto(trace: Trace, stream: BinaryIO, progress: Progress) -> None:
    writer = _Writer(_from_zero(trace))
    stream.write(b'{"displayTimeUnit":"ns","traceEvents":[\n')
    stream.write(b",\n".join(map(orjson.dumps, writer.metadata())))
    done, total = 0, len(trace.calls) + len(trace.commands)
    for count, events_of in (
        (len(trace.calls), writer.calls),
        (len(trace.commands), writer.commands),
    ):
        for first in range(0, count, _BLOCK_ROWS):
            progress((done + first) / total)
            events = events_of(slice(first, min(first + _BLOCK_ROWS, count)))
            stream.write(b"".join(b",\n" + orjson.dumps(event) for event in events))
        done += count
    stream.write(b"\n]}\n")


def _from_zero(trace: Trace) -> Trace:
    """Perfetto drops what starts before 0."""
    commands, calls = trace.commands, trace.calls
    first = min(calls.start_ns.min(initial=0), commands.start_ns[commands.timed()].min(initial=0))
    if first == 0:
        return trace

    def shifted(table: Timed) -> Timed:
        times = {name: times for name, times in table.given.items() if name.endswith("_ns")}
        return table.replace(**{n: np.where(t == NO_TIME, t, t - first) for n, t in times.items()})

    epoch_ns = trace.epoch_ns and trace.epoch_ns + int(first)
    return replace(trace, commands=shifted(commands), calls=shifted(calls), epoch_ns=epoch_ns)


class _Writer:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        commands, calls = trace.commands, trace.calls
        self.names = [*_plain(trace.names), ""]
        self.placed = (commands.start_ns >= 0) & (commands.end_ns >= commands.start_ns)
        last = max(calls.start_ns.max(initial=0), calls.end_ns.max(initial=0))
        self.call_end = np.where(calls.end_ns == NO_TIME, last, calls.end_ns)

        # Perfetto drops a slice that partly overlaps another on its track, so those get their own.
        self.tracks: list[tuple[int, str]] = []  # the process and name of tid 1, 2 and so on
        threads = [(_HOST_PID, thread.name) for thread in trace.threads] + [(_HOST_PID, "Host")]
        self.call_tid = self._add_tracks(
            threads, calls.thread, calls.start_ns, self.call_end, may_nest=True
        )
        queues = [(_HOST_PID + 1 + queue.device, queue.name) for queue in trace.queues]
        placed = commands.take(self.placed)
        self.command_tid = np.zeros(len(commands), np.int64)
        self.command_tid[self.placed] = self._add_tracks(
            [*queues, (_HOST_PID, "No queue")],
            placed.queue,
            placed.start_ns,
            placed.end_ns,
            may_nest=False,
        )
        self.waits = _grouped(trace.waits.command, trace.waits.on)
        self.saw = _grouped(trace.syncs.call, trace.syncs.command)

    def _add_tracks(
        self,
        owners: list[tuple[int, str]],
        owner: NDArray[Any],
        start: NDArray[Any],
        end: NDArray[Any],
        *,
        may_nest: bool,
    ) -> NDArray[np.int64]:
        """Each slice's track. `owners` holds a process and a name for each, and last for NONE."""
        owner = np.where(owner == NONE, len(owners) - 1, owner).astype(np.int64)
        row = spread(owner, start, end, may_nest=may_nest)
        firsts, track = distinct_rows(owner, row)
        first_tid = len(self.tracks) + 1
        for index, number in zip(owner[firsts].tolist(), row[firsts].tolist(), strict=True):
            pid, name = owners[index]
            self.tracks.append((pid, f"{name} ({number + 1})" if number else name))
        return track + first_tid

    def metadata(self) -> Iterator[Event]:
        trace = self.trace
        about = exported.Description(
            trace.title,
            trace.made_by,
            trace.source == Source.SIMULATED,
            trace.epoch_ns,
            trace.timing_disturbed,
            trace.problems,
            trace.devices,
            trace.queues,
            trace.threads,
            [self._frame(each) for each in _records(trace.frames)],
            trace.source == Source.RERUN,
        )
        yield _meta(exported.DESCRIPTION, _HOST_PID, 0, about)
        for pid, name in enumerate(["Host", *(d.name for d in trace.devices)], _HOST_PID):
            yield _meta("process_name", pid, 0, {"name": name})
        for tid, (pid, name) in enumerate(self.tracks, 1):
            yield _meta("thread_name", pid, _tid(tid), {"name": name})

    def _frame(self, row: Event) -> exported.Frame:
        names: Event = {key: self.names[row[key]] for key in ("file", "function", "module")}
        return exported.Frame(**row | names)

    def calls(self, rows: slice) -> Iterator[Event]:
        calls = self.trace.calls.replace(end_ns=self.call_end).take(rows)
        for row, call in enumerate(_records(calls), rows.start):
            arguments = {"id": row, "thread": call["thread"]}
            arguments |= {key: call[key] for key in ("queue", "frame") if call[key] != NONE}
            if call["status"]:
                arguments["status"] = call["status"]
            if row in self.saw:
                arguments["saw"] = self.saw[row]
            category = exported.CALL_CATEGORIES[CallKind(call["kind"])]
            yield self._slice(call, category, int(self.call_tid[row]), arguments)

    def commands(self, rows: slice) -> Iterator[Event]:
        commands = self.trace.commands.take(rows)
        used = np.unique(commands.shape[commands.shape != NONE])
        described = map(_shape_arguments, _records(self.trace.shapes.take(used)))
        shapes = dict(zip(used.tolist(), described, strict=True))
        for row, command in enumerate(_records(commands), rows.start):
            waits = self.waits.get(row, [])
            if not self.placed[row]:
                unplaced = exported.Unplaced(row, self.names[command["name"]], command, waits)
                yield _meta(exported.UNPLACED, _HOST_PID, 0, unplaced)
                continue
            arguments: Event = {"id": row, **shapes.get(command["shape"], {})}
            for key, column in exported.COMMAND_COLUMNS.items():
                if command[column] != Commands.schema[column].default:
                    arguments[key] = command[column]
            if waits:
                arguments["waits"] = waits
            category = exported.COMMAND_CATEGORIES[CommandKind(command["kind"])]
            event = self._slice(command, category, int(self.command_tid[row]), arguments)
            yield event
            if (call := command["call"]) != NONE:
                flow = {"name": "launch", "cat": "launch", "id": row}
                sent = int(self.trace.calls.start_ns[call]) / 1000
                yield {"ph": "s", **flow, **self._place(int(self.call_tid[call])), "ts": sent}
                arrived = {key: event[key] for key in ("pid", "tid", "ts")}
                yield {"ph": "f", **flow, **arrived, "bp": "e"}

    def _place(self, track: int) -> Event:
        return {"pid": self.tracks[track - 1][0], "tid": _tid(track)}

    def _slice(self, row: Event, category: str, track: int, arguments: Event) -> Event:
        return {
            "ph": "X",
            "cat": category,
            "name": self.names[row["name"]],
            **self._place(track),
            "ts": row["start_ns"] / 1000,
            "dur": (row["end_ns"] - row["start_ns"]) / 1000,
            "args": arguments,
        }


def _tid(track: int) -> int:
    """Perfetto takes a thread whose id is a process's for that process's main thread."""
    return 1000 + track


def _plain(value: Any) -> Any:
    """As JSON values, with text that is valid Unicode. Nothing that is passed holds an array."""
    return encode(value, lambda array: "")


def _meta(name: str, pid: int, tid: int, arguments: Any) -> Event:
    return {"ph": "M", "name": name, "pid": pid, "tid": tid, "args": _plain(arguments)}


def _records(table: Table) -> Iterator[Event]:
    columns = {name: column.tolist() for name, column in table.columns().items()}
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _shape_arguments(shape: Event) -> Event:
    arguments = {name: shape[name] for name in exported.SHAPE_COLUMNS if shape[name]}
    for key, name in exported.SHAPE_TRIPLES.items():
        if any(triple := [shape[f"{name}_{axis}"] for axis in "xyz"]):
            arguments[key] = triple
    return arguments


def _grouped(keys: NDArray[Any], values: NDArray[Any]) -> dict[int, list[int]]:
    groups = defaultdict(list)
    for key, value in zip(keys.tolist(), values.tolist(), strict=True):
        groups[key].append(value)
    return dict(groups)
