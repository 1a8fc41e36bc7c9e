"""The `.lanescope` file: a zip of a JSON manifest and `.npy` columns. See docs/format.md."""

import gc
import os
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import orjson

from lanescope.trace.check import check_trace
from lanescope.trace.chunks import packed_fields
from lanescope.trace.errors import InputError
from lanescope.trace.input import reading
from lanescope.trace.manifest import decode_trace, encode
from lanescope.trace.members import (
    MANIFEST,
    MAX_INFLATION,
    MemberReader,
    MemberWriter,
    inflate,
    member_info,
    too_inflated,
)
from lanescope.trace.model import Trace
from lanescope.trace.output import replacing
from lanescope.trace.repeats import shortened
from lanescope.trace.upgrades import VERSION, upgrade

FORMAT = "lanescope"
MAGIC = b"PK\x03\x04"
FREE_MANIFEST_BYTES = 16 << 20
"""Beyond this the manifest may have `MAX_INFLATION` times the file's size."""

# What zipfile and numpy raise for a file that is damaged.
_DAMAGE = (
    ValueError,
    EOFError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TokenError,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
)


def save_trace(trace: Trace, path: str | Path, *, compress: bool = False) -> None:
    """Writes a trace. A compressed one is smaller, but is read into memory when it is opened."""
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive, _without_collecting():
        members = MemberWriter(archive, compress)
        body = encode(trace, members.store)
        members.write_chunks(_most_unpacked(trace))
        body["dispatches"] = shortened(body["dispatches"])
        manifest = orjson.dumps({"format": FORMAT, "version": VERSION, "trace": body})
        deflate = _may_hold(archive.start_dir, len(manifest)) or _may_hold(
            archive.start_dir + len(zlib.compress(manifest)), len(manifest)
        )
        archive.writestr(member_info(MANIFEST, deflate), manifest)


def load_trace(path: str | Path) -> Trace:
    """Opens a `.lanescope` file, mapping its columns in place."""
    try:
        with reading(path) as stream, _without_collecting():
            if stream.read(len(MAGIC)) != MAGIC:
                raise InputError(f"{path} is not a Lanescope trace")
            if not zipfile.is_zipfile(stream):
                raise InputError(f"{path} is cut short: its table of contents is missing")
            with zipfile.ZipFile(stream) as archive:
                version, body = _read_manifest(archive, path, os.fstat(stream.fileno()).st_size)
                members = MemberReader(archive, stream)
                if not isinstance(body, dict):
                    raise ValueError("its manifest holds no trace")
                upgrade(body, version, members)
                trace = decode_trace(body, members.fetch, members.chunks())
                members.check_inflation(_most_unpacked(trace))
        check_trace(trace)
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged: {error}") from error
    return trace


def looks_like_trace(path: Path) -> bool:
    """By its first bytes alone. A pipe can be read only once, and cannot be mapped."""
    if not os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises where it may not look.
        return False
    with reading(path) as stream:
        return stream.read(len(MAGIC)) == MAGIC


def is_trace(path: Path) -> bool:
    """By its manifest, which tells it from documents and archives: they are zip files too."""
    if not looks_like_trace(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            _read_manifest(archive, path, path.stat().st_size)
    except (InputError, *_DAMAGE):
        return False
    return True


def check_may_save(path: Path) -> None:
    """Refuses a name that looks like a slip, before any work is done."""
    if path.suffix.lower() in (".json", ".csv", ".gz"):
        raise InputError(
            f"{path} would hold a .lanescope file; write that, and `lanescope export` converts it"
        )
    holds_something = path.is_file() and path.stat().st_size
    if holds_something and path.suffix != ".lanescope" and not is_trace(path):
        raise InputError(f"{path} exists and is not a trace; choose another name, or delete it")


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A manifest is many small objects and no cycles, which the collector would search in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _most_unpacked(trace: Trace) -> int:
    """The most bytes that looking at one command can take out of chunks."""
    payloads = trace.payloads + trace.host_data + trace.transfer_ends
    owners: list[Sequence[object]] = [[each] for each in payloads]
    owners += [each.snapshots for each in trace.captures]
    owners += [each.allocations for each in trace.dispatches]
    sizes = (sum(p.size for owner in each for p in packed_fields(owner)) for each in owners)
    return max(sizes, default=0)


def _may_hold(file_bytes: int, manifest_bytes: int) -> bool:
    return manifest_bytes <= FREE_MANIFEST_BYTES + MAX_INFLATION * file_bytes


def _read_manifest(archive: zipfile.ZipFile, path: str | Path, file_bytes: int) -> tuple[int, Any]:
    """The version of the format, and the trace as raw JSON."""
    if MANIFEST not in archive.namelist():
        raise InputError(f"{path} is a zip file, but not a Lanescope trace: it has no {MANIFEST}")
    info = archive.getinfo(MANIFEST)
    if not _may_hold(file_bytes, info.file_size):
        raise ValueError(too_inflated(file_bytes, info.file_size))
    try:
        manifest = orjson.loads(inflate(archive, info))
    except orjson.JSONDecodeError as error:
        raise ValueError(f"its manifest is not JSON: {error}") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{path} is a zip file, but not a Lanescope trace")
    version = manifest.get("version")
    if not isinstance(version, int) or version < 1:
        raise ValueError("its manifest has no version")
    if version > VERSION:
        raise InputError(
            f"{path} was written by a newer Lanescope: it has format version {version}, and this "
            f"one reads up to {VERSION}. Upgrade Lanescope to open it."
        )
    return version, manifest.get("trace")
