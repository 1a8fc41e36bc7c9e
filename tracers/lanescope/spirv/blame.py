"""Turns a failure on a module into a message that names the instruction.

Modules are not validated, so one that is malformed can make Python or numpy raise almost anything.
So can a bug of ours, and the two cannot be told apart. A mistake that we have checked for is
therefore a `CannotRun`, and the message for any other failure blames neither side.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from lanescope.spirv.instruction import Instruction
from lanescope.trace.errors import InputError

UNFORESEEN = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
"""What Python and numpy raise for operands of the wrong type or number."""

TRACEBACKS = "LANESCOPE_TRACEBACKS"
"""With this variable set, an unforeseen failure is not turned into a message. Tests set it, so that
a bug cannot pass for a refusal."""


class CannotRun(Exception):
    """What is wrong with the instruction at hand, or not supported. `blaming` adds its place."""


def fail_unforeseen(place: str, what: str, error: Exception) -> NoReturn:
    """`what` is the instruction or the kernel that was being worked on."""
    if os.environ.get(TRACEBACKS):
        error.add_note(f"{place}: {what}")
        raise error
    raise InputError(
        f"{place}: {what} failed unexpectedly ({type(error).__name__}: {error}). Either the module "
        f"is invalid, which spirv-val can tell, or this is a bug in Lanescope: {TRACEBACKS}=1 "
        "shows where"
    ) from error


@contextmanager
def blaming(instruction: Instruction) -> Iterator[None]:
    """Around work on one instruction."""
    try:
        yield
    except CannotRun as error:
        raise InputError(f"{instruction.place}: {instruction.op}: {error}") from None
    except UNFORESEEN as error:
        fail_unforeseen(instruction.place, instruction.op, error)


@contextmanager
def guarding(place: str, what: str) -> Iterator[None]:
    """Around work for which no one instruction can be named."""
    try:
        yield
    except UNFORESEEN as error:
        fail_unforeseen(place, what, error)
