"""Options that several commands take, and their checks."""

import argparse

from lanescope.cli.terminal import say
from lanescope.replay.element_types import C_TYPES
from lanescope.replay.regions import Element, element_at, find_element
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
        help="BUFFER is a buffer's name, a kernel parameter's or a local array's; a struct's or "
        "vector's member may follow, as in 'particles[3].mass'",
    )
    parser.add_argument(
        "--group", type=int, default=0, metavar="N", help="whose local memory (default: 0)"
    )
    parser.add_argument(
        "--type", choices=C_TYPES, metavar="TYPE", help="read elements as float, uint, char, ..."
    )


def chosen_element(trace: Trace, args: argparse.Namespace) -> Element:
    """Warns of a plain index into structs or vectors, which the source would read otherwise."""
    element = find_element(trace, args.element, args.group, C_TYPES.get(args.type))
    member = element_at(trace, element.address).name
    if "]." in member and "]." not in element.name and not args.type:
        say(
            f"{element.name} counts {element.dtype} elements, and lies in {member}. "
            "To count structs or vectors, name a member in that way."
        )
    return element
