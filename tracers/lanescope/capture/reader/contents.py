"""What `--capture` kept: kernels' arguments and memory, and the data of uploads."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from lanescope.capture.reader import metadata
from lanescope.capture.reader.budget import over_budget
from lanescope.capture.reader.ids import Ids
from lanescope.capture.reader.images import filled_texel
from lanescope.capture.reader.snapshots import LeftOut, SnapshotReader
from lanescope.capture.reader.submissions import Submissions
from lanescope.evidence import problems, refusals
from lanescope.evidence.saved import SavedEvidence, Sentence, kinds_of
from lanescope.spirv.programs import spirv_of
from lanescope.trace.api_trace import NO_TIME, Access, CommandKind, PlacedImage, Problem
from lanescope.trace.captures import Capture, CapturedArgument, Payload, Snapshot
from lanescope.trace.errors import InputError
from lanescope.trace.kernels import sampler_in
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, search


class Contents:
    def __init__(
        self, trace: Trace, run: Submissions, buffer_ids: Ids, images: dict[int, PlacedImage]
    ) -> None:
        self._images = images
        self._trace, self._run, self._log, self._buffer_ids = trace, run, run.log, buffer_ids
        self._snapshots = SnapshotReader(run, buffer_ids)
        self._uploads = [*self._initial_data(), *self._transfers("after")]
        self._host_data, self._ends = list(self._transfers("host")), list(self._transfers("end"))

    def add_captures(self) -> None:
        """With SPIR-V for their programs, and a problem for those that were left out."""
        trace, logged = self._trace, self._log.one(metadata.Capture)
        commands = {self._run.command_ids.row(key): each for key, each in logged.items()}
        commands.pop(NONE, None)
        left_out: dict[int, SavedEvidence] = {}
        captures = []
        for command in sorted(commands):
            try:
                captures.append(self._capture(command, commands[command]))
            except LeftOut as error:
                left_out[command] = error.reason
        budget = min((each.budget for each in logged.values() if each.budget), default=None)
        kernels = self._run.commands["kernel"]
        parts = captures, self._uploads, self._host_data + self._ends
        dropped = over_budget(*parts, kernels, budget) if budget else set()
        trace.host_data = [each for each in self._host_data if each not in dropped]
        trace.transfer_ends = [each for each in self._ends if each not in dropped]
        if lost := self._lost_transfers(dropped):
            trace.problems.append(Problem.of(problems.TransfersNotKept(), len(lost)))
        self._uploads = [each for each in self._uploads if each not in dropped]
        left_out |= {c.command: refusals.OverCaptureBudget() for c in captures if c in dropped}
        trace.captures = [each for each in captures if each not in dropped]
        trace.captures += [Capture(row, refusal_reason=why) for row, why in left_out.items()]
        trace.captures.sort(key=lambda capture: capture.command)
        trace.timing_disturbed = bool(trace.captures or any(self._log.of(metadata.Snapshot)))
        counts = Counter(
            problems.LaunchesNotCaptured(self._name(command), left_out[command])
            for command in sorted(left_out)
        )
        trace.problems += [Problem.of(evidence, count) for evidence, count in counts.items()]

    def add_payloads(self) -> None:
        """Needs the trace's captures and uses."""
        payloads = [*self._uploads, *self._patterns(), *self._colours()]
        self._trace.payloads = sorted(payloads, key=lambda payload: payload.command)
        if self._trace.captures:
            _report_missing_uploads(self._trace, payloads)

    @cached_property
    def _variables(self) -> dict[int, dict[int, str]]:
        """For each logged kernel, the names of the buffers that are its program's variables."""
        of_program: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for key, buffer in self._log.one(metadata.Buffer).items():
            if buffer.variable:
                of_program[buffer.program][self._buffer_ids.row(key)] = buffer.variable
        return {key: of_program[k.program] for key, k in self._log.one(metadata.Kernel).items()}

    def _name(self, command: int) -> str:
        names = self._log.many(metadata.Name, self._run.commands["name"][command])
        return names[-1].text if names else ""

    def _capture(self, command: int, logged: metadata.Capture) -> Capture:
        if logged.skipped is not None:
            kind = kinds_of(refusals.TracerRefusal).get(logged.skipped)
            raise LeftOut(kind() if kind else Sentence(logged.skipped))
        snapshots = self._snapshots.of_launch(command, logged)
        variables = self._variables.get(int(self._run.commands["kernel"][command]), {})
        for each in snapshots:
            each.variable = variables.get(each.buffer, "")
        given = sorted(self._log.many(metadata.Argument, logged.id), key=lambda each: each.index)
        arguments = [self._argument(each, snapshots) for each in given]
        return Capture(
            command, arguments, snapshots, refusal_reason=_keep_code(self._trace, command)
        )

    def _argument(self, logged: metadata.Argument, snapshots: list[Snapshot]) -> CapturedArgument:
        kind = logged.kind
        if kind == "local":
            return CapturedArgument(local_bytes=logged.size)
        if kind == "value":
            return CapturedArgument(value=bytes.fromhex(logged.value))
        if kind == "sampler" and (sampler := sampler_in(bytes.fromhex(logged.value))):
            return CapturedArgument(sampler=sampler)
        placed = self._images.get(logged.image)
        if logged.image and not placed:
            raise LeftOut(refusals.UnsupportedImage(logged.index))
        if kind != "buffer":
            raise LeftOut(refusals.UnsupportedArgument(logged.index, kind))
        buffer = self._buffer_ids.row(logged.buffer)
        for index, snapshot in enumerate(snapshots):
            offset = logged.offset - snapshot.offset_bytes
            least = placed.image.size_bytes if placed else 1
            if snapshot.buffer == buffer and 0 <= offset <= snapshot.size_bytes - least:
                return CapturedArgument(index, offset, image=placed.image if placed else None)
        raise LeftOut(refusals.NeverReadBack())

    def _initial_data(self) -> Iterator[Payload]:
        yield from self._payloads(0, NONE)
        for logged_id, logged in self._log.one(metadata.Buffer).items():
            data: Any = self._snapshots.blob(logged.initial)
            if data is not None:
                yield Payload(NONE, self._buffer_ids.row(logged_id), 0, len(data), data)

    def _transfers(self, when: str) -> Iterator[Payload]:
        for logged_id in self._log.of(metadata.Snapshot):
            command = self._run.command_ids.row(logged_id)
            if command != NONE and self._trace.commands.kind[command] != CommandKind.KERNEL:
                yield from self._payloads(logged_id, command, when)

    def _payloads(self, logged_id: int, command: int, when: str = "after") -> Iterator[Payload]:
        for logged in self._log.many(metadata.Snapshot, logged_id):
            is_wanted = logged.when == when or (logged.when, when) == ("before", "after")
            if is_wanted and (piece := self._snapshots.piece(logged)) and piece.buffer != NONE:
                yield Payload(command, piece.buffer, piece.offset, len(piece.data), piece.data)

    def _lost_transfers(self, dropped: set[Capture | Payload]) -> set[int]:
        """Those whose data the budget had no room for."""
        lost = {each.command for each in dropped if isinstance(each, Payload)}
        for logged_id in self._log.of(metadata.Snapshot):
            pieces = self._log.many(metadata.Snapshot, logged_id)
            if any(each.when in ("host", "end") and not each.store for each in pieces):
                lost.add(self._run.command_ids.row(logged_id))
        return lost - {NONE}

    def _patterns(self) -> Iterator[Payload]:
        uses = self._trace.uses
        for logged_id, logged in self._log.one(metadata.Pattern).items():
            command = self._run.command_ids.row(logged_id)
            pattern = np.frombuffer(bytes.fromhex(logged.value), np.uint8)
            first, end = search(uses.command, command), search(uses.command, command, after=True)
            for use in range(first, end):
                offset, size = int(uses.offset_bytes[use]), int(uses.size_bytes[use])
                yield Payload(command, int(uses.buffer[use]), offset, size, pattern)

    def _colours(self) -> Iterator[Payload]:
        """Each image's fill, as a pattern of one texel."""
        uses, ends = self._trace.uses, {each.command: each for each in self._trace.transfer_ends}
        for logged_id, logged in self._log.one(metadata.Colour).items():
            command = self._run.command_ids.row(logged_id)
            use = search(uses.command, command)
            if logged.image not in self._images or command not in uses.command[use : use + 1]:
                continue
            image, seen = self._images[logged.image].image, None
            offset, size = int(uses.offset_bytes[use]), int(uses.size_bytes[use])
            if (end := ends.get(command)) and (
                data := end.part(offset, image.texel_bytes)
            ) is not None:
                seen = data.copy()
            if (texel := filled_texel(image, bytes.fromhex(logged.value), seen)) is not None:
                yield Payload(command, int(uses.buffer[use]), offset, size, texel)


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
    with suppress(InputError):  # A replay gives the reason.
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
