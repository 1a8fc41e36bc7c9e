"""The conditions under which a work-item reaches a place in a kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

from lanescope.capture.access.terms import FALSE, TRUE, Term, Terms


@dataclass(eq=False)
class Loop:
    iteration: Term  # counts from 0; after the loop it is the last one
    again: Term = FALSE  # whether another iteration follows this one


@dataclass(eq=False, slots=True, repr=False)
class Guard:
    """Exactly those who reach `parent` and meet `condition`, or each iteration of `loop`."""

    parent: "Guard | None" = None
    condition: Term = TRUE
    loop: Loop | None = None
    share: Fraction = Fraction(1)
    """A branch halves it. Paths whose shares add up to an ancestor's are all of its paths."""
    depth: int = 0

    def under(self, condition: Term, share: Fraction | None = None) -> "Guard":
        return Guard(self, condition, None, share or self.share / 2, self.depth + 1)

    def inside(self, loop: Loop) -> "Guard":
        return Guard(self, TRUE, loop, self.share, self.depth + 1)

    def since(self, ancestor: "Guard", terms: Terms) -> Term:
        """What those who reach an ancestor must meet to come here."""
        conditions, guard = [], self
        while guard is not ancestor and guard.parent:
            conditions.append(guard.condition)
            guard = guard.parent
        return reduce(terms.both, reversed(conditions), TRUE)


def common_ancestor(guards: Sequence[Guard]) -> Guard:
    def of_two(a: Guard, b: Guard) -> Guard:
        while a is not b:
            a, b = (a.parent or a, b) if a.depth > b.depth else (a, b.parent or b)
        return a

    return reduce(of_two, guards)


def joined(guards: Sequence[Guard], terms: Terms) -> Guard:
    """The guard of a place to which these lead."""
    ancestor, share = common_ancestor(guards), sum((each.share for each in guards), Fraction())
    if share == ancestor.share:
        return ancestor
    conditions = (each.since(ancestor, terms) for each in guards)
    return ancestor.under(reduce(terms.either, conditions), share)
