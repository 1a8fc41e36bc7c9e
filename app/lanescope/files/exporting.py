"""Writes a trace in the format that a file's name asks for."""

import gzip
from pathlib import Path
from typing import BinaryIO, cast

from lanescope.files.perfetto import write_perfetto
from lanescope.files.spreadsheet import write_csv
from lanescope.trace.errors import InputError
from lanescope.trace.file import save_trace
from lanescope.trace.model import Trace
from lanescope.trace.output import replacing
from lanescope.trace.progress import Progress, ignore_progress

_WRITERS = {".json": write_perfetto, ".csv": write_csv}
_NATIVE = ".lanescope"


def export_format(path: str | Path, *, compress: bool = False) -> tuple[str, bool]:
    """The extension that names the format, and whether `.gz` follows it."""
    name = Path(path).name.lower()
    plain = name.removesuffix(".gz")
    extension = "." + plain.rpartition(".")[2] if "." in plain else ""
    if extension not in _WRITERS and not name.endswith(_NATIVE):
        raise InputError(
            f"cannot tell the format of {path} from its name: "
            "end it in .lanescope, .json, .json.gz, .csv or .csv.gz"
        )
    if compress and extension != _NATIVE and plain == name:
        raise InputError(f"to compress {extension}, name the file {Path(path).name}.gz")
    return extension, plain != name


def export_trace(
    trace: Trace, path: str | Path, progress: Progress = ignore_progress, *, compress: bool = False
) -> None:
    """`compress` deflates a `.lanescope` file. The others are compressed if named `.gz`."""
    extension, zipped = export_format(path, compress=compress)
    if extension == _NATIVE:
        save_trace(trace, path, compress=compress)
        return
    with replacing(path) as stream:
        if not zipped:
            _WRITERS[extension](trace, stream, progress)
            return
        with gzip.GzipFile("", "wb", 6, stream, mtime=0) as deflating:
            _WRITERS[extension](trace, cast(BinaryIO, deflating), progress)
