"""Finds the command that was asked for, and turns its errors into messages."""

import argparse
import atexit
import gc
import io
import os
import re
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from lanescope.trace.errors import InputError

# Each is a module of this package, imported only when it is run.
COMMANDS = {
    "check": "Run a program, and find the errors in its kernels.",
    "record": "Record an unmodified OpenCL or Level Zero program.",
    "sim": "Simulate a launch file: .toml, Oclgrind's .sim or Talvos's .tcf.",
    "replay": "Add lanes to captured dispatches, and check them against the device.",
    "rerun": "Run captured dispatches, or a launch file, on a real driver.",
    "report": "Print where a trace's time goes, and its findings.",
    "list": "List the device commands, by start time.",
    "source": "Print the source that a kernel was built from.",
    "who": "List every write to an element of a buffer.",
    "values": "Print a work-item's line and variables at a step.",
    "origin": "Show where an element's value came from.",
    "dump": "Write a buffer or an image as .npy or .png.",
    "diff": "Compare two traces.",
    "versions": "Set kernels side by side, and say why one is faster.",
    "drivers": "Run a program on several drivers, and compare them.",
    "suite": "Run many programs and traces on several drivers, against a baseline.",
    "reproducer": "Write one launch as a C program, for a driver's bug tracker.",
    "mark": "Mark students' kernels against a reference or a lesson.",
    "occupancy": "Work out how many work-groups fit on a compute unit.",
    "export": "Write a trace as .lanescope, Perfetto's .json or .csv.",
    "merge": "Join traces that were recorded apart.",
    "shot": "Draw a view as PNG, SVG or GIF, without a display.",
    "samples": "Copy the samples and their sources into a folder.",
    "doctor": "Say what works on this machine, and how to get the rest.",
    "completion": "Print a script that completes commands in bash, zsh or fish.",
}
_JUDGES = ("check", "diff", "drivers", "mark", "report", "rerun", "suite")
"""Their status is a verdict, so a pipe into `head` must not turn it into 0."""
_BAD_INPUT, _OUR_FAULT, _INTERRUPTED, _PIPE_CLOSED = 2, 3, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None and sys.argv[1:2] and sys.argv[1] in COMMANDS:
        _spare_the_collector()
    _import_numpy()
    _prepare_output()
    words = list(sys.argv[1:] if argv is None else argv)
    status = _PIPE_CLOSED if words and words[0] in _JUDGES else 0  # if stdout closes early
    try:
        try:
            status = run_command(words)
        finally:
            sys.stdout.flush()
    except InputError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("there is not enough memory for this")
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        # Python would fail again as it flushes stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return status
        what = error.filename or "cannot write the output, or a temporary file"
        return _fail(f"{what}: {error.strerror or error}")
    except Exception:
        traceback.print_exc()
        _fail("this is a fault in Lanescope itself; please report it with the lines above")
        return _OUR_FAULT
    return status


def _spare_the_collector() -> None:
    """What a command imports lives until it ends, so looking for garbage there, as it starts and
    again as it exits, would only waste a fifth of a short command's time."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _import_numpy() -> None:
    """Lanescope does no linear algebra, and starting BLAS's threads slows every command."""
    threads_were_set = "OPENBLAS_NUM_THREADS" in os.environ
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import_module("numpy")
    if not threads_were_set:
        del os.environ["OPENBLAS_NUM_THREADS"]  # a recorded program must not inherit it


def _prepare_output() -> None:
    """A stream may be closed, or have an encoding that lacks a character of some name."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, Path(os.devnull).open("w", errors="replace"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            stream.reconfigure(errors="backslashreplace")


def run_command(words: list[str]) -> int:
    """As `main`, but an error is raised and not printed."""
    if speech := sys.modules.get("lanescope.wording.speech"):  # An earlier command chose its words.
        speech.speak(speech.Speech())
    if words and words[0] in COMMANDS:
        name = words.pop(0)
        command = import_module(f"lanescope.cli.{name}")
        parser = _parser(f"lanescope {name}", COMMANDS[name], f"examples:\n{command.EXAMPLES}")
    else:
        _refuse_unknown_command(words)
        name, command = "", import_module("lanescope.cli.window")
        listing = "\n".join(f"  {name:<11} {about}" for name, about in COMMANDS.items())
        parser = _parser(
            "lanescope",
            "Replay GPU compute traces. With no command, opens the window.",
            f"commands (see lanescope COMMAND --help):\n{listing}\n\nexamples:\n{command.EXAMPLES}",
        )
        parser.add_argument("--version", action="version", version=_version())
    command.add_arguments(parser)
    # Options may stand among these commands' files.
    has_many = name in ("mark", "merge", "shot", "versions")
    parse = parser.parse_intermixed_args if has_many else parser.parse_args
    status: int = command.run(parse(words))
    return status


def _parser(name: str, description: str, epilog: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        name,
        description=description,
        epilog=re.sub(r"(?m)^(?=lanescope\b)", "  ", epilog),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def _refuse_unknown_command(words: list[str]) -> None:
    if words and words[0].isalpha() and not Path(words[0]).exists():
        from difflib import get_close_matches

        close = get_close_matches(words[0], COMMANDS, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else "See lanescope --help."
        if words[0] == "import":  # It is close to `report`, and the twin of `export`.
            hint = "Every command reads other profilers' files, and `export` converts one."
        raise InputError(f"'{words[0]}' is neither a command nor a file. {hint}")


def _version() -> str:
    from importlib.metadata import version

    return f"lanescope {version('lanescope')}"


def _fail(message: str) -> int:
    from lanescope.cli.terminal import printable

    with suppress(OSError):
        print(f"lanescope: {printable(message, lines=True)}", file=sys.stderr)
    return _BAD_INPUT
