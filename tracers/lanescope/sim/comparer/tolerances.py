"""What a user allows two results to differ by: for all kernels, or for each in a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path
from sys import float_info
from typing import Annotated, Self

import msgspec

from lanescope.trace.errors import InputError
from lanescope.trace.input import read_toml
from lanescope.trace.validation import convert_table, named_tables

FORMAT = 1
_Amount = Annotated[float, msgspec.Meta(ge=0, le=float_info.max)]
_SWITCHES = ("ignore", "any_order", "ignore_unbounded")


class Tolerance(msgspec.Struct, frozen=True):
    """Floats agree within any one of the first three. With none, by their own computation."""

    ulps: Annotated[int, msgspec.Meta(ge=0)] | None = None
    atol: _Amount = 0.0
    rtol: _Amount = 0.0
    exact: bool = False  # bit for bit
    ignore: bool = False
    any_order: bool = False
    ignore_unbounded: bool = False  # only the values whose rounding no bound can judge

    @property
    def is_given(self) -> bool:
        return self.exact or self.ulps is not None or self.atol > 0 or self.rtol > 0

    def checked(self, where: str) -> Self:
        if self.exact and (self.ulps or self.atol or self.rtol):
            raise InputError(f"{where}: exact allows no ulps, atol or rtol")
        return self


@dataclass(frozen=True)
class Rule:
    glob: str  # KERNEL or KERNEL:PARAMETER
    tolerance: Tolerance
    is_added: bool = False  # its switches hold beside another rule's limits, as a flag's do

    def matches(self, kernel: str, parameter: str) -> bool:
        """With no parameter, only if it is for the whole kernel."""
        if fnmatchcase(kernel, self.glob):
            return True
        return (
            ":" in self.glob and bool(parameter) and fnmatchcase(f"{kernel}:{parameter}", self.glob)
        )


def tolerance_for(
    rules: Sequence[Rule], usual: Tolerance, kernel: str, parameter: str
) -> Tolerance:
    """By the first rule that matches. One that sets no limit keeps the usual ones."""
    matching = [each for each in rules if each.matches(kernel, parameter)]
    own = next((each.tolerance for each in matching if not each.is_added), usual)
    holding = [own, *(each.tolerance for each in matching if each.is_added)]
    switches = {name: any(getattr(each, name) for each in holding) for name in _SWITCHES}
    return msgspec.structs.replace(own if own.is_given else usual, **switches)


def rules_from(ignored: str | Sequence[str], file: str | PathLike[str] | None) -> tuple[Rule, ...]:
    globs = [ignored] if isinstance(ignored, str) else ignored
    ignoring = tuple(Rule(glob, Tolerance(ignore=True)) for glob in globs)
    return ignoring + (_read_rules(Path(file)) if file else ())


def _read_rules(path: Path) -> tuple[Rule, ...]:
    rules = []
    for glob, table in named_tables(read_toml(path), FORMAT, str(path)).items():
        tolerance = convert_table(table, Tolerance, f"{path}: [{glob}]")
        rules.append(Rule(glob, tolerance.checked(f"{path}: [{glob}]")))
    return tuple(rules)
