"""Finds the contents of snapshots, in the files that shared/chunks.h and staging.h lay out."""

import mmap
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lanescope.capture.reader import metadata
from lanescope.capture.reader.ids import Ids
from lanescope.capture.reader.submissions import Submissions
from lanescope.evidence import refusals
from lanescope.evidence.saved import SavedEvidence
from lanescope.trace.bounds import LARGEST
from lanescope.trace.captures import Snapshot
from lanescope.trace.chunks import ChunkStore, Packed, pack
from lanescope.trace.table import NONE

_ENTRY = np.dtype(
    [("buffer", "u4"), ("named", "u4"), ("offset", "i8"), ("size", "i8"), ("place", "i8")]
)


class LeftOut(Exception):
    """Why a chosen launch was not captured."""

    def __init__(self, reason: SavedEvidence) -> None:
        self.reason = reason


class Piece(NamedTuple):
    buffer: int
    offset: int
    data: Any  # a `Packed`, which a snapshot takes in place of an array
    ticks: tuple[int | None, ...] = (None,)  # of each copy that it was made from


class SnapshotReader:
    def __init__(self, run: Submissions, buffer_ids: Ids) -> None:
        self._run, self._log, self._buffer_ids = run, run.log, buffer_ids
        self._store = cache(self._open_store)
        self.blob = cache(self._read_blob)
        self._stamps = self._log.records["stamps"][::-1]
        self._stamp_ids = Ids(self._stamps["command"])
        devices = self._log.one(metadata.Device)
        self._devices = {
            key: devices.get(queue.device, metadata.Device())
            for key, queue in self._log.one(metadata.Queue).items()
        }

    def of_launch(self, command: int, logged: metadata.Capture) -> list[Snapshot]:
        """In the order in which their buffers were made. Raises `LeftOut`."""
        pieces: dict[str, list[Piece]] = {"before": [], "after": []}
        if logged.inputs and not logged.stored:
            pieces["before"] = list(self._staged_inputs(logged))
        else:
            for each in self._log.many(metadata.Snapshot, logged.id):
                if (piece := self.piece(each)) is None:
                    raise LeftOut(refusals.OverCaptureBudget())
                pieces.setdefault(each.when, []).append(piece)
        afters = {(p.buffer, p.offset, len(p.data)): p for p in _joined(pieces["after"])}
        snapshots = []
        for before in _joined([each for each in pieces["before"] if each.buffer != NONE]):
            after = afters.get((before.buffer, before.offset, len(before.data)))
            times = self._lead_and_lag(command, before, after) if after else (None, None)
            data = after.data if after else None
            snapshots.append(
                Snapshot(before.buffer, before.offset, before.data, data, None, *times)
            )
        return snapshots

    def piece(self, logged: metadata.Snapshot) -> Piece | None:
        """None if it was not stored."""
        data = self.blob(logged.blob)
        if store := self._store(logged.store):
            places = np.frombuffer(bytes.fromhex(logged.chunks), "<i8").tolist()
            data = Packed(store, places, logged.size)
        if data is None:
            return None
        return Piece(self._buffer_ids.row(logged.buffer), logged.offset, data, (logged.ticks,))

    def _read_blob(self, name: str) -> Packed | None:
        content = self._log.blob(name)
        return None if content is None else pack(np.frombuffer(content, np.uint8))

    def _open_store(self, name: str) -> ChunkStore | None:
        mapping = self._map(name)
        return None if mapping is None else ChunkStore(memoryview(mapping), mapping)

    def _map(self, name: str) -> mmap.mmap | None:
        if not re.fullmatch(r"(chunks|inputs)-\w{6}", name):
            return None
        try:
            with self._log.path.with_name(name).open("rb") as stream:
                return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        except (OSError, ValueError):  # the second for an empty file
            return None

    def _staged_inputs(self, logged: metadata.Capture) -> Iterator[Piece]:
        """Of a launch that the process did not outlive."""
        mapping = self._map(logged.inputs)
        copied, count, command = np.frombuffer(mapping or bytes(12), "<u4", 3).tolist()
        if mapping is None or not copied or command != logged.id:
            raise LeftOut(refusals.NeverReadBack())
        for buffer, named, offset, size, place in np.frombuffer(
            mapping, _ENTRY, count, 16
        ).tolist():
            if buffer:
                data = pack(np.frombuffer(mapping, np.uint8, size, place))
                yield Piece(self._buffer_ids.row(buffer), offset, data)
            elif named:
                raise LeftOut(refusals.CopyRefused())

    def _lead_and_lag(self, command: int, before: Piece, after: Piece) -> list[int | None]:
        logged = self._run.commands[command]
        row, device = self._stamp_ids.row(logged["id"]), self._devices.get(logged["queue"])
        if row == NONE or device is None or None in (*before.ticks, *after.ticks):
            return [None, None]
        started, ended = int(self._stamps["started"][row]), int(self._stamps["ended"][row])
        leads = [started - ticks for ticks in before.ticks if ticks is not None]
        lags = [ticks - ended for ticks in after.ticks if ticks is not None]
        return [_longest_ns(leads, device), _longest_ns(lags, device)]


def _longest_ns(ticks: list[int], device: metadata.Device) -> int | None:
    """Of differences between stamps, which wrap. None if one is negative, which cannot be true."""
    period = 1 << min(device.stamp_bits or 64, 64)
    longest = max(each % period for each in ticks)
    longest_ns = longest * 10**9 // (device.ticks_per_second or 10**9)
    return longest_ns if longest < period // 2 and longest_ns < LARGEST else None


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Overlapping ranges of a buffer become one, so that arguments alias as they really did."""
    joined: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: (piece.buffer, piece.offset, -len(piece.data))):
        last = joined[-1] if joined and joined[-1].buffer == piece.buffer else None
        if last and (overlap := last.offset + len(last.data) - piece.offset) > 0:
            data = last.data
            if overlap < len(piece.data):
                data = pack(np.concatenate([data.unpack(), piece.data.unpack()[overlap:]]))
            joined[-1] = last._replace(data=data, ticks=last.ticks + piece.ticks)
        else:
            joined.append(piece)
    return joined
