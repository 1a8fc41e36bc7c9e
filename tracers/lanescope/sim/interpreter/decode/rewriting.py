"""What `shadows` and `error_bounds` share: each adds operations beside a program's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lanescope.sim.interpreter.decode.builder import BOOL, POINTER
from lanescope.sim.interpreter.decode.formulas import scalar_formula
from lanescope.sim.interpreter.program import Op, Opcode, Program
from lanescope.sim.interpreter.regions import NUMBER_SHIFT


class Rewriter:
    """Methods take and give registers. Operations go to `ops`, as parts of the row `code`."""

    def __init__(self, program: Program) -> None:
        self._program, self._dtypes = program, program.dtypes
        self._constants: dict[tuple[np.dtype[Any], str], int] = {}
        self.distance = max(program.numbers, default=0) + 1
        """From an allocation's number to its shadow's."""
        self.ops: list[Op] = []
        self.code = 0

    def _displaced(self, pointer: int) -> int:
        """To the same place in the shadow allocation."""
        return self._add(Opcode.DISPLACE, [pointer], POINTER, self.distance << NUMBER_SHIFT)

    def _select(self, condition: int, a: int, b: int) -> int:
        dtype = self._dtypes[a]
        formula = scalar_formula("OpSelect", dtype, BOOL, dtype, dtype)
        return self._add(Opcode.COMPUTE, [condition, a, b], dtype, formula)

    def _add(
        self, opcode: Opcode, inputs: Sequence[int], dtype: np.dtype[Any], detail: Any = None
    ) -> int:
        self.ops.append(Op(opcode, self.code, (self._new(dtype),), tuple(inputs), detail))
        return self.ops[-1].outputs[0]

    def _literal(self, value: Any, dtype: np.dtype[Any]) -> int:
        key = (dtype, str(value))  # As text, 0 and -0 differ.
        if key not in self._constants:
            self._constants[key] = register = self._new(dtype)
            self._program.constants[register] = dtype.type(value)
        return self._constants[key]

    def _new(self, dtype: np.dtype[Any]) -> int:
        self._dtypes.append(dtype)
        return len(self._dtypes) - 1
