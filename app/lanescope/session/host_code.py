"""A call's stack, and the local files that its frames name."""

from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from lanescope.trace.errors import InputError
from lanescope.trace.input import decode_source, read_bytes
from lanescope.trace.model import Trace
from lanescope.trace.stacks import HostLine
from lanescope.trace.table import NONE

MAX_SOURCE_BYTES = 2 << 20
_DEEPEST = 256


class StackFrame(NamedTuple):
    line: HostLine
    is_own: bool
    repeats: int  # recursion does, and a library without symbols


def stack_of(trace: Trace, call: int) -> list[StackFrame]:
    """Innermost first. A damaged trace's may be a circle, which is followed once."""
    rows = trace.frames.stack(NONE if call == NONE else int(trace.calls.frame[call]))[:_DEEPEST]
    alike = groupby((trace.host_line(row), bool(trace.frames.is_own[row])) for row in rows)
    return [StackFrame(line, is_own, len(list(run))) for (line, is_own), run in alike]


def read_source(name: str) -> list[str]:
    """The name is a trace's, and so perhaps a stranger's: call this only when the user asks."""
    path = Path(name)
    try:
        is_regular, exists = path.is_file(), path.exists()
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    if not is_regular:  # Merely opening a device or a pipe can have effects.
        why = "it is not a regular file" if exists else "there is no such file on this machine"
        raise InputError(f"cannot read {name}: {why}")
    text = decode_source(read_bytes(path, MAX_SOURCE_BYTES))
    if "\0" in text:
        raise InputError(f"cannot show {name}: it is not text")
    return text.removesuffix("\n").split("\n")
