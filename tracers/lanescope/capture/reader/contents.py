"""What `--capture` kept: kernels' arguments and memory, and the data of uploads."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.access.kernel import spirv_of
from lanescope.capture.reader import metadata
from lanescope.capture.reader.ids import Ids
from lanescope.capture.reader.submissions import Submissions
from lanescope.evidence import problems, refusals
from lanescope.evidence.saved import SavedEvidence, Sentence, kinds_of
from lanescope.trace.api_trace import NO_TIME, Access, CommandKind, Problem
from lanescope.trace.captures import Capture, CapturedArgument, Payload, Snapshot
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, search

Bytes = NDArray[np.uint8]


class _Piece(NamedTuple):
    buffer: int
    offset: int
    data: Bytes


class _LeftOut(Exception):
    """Why a chosen launch was not captured."""

    def __init__(self, reason: SavedEvidence) -> None:
        self.reason = reason


class Contents:
    def __init__(self, trace: Trace, run: Submissions, buffer_ids: Ids) -> None:
        self._trace, self._run, self._log, self._buffer_ids = trace, run, run.log, buffer_ids
        self._blobs: dict[str, Bytes | None] = {}  # equal contents are read once, and shared

    def add_captures(self) -> None:
        """With SPIR-V for their programs, and a problem for those that were left out."""
        trace, names = self._trace, self._log.one(metadata.Name)
        left_out: Counter[problems.LaunchesNotCaptured] = Counter()
        for logged_id, logged in self._log.one(metadata.Capture).items():
            if (command := self._run.command_ids.row(logged_id)) == NONE:
                continue
            try:
                trace.captures.append(self._capture(command, logged))
            except _LeftOut as error:
                trace.captures.append(Capture(command, refusal_reason=error.reason))
                name = names.get(self._run.commands["name"][command], metadata.Name("")).text
                left_out[problems.LaunchesNotCaptured(name, error.reason)] += 1
        trace.captures.sort(key=lambda capture: capture.command)
        trace.timing_disturbed = bool(trace.captures or self._log.of(metadata.Snapshot))
        trace.problems += [Problem.of(evidence, count) for evidence, count in left_out.items()]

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

    def _piece(self, snapshot: metadata.Snapshot) -> _Piece | None:
        if (data := self._blob(snapshot.blob)) is None:
            return None
        return _Piece(self._buffer_ids.row(snapshot.buffer), snapshot.offset, data)

    def _capture(self, command: int, logged: metadata.Capture) -> Capture:
        if logged.skipped is not None:
            kind = kinds_of(refusals.TracerRefusal).get(logged.skipped)
            raise _LeftOut(kind() if kind else Sentence(logged.skipped))
        snapshots = self._snapshots(logged.id)
        given = sorted(self._log.many(metadata.Argument, logged.id), key=lambda each: each.index)
        arguments = [self._argument(each, snapshots) for each in given]
        return Capture(
            command, arguments, snapshots, refusal_reason=_keep_code(self._trace, command)
        )

    def _snapshots(self, logged_id: int) -> list[Snapshot]:
        pieces: dict[str, list[_Piece]] = {"before": [], "after": []}
        for logged in self._log.many(metadata.Snapshot, logged_id):
            if (piece := self._piece(logged)) is None:
                raise _LeftOut(refusals.OverCaptureBudget())
            pieces[logged.when].append(piece)
        after = {(p.buffer, p.offset, len(p.data)): p.data for p in _joined(pieces["after"])}
        return [
            Snapshot(buffer, offset, data, after.get((buffer, offset, len(data))))
            for buffer, offset, data in _joined(pieces["before"])
            if buffer != NONE
        ]

    def _argument(self, logged: metadata.Argument, snapshots: list[Snapshot]) -> CapturedArgument:
        kind = logged.kind
        if kind == "local":
            return CapturedArgument(local_bytes=logged.size)
        if kind in ("value", "null"):
            return CapturedArgument(value=bytes.fromhex(logged.value))
        if kind != "buffer":
            raise _LeftOut(refusals.UnsupportedArgument(logged.index, kind))
        buffer = self._buffer_ids.row(logged.buffer)
        for index, snapshot in enumerate(snapshots):
            offset = logged.offset - snapshot.offset_bytes
            if snapshot.buffer == buffer and 0 <= offset < len(snapshot.before):
                return CapturedArgument(index, offset)
        raise _LeftOut(refusals.NeverReadBack())

    def _initial_data(self) -> Iterator[Payload]:
        for logged_id, logged in self._log.one(metadata.Buffer).items():
            if (data := self._blob(logged.initial)) is not None:
                yield Payload(NONE, self._buffer_ids.row(logged_id), 0, len(data), data)

    def _uploads(self) -> Iterator[Payload]:
        for logged_id in self._log.of(metadata.Snapshot):
            command = self._run.command_ids.row(logged_id)
            if command == NONE or self._trace.commands.kind[command] == CommandKind.KERNEL:
                continue
            for piece in filter(
                None, map(self._piece, self._log.many(metadata.Snapshot, logged_id))
            ):
                if piece.buffer != NONE:
                    yield Payload(command, piece.buffer, piece.offset, len(piece.data), piece.data)

    def _patterns(self) -> Iterator[Payload]:
        uses = self._trace.uses
        for logged_id, logged in self._log.one(metadata.Pattern).items():
            command = self._run.command_ids.row(logged_id)
            pattern = np.frombuffer(bytes.fromhex(logged.value), np.uint8)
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


def _keep_code(trace: Trace, command: int) -> SavedEvidence | None:
    """Returns why the command's program cannot be replayed, if so."""
    shape = trace.commands.shape[command]
    if shape == NONE or trace.shapes.program[shape] == NONE:
        return refusals.ProgramUnseen()
    program = trace.programs[trace.shapes.program[shape]]
    if program.is_vendor_binary:
        return refusals.LoadedAsBinary()
    if not program.source and not program.spirv:
        return refusals.CodeNotKept()
    program.spirv = spirv_of(program)
    return None


def _report_missing_uploads(trace: Trace, payloads: list[Payload]) -> None:
    uses, commands = trace.uses, trace.commands
    captured = [snapshot.buffer for capture in trace.captures for snapshot in capture.snapshots]
    writers = uses.command[np.isin(uses.buffer, captured) & (uses.access & Access.WRITE != 0)]
    uploads = np.isin(commands.kind[writers], (CommandKind.WRITE, CommandKind.UNMAP))
    uploads &= commands.end_ns[writers] != NO_TIME
    if count := len(np.setdiff1d(writers[uploads], [payload.command for payload in payloads])):
        trace.problems.append(Problem.of(problems.UploadsNotKept(), count))
