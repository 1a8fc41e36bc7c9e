"""A suite's file of cases, and its baseline of known failures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import orjson

from lanescope.trace.errors import InputError
from lanescope.trace.input import read_toml
from lanescope.trace.output import replacing
from lanescope.trace.validation import Table, as_table, convert_table, convert_value, named_tables

FORMAT = 1  # of both
_FileName = Annotated[str, msgspec.Meta(min_length=1, description="a file's name")]
Baseline = dict[str, dict[str, list[str]]]
"""By case and driver: the titles of the failures that are known."""


class Case(msgspec.Struct, frozen=True):
    """Paths count from the file's folder, where programs also run."""

    program: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] | None = None
    trace: _FileName | None = None  # or a launch file
    capture: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = ("*",)
    occurrence: str = ""
    any_size: bool = False


def _tables(path: Path) -> Table:
    return named_tables(read_toml(path), FORMAT, str(path))


def read_cases(path: Path) -> dict[str, Case]:
    if not (tables := _tables(path)):
        raise InputError(f"{path} has no cases")
    return {name: _case(table, f"{path}: [{name}]") for name, table in tables.items()}


def _case(table: object, where: str) -> Case:
    case = convert_table(table, Case, where)
    if (case.program is None) == (case.trace is None):
        raise InputError(f"{where}: give either a program or a trace")
    if case.trace is not None and case != Case(trace=case.trace):
        raise InputError(f"{where}: capture, occurrence and any_size are for a program")
    return case


def read_baseline(path: Path) -> Baseline:
    return {
        case: {
            driver: convert_value(titles, list[str], driver, f"{path}: [{case}]")
            for driver, titles in as_table(drivers, f"{path}: [{case}]").items()
        }
        for case, drivers in _tables(path).items()
    }


def write_baseline(path: Path, baseline: Mapping[str, Mapping[str, Sequence[str]]]) -> None:
    lines = ["# Known failures, by case and driver. They do not fail the suite."]
    lines += [] if "format" in baseline else [f"format = {FORMAT}"]  # TOML takes a key only once
    for case, drivers in baseline.items():
        lines += ["", f"[{_quoted(case)}]"]
        for driver, titles in drivers.items():
            lines += [f"{_quoted(driver)} = [", *(f"  {_quoted(each)}," for each in titles), "]"]
    with replacing(path) as stream:
        stream.write("\n".join([*lines, ""]).encode())


def _quoted(text: str) -> str:
    """TOML's strings are JSON's, but for DEL."""
    return orjson.dumps(text).decode().replace("\x7f", "\\u007f")
