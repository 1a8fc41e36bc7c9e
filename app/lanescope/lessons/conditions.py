"""A lesson's checks, such as `ticks < 0.5 * before.ticks`. They never run as code."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from lanescope.lessons.measures import MEASURES, Run
from lanescope.trace.errors import InputError, did_you_mean

_is_equal = partial(math.isclose, rel_tol=1e-9)
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "==": _is_equal,
    "!=": lambda a, b: not _is_equal(a, b),
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_TERM = re.compile(
    rf"(?:(?P<factor>{_NUMBER})\s*\*\s*)?(?P<before>before\.)?(?P<name>[a-z_]+)(?:\((?P<argument>.*)\))?"
)


@dataclass(frozen=True)
class Term:
    """A number; or a measure, of the run or of the one that the step began with, times a number."""

    factor: float
    name: str = ""
    argument: str = ""
    before: bool = False

    def of(self, run: Run, before: Run) -> float:
        if not self.name:
            return self.factor
        return self.factor * MEASURES[self.name](before if self.before else run, self.argument)


@dataclass(frozen=True)
class Condition:
    left: Term
    sign: str
    right: Term

    def holds(self, run: Run, before: Run) -> bool:
        return bool(_COMPARISONS[self.sign](self.left.of(run, before), self.right.of(run, before)))


def parse_term(text: str, where: str) -> Term:
    text = text.strip()
    if re.fullmatch(_NUMBER, text):
        return Term(float(text))
    if not (found := _TERM.fullmatch(text)):
        raise InputError(
            f"{where}: {text!r} is neither a number nor a measure, such as value(out[3])"
        )
    if (name := found["name"]) not in MEASURES:
        raise InputError(
            f"{where}: there is no measure {name!r}{did_you_mean(name, list(MEASURES))}"
        )
    return Term(
        float(found["factor"] or 1), name, (found["argument"] or "").strip(), bool(found["before"])
    )


def parse_condition(text: str, where: str) -> Condition:
    parts = re.split(f"({'|'.join(_COMPARISONS)})", text)
    if len(parts) != 3:
        raise InputError(f"{where}: {text!r} should compare two things, such as: efficiency >= 90")
    return Condition(parse_term(parts[0], where), parts[1], parse_term(parts[2], where))
