"""Options that several commands take, and their checks."""

import argparse

from lanescope.replay.element_types import C_TYPES
from lanescope.replay.regions import Element, find_element
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace


def add_step(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--step", type=int, metavar="N", help="just after step N (default: the end)"
    )


def checked_step(trace: Trace, step: int | None) -> int | None:
    if step is not None and not 0 <= step <= trace.steps.count:
        raise InputError(f"there is no step {step}: the steps are 0 to {trace.steps.count}")
    return step


def add_element(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "element",
        metavar="'BUFFER[INDEX]'",
        help="BUFFER is a buffer's name, a kernel parameter's or a local array's",
    )
    parser.add_argument(
        "--group", type=int, default=0, metavar="N", help="whose local memory (default: 0)"
    )
    parser.add_argument(
        "--type", choices=C_TYPES, metavar="TYPE", help="read elements as float, uint, char, ..."
    )


def chosen_element(trace: Trace, args: argparse.Namespace) -> Element:
    return find_element(trace, args.element, args.group, C_TYPES.get(args.type))
