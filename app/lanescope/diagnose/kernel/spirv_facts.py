"""What a dispatch's SPIR-V module says of its rows of code, beyond what their columns hold."""

from enum import IntEnum
from typing import NamedTuple

from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch, Fence

_SPACE_BITS = {Fence.LOCAL: 0x100, Fence.GLOBAL: 0x40 | 0x200}  # of memory semantics
_DEVICE_SCOPES = (0, 1, 5)  # CrossDevice, Device and QueueFamily
_COUNTING = ("OpAtomicIIncrement", "OpAtomicIDecrement", "OpAtomicIAdd", "OpAtomicISub")


class MemoryOrder(IntEnum):
    """Bits of memory semantics. AcquireRelease (0x8) and SequentiallyConsistent (0x10) do both."""

    ACQUIRE = 0x2 | 0x8 | 0x10
    RELEASE = 0x4 | 0x8 | 0x10


class Synchroniser(NamedTuple):
    """A fence or an atomic."""

    code: int
    orders: int  # its memory semantics, to test against a `MemoryOrder`
    spaces: Fence  # that it orders
    counts: bool = False  # it adds or subtracts


class SpirvFacts(NamedTuple):
    synchronisers: list[Synchroniser]
    unused_results: set[int]  # rows of code whose result is no instruction's operand
    lanes_exchange: bool  # values may pass between them: by a shuffle, a reduction or an async copy


@derived()
def spirv_facts(dispatch: Dispatch) -> SpirvFacts:
    """Reading a module is slow, so ask only where the columns leave a question open."""
    from lanescope.spirv.reader import read_module

    try:
        module = read_module(dispatch.module)
    except InputError as error:  # It was read when it was simulated.
        raise InputError(f"the trace's copy of {dispatch.kernel} is damaged: {error}") from None
    blocks = (block for function in module.functions.values() for block in function.blocks)
    instructions = [each for block in blocks for each in block.instructions]
    operands = {value for each in instructions for value in each.used}
    by_line = {each.listing_line: each for each in instructions}
    exchange = any(each.op.startswith(("OpGroup", "OpSubgroup")) for each in instructions)
    facts = SpirvFacts([], set(), exchange)
    for code, line in enumerate(dispatch.code.listing_line.tolist()):
        if (each := by_line.get(line)) is None:
            continue
        if each.result and each.result not in operands:
            facts.unused_results.add(code)
        if each.op == "OpMemoryBarrier":  # OpenCL 1.2 cannot choose its scope, so any will do.
            semantics = module.values.get(each.operands[1], 0)
            spaces = Fence(sum(space for space, bits in _SPACE_BITS.items() if semantics & bits))
            facts.synchronisers.append(Synchroniser(code, semantics, spaces))
        elif each.op.startswith("OpAtomic"):
            scope, order = map(module.values.get, each.operands[1:3])
            spaces = Fence.LOCAL | Fence.GLOBAL if scope in _DEVICE_SCOPES else Fence.LOCAL
            facts.synchronisers.append(Synchroniser(code, order or 0, spaces, each.op in _COUNTING))
    return facts
