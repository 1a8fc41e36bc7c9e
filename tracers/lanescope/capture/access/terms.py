"""A kernel's integers, pointers and conditions, as expressions of its ids and arguments."""

from dataclasses import dataclass
from itertools import count
from typing import Any

_MAX_DEPTH = 100  # Terms are evaluated by recursion. A deeper one is not known.
_STEP_DEPTH = 12


@dataclass(eq=False, slots=True, repr=False)
class Term:
    """A number modulo 2 ** `bits`. A condition has one bit."""

    op: str
    bits: int
    operands: "tuple[Term, ...]" = ()
    value: Any = None
    roots: "frozenset[Term]" = frozenset()
    """What it may point into: terms whose op is one of
    pointer, with the value (parameter, byte in it); variable, of the program, with its id;
    private; input, a built-in; other, for local and constant variables; and `ANYWHERE`."""
    born: int = 0  # when the newest unknown in it was made, which tells whether a loop changes it
    depth: int = 0


ANYWHERE = Term("anywhere", 64)
TRUE, FALSE = Term("constant", 1, value=1), Term("constant", 1, value=0)


def signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def roots_of_either(a: Term, b: Term) -> frozenset[Term]:
    """A plain number in place of a pointer could be any address."""
    roots = a.roots | b.roots
    if roots and any(not each.roots and each.op != "constant" for each in (a, b)):
        return roots | {ANYWHERE}
    return roots


class Terms:
    """Makes terms, simplified. Equal expressions are one object."""

    def __init__(self) -> None:
        self._made: dict[tuple[Any, ...], Term] = {}
        self._clock = count(1)

    def make(
        self,
        op: str,
        bits: int,
        *operands: Term,
        value: Any = None,
        roots: frozenset[Term] | None = None,
    ) -> Term:
        key = op, bits, operands, value, roots
        if (term := self._made.get(key)) is None:
            born, depth, inherited = 0, 0, frozenset[Term]()
            for each in operands:
                born, depth = max(born, each.born), max(depth, each.depth + 1)
                inherited |= each.roots
            roots = inherited if roots is None else roots
            if depth > _MAX_DEPTH:
                return self.unknown(bits, roots)
            term = self._made[key] = Term(op, bits, operands, value, roots, born, depth)
        return term

    def constant(self, value: int, bits: int = 64) -> Term:
        if bits == 1:
            return TRUE if value & 1 else FALSE
        return self.make("constant", bits, value=signed(value, bits))

    def unknown(self, bits: int, roots: frozenset[Term] = frozenset(), op: str = "unknown") -> Term:
        return Term(op, bits, roots=roots, born=next(self._clock))

    def root(self, op: str, value: Any) -> Term:
        term = self.make(op, 64, value=value)
        term.roots = frozenset([term])
        return term

    def as_pointer(self, number: Term) -> Term:
        if number.op == "argument" and number.bits == 64:
            return self.root("pointer", number.value)
        if number.roots or (number.op == "constant" and not number.value):
            return number
        return self.unknown(64, frozenset([ANYWHERE]))

    def add(self, a: Term, b: Term) -> Term:
        """Constants are gathered on the right."""
        if a.op == "constant":
            a, b = b, a
        if b.op == "constant":
            if a.op == "constant":
                return self.constant(a.value + b.value, a.bits)
            if a.op == "add" and a.operands[1].op == "constant":
                a, b = a.operands[0], self.constant(a.operands[1].value + b.value, a.bits)
            if not b.value:
                return a
        return self.make("add", a.bits, a, b)

    def subtract(self, a: Term, b: Term) -> Term:
        return self.add(a, self.multiply(b, self.constant(-1, b.bits)))

    def multiply(self, a: Term, b: Term) -> Term:
        if a.op == "constant":
            a, b = b, a
        if b.op == "constant":
            if a.op == "constant":
                return self.constant(a.value * b.value, a.bits)
            if b.value in (0, 1):
                return a if b.value else b
        return self.make("multiply", a.bits, a, b)

    def moved(self, pointer: Term, index: Term, stride: int) -> Term:
        """An index, unlike a number that is added, cannot lead into another object."""
        offset = self.multiply(self.convert(index, 64, True), self.constant(stride))
        if offset.roots:
            return self.make("add", 64, pointer, offset, roots=pointer.roots)
        return self.add(pointer, offset)

    def convert(self, a: Term, bits: int, is_signed: bool) -> Term:
        if a.bits == bits:
            return a
        if a.op == "constant":
            return self.constant(a.value if is_signed else a.value % (1 << a.bits), bits)
        if bits == 1:
            return self._truth_of(a) or self.unknown(1)
        if a.bits == 1:
            return self.select(a, self.constant(-is_signed or 1, bits), self.constant(0, bits))
        if a.op in ("extend", "truncate") and a.operands[0].bits >= bits < a.bits:
            return self.convert(a.operands[0], bits, False)
        if bits < a.bits:
            return self.make("truncate", bits, a)
        return self.make("extend", bits, a, value=is_signed)

    def shift_left(self, a: Term, by: Term) -> Term:
        if by.op == "constant" and 0 <= by.value < a.bits:
            return self.multiply(a, self.constant(1 << by.value, a.bits))
        return self.multiply(a, self.make("power", a.bits, by))

    def shift_right(self, a: Term, by: Term, is_signed: bool) -> Term:
        # LLVM spells the extension of a low half as a shift up and a shift down.
        half = self._high_half(a) if a.bits == 64 else None
        if half and by.op == "constant" and 0 <= by.value <= 32:
            return self.shift_left(self.convert(half, 64, is_signed), self.constant(32 - by.value))
        return self.make("floor", a.bits, a, self.make("power", a.bits, by), value=is_signed)

    def _high_half(self, a: Term) -> Term | None:
        """Of 64 bits whose low half is seen to be zero."""
        if a.op == "constant" and not a.value % (1 << 32):
            return self.constant(a.value >> 32, 32)
        if a.op in ("add", "multiply") and a.operands[1].op == "constant":
            left, right = a.operands[0], self._high_half(a.operands[1])
            if right and a.op == "multiply":
                return self.multiply(self.convert(left, 32, False), right)
            if right and (high := self._high_half(left)):
                return self.add(high, right)
        return None

    def negation(self, a: Term) -> Term:
        if a.op == "constant":
            return FALSE if a is TRUE else TRUE
        return a.operands[0] if a.op == "not" else self.make("not", 1, a)

    def both(self, a: Term, b: Term) -> Term:
        if a is FALSE or b is TRUE or a is b:
            return a
        return b if a is TRUE or b is FALSE else self.make("both", 1, a, b)

    def either(self, a: Term, b: Term) -> Term:
        return self.negation(self.both(self.negation(a), self.negation(b)))

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        if a is b or condition.op == "constant":
            return b if condition is FALSE else a
        if a.bits != 1:
            return self.make("select", a.bits, condition, a, b, roots=roots_of_either(a, b))
        otherwise = self.negation(condition)
        if a is TRUE or b is TRUE:
            return self.either(condition, b) if a is TRUE else self.either(otherwise, a)
        return self.either(self.both(condition, a), self.both(otherwise, b))

    def equal(self, a: Term, b: Term) -> Term:
        if a.op == "constant":
            a, b = b, a
        if a.op == "constant" or a is b:
            return TRUE if a is b else FALSE
        if a.bits == 1:
            return self.select(a, b, self.negation(b))
        if b.op == "constant" and not b.value and (truth := self._truth_of(a)):
            return self.negation(truth)
        return self.make("equal", 1, a, b, roots=frozenset())

    def _truth_of(self, a: Term, levels: int = 4) -> Term | None:
        """The condition that a number stands for, if it is seen to be 0 or 1."""
        if a.op == "constant":
            return {0: FALSE, 1: TRUE}.get(a.value)
        if not levels or a.op not in ("select", "extend", "truncate", "and", "or"):
            return None
        numbers = [self._truth_of(each, levels - 1) for each in a.operands[-2:]]
        if not (first := numbers[0]) or not (last := numbers[-1]):
            return None
        if a.op == "select":
            return self.select(a.operands[0], first, last)
        return self.either(first, last) if a.op == "or" else self.both(first, last)

    def less(self, a: Term, b: Term, is_signed: bool) -> Term:
        if a.op == b.op == "constant":
            x, y = (each.value if is_signed else each.value % (1 << a.bits) for each in (a, b))
            return TRUE if x < y else FALSE
        if a.bits == 1:
            return self.unknown(1)
        test = b.operands[0] if b.op == "select" else FALSE
        if (test.op, test.value, test.operands) == ("less", is_signed, b.operands[1:]):  # a minimum
            first, second = test.operands
            return self.both(self._less(a, first, is_signed), self._less(a, second, is_signed))
        return self._less(a, b, is_signed)

    def _less(self, a: Term, b: Term, is_signed: bool) -> Term:
        return self.make("less", 1, a, b, value=is_signed, roots=frozenset())

    def minimum(self, a: Term, b: Term, is_signed: bool) -> Term:
        return self.select(self.less(a, b, is_signed), a, b)

    def maximum(self, a: Term, b: Term, is_signed: bool) -> Term:
        return self.select(self.less(a, b, is_signed), b, a)

    def carried(self, start: Term, roots: frozenset[Term]) -> Term:
        """What a variable holds at the top of a loop. It is not known, unless `close` finds it."""
        term = self.unknown(start.bits, roots, "carried")
        term.depth = start.depth + _STEP_DEPTH
        return term

    def close(self, carried: Term, start: Term, following: Term, iteration: Term) -> None:
        """If each iteration adds the same to it, it is `start + iteration * step`."""
        step = self._step(following, carried, iteration.born) if carried.bits > 1 else None
        if step and step.depth < carried.depth:
            turns = self.convert(iteration, carried.bits, False)
            carried.operands = (self.add(start, self.multiply(turns, step)),)

    def _step(self, term: Term, carried: Term, since: int) -> Term | None:
        if term is carried:
            return self.constant(0, carried.bits)
        if term.op in ("extend", "truncate") and term.bits >= carried.bits:
            return self._step(term.operands[0], carried, since)
        if term.op == "add" and term.bits >= carried.bits:
            fixed, varying = sorted(term.operands, key=lambda each: each.born)
            if fixed.born < since and (step := self._step(varying, carried, since)):
                return self.add(step, self.convert(fixed, carried.bits, False))
        return None
