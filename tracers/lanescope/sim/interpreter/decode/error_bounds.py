"""Adds operations to a program that carry a running error bound beside each float.

A bound says how far a conforming device's value may be from ours. It has its value's type, and in
memory it lies at the same place in a shadow allocation. Integers only carry bounds along, as they
may hold a float's bits. The bound -0 marks a float that was made of an integer's bits.

What is decided by a float (a comparison, a conversion to an integer, `floor`) has no bound. Each
such operation has a *lean* instead, a constant of -1, 0 or 1 that pushes it one way wherever the
bound leaves it open. Running with other leans shows what else may come of it.

A bound may rightly exceed its value, where terms cancel. One that also exceeds every term that the
work-item has met tells nothing, and would let a decision go anywhere. Such a decision leans only in
a program that is made to lean `blindly`.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from lanescope.sim.interpreter.decode.formulas import scalar_formula
from lanescope.sim.interpreter.decode.rewriting import Rewriter
from lanescope.sim.interpreter.memory import REPORTED
from lanescope.sim.interpreter.opcodes.collectives import POSITIONS
from lanescope.sim.interpreter.program import Allowance, Op, Opcode, Program, Role
from lanescope.sim.operations.accuracy import accuracy_of
from lanescope.trace.lanes import Allocation

_Dtype = np.dtype[Any]
_BOOL, _DOUBLE = np.dtype(np.bool_), np.dtype(np.float64)
_PRODUCTS = ("OpFMul", "OpVectorTimesScalar", "OpMatrixTimesScalar")
_SUMS_OF_PRODUCTS = ("OpDot", "OpVectorTimesMatrix", "OpMatrixTimesVector", "OpMatrixTimesMatrix")
_STAIRS = ("floor", "ceil", "trunc", "rint", "round", "sign", "step")
_SAWTEETH = ("fract", "modf")  # a number less its stair, and then that stair
_EXTREMES = ("fmin", "fmax", "fmin_common", "fmax_common", "fclamp")  # often given FLT_MAX
_ON_BITS = ("OpBitwiseAnd", "OpBitwiseOr", "OpBitwiseXor", "OpIAdd", "OpISub")  # signs, exponents
_CHOICES = {  # the operands that they choose among, or only move
    "OpSelect": slice(1, None),
    "select": slice(2),
    "bitselect": slice(2),
    "OpVectorExtractDynamic": slice(-1),
    "OpVectorInsertDynamic": slice(-1),
    "OpTranspose": slice(None),
    "OpBitcast": slice(None),
}


def add_error_bounds(
    program: Program, group_size: int, *, relaxed: bool, blindly: bool
) -> list[int]:
    """Changes a program that is not yet optimised, and gives the registers of its leans.

    Allocation `n` of N gets the shadow `N + n`.
    """
    bounder = _Bounder(program, group_size, relaxed, blindly)
    bounder.rewrite()
    program.allocations = program.allocations + [
        Allocation(each.name, each.space, each.size_bytes, initial=np.zeros(each.size_bytes, "u1"))
        for each in program.allocations
    ]
    program.numbers = program.numbers + [number + bounder.distance for number in program.numbers]
    return bounder.leans


def add_nudges(program: Program, *, relaxed: bool) -> list[int]:
    """Changes a program that is not yet optimised to round every product, and to push each result
    by as much as a device may be off. Gives the registers of the leans, which say which way."""
    nudger = _Nudger(program, 0, relaxed, blindly=True)
    nudger.rewrite()
    return nudger.leans


def _name(op: Op) -> str:
    return str(op.detail.name).rpartition(".")[2] if op.opcode is Opcode.COMPUTE else ""


def _addends(ops: list[Op]) -> set[int]:
    """The registers whose values may be added to another as they are: through memory, too."""
    found = {n for op in ops if _name(op) in ("OpFAdd", "OpFSub") for n in op.inputs}
    found |= {op.inputs[2] for op in ops if _name(op) in ("fma", "mad")}
    found |= {n for op in ops if op.opcode is Opcode.STORE for n in op.inputs[1:]}
    moves = [
        op
        for op in ops
        if op.opcode in (Opcode.MOVE, Opcode.PICK) or _name(op) in (*_CHOICES, "OpFNegate")
    ]
    while more := {n for op in moves if op.outputs[0] in found for n in op.inputs} - found:
        found |= more
    return found


def _bits_of_floats(ops: list[Op], dtypes: list[_Dtype]) -> set[int]:
    """The integer registers that are computed from a float's bits."""
    on_integers = [op for op in ops if op.role in (Role.MOVE, Role.COMPUTE)]
    on_integers = [op for op in on_integers if dtypes[op.outputs[0]].kind == "u"]
    found = {
        register
        for op in on_integers
        if _name(op) == "OpBitcast"
        for register in op.outputs
        if dtypes[op.inputs[0]].kind == "f"
    }
    while (
        more := {n for op in on_integers if found.intersection(op.inputs) for n in op.outputs}
        - found
    ):
        found |= more
    return found


class _Bounder(Rewriter):
    def __init__(self, program: Program, group_size: int, relaxed: bool, blindly: bool) -> None:
        super().__init__(program)
        self._group_size, self._relaxed, self._blindly = group_size, relaxed, blindly
        ops = [op for segment in program.segments for op in segment.ops]
        written = sorted({register for op in ops for register in op.outputs})
        self._bounds = {register: self._new(self._dtypes[register]) for register in written}
        # Floats that are added up by exchanging them atomically are added in any order.
        self._any_order = relaxed or any(
            op.opcode is Opcode.ATOMIC_UPDATE and "Exchange" in op.detail.change for op in ops
        )
        self._addends = _addends(ops)
        self._float_bits = _bits_of_floats(ops, self._dtypes)
        self._greatest_term = self._new(_DOUBLE)  # so far, in each work-item
        self.leans: list[int] = []

    def rewrite(self) -> None:
        self._move([self._greatest_term], [self._literal(0, _DOUBLE)])
        for segment in self._program.segments:
            for op in segment.ops:
                self.follow(op)
            segment.ops, self.ops = self.ops, []

    def follow(self, op: Op) -> None:
        self.code = op.code
        if op.opcode in (Opcode.CHECK_ASSIGNED, Opcode.CHECK_TEXEL):
            return
        name = _name(op)
        if self._is_decision(op, name):
            bounds: Sequence[int] = ()
            if name in _SAWTEETH:
                rest = self._rounded(op.inputs[0], self._bound(op.inputs[0]))
                bounds = [rest, *(self._constant(0, each) for each in op.outputs[1:])]
            self._move(op.outputs, self._decided(op, name))
        else:
            self.ops.append(op)
            bounds = self._computed(op, name) if name else self._carried(op)
        exact = [self._constant(0, each) for each in op.outputs]
        self._move([self._bounds[each] for each in op.outputs], bounds or exact)

    # Decisions

    def _is_decision(self, op: Op, name: str) -> bool:
        is_comparison = name.startswith(("OpFOrd", "OpFUnord"))
        return is_comparison or name in (*_STAIRS, *_SAWTEETH, "OpConvertFToS", "OpConvertFToU")

    def _decided(self, op: Op, name: str) -> Sequence[int]:
        last = op.inputs[-1]
        lean = self._lean(last)
        zero, bound = self._constant(0, last), self._sum(*map(self._bound, op.inputs))
        bound = self._do("fmin", bound, self._constant(np.inf, bound))  # in place of a NaN
        leaning = self._test("OpFOrdNotEqual", lean, zero)
        if not self._blindly:
            limit = reduce(self._greater, op.inputs, self._greatest_term)
            tells = self._test("OpFOrdLessThanEqual", self._as_double(bound), limit)
            leaning = self._do("OpLogicalAnd", leaning, tells)
        if self._dtypes[op.outputs[0]] != _BOOL:
            pushed = self._select(leaning, self._do("fma", lean, bound, last), last)
            return self._again(op, [*op.inputs[:-1], pushed])
        is_open = self._test("OpFOrdLessThan", self._gap(*op.inputs), bound)
        pushed = self._test("OpFOrdGreaterThan", lean, zero)
        ours = self._again(op, op.inputs)[0]
        return [self._select(self._do("OpLogicalAnd", leaning, is_open), pushed, ours)]

    def _note_terms(self, *terms: int) -> None:
        """Those of an operation in which they may cancel."""
        floats = filter(self._is_float, terms)
        self._move([self._greatest_term], [reduce(self._greater, floats, self._greatest_term)])

    def _greater(self, so_far: int, value: int) -> int:
        size = self._if_finite(value, self._do("fabs", value))
        return self._do("fmax", so_far, self._as_double(size))

    def _as_double(self, value: int) -> int:
        return self._add(Opcode.CAST, [value], _DOUBLE)

    def _lean(self, like: int) -> int:
        self.leans.append(lean := self._new(self._dtypes[like]))
        self._program.constants[lean] = self._dtypes[like].type(0)
        return lean

    # Arithmetic

    def _computed(self, op: Op, name: str) -> Sequence[int]:
        inputs, result = list(op.inputs), op.outputs[0]
        bounds = [self._bound(each) for each in inputs]
        if name in ("shuffle", "shuffle2"):
            return self._again(op, bounds[: -len(op.outputs)] + inputs[-len(op.outputs) :])
        if chosen := _CHOICES.get(name):
            from_bits = name == "OpBitcast" and not self._is_float(inputs[0])
            inputs[chosen] = bounds[chosen]
            moved = self._again(op, inputs)
            if not (from_bits and self._is_float(result)):
                return moved
            was_float = not self._float_bits.isdisjoint(op.inputs)
            return [self._marked(*each, was_float) for each in zip(op.outputs, moved, strict=True)]
        if name in _ON_BITS and not self._float_bits.isdisjoint(op.inputs):
            return [self._do("OpBitwiseOr", *bounds)]
        if not self._is_float(result) or not any(map(self._is_float, inputs)):
            return ()
        if name in ("OpFNegate", "fabs", "copysign"):
            return [self._do("fabs", bounds[0])]
        if name in ("OpFAdd", "OpFSub"):
            self._note_terms(inputs[0])  # If they cancel, the other is as great.
            return [self._rounded(result, self._sum(*bounds, *self._reordered(inputs)))]
        if name in _PRODUCTS:
            return [self._of_product(inputs[0], inputs[1], result, result in self._addends)]
        if name in ("fma", "mad"):
            self._note_terms(inputs[2])
            product = self._do("OpFMul", *inputs[:2])
            terms = [self._of_product(inputs[0], inputs[1], product, True), bounds[2]]
            return [
                self._rounded(result, self._sum(*terms, *self._reordered([product, inputs[2]])))
            ]
        if name == "OpFConvert":
            return [self._converted(result, bounds[0])]
        if name not in _EXTREMES:
            self._note_terms(*inputs)
        spreads = self._spreads(op, name)
        return [
            self._rounded(each, self._sum(spread, self._own_error(op, name, index)))
            if self._is_float(each)
            else self._constant(0, each)
            for index, (each, spread) in enumerate(zip(op.outputs, spreads, strict=True))
        ]

    def _of_product(self, a: int, b: int, product: int, may_fuse: bool) -> int:
        """Contraction may keep what rounding the product lost."""
        reach = self._sum(self._do("fabs", b), self._bound(b))
        moved = self._do("OpFMul", self._do("fabs", a), self._bound(b))
        moved = self._do("fma", self._bound(a), reach, moved)
        bound = self._rounded(product, self._sum(moved, *self._reordered([product])))
        if not may_fuse:
            return bound
        lost = self._do("fabs", self._do("fma", a, b, self._do("OpFNegate", product)))
        return self._sum(bound, self._if_finite(product, lost))

    def _reordered(self, terms: Sequence[int]) -> list[int]:
        return [self._ulps(each, 1) for each in terms] if self._any_order else []

    def _spreads(self, op: Op, name: str) -> list[int]:
        """How far each output moves, as each input in turn goes to the ends of its bound."""
        if name.removeprefix("native_").removeprefix("half_") in ("sin", "cos", "sincos"):
            return [self._bound(op.inputs[0])] * len(op.outputs)  # Their ends may meet again.
        spreads = [self._constant(0, each) for each in op.outputs]
        for at, value in enumerate(op.inputs):
            if not self._is_float(value) or value not in self._bounds:
                continue
            low, high = (
                self._again(op, [*op.inputs[:at], end, *op.inputs[at + 1 :]])
                for end in (
                    self._do(way, value, self._bound(value)) for way in ("OpFSub", "OpFAdd")
                )
            )
            for n, ours in enumerate(op.outputs):
                if self._is_float(ours):
                    far = self._do("fmax", self._gap(low[n], ours), self._gap(high[n], ours))
                    spreads[n] = self._sum(spreads[n], far)
        return spreads

    def _own_error(self, op: Op, name: str, index: int) -> int:
        result, count = op.outputs[index], len(op.inputs)
        if name in (*_SUMS_OF_PRODUCTS, "cross", "mix"):  # whose terms may cancel
            sizes = [self._do("fabs", each) for each in op.inputs]
            if name == "mix":
                reach = self._sum(sizes[2], self._constant(1, result))
                return self._ulps(self._do("OpFMul", self._sum(*sizes[:2]), reach), 2)
            if name == "cross":
                halves = self._sum(*sizes[: count // 2]), self._sum(*sizes[count // 2 :])
                return self._ulps(self._do("OpFMul", *halves), 3)
            return self._ulps(self._again(op, sizes)[index], count)
        ulps, absolute = accuracy_of(name, relaxed=self._relaxed)
        ulps = min(ulps, 4) if self._dtypes[result].itemsize == 2 else ulps
        error = self._sum(self._ulps(result, ulps), self._constant(absolute, result))
        return self._sum(error, self._least(result)) if ulps else error

    def _converted(self, result: int, bound: int) -> int:
        """A bound that is too small for the new type must not be lost."""
        is_exact = self._test("OpFOrdEqual", bound, self._constant(0, bound))
        moved = self._sum(
            self._add(Opcode.CAST, [bound], self._dtypes[result]), self._least(result)
        )
        return self._rounded(result, self._select(is_exact, self._constant(0, result), moved))

    def _rounded(self, result: int, moved: int) -> int:
        """Equal values round alike, but that a device may flush a subnormal result to zero."""
        size, least, zero = self._do("fabs", result), self._least(result), self._constant(0, result)
        flushed = self._select(self._test("OpFOrdLessThan", size, least), size, zero)
        grown = self._sum(moved, self._ulps(result, 1), least)
        is_exact = self._test("OpFOrdEqual", moved, zero)
        return self._if_finite(result, self._select(is_exact, flushed, grown))

    def _if_finite(self, value: int, bound: int) -> int:
        return self._select(self._test("OpIsFinite", value), bound, self._constant(0, bound))

    def _marked(self, value: int, bound: int, was_float: bool) -> int:
        """A normal float that was made of another's bits is still a number."""
        is_exact = self._test("OpFOrdEqual", bound, self._constant(0, bound))
        marked = self._select(is_exact, self._constant(-0.0, bound), bound)
        return self._select(self._test("OpIsNormal", value), bound, marked) if was_float else marked

    # Moves, memory and other lanes

    def _carried(self, op: Op) -> Sequence[int]:
        inputs, bounds = op.inputs, [self._bound(each) for each in op.inputs]
        match op.opcode:
            case Opcode.MOVE if isinstance(op.detail, Allowance):
                return [self._sum(op.detail.register, *([] if op.detail.is_all else bounds))]
            case Opcode.MOVE:
                return bounds
            case Opcode.PICK:
                return self._again(op, [inputs[0], *bounds[1:]])
            case Opcode.CAST | Opcode.TO_HALF if all(map(self._is_float, (*inputs, *op.outputs))):
                return [self._converted(op.outputs[0], bounds[0])]
            case Opcode.ACROSS_LANES:
                return self._across_lanes(op, bounds)
            case Opcode.COPY | Opcode.ASYNC_COPY:  # An async copy's shadow joins its event.
                self._again(op, [*map(self._displaced, inputs[:2]), *inputs[2:4], *op.outputs])
            case Opcode.ATOMIC_UPDATE:
                return self._updated(op, bounds)
            case _ if op.role in (Role.LOAD, Role.STORE, Role.ATOMIC):
                return self._again(op, [self._displaced(inputs[0]), *bounds[1:]])
        return ()

    def _updated(self, op: Op, bounds: list[int]) -> Sequence[int]:
        pointer, change, old = self._displaced(op.inputs[0]), op.detail.change, op.outputs[0]
        if change == "OpAtomicFAddEXT":
            return self._again(
                op, [pointer, self._sum(bounds[1], *self._each_ulp(old, op.inputs[1]))]
            )
        if "Exchange" not in change:
            return ()
        site = replace(op.detail, change="")
        before = self._add(Opcode.ATOMIC_LOAD, [pointer], self._dtypes[old], site)
        if "Compare" in change:
            equal = "OpFOrdEqual" if self._is_float(old) else "OpIEqual"
            nowhere = self._constant(int(REPORTED), pointer)
            pointer = self._select(self._test(equal, old, op.inputs[2]), pointer, nowhere)
        self.ops.append(Op(Opcode.ATOMIC_STORE, self.code, (), (pointer, bounds[1]), site))
        return [before]

    def _each_ulp(self, *values: int) -> list[int]:
        return [self._ulps(each, 1) for each in values]

    def _across_lanes(self, op: Op, bounds: list[int]) -> Sequence[int]:
        exchange, result = op.detail, op.outputs[0]
        if exchange.name in POSITIONS:
            return self._again(op, [bounds[0], *op.inputs[1:]])
        if exchange.name not in ("FAdd", "FMul", "FMin", "FMax"):
            return ()
        value, bound = op.inputs[0], bounds[0]
        if exchange.name == "FAdd":  # in any order
            bound = self._sum(bound, self._ulps(value, self._group_size))
        elif exchange.name == "FMul":  # Relative errors add up.
            size = self._sum(self._do("fabs", value), self._least(value))
            bound = self._do("OpFDiv", self._sum(bound, self._ulps(value, 1)), size)
        total = self._add(op.opcode, [bound], self._dtypes[result], exchange._replace(name="FAdd"))
        if exchange.name == "FMul":
            total = self._do("OpFMul", total, self._do("fabs", result))
        return [total]

    # Operations

    def _bound(self, register: int) -> int:
        return self._bounds.get(register) or self._constant(0, register)

    def _is_float(self, register: int) -> bool:
        return self._dtypes[register].kind == "f"

    def _ulps(self, value: int, count: int) -> int:
        share = self._constant(count * float(np.finfo(self._dtypes[value]).eps), value)
        return self._do("OpFMul", self._do("fabs", value), share)

    def _least(self, like: int) -> int:
        """Only single precision may be flushed to zero."""
        limits = np.finfo(self._dtypes[like])
        return self._constant(limits.tiny if limits.bits == 32 else limits.smallest_subnormal, like)

    def _gap(self, a: int, b: int) -> int:
        return self._do("fabs", self._do("OpFSub", a, b))

    def _sum(self, *terms: int) -> int:
        return reduce(lambda a, b: self._do("OpFAdd", a, b), terms)

    def _test(self, name: str, *inputs: int) -> int:
        return self._compute(name, _BOOL, *inputs)

    def _do(self, name: str, *inputs: int) -> int:
        return self._compute(name, self._dtypes[inputs[0]], *inputs)

    def _compute(self, name: str, dtype: _Dtype, *inputs: int) -> int:
        formula = scalar_formula(name, dtype, *(self._dtypes[each] for each in inputs))
        return self._add(Opcode.COMPUTE, inputs, dtype, formula)

    def _again(self, op: Op, inputs: Sequence[int]) -> tuple[int, ...]:
        outputs = tuple(self._new(self._dtypes[each]) for each in op.outputs)
        self.ops.append(replace(op, inputs=tuple(inputs), outputs=outputs))
        return outputs

    def _move(self, targets: Sequence[int], sources: Sequence[int]) -> None:
        for target, source in zip(targets, sources, strict=True):
            self.ops.append(Op(Opcode.MOVE, self.code, (target,), (source,)))

    def _constant(self, value: Any, like: int) -> int:
        return self._literal(value, self._dtypes[like])


class _Nudger(_Bounder):
    """A bound grows as if every error went the worst way in every pass of a loop, and may soon say
    nothing. This moves the values themselves, so errors that undo each other still do."""

    def follow(self, op: Op) -> None:
        self.code, name = op.code, _name(op)
        if not (name and self._is_float(op.outputs[0]) and self._is_float(op.inputs[0])):
            self.ops.append(op)
        elif name == "mad":
            product = self._nudged(self._do("OpFMul", *op.inputs[:2]))
            self._move(op.outputs, [self._nudged(self._do("OpFAdd", product, op.inputs[2]))])
        elif name in (*_PRODUCTS, "OpFAdd", "OpFSub"):
            self._move(op.outputs, [self._nudged(self._again(op, op.inputs)[0])])
        elif name in (*_CHOICES, *_STAIRS, "OpFNegate", "OpFConvert", "shuffle", "shuffle2"):
            self.ops.append(op)
        else:
            own = replace(op, outputs=self._again(op, op.inputs))
            results = [
                self._nudged(each, self._own_error(own, name, n)) if self._is_float(each) else each
                for n, each in enumerate(own.outputs)
            ]
            self._move(op.outputs, results)

    def _nudged(self, value: int, error: int | None = None) -> int:
        error = self._if_finite(value, self._ulps(value, 1) if error is None else error)
        return self._do("fma", self._lean(value), error, value)
