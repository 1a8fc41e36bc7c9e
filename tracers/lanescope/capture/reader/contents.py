"""What `--capture` kept: kernels' arguments and memory, and the data of uploads."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.access.kernel import spirv_of
from lanescope.capture.reader.ids import Ids
from lanescope.capture.reader.log import Fact
from lanescope.capture.reader.submissions import Submissions
from lanescope.trace.captures import Capture, CapturedArgument, Payload, Snapshot
from lanescope.trace.model import Trace
from lanescope.trace.run import NO_TIME, Access, CommandKind, Problem
from lanescope.trace.table import NONE, search

Bytes = NDArray[np.uint8]


class _Piece(NamedTuple):
    buffer: int
    offset: int
    data: Bytes


class _LeftOut(Exception):
    """Why a chosen launch was not captured."""


class Contents:
    def __init__(self, trace: Trace, run: Submissions, buffer_ids: Ids) -> None:
        self._trace, self._run, self._log, self._buffer_ids = trace, run, run.log, buffer_ids
        self._blobs: dict[str, Bytes | None] = {}  # equal contents are read once, and shared

    def add_captures(self) -> None:
        """With SPIR-V for their programs, and a problem for those that were left out."""
        trace, names = self._trace, self._log.one("name")
        left_out: Counter[str] = Counter()
        for logged_id, fact in self._log.one("capture").items():
            if (command := self._run.command_ids.row(logged_id)) == NONE:
                continue
            try:
                trace.captures.append(self._capture(command, fact))
            except _LeftOut as reason:
                trace.captures.append(Capture(command, refusal=str(reason)))
                name = names.get(self._run.commands["name"][command], {}).get("text", "")
                left_out[f"Launches of {name} were not captured: {reason}"] += 1
        trace.captures.sort(key=lambda capture: capture.command)
        trace.timing_disturbed = bool(trace.captures or self._log.facts["snapshot"])
        trace.problems += [Problem(message, count) for message, count in left_out.items()]

    def add_payloads(self) -> None:
        """Needs the trace's captures and uses."""
        payloads = [*self._initial_data(), *self._uploads(), *self._patterns()]
        self._trace.payloads = sorted(payloads, key=lambda payload: payload.command)
        if self._trace.captures:
            _report_missing_uploads(self._trace, payloads)

    def _blob(self, name: str) -> Bytes | None:
        if name not in self._blobs:
            content = self._log.blob(name)
            self._blobs[name] = None if content is None else np.frombuffer(content, np.uint8)
        return self._blobs[name]

    def _piece(self, snapshot: Fact) -> _Piece | None:
        if (data := self._blob(snapshot.get("blob", ""))) is None:
            return None
        return _Piece(self._buffer_ids.row(snapshot["buffer"]), snapshot.get("offset", 0), data)

    def _capture(self, command: int, fact: Fact) -> Capture:
        if "skipped" in fact:
            raise _LeftOut(fact["skipped"])
        snapshots = self._snapshots(fact["id"])
        logged = sorted(self._log.many("argument", fact["id"]), key=lambda each: each["index"])
        arguments = [self._argument(each, snapshots) for each in logged]
        return Capture(command, arguments, snapshots, refusal=_keep_code(self._trace, command))

    def _snapshots(self, logged_id: int) -> list[Snapshot]:
        pieces: dict[str, list[_Piece]] = {"before": [], "after": []}
        for fact in self._log.many("snapshot", logged_id):
            if (piece := self._piece(fact)) is None:
                raise _LeftOut("it did not fit the size budget")
            pieces[fact["when"]].append(piece)
        after = {(p.buffer, p.offset, len(p.data)): p.data for p in _joined(pieces["after"])}
        return [
            Snapshot(buffer, offset, data, after.get((buffer, offset, len(data))))
            for buffer, offset, data in _joined(pieces["before"])
            if buffer != NONE
        ]

    def _argument(self, fact: Fact, snapshots: list[Snapshot]) -> CapturedArgument:
        kind = fact["kind"]
        if kind == "local":
            return CapturedArgument(local_bytes=fact["size"])
        if kind in ("value", "null"):
            return CapturedArgument(value=bytes.fromhex(fact.get("value", "")))
        if kind != "buffer":
            article = "an" if kind[0] in "aeiou" else "a"
            raise _LeftOut(f"argument {fact['index']} is {article} {kind}")
        buffer = self._buffer_ids.row(fact["buffer"])
        for index, snapshot in enumerate(snapshots):
            offset = fact.get("offset", 0) - snapshot.offset_bytes
            if snapshot.buffer == buffer and 0 <= offset < len(snapshot.before):
                return CapturedArgument(index, offset)
        raise _LeftOut("its memory was never read back, as the run ended first or memory ran out")

    def _initial_data(self) -> Iterator[Payload]:
        for logged_id, fact in self._log.one("buffer").items():
            if (data := self._blob(fact.get("initial", ""))) is not None:
                yield Payload(NONE, self._buffer_ids.row(logged_id), 0, len(data), data)

    def _uploads(self) -> Iterator[Payload]:
        for logged_id, facts in self._log.facts["snapshot"].items():
            command = self._run.command_ids.row(logged_id)
            if command == NONE or self._trace.commands.kind[command] == CommandKind.KERNEL:
                continue
            for piece in filter(None, map(self._piece, facts)):
                if piece.buffer != NONE:
                    yield Payload(command, piece.buffer, piece.offset, len(piece.data), piece.data)

    def _patterns(self) -> Iterator[Payload]:
        uses = self._trace.uses
        for logged_id, fact in self._log.one("pattern").items():
            command = self._run.command_ids.row(logged_id)
            pattern = np.frombuffer(bytes.fromhex(fact["value"]), np.uint8)
            first, end = search(uses.command, command), search(uses.command, command, after=True)
            for use in range(first, end):
                offset, size = int(uses.offset_bytes[use]), int(uses.size_bytes[use])
                yield Payload(command, int(uses.buffer[use]), offset, size, pattern)


def _joined(pieces: list[_Piece]) -> list[_Piece]:
    """Overlapping ranges of a buffer become one, so that arguments alias as they really did."""
    joined: list[_Piece] = []
    for piece in sorted(pieces, key=lambda piece: (piece.buffer, piece.offset)):
        last = joined[-1] if joined and joined[-1].buffer == piece.buffer else None
        if last and (overlap := last.offset + len(last.data) - piece.offset) > 0:
            joined[-1] = last._replace(data=np.concatenate([last.data, piece.data[overlap:]]))
        else:
            joined.append(piece)
    return joined


def _keep_code(trace: Trace, command: int) -> str:
    """Returns why the command's program cannot be replayed, if so."""
    shape = trace.commands.shape[command]
    if shape == NONE or trace.shapes.program[shape] == NONE:
        return "its program was made where the tracer could not see it"
    program = trace.programs[trace.shapes.program[shape]]
    if program.is_vendor_binary:
        return "its program was loaded as a vendor binary, with no source or SPIR-V"
    if not program.source and not program.spirv:
        return "its program was linked from several modules, or its code could not be stored"
    program.spirv = spirv_of(program)
    return ""


def _report_missing_uploads(trace: Trace, payloads: list[Payload]) -> None:
    uses, commands = trace.uses, trace.commands
    captured = [snapshot.buffer for capture in trace.captures for snapshot in capture.snapshots]
    writers = uses.command[np.isin(uses.buffer, captured) & (uses.access & Access.WRITE != 0)]
    uploads = np.isin(commands.kind[writers], (CommandKind.WRITE, CommandKind.UNMAP))
    uploads &= commands.end_ns[writers] != NO_TIME
    if count := len(np.setdiff1d(writers[uploads], [payload.command for payload in payloads])):
        message = "The data of uploads was not kept: they may fill half of the size budget"
        trace.problems.append(Problem(message, count))
