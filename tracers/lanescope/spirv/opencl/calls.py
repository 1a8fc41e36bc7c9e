"""A call to one of OpenCL C's functions, and the steps that several of them share."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from lanescope.spirv import grammar
from lanescope.spirv.llvm.instructions import Code
from lanescope.spirv.llvm.ir import BOOL, BYTE, HALF, INT, LONG, SHORT, Instruction, Type, Value

# A mangled name's first parameter: pointers and qualifiers, a vector's length, and a scalar.
_FIRST = re.compile(r"(?:P|U3AS\d|U7_Atomic|[VKr])*(?:Dv(\d+)_)?(Dh|.)?")
_SCALARS = {
    **{letter: of for of, both in ((BYTE, "cha"), (SHORT, "st"), (LONG, "lm")) for letter in both},
    "Dh": HALF,
    "f": Type("float", 32),
    "d": Type("float", 64),
}
WORK_GROUP, SUBGROUP = (grammar.number_of("Scope", each) for each in ("Workgroup", "Subgroup"))


@dataclass
class Call:
    code: Code
    instruction: Instruction
    parameters: str  # as they are mangled, which alone tells their signs and pointees

    @property
    def arguments(self) -> list[Value]:
        return self.instruction.operands

    @property
    def ids(self) -> list[int]:
        return [self.code.id_of(each) for each in self.arguments]

    @property
    def result(self) -> Type:
        return self.instruction.type

    @property
    def element(self) -> Type:
        """The first parameter's type, or what it points to."""
        count, letter = self._first()
        scalar = _SCALARS.get(letter, INT)
        return Type("vector", int(count), (scalar,)) if count else scalar

    @property
    def family(self) -> str:
        """Of `element`: F for floats, S for signed integers, and U for the rest."""
        letter = self._first()[1]
        return "F" if letter in ("Dh", "f", "d") else "S" if letter in tuple("acsil") else "U"

    def _first(self) -> tuple[str, str]:
        found = _FIRST.match(self.parameters)
        assert found
        return found[1], found[2]

    def number(self, bits: int, of: Type = INT) -> int:
        return self.code.writer.number(bits, of)

    def make(self, op: str, of: Type, *operands: int) -> int:
        return self.code.make(op, of, *operands)

    def give(self, op: str, *operands: int) -> None:
        self.code.give(self.instruction, op, *operands)

    def do(self, op: str, *operands: int) -> None:
        """For an instruction that has no result."""
        self.code.writer.add("code", op, *operands)

    def pointer(self, index: int, pointee: Type) -> int:
        return self.code.pointing_to(self.arguments[index], pointee)

    def truth(self, index: int) -> int:
        """An integer argument as a bool."""
        return self.make("OpINotEqual", BOOL, self.ids[index], self.number(0))

    def give_truth(self, op: str, *operands: int) -> None:
        """True is 1, and in a vector -1."""
        of = self.result
        holds = self.make(op, of.of(BOOL), *operands)
        true = (1 << of.scalar.length) - 1 if of.kind == "vector" else 1
        self.give("OpSelect", holds, self.number(true, of), self.number(0, of))


Functions = dict[str, Callable[..., None]]
"""By a pattern for their names. Each is given the call, and the pattern's groups."""
