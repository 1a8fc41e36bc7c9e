"""Evaluates terms and guards for some launches of one kernel, all at once."""

from lanescope.capture.access import arithmetic
from lanescope.capture.access.arithmetic import anything, held_exactly, or_anything, unwrapped
from lanescope.capture.access.flow import NotFollowed
from lanescope.capture.access.forms import (
    EXACT,
    Form,
    Mask,
    Numbers,
    Scope,
    Symbol,
    between,
    chosen,
    every,
    least,
    most,
    no,
    some,
    where,
)
from lanescope.capture.access.guards import Guard, Loop
from lanescope.capture.access.ids import Geometries, built_ins
from lanescope.capture.access.terms import Term

_MAX_STEPS = 40_000  # terms evaluated and conditions assumed: about two seconds
_FORMS_IN_A_STEP = 500
_ENDLESS = 2.0**64
_ADDRESSES = 2.0**12, 2.0**48


class Evaluation:
    """Its methods raise `NotFollowed` once they have done too much.

    `arguments` has the value of each argument term, as a signed number, and for each pointer 0 if
    it is null. NaN is not known.
    """

    def __init__(
        self, geometries: Geometries, arguments: dict[Term, Numbers], by_groups: bool
    ) -> None:
        self._arguments, self._whole = arguments, Scope()
        self._ids = built_ins(geometries, by_groups, self._whole)
        self._scopes: dict[Guard, Scope] = {}
        self._last_iteration: dict[Guard, Numbers] = {}
        self._leaves: dict[Term, Form] = {}
        self._bases: dict[Term, Symbol] = {}
        self._in_trial = False
        self._steps = 0

    def base_of(self, root: Term) -> Symbol:
        """The address that a pointer argument holds, or that a variable has."""
        return self._bases.setdefault(root, Symbol(*_ADDRESSES))

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise NotFollowed

    def scope_of(self, guard: Guard) -> Scope:
        chain, at = [], guard
        while at.parent and at not in self._scopes:
            chain.append(at)
            at = at.parent
        scope = self._scopes.get(at, self._whole)
        for each in reversed(chain):
            if every(scope.dead):
                self._last_iteration[each] = 0.0
            elif each.loop:
                scope = self._inside(scope, each.loop, each)
            else:
                scope = self._child(scope)
                self._assume(scope, each.condition, True)
            self._scopes[each] = scope
        return scope

    def form_of(self, scope: Scope, term: Term) -> Form:
        """It is right modulo 2 ** bits. That of a condition is 0 or 1."""
        if term.op == "constant" and abs(term.value) < EXACT:
            return Form(float(term.value))
        if (form := scope.forms.get(term)) is None:
            self.spend()
            if term.op in ("argument", "id", "pointer", "variable"):
                form = self._leaves[term] = self._leaves.get(term) or self._leaf(term)
            elif term.bits == 1 and term.op in ("not", "both", "less", "equal"):
                form = self._truth(scope, term)
            else:
                form = held_exactly(scope, self._computed(scope, term), term.bits)
            scope.forms[term] = form
        return form

    def _child(self, scope: Scope) -> Scope:
        self.spend(1 + (len(scope.forms) + len(scope.necessary)) // _FORMS_IN_A_STEP)
        return scope.child()

    def _leaf(self, term: Term) -> Form:
        if term.op == "id":
            name, axis = term.value
            forms = self._ids.get(name, [])
            form = forms[axis] if 0 <= axis < len(forms) else anything(term.bits)
            return held_exactly(self._whole, form, term.bits)
        value = self._arguments.get(term, 1.0)
        if term.op == "argument":
            return or_anything(abs(value) < EXACT, Form(value), term.bits)
        return or_anything(value == value, Form(0.0, {self.base_of(term): (value != 0) * 1.0}), 64)

    def _number(self, scope: Scope, term: Term, is_signed: bool) -> Form:
        """The very number that a term holds, and not just the same modulo 2 ** bits."""
        form, fits = unwrapped(scope, self.form_of(scope, term), term.bits, is_signed)
        if not every(fits):  # All later uses get the new symbol, so that a guard on it bounds them.
            form = scope.forms[term] = or_anything(fits, form, term.bits, is_signed)
        return form

    def _computed(self, scope: Scope, term: Term) -> Form:
        op, bits, operands = term.op, term.bits, term.operands
        if op == "iteration":  # seen from after its loop
            if not self._in_trial:
                self.scope_of(term.value)
            return between(0.0, self._last_iteration.get(term.value, _ENDLESS))
        if op == "select":
            return self._selected(scope, *operands)
        if op in ("truncate", "carried") and operands:
            return self.form_of(scope, operands[0])
        if op in ("add", "multiply"):
            a, b = (self.form_of(scope, each) for each in operands)
            return a.plus(b) if op == "add" else arithmetic.product(scope, a, b)
        if op == "floor":
            a, by = self._number(scope, operands[0], term.value), self.form_of(scope, operands[1])
            return arithmetic.shifted_right(scope, a, by)
        numbers = [self._number(scope, each, term.value is not False) for each in operands]
        if op == "extend":
            return numbers[0]
        if op == "24 bits":  # mul24 is defined for no more
            start, (low, high) = -(2.0**23) * term.value, scope.bounds(numbers[0])
            return or_anything((low >= start) & (high < start + 2.0**24), numbers[0], bits)
        if op == "power":
            return arithmetic.power_of_two(scope, numbers[0], bits)
        if op in ("quotient", "remainder"):
            return arithmetic.division(scope, numbers[0], numbers[1], bits)[op == "remainder"]
        if op in ("and", "or", "xor"):
            return arithmetic.bitwise(scope, op, numbers[0], numbers[1], bits)
        return anything(bits)

    def _selected(self, scope: Scope, condition: Term, first: Term, second: Term) -> Form:
        holds, fails = self._decided(scope, condition)
        if every(holds) or every(fails):
            return self.form_of(scope, first if every(holds) else second)
        a, b = self.form_of(scope, first), self.form_of(scope, second)
        if every(holds | fails):
            return chosen(holds, a, b)
        base = Form(0.0, {s: a.factors[s] for s in self._bases.values() if s in a.factors})
        bounds = []
        for form, truth in ((a, True), (b, False)):
            self._assume(side := self._child(scope), condition, truth)
            low, high = side.bounds(form.plus(base, -1.0))
            bounds.append((where(side.dead, _ENDLESS, low), where(side.dead, -_ENDLESS, high)))
        (a_low, a_high), (b_low, b_high) = bounds
        either = between(least(a_low, b_low), most(a_high, b_high)).plus(base)
        return chosen(holds, a, chosen(fails, b, either))

    def _decided(self, scope: Scope, condition: Term) -> tuple[Mask, Mask]:
        """Where it holds for all who pass, and where for none."""
        form = self.form_of(scope, condition)
        return form.is_constant & (form.constant != 0), form.is_constant & (form.constant == 0)

    def _truth(self, scope: Scope, term: Term) -> Form:
        if term.op == "not":
            fails, holds = self._decided(scope, term.operands[0])
        elif term.op == "both":
            (a, not_a), (b, not_b) = (self._decided(scope, each) for each in term.operands)
            holds, fails = a & b, not_a | not_b
        elif term.op == "less":
            a, b = (self.form_of(scope, each) for each in term.operands)
            (a, a_fits), (b, b_fits) = (
                unwrapped(scope, each, term.operands[0].bits, term.value) for each in (a, b)
            )
            low, high = scope.bounds(b.plus(a, -1.0))
            holds, fails = a_fits & b_fits & (low > 0), a_fits & b_fits & (high <= 0)
        else:
            low, high = scope.bounds(self._difference(scope, term))
            holds, fails = (low == 0) & (high == 0), (low > 0) | (high < 0)
        return between(holds * 1.0, no(fails) * 1.0)

    def _difference(self, scope: Scope, equality: Term) -> Form:
        """A form that is zero just where its two sides are equal."""
        a, b = equality.operands
        raw = self.form_of(scope, a).plus(self.form_of(scope, b), -1.0)
        if every(raw.magnitude(scope.box) < min(2.0**a.bits, EXACT)):
            return raw
        return self._number(scope, a, True).plus(self._number(scope, b, True), -1.0)

    def _assume(self, scope: Scope, condition: Term, truth: bool, mask: Mask = True) -> None:
        """In the launches of the mask, lets only those pass for whom a condition is so."""
        self.spend()
        if not some(mask):
            return
        if condition.op == "not":
            self._assume(scope, condition.operands[0], not truth, mask)
        elif condition.op == "less":
            self._assume_order(scope, condition, truth, mask)
        elif condition.op == "both" and truth:
            for each in condition.operands:
                self._assume(scope, each, True, mask)
        elif condition.op == "both":
            first, second = condition.operands
            (a, not_a), (b, not_b) = (self._decided(scope, each) for each in (first, second))
            scope.sure = scope.sure & (a | b | not_a | not_b | no(mask))
            self._assume(scope, first, False, mask & b)
            self._assume(scope, second, False, mask & a & no(b))
        elif condition.op == "equal":
            difference = self._difference(scope, condition)
            low, high = scope.bounds(difference)
            up, down = (True, True) if truth else (low >= 0, (high <= 0) & (low < 0))
            scope.sure = scope.sure & (up | down | no(mask))
            scope.require(difference.shifted(truth - 1.0), mask & up)
            scope.require(difference.times(-1.0).shifted(truth - 1.0), mask & down)
        else:
            scope.require(
                self.form_of(scope, condition).times(1.0 if truth else -1.0).shifted(-1.0 * truth),
                mask,
            )

    def _assume_order(self, scope: Scope, less: Term, truth: bool, mask: Mask) -> None:
        small, large = less.operands if truth else less.operands[::-1]
        limit = self._number(scope, large, less.value)
        # One unsigned comparison can test that a signed number is neither negative nor too large.
        number, fits = unwrapped(scope, self.form_of(scope, small), small.bits, True)
        if not less.value and every(fits & (limit.highest(scope.box) < 2.0 ** (small.bits - 1))):
            if some(number.lowest(scope.box) < 0):
                scope.require(number, mask)
        else:
            number = self._number(scope, small, less.value)
        scope.require(limit.plus(number, -1.0).shifted(-1.0 * truth), mask)

    def _inside(self, outer: Scope, loop: Loop, guard: Guard) -> Scope:
        """Guesses the last iteration from the first, and keeps the guess if none can follow it."""
        counter = Symbol(0.0, 0.0, free=True)
        start, first = self._trial(outer, loop, Form(0.0, {counter: 1.0}))
        last = where(first.dead, 0.0, _ENDLESS)
        for constraint in first.necessary[len(outer.necessary) :]:
            if some((step := -constraint.factors.get(counter, 0.0)) > 0):
                guess = most(start.highest(constraint.without(counter)) // most(step, 1.0) + 1, 0.0)
                last = where(step > 0, least(last, guess), last)
        last = least(last, EXACT - 1)
        ends = self._trial(outer, loop, Form(last))[1].dead
        self._last_iteration[guard] = last = where(ends, last, _ENDLESS)

        counter = Symbol(0.0, last, free=True)
        scope, again = self._trial(outer, loop, Form(0.0, {counter: 1.0}))
        # An iteration runs if the one before it went on. That need not be said of the first.
        for constraint in again.necessary[len(outer.necessary) :]:
            if counter in constraint.factors:
                before = (
                    constraint.times(-1.0)
                    .at_worst({})
                    .times(-1.0)
                    .shifted(-constraint.factors[counter])
                )
                slack = -least(outer.lowest(before.without(counter)), 0.0)
                if every(before.magnitude(scope.box) < EXACT):
                    scope.restrict(before.shifted(slack))
        for constraint in again.sufficient[len(outer.sufficient) :]:
            step = least(constraint.factors.get(counter, 0.0), 0.0)
            before = constraint.without(counter).plus(Form(-1.0, {counter: 1.0}), step)
            scope.suffice(chosen(again.sure & (last > 0), before, Form()))
        scope.suffice(chosen(again.sure, Form(), Form(0.0, {counter: -1.0})))
        return scope

    def _trial(self, outer: Scope, loop: Loop, iteration: Form) -> tuple[Scope, Scope]:
        """The scope of an iteration, and that of those who go on to the next."""
        scope, born = self._child(outer), loop.iteration.born
        scope.forms = {term: form for term, form in scope.forms.items() if term.born < born}
        scope.forms[loop.iteration] = iteration
        self._in_trial, again = True, self._child(scope)
        self._assume(again, loop.again, True)
        self._in_trial = False
        return scope, again
