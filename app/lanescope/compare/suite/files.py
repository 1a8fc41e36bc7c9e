"""A suite's file of cases, and its baseline of known failures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import orjson

from lanescope.trace.errors import InputError
from lanescope.trace.input import read_toml
from lanescope.trace.output import replacing

Baseline = dict[str, dict[str, list[str]]]
"""By case and driver: the titles of the failures that are known."""

_Table = TypeVar("_Table")


class Case(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Paths count from the file's folder, where programs also run."""

    program: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] | None = None
    trace: str | None = None  # or a launch file
    capture: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = ("*",)
    occurrence: str = ""
    any_size: bool = False

    def __post_init__(self) -> None:
        if (self.program is None) == (self.trace is None):
            raise ValueError("give either a program or a trace")
        if self.trace is not None and (self.capture != ("*",) or self.occurrence or self.any_size):
            raise ValueError("capture, occurrence and any_size are for a program")


def read_cases(path: Path) -> dict[str, Case]:
    if not (cases := _tables(path, Case)):
        raise InputError(f"{path} has no cases")
    return cases


def read_baseline(path: Path) -> Baseline:
    return _tables(path, dict[str, list[str]])


def write_baseline(path: Path, baseline: Mapping[str, Mapping[str, Sequence[str]]]) -> None:
    lines = ["# Known failures, by case and driver. They do not fail the suite."]
    for case, drivers in baseline.items():
        lines += ["", f"[{_quoted(case)}]"]
        for driver, titles in drivers.items():
            lines += [f"{_quoted(driver)} = [", *(f"  {_quoted(each)}," for each in titles), "]"]
    with replacing(path) as stream:
        stream.write("\n".join([*lines, ""]).encode())


def _quoted(text: str) -> str:
    """TOML's strings are JSON's, but for DEL."""
    return orjson.dumps(text).decode().replace("\x7f", "\\u007f")


def _tables(path: Path, kind: type[_Table]) -> dict[str, _Table]:
    tables = {}
    for name, table in read_toml(path).items():
        try:
            tables[name] = msgspec.convert(table, kind)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}: [{name}]: {error}") from error
    return tables
