"""The options that say how far two results may differ."""

import argparse
import math
from pathlib import Path

from lanescope.cli.options import at_least
from lanescope.sim.comparer.tolerances import Rule, Tolerance, rules_from
from lanescope.trace.errors import InputError


def add_tolerance_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "tolerances",
        "Floats agree if they are within any one limit that is given. With none, each may differ "
        "by what OpenCL allows its own computation.",
    ).add_argument
    add("--ulps", type=at_least(0), metavar="N", help="units in the last place")
    add("--atol", type=amount, metavar="X", help="absolute")
    add("--rtol", type=amount, metavar="X", help="relative")
    add("--exact", action="store_true", help="bit for bit, with the payloads of NaNs")
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="GLOB",
        help="leave out KERNEL or KERNEL:PARAMETER; may be repeated",
    )
    add(
        "--ignore-unbounded",
        action="append",
        default=[],
        metavar="GLOB",
        help="of those, leave out only the values whose rounding no bound can judge",
    )
    add(
        "--any-order",
        action="append",
        default=[],
        metavar="GLOB",
        help="kernel parameters whose elements may come in any order, as when atomics append them",
    )
    add("--tolerances", type=Path, metavar="FILE", help="a TOML file of these, for each kernel")


def amount(text: str) -> float:
    try:
        if 0 <= (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of 0 or more")


def tolerance_of(args: argparse.Namespace) -> Tolerance:
    if all(limit is None for limit in (args.ulps, args.atol, args.rtol)):
        return Tolerance(exact=args.exact)
    if args.exact:
        raise InputError("--exact allows no --ulps, --atol or --rtol")
    return Tolerance(args.ulps or 0, args.atol or 0, args.rtol or 0)


def rules_of(args: argparse.Namespace) -> tuple[Rule, ...]:
    added = [(f"*:{glob}", Tolerance(any_order=True)) for glob in args.any_order]
    added += [(glob, Tolerance(ignore_unbounded=True)) for glob in args.ignore_unbounded]
    return *rules_from(args.ignore, args.tolerances), *(Rule(*n, is_added=True) for n in added)
