"""Options that several commands take, and their checks."""

import argparse
import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

from lanescope.trace.errors import InputError
from lanescope.trace.file import check_may_save, looks_like_trace
from lanescope.trace.model import Trace

Parsed = TypeVar("Parsed")

_UNITS_NS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9}
_FOREVER_NS = 1 << 62


def at_least(least: int) -> Callable[[str], int]:
    """The `type` of an option that is a whole number."""

    def number(text: str) -> int:
        if not least <= int(text) < 1 << 63:
            raise argparse.ArgumentTypeError(f"must be from {least} to 2**63")
        return int(text)

    return number


def parsed_by(parse: Callable[[str], Parsed]) -> Callable[[str], Parsed]:
    """The `type` of an option whose parser raises InputError."""

    def parsed(text: str) -> Parsed:
        try:
            return parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parsed


def add_trace(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="a trace, ours or another profiler's")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_trace_output(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=_trace_output,
        required=required,
        metavar="OUT",
        help="the trace to write",
    )
    add("--compress", action="store_true", help="write a smaller trace that is slower to open")


def _trace_output(text: str) -> Path:
    check_may_save(Path(text))
    return Path(text)


def other_output(text: str) -> Path:
    """The `type` of a report or a picture, which must not take the place of a trace."""
    path = Path(text)
    if looks_like_trace(path):
        raise InputError(f"{path} is a trace or another zip file, and would be replaced")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    return path


def add_program(parser: argparse.ArgumentParser) -> None:
    about = "after --, the program to run and its own arguments"
    parser.add_argument("command", metavar="PROGRAM", nargs=argparse.REMAINDER, help=about)


def program_of(args: argparse.Namespace) -> list[str]:
    command: list[str] = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise InputError("name the program to run, after --")
    return command


def add_step(parser: argparse.ArgumentParser) -> None:
    about = "just after step N (default: the end)"
    parser.add_argument("--step", type=int, metavar="N", help=about)


def checked_step(trace: Trace, step: int | None) -> int | None:
    if step is not None:
        trace.steps.check(step)
    return step


def override(settings: object, args: argparse.Namespace, *names: str) -> None:
    """Sets those of these attributes that the user gave as options."""
    for name in names:
        if (value := getattr(args, name)) is not None:
            setattr(settings, name, value)


def add_time_range(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--from", dest="start", type=_time, metavar="TIME", help="only from here, such as 1.5s")
    add("--to", dest="end", type=_time, metavar="TIME", help="only up to here")


def time_range_of(args: argparse.Namespace) -> tuple[int, int] | None:
    if args.start is None and args.end is None:
        return None
    start_ns, end_ns = args.start or 0, _FOREVER_NS if args.end is None else args.end
    if end_ns <= start_ns:
        raise InputError("the range of time must end after it starts")
    return start_ns, end_ns


def _time(text: str) -> int:
    found = re.fullmatch(rf"(\d+\.?\d*|\.\d+) ?({'|'.join(_UNITS_NS)})|0", text.strip())
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 250us, 40ms or 1.5s")
    return min(int(Decimal(found[1]) * _UNITS_NS[found[2]]), _FOREVER_NS) if found[1] else 0
