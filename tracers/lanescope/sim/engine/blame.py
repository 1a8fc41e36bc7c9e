"""Turns a failure on a malformed module into a message that names the instruction.

Modules are not validated, so an operation may meet operands of any shape.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from lanescope.sim.engine.program import Op, Program
from lanescope.spirv.instruction import Instruction
from lanescope.trace.errors import InputError

MISFITS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
"""What numpy and Python raise for operands of the wrong type or number."""


def misfit(instruction: Instruction) -> InputError:
    return InputError(f"{instruction.place}: {instruction.op} has operands that do not fit it")


def misfit_of(program: Program, op: Op) -> InputError:
    steps = program.symbols.steps
    return misfit(steps[min(op.code, len(steps) - 1)].instruction)


@contextmanager
def blaming(instruction: Instruction) -> Iterator[None]:
    """Around the lowering of an instruction, which raises ValueError with a reason."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{instruction.place}: {instruction.op}: {error}") from error
    except MISFITS as error:
        raise misfit(instruction) from error


@contextmanager
def failing_as(message: str) -> Iterator[None]:
    """Around work for which no one instruction can be named."""
    try:
        yield
    except MISFITS as error:
        raise InputError(f"{message} ({type(error).__name__}: {error})") from error
