"""The `.lanescope` file: a zip of a JSON manifest and `.npy` columns. See docs/format.md."""

import struct
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import orjson

from lanescope.trace.check import check_trace
from lanescope.trace.errors import InputError
from lanescope.trace.manifest import decode, encode
from lanescope.trace.members import MemberReader, MemberWriter, member_info
from lanescope.trace.model import Trace
from lanescope.trace.output import replacing

FORMAT = "lanescope"
VERSION = 1
MANIFEST = "manifest.json"
MAGIC = b"PK\x03\x04"
MAX_MANIFEST_BYTES = 1 << 30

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
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        body = encode(trace, MemberWriter(archive, compress).store)
        manifest = orjson.dumps({"format": FORMAT, "version": VERSION, "trace": body})
        archive.writestr(member_info(MANIFEST, compress=True), manifest)


def load_trace(path: str | Path) -> Trace:
    """Opens a `.lanescope` file, mapping its columns in place."""
    try:
        with Path(path).open("rb") as stream:
            if stream.read(len(MAGIC)) != MAGIC:
                raise InputError(f"{path} is not a Lanescope trace")
            if not zipfile.is_zipfile(stream):
                raise InputError(f"{path} is cut short: its table of contents is missing")
            with zipfile.ZipFile(stream) as archive:
                body = _read_manifest(archive, path)
                trace: Trace = decode(body, Trace, MemberReader(archive, stream).fetch, "trace")
        check_trace(trace)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged: {error}") from error
    return trace


def _read_manifest(archive: zipfile.ZipFile, path: str | Path) -> Any:
    if MANIFEST not in archive.namelist():
        raise InputError(f"{path} is a zip file, but not a Lanescope trace: it has no {MANIFEST}")
    if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
        raise ValueError(f"its manifest is larger than {MAX_MANIFEST_BYTES >> 30} GiB")
    manifest = orjson.loads(archive.read(MANIFEST))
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
    return manifest.get("trace")
