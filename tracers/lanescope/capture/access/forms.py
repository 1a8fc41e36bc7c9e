"""Linear forms of ids and loop counters, and what a guard's constraints tell of their bounds.

A number here is a float, or an array of floats with one for each launch. Floats hold integers
exactly below `EXACT`, so a form that could pass it is replaced by a symbol that can be anything.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

Numbers = Any
Mask = Any  # a bool, or one for each launch
Interval = tuple[Numbers, Numbers]

EXACT = 2.0**52
_CONSTRAINTS_TRIED = 12


def where(mask: Mask, a: Numbers, b: Numbers) -> Numbers:
    if isinstance(mask, np.ndarray):
        return np.where(mask, a, b)
    return a if mask else b


def least(a: Numbers, b: Numbers) -> Numbers:
    return where(a < b, a, b)


def most(a: Numbers, b: Numbers) -> Numbers:
    return where(a > b, a, b)


def no(mask: Mask) -> Mask:
    return mask ^ True


def some(mask: Mask) -> bool:
    return bool(mask.any() if isinstance(mask, np.ndarray) else mask)


def every(mask: Mask) -> bool:
    return bool(mask.all() if isinstance(mask, np.ndarray) else mask)


@dataclass(eq=False, slots=True)
class Symbol:
    low: Numbers
    high: Numbers
    free: bool = False
    """It takes all its values, whatever the other free ones are: an id, or a loop's counter."""


Box = dict[Symbol, Interval]
"""Narrower bounds than the symbols' own."""


@dataclass(eq=False, slots=True)
class Form:
    constant: Numbers = 0.0
    factors: dict[Symbol, Numbers] = field(default_factory=dict)

    @staticmethod
    def of(factors: dict[Symbol, Numbers]) -> "Form":
        """Without the factors that are 0."""
        return Form().plus(Form(0.0, factors))

    def plus(self, other: "Form", times: Numbers = 1.0) -> "Form":
        factors = dict(self.factors)
        for symbol, factor in other.factors.items():
            factors[symbol] = total = factors.get(symbol, 0.0) + factor * times
            if every(total == 0):
                del factors[symbol]
        return Form(self.constant + other.constant * times, factors)

    def times(self, number: Numbers) -> "Form":
        return Form().plus(self, number)

    def shifted(self, number: Numbers) -> "Form":
        return Form(self.constant + number, self.factors)

    def without(self, symbol: Symbol) -> "Form":
        return Form(self.constant, {s: f for s, f in self.factors.items() if s is not symbol})

    @property
    def is_constant(self) -> Mask:
        mask = True
        for factor in self.factors.values():
            mask = mask & (factor == 0)
        return mask

    def highest(self, box: Box) -> Numbers:
        total = self.constant
        for symbol, factor in self.factors.items():
            low, high = box.get(symbol) or (symbol.low, symbol.high)
            total = total + factor * where(factor > 0, high, low)
        return total

    def lowest(self, box: Box) -> Numbers:
        total = self.constant
        for symbol, factor in self.factors.items():
            low, high = box.get(symbol) or (symbol.low, symbol.high)
            total = total + factor * where(factor > 0, low, high)
        return total

    def magnitude(self, box: Box) -> Numbers:
        total = abs(self.constant)
        for symbol, factor in self.factors.items():
            low, high = box.get(symbol) or (symbol.low, symbol.high)
            total = total + abs(factor) * most(most(-low, high), 1.0)
        return total

    def at_worst(self, box: Box) -> "Form":
        """With the symbols that are not free at the values that make it least."""
        fixed = Form(self.constant, {s: f for s, f in self.factors.items() if not s.free})
        return Form(fixed.lowest(box), {s: f for s, f in self.factors.items() if s.free})


def chosen(mask: Mask, a: Form, b: Form) -> Form:
    if every(mask) or not some(mask):
        return a if every(mask) else b
    factors = {
        symbol: where(mask, a.factors.get(symbol, 0.0), b.factors.get(symbol, 0.0))
        for symbol in a.factors | b.factors
    }
    return Form(where(mask, a.constant, b.constant), factors)


def between(low: Numbers, high: Numbers, free: bool = False) -> Form:
    """A new symbol."""
    high = most(low, high)
    return chosen(low == high, Form(low), Form(0.0, {Symbol(low, high, free): 1.0}))


@dataclass(eq=False)
class Scope:
    """What is known of the work-items and iterations that pass a guard.

    A constraint is a form that is not negative.
    """

    box: Box = field(default_factory=dict)
    necessary: list[Form] = field(default_factory=list)  # all who pass meet these
    sufficient: list[Form] = field(default_factory=list)  # of free symbols; all who meet them pass
    sure: Mask = True  # whether `sufficient` holds
    dead: Mask = False  # nobody passes
    forms: dict[Any, Form] = field(default_factory=dict)  # of the terms evaluated so far

    def child(self) -> "Scope":
        return replace(
            self,
            box=dict(self.box),
            necessary=list(self.necessary),
            sufficient=list(self.sufficient),
            forms=dict(self.forms),
        )

    def highest(self, form: Form) -> Numbers:
        """Adding a constraint cannot lower a form, and lowers its bound if symbols cancel."""
        best = form.highest(self.box)
        for constraint in self.necessary[: -_CONSTRAINTS_TRIED - 1 : -1] if form.factors else ():
            if len(constraint.factors) < 2:  # the box has all that it says
                continue
            for symbol, factor in constraint.factors.items():
                if symbol in form.factors and some(form.factors[symbol] * factor < 0):
                    times = most(-form.factors[symbol] // where(factor == 0, 1.0, factor), 0.0)
                    tried = form.plus(constraint, times)
                    bound = tried.highest(self.box)
                    better = (bound < best) & (times * constraint.magnitude(self.box) < EXACT)
                    better = better & (abs(best) < EXACT)
                    form, best = chosen(better, tried, form), where(better, bound, best)
        return best

    def lowest(self, form: Form) -> Numbers:
        return -self.highest(form.times(-1.0))

    def bounds(self, form: Form) -> Interval:
        return self.lowest(form), self.highest(form)

    def require(self, constraint: Form, mask: Mask = True) -> None:
        """In the launches of the mask, exactly those pass who meet it."""
        constraint = chosen(mask, constraint, Form())
        self.suffice(constraint)
        self.restrict(constraint)

    def suffice(self, constraint: Form) -> None:
        self.sufficient.append(constraint.at_worst(self.box))

    def restrict(self, constraint: Form) -> None:
        self.dead = self.dead | (self.highest(constraint) < 0)
        self.necessary.append(constraint)
        for symbol, factor in constraint.factors.items():
            rest = constraint.without(symbol).highest(self.box)
            low, high = self.box.get(symbol) or (symbol.low, symbol.high)
            limit, usable = rest // most(abs(factor), 1.0), abs(rest) < EXACT
            self.box[symbol] = (
                where(usable & (factor > 0), least(most(low, -limit), high), low),
                where(usable & (factor < 0), most(least(high, limit), low), high),
            )
