"""Registers with operators, so that a formula can be written as it is read. Integers are signed."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from lanescope.sim.interpreter.decode.builder import BOOL, Builder
from lanescope.sim.interpreter.decode.formulas import scalar_formula
from lanescope.sim.interpreter.decode.symbols import Derivation
from lanescope.sim.interpreter.program import Allowance, Opcode

FLOAT, WORD = np.dtype(np.float32), np.dtype(np.uint32)


def _operator(
    floats: str, integers: str, to: np.dtype[Any] | None = None
) -> "Callable[[Term, Term | float], Term]":
    return lambda a, b: a.apply(floats if a.dtype.kind == "f" else integers, b, to=to)


@dataclass(frozen=True, eq=False)
class Term:
    """A plain number beside one is a literal of its type. What is made of literals is one too."""

    builder: Builder
    register: int
    literal: Any = None  # its value, if no launch can change that

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.builder.dtypes[self.register]

    def like(self, value: "Term | float") -> "Term":
        return value if isinstance(value, Term) else literal(self.builder, value, self.dtype)

    def apply(self, name: str, *others: "Term | float", to: np.dtype[Any] | None = None) -> "Term":
        """`name` is an instruction's, or that of a function of OpenCL C."""
        operands, to = [self, *map(self.like, others)], self.dtype if to is None else to
        formula = scalar_formula(name, to, *(each.dtype for each in operands))
        return self._made(Opcode.COMPUTE, operands, to, formula)

    def cast(self, dtype: np.dtype[Any]) -> "Term":
        """Between floats, or between integers without their signs."""
        return self if dtype == self.dtype else self._made(Opcode.CAST, [self], dtype)

    def pick(self, choices: "Sequence[Term]") -> "Term":
        """By this index."""
        if len({each.register for each in choices}) == 1:
            return choices[0]
        return self._made(Opcode.PICK, [self, *choices], choices[0].dtype)

    def select(self, then: "Term", otherwise: "Term | float") -> "Term":
        """By this bool."""
        if self.literal is not None:
            return then if self.literal else then.like(otherwise)
        return self.apply("OpSelect", then, then.like(otherwise), to=then.dtype)

    def allowing(self, error: "Term | float", *, is_all: bool = False) -> "Term":
        """The same value, which a device may have wrong by so much: see `Allowance`."""
        return self.copy(Allowance(self.like(error).register, is_all))

    def copy(self, allowance: Allowance | None = None) -> "Term":
        (target,) = self.builder.new_registers([self.dtype])
        self.builder.move(target, self.register).detail = allowance
        return Term(self.builder, target)

    def shown_as(
        self, form: str, inputs: "Sequence[Term]", weights: "Sequence[Term]" = ()
    ) -> "Term":
        """The same value, whose origin is these: see `Derivation`."""
        shown = self.copy()
        registers = (tuple(each.register for each in part) for part in (inputs, weights))
        self.builder.symbols.derivations[shown.register] = Derivation(form, *registers)
        return shown

    def to_float(self) -> "Term":
        return self.apply("OpConvertSToF", to=FLOAT)

    def to_integer(self) -> "Term":
        return self.apply("OpConvertFToS", to=WORD)

    def clamp(self, least: "Term | float", most: "Term | float") -> "Term":
        return self.apply("fclamp" if self.dtype.kind == "f" else "s_clamp", least, most)

    def _made(
        self, opcode: Opcode, operands: "Sequence[Term]", dtype: np.dtype[Any], detail: Any = None
    ) -> "Term":
        builder, folds = self.builder, all(each.literal is not None for each in operands)
        with builder.at_module_scope() if folds else nullcontext():
            register = builder.compute(opcode, [each.register for each in operands], dtype, detail)
        return Term(builder, register, builder.constants[register] if folds else None)

    __add__ = _operator("OpFAdd", "OpIAdd")
    __sub__ = _operator("OpFSub", "OpISub")
    __mul__ = _operator("OpFMul", "OpIMul")
    __truediv__ = _operator("OpFDiv", "OpSDiv")
    __lshift__ = _operator("", "OpShiftLeftLogical")
    __rshift__ = _operator("", "OpShiftRightLogical")
    __lt__ = _operator("OpFOrdLessThan", "OpSLessThan", BOOL)
    __gt__ = _operator("OpFOrdGreaterThan", "OpSGreaterThan", BOOL)
    __le__ = _operator("OpFOrdLessThanEqual", "OpSLessThanEqual", BOOL)
    __ge__ = _operator("OpFOrdGreaterThanEqual", "OpSGreaterThanEqual", BOOL)
    equals = _operator("OpFOrdEqual", "OpIEqual", BOOL)
    is_index_of = _operator("", "OpULessThan", BOOL)
    at_least = _operator("fmax", "s_max")
    at_most = _operator("fmin", "s_min")

    def __abs__(self) -> "Term":
        return self.apply("fabs")

    def __neg__(self) -> "Term":
        return self.apply("OpFNegate" if self.dtype.kind == "f" else "OpSNegate")

    def __invert__(self) -> "Term":
        return self.apply("OpLogicalNot" if self.dtype == BOOL else "OpNot")

    def __and__(self, other: "Term | int") -> "Term":
        other = self.like(other)
        if self.dtype != BOOL:
            return self.apply("OpBitwiseAnd", other)
        if self.literal is None and other.literal is None:
            return self.apply("OpLogicalAnd", other)
        known, unknown = (other, self) if self.literal is None else (self, other)
        return unknown if known.literal else known

    def __or__(self, other: "Term | int") -> "Term":
        return self.apply("OpLogicalOr" if self.dtype == BOOL else "OpBitwiseOr", other)


def literal(builder: Builder, value: float, dtype: np.dtype[Any] = WORD) -> Term:
    number = dtype.type(int(value) % (1 << 8 * dtype.itemsize) if dtype.kind == "u" else value)
    return Term(builder, builder.constant(number), number)


def terms_of(builder: Builder, value: int) -> list[Term]:
    """An id's components, as floats or integers of 32 bits."""
    given = [Term(builder, register) for register in builder.registers(value)]
    if value in builder.module.values:
        given = [Term(builder, each.register, builder.constants[each.register]) for each in given]
    return [
        each.apply("OpSConvert", to=WORD)
        if each.dtype.kind == "u" and each.dtype != WORD
        else each.cast(FLOAT if each.dtype.kind == "f" else WORD)
        for each in given
    ]
