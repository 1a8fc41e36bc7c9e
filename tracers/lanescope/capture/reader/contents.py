"""What `--capture` kept: kernels' arguments and memory, and the data of uploads."""

from collections import Counter
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.access.kernel import spirv_of
from lanescope.capture.reader.log import Fact, Ids, Log
from lanescope.trace.captures import Capture, CapturedArgument, Payload, Snapshot
from lanescope.trace.model import Trace
from lanescope.trace.run import NO_TIME, Access, CommandKind, Problem
from lanescope.trace.table import NONE, search

Bytes = NDArray[np.uint8]
_OVER_BUDGET = "it did not fit the size budget"


class _Blobs:
    """Equal contents are read once, and shared."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self.get = cache(self._read)

    def _read(self, name: str) -> Bytes | None:
        content = self._log.blob(name)
        return None if content is None else np.frombuffer(content, np.uint8)


def read_captures(trace: Trace, log: Log, command_ids: Ids, buffer_ids: Ids) -> None:
    """Adds them to the trace, with SPIR-V for their programs and a problem for those left out."""
    blobs = _Blobs(log)
    left_out: Counter[tuple[str, str]] = Counter()
    texts = log.one("name")
    names = dict(log.records["commands"][["id", "name"]].tolist()) if log.facts["capture"] else {}
    for logged_id, fact in log.one("capture").items():
        if (command := command_ids.row(logged_id)) == NONE:
            continue
        capture = Capture(command, refusal=fact.get("skipped", ""))
        if not capture.refusal:
            capture.refusal = _fill(capture, log, logged_id, buffer_ids, blobs)
        if capture.refusal:
            capture.arguments, capture.snapshots = [], []
            left_out[texts.get(names[logged_id], {}).get("text", ""), capture.refusal] += 1
        else:
            capture.refusal = _keep_code(trace, command)
        trace.captures.append(capture)
    trace.captures.sort(key=lambda capture: capture.command)
    trace.timing_disturbed = bool(trace.captures or log.facts["snapshot"])
    for (name, reason), count in left_out.items():
        trace.problems.append(Problem(f"Launches of {name} were not captured: {reason}", count))


def _fill(capture: Capture, log: Log, logged_id: int, buffer_ids: Ids, blobs: _Blobs) -> str:
    """Returns why that cannot be done, if so."""
    pieces: dict[str, list[tuple[int, int, Bytes]]] = {"before": [], "after": []}
    for fact in log.many("snapshot", logged_id):
        if (data := blobs.get(fact.get("blob", ""))) is None:
            return _OVER_BUDGET
        pieces[fact["when"]].append((buffer_ids.row(fact["buffer"]), fact.get("offset", 0), data))
    after = {(buffer, offset, len(data)): data for buffer, offset, data in _joined(pieces["after"])}
    capture.snapshots = [
        Snapshot(buffer, offset, data, after.get((buffer, offset, len(data))))
        for buffer, offset, data in _joined(pieces["before"])
        if buffer != NONE
    ]
    for fact in sorted(log.many("argument", logged_id), key=lambda fact: fact["index"]):
        kind = fact["kind"]
        if kind not in ("value", "local", "null", "buffer"):
            article = "an" if kind[0] in "aeiou" else "a"
            return f"argument {fact['index']} is {article} {kind}"
        argument = _argument(fact, capture.snapshots, buffer_ids)
        if argument is None:
            return "its memory was never read back, as the run ended first or memory ran out"
        capture.arguments.append(argument)
    return ""


def _argument(fact: Fact, snapshots: list[Snapshot], buffer_ids: Ids) -> CapturedArgument | None:
    if fact["kind"] == "local":
        return CapturedArgument(local_bytes=fact["size"])
    if fact["kind"] != "buffer":
        return CapturedArgument(value=bytes.fromhex(fact.get("value", "")))
    buffer = buffer_ids.row(fact["buffer"])
    for index, snapshot in enumerate(snapshots):
        offset = fact.get("offset", 0) - snapshot.offset_bytes
        if snapshot.buffer == buffer and 0 <= offset < len(snapshot.before):
            return CapturedArgument(index, offset)
    return None


def _joined(pieces: list[tuple[int, int, Bytes]]) -> list[tuple[int, int, Bytes]]:
    """Overlapping ranges of a buffer become one, so that arguments alias as they really did."""
    joined: list[tuple[int, int, Bytes]] = []
    for buffer, offset, data in sorted(pieces, key=lambda piece: piece[:2]):
        if joined and joined[-1][0] == buffer and offset < joined[-1][1] + len(joined[-1][2]):
            _, start, head = joined.pop()
            offset, data = start, np.concatenate([head, data[start + len(head) - offset :]])
        joined.append((buffer, offset, data))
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


def read_payloads(trace: Trace, log: Log, command_ids: Ids, buffer_ids: Ids) -> list[Payload]:
    """Needs the trace's uses."""
    blobs, payloads, commands, uses = _Blobs(log), [], trace.commands, trace.uses
    for logged_id, fact in log.one("buffer").items():
        if (data := blobs.get(fact.get("initial", ""))) is not None:
            payloads.append(Payload(NONE, buffer_ids.row(logged_id), 0, len(data), data))
    for logged_id, facts in log.facts["snapshot"].items():
        command = command_ids.row(logged_id)
        if command == NONE or commands.kind[command] == CommandKind.KERNEL:
            continue
        for fact in facts:
            data, buffer = blobs.get(fact.get("blob", "")), buffer_ids.row(fact["buffer"])
            if data is not None and buffer != NONE:
                payloads.append(Payload(command, buffer, fact.get("offset", 0), len(data), data))
    for logged_id, fact in log.one("pattern").items():
        command = command_ids.row(logged_id)
        pattern = np.frombuffer(bytes.fromhex(fact["value"]), np.uint8)
        for use in range(search(uses.command, command), search(uses.command, command, after=True)):
            place = (uses.buffer[use], uses.offset_bytes[use], uses.size_bytes[use])
            payloads.append(Payload(command, int(place[0]), int(place[1]), int(place[2]), pattern))
    if trace.captures:
        _report_missing_uploads(trace, payloads)
    return sorted(payloads, key=lambda payload: payload.command)


def _report_missing_uploads(trace: Trace, payloads: list[Payload]) -> None:
    uses, commands = trace.uses, trace.commands
    captured = [snapshot.buffer for capture in trace.captures for snapshot in capture.snapshots]
    writers = uses.command[np.isin(uses.buffer, captured) & (uses.access & Access.WRITE != 0)]
    uploads = np.isin(commands.kind[writers], (CommandKind.WRITE, CommandKind.UNMAP))
    uploads &= commands.end_ns[writers] != NO_TIME
    if count := len(np.setdiff1d(writers[uploads], [payload.command for payload in payloads])):
        message = "The data of uploads was not kept: they may fill half of the size budget"
        trace.problems.append(Problem(message, count))
