"""What every command needs in order to talk to a terminal or a script."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from lanescope.trace.progress import Progress, ignore_progress
from lanescope.wording.speech import speak, spoken

if TYPE_CHECKING:
    from lanescope.trace.model import Trace

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 1.0


def verbatim(text: str, *, lines: bool = False) -> str:
    """Text from a trace or a file, with nothing left in it that a terminal would obey."""
    kept = "\n\t" if lines else ""
    return _CONTROL.sub(lambda m: m[0] if m[0] in kept else repr(m[0])[1:-1], text)


def printable(text: str, *, lines: bool = False) -> str:
    """Likewise our own prose, whose terms become CUDA's after `speak_of` a trace of CUDA."""
    return verbatim(spoken(text), lines=lines)


def speak_of(*traces: "Trace") -> None:
    """The command speaks in their words from here on."""
    from lanescope.trace.speech import speech_of

    speak(speech_of(*traces, typed=sys.argv[1:]))


def opened(path: Path, progress: Progress = ignore_progress) -> "Trace":
    """A trace, in whose words the command speaks from here on."""
    from lanescope.files import open_trace

    speak_of(trace := open_trace(path, progress))
    return trace


def say(text: str) -> None:
    """Our own words go to stderr, so that stdout holds only the answer."""
    print(f"lanescope: {printable(text)}", file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    """JSON has no NaN or infinity: they become null."""
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_INDENT_2
    print(orjson.dumps(value, option=options).decode())


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Shows progress on stderr, if that is a terminal, once the work has proved to be long."""
    started = time.monotonic()
    show: Progress | None = None
    with ExitStack() as stack:

        def report(share: float) -> None:
            nonlocal show
            if show is None and time.monotonic() - started > _QUIET_SECONDS and sys.stderr.isatty():
                show = _start_bar(stack, label)
            if show is not None:
                show(share)

        yield report


def _start_bar(stack: ExitStack, label: str) -> Progress:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bar

    bar = Bar(console=Console(stderr=True), transient=True, redirect_stdout=False)
    stack.enter_context(bar)
    task = bar.add_task(escape(printable(label)), total=1)
    return lambda share: bar.update(task, completed=share)
