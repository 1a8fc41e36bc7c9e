"""What a work-item's private variables hold, along one path through a kernel."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from lanescope.capture.access.guards import Guard, common_ancestor, joined
from lanescope.capture.access.terms import Term, Terms

Cells = dict[int, Term]
"""A variable's known scalars, by their offsets. It is replaced, and never changed."""


@dataclass(slots=True)
class Path:
    guard: Guard
    variables: dict[Hashable, Cells]


def size_of(term: Term) -> int:
    return max(8, 1 << (term.bits - 1).bit_length()) // 8


def overwritten(cells: Cells, offset: int, size: int, new: Cells) -> Cells:
    kept = {
        at: term
        for at, term in cells.items()
        if at >= offset + size or at + size_of(term) <= offset
    }
    return kept | {offset + at: term for at, term in new.items()}


def part_of(cells: Cells, offset: int, size: int) -> Cells:
    return {
        at - offset: term
        for at, term in cells.items()
        if offset <= at and at + size_of(term) <= offset + size
    }


def scalar_at(cells: Cells, offset: int, bits: int, terms: Terms) -> Term | None:
    """An argument's bytes can be read as another type than they were declared with."""
    first = cells.get(offset)
    if first is None or first.bits == bits:
        return first
    if first.bits > bits > 1:
        return terms.convert(first, bits, False)
    if first.op != "argument":
        return None
    (index, start), at = first.value, 0
    while at < bits // 8:
        part = cells.get(offset + at)
        if part is None or part.op != "argument" or part.value != (index, start + at):
            return None
        at += size_of(part)
    return terms.make("argument", bits, value=first.value) if bits in (16, 32, 64) else None


def merged(paths: Sequence[Path], terms: Terms) -> Path:
    if len(paths) == 1:
        return paths[0]
    guards = [path.guard for path in paths]
    ancestor, variables = common_ancestor(guards), paths[-1].variables
    for path in reversed(paths[:-1]):
        taken, others, variables = path.guard.since(ancestor, terms), variables, {}
        for key, cells in path.variables.items():
            if (other := others.get(key)) is cells:
                variables[key] = cells
            elif other:
                variables[key] = {
                    at: terms.select(taken, term, other[at])
                    for at, term in cells.items()
                    if at in other and other[at].bits == term.bits
                }
    return Path(joined(guards, terms), variables)
