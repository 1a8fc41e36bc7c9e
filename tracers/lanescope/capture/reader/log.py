"""Reads one process's log, as shared/log.h and shared/metadata.h lay it out."""

import os
import re
from collections import ChainMap, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader.metadata import Id, Metadata, Tracer
from lanescope.evidence.problems import LogFull, UnreadableRecords
from lanescope.trace.api_trace import Problem
from lanescope.trace.bounds import LARGEST
from lanescope.trace.errors import InputError

CELL = 64
VERSION = 2
_LATEST_NS = 1 << 60  # 36 years after boot
Records = NDArray[Any]
Kind = TypeVar("Kind", bound=Metadata)


def _layout(fields: str, size: int = CELL) -> np.dtype[Any]:
    """A C struct of `name:type` fields, padded to `size`."""
    packed = np.dtype([tuple(each.split(":")) for each in fields.split()], align=True)
    if padding := size - packed.itemsize:
        return _layout(f"{fields} unused:V{padding}", size)
    return packed


HEADER = _layout(
    "magic:S8 version:u4 pid:u4 opened_ns:i8 opened_epoch_ns:i8 dropped:i8 error:u4 "
    "parent_pid:u4 parent_serial:u4 api:S11 exited:u1"
)
USE = _layout("buffer:u4 argument:i2 access:u1 sparse:u1 offset:i8 size:i8", 24)
PIECE = _layout("kind:u4 detail:u4 word:u8", 16)
LAYOUTS = {  # in the order of their tags
    "text": _layout("tag:u4 text:(60,)u1"),
    "calls": _layout(
        "tag:u4 id:u4 name:u4 queue:u4 object:u4 thread:u4 kind:u4 status:i4 start_ns:i8 end_ns:i8 "
        "blocking:u4 stack:u4"
    ),
    "commands": _layout(
        "tag:u4 id:u4 call:u4 queue:u4 name:u4 kernel:u4 event:u4 like:u4 kind:u2 flags:u2 "
        "list:u4 bytes:i8 host_address:u8 appended_ns:i8"
    ),
    "shapes": _layout(
        "tag:u4 command:u4 global:(3,)i8 group:(3,)u4 dimensions:u4 local_bytes:i8 empty:u8"
    ),
    "offsets": _layout("tag:u4 command:u4 offset:(3,)i8"),
    "uses": _layout("tag:u4 command:u4 pair:(48,)u1"),
    "links": _layout("tag:u4 relation:u4 subject:u4 events:(13,)u4"),
    "stamps": _layout(
        "tag:u4 command:u4 queued:u8 submitted:u8 started:u8 ended:u8 seen_ns:i8 flags:u4"
    ),
    "clocks": _layout("tag:u4 device:u4 before_ns:i8 after_ns:i8 ticks:u8"),
    "arguments": _layout("tag:u4 command:u4 count:u8 pieces:(48,)u1"),
}


class LoggedFlag(IntFlag):
    BLOCKING = 1
    EVENT_INJECTED = 2
    HOST_SCOPE = 4
    INDIRECT = 8
    UNTIMED = 16
    IN_ORDER = 32
    UPDATED = 64


class StampFlag(IntFlag):
    HAS_QUEUED = 1
    HAS_SUBMITTED = 2
    HAS_RUN = 4
    FAILED = 8


class Relation(IntEnum):
    COMMAND_WAITS = 1
    CALL_WAITS = 2
    COMMAND_SIGNALS = 3
    COMMAND_APPENDED = 4


def has(records: Records, flag: IntFlag) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = records["flags"] & int(flag) != 0
    return found


def described_by(commands: Records) -> NDArray[np.uint32]:
    """For each command, the id under which its shape, arguments and uses are logged."""
    return np.where(commands["like"] != 0, commands["like"], commands["id"])


@dataclass
class Log:
    """`records` are by the names in LAYOUTS, and `metadata`, unchecked, by kind and then by id."""

    path: Path
    header: Any
    records: dict[str, Records]
    metadata: dict[str, dict[int, list[dict[str, Any]]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )
    problems: list[Problem] = field(default_factory=list)

    def one(self, kind: type[Kind]) -> dict[int, Kind]:
        """Each id's record of a kind, with later ones laid over earlier ones."""
        return {
            key: _checked(dict(ChainMap(*reversed(records))), kind)
            for key, records in self.of(kind).items()
        }

    def many(self, kind: type[Kind], key: int) -> list[Kind]:
        return [_checked(record, kind) for record in self.of(kind).get(key, [])]

    def of(self, kind: type[Metadata]) -> dict[int, list[dict[str, Any]]]:
        return self.metadata[kind.__name__.lower()]

    @property
    def program_name(self) -> str:
        return self.one(Tracer).get(0, Tracer()).program

    def blob(self, name: str) -> bytes | None:
        """None if it was not stored."""
        if not re.fullmatch(r"[0-9a-f]{32}", name):
            return None
        try:
            return self.path.with_name(f"{name}.blob").read_bytes()
        except OSError:
            return None

    def links(self, relation: Relation) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """Subjects, and an event for each."""
        cells = self.records["links"]
        cells = cells[cells["relation"] == relation]
        rows, places = np.nonzero(cells["events"])
        return cells["subject"][rows], cells["events"][rows, places]


class _Key(msgspec.Struct):
    kind: str = msgspec.field(name="fact")
    id: Id


def _checked(record: dict[str, Any], kind: type[Kind]) -> Kind:
    try:
        return msgspec.convert(record, kind)
    except msgspec.ValidationError as error:
        cause = re.sub("Object missing required field `(.*)`", r"a record lacks '\1'", str(error))
        raise ValueError(cause) from error


def read_log(path: Path) -> Log | None:
    """None for a log that ends before its first record."""
    count = path.stat().st_size // CELL
    if count < 2:
        return None
    cells = np.memmap(path, f"V{CELL}", "r", shape=count).view(np.ndarray)
    header = cells[:1].view(HEADER).copy()[0]
    if not header["magic"]:
        return None
    if header["magic"] != b"LANESLOG" or header["version"] != VERSION:
        raise InputError(f"{path} is not a log that this version of Lanescope wrote")
    if not 0 <= header["opened_ns"] <= _LATEST_NS or not 0 <= header["opened_epoch_ns"] < LARGEST:
        raise InputError(f"{path} is damaged: the times in its header are impossible")
    tags = cells[1:].view(np.uint32)[:: CELL // 4].copy()
    records = {
        name: cells[1:][tags == tag].view(layout)
        for tag, (name, layout) in enumerate(LAYOUTS.items(), 1)
    }
    log = Log(path, header, records)
    unreadable = _read_metadata(log) + int((tags > len(LAYOUTS)).sum())
    if unreadable:
        log.problems.append(Problem.of(UnreadableRecords(), unreadable))
    if header["error"]:
        full = LogFull(os.strerror(int(header["error"])))
        log.problems.append(Problem.of(full, max(int(header["dropped"]), 1)))
    return log


def exited_processes(folder: Path) -> set[int]:
    """Those that are known to have ended through exit(), by their logs' headers."""
    found: set[int] = set()
    for path in folder.glob("*.log"):
        with suppress(OSError):  # which reading the log reports
            header = np.fromfile(path, HEADER, count=1)
            found.update(header["pid"][header["exited"] != 0].tolist())
    return found


def _read_metadata(log: Log) -> int:
    """Returns how many were damaged. A last one that was cut short does not count."""
    text = log.records.pop("text")["text"].tobytes().replace(b"\0", b"").decode(errors="replace")
    damaged = 0
    for line in text.split("\n")[:-1]:
        try:
            record = msgspec.json.decode(line)
            key = msgspec.convert(record, _Key)
        except (msgspec.DecodeError, RecursionError):
            damaged += 1
        else:
            log.metadata[key.kind][key.id].append(record)
    return damaged
