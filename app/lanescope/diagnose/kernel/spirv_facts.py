"""What a dispatch's SPIR-V module says of its rows of code, beyond what their columns hold."""

import re
from enum import IntEnum
from typing import NamedTuple

from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch, Fence, Scope

_DEVICE_SCOPES = (0, 1, 5)  # CrossDevice, Device and QueueFamily
_NARROW_SCOPES = {2: Scope.WORK_GROUP, 3: Scope.SUBGROUP, 4: Scope.WORK_ITEM}
_NAMES_SCOPE = re.compile(r"\batomic_(\w+_explicit|work_item_fence)\b")
_HAS_NO_SCOPE = re.compile(
    r"\b(atom(ic)?_(add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor)|(read_|write_)?mem_fence)\b"
)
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
    scope: Scope = Scope.DEVICE  # that the program chose
    compares: bool = False  # it is a compare-exchange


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
    calls = {
        each: module.functions[each.operands[0]].imported
        for each in instructions
        if module.is_cuda and each.op == "OpFunctionCall"
    }
    exchange |= any("_sync" in name for name in calls.values())
    facts = SpirvFacts([], set(), exchange)
    is_shader, is_cpp = module.addressing == "Logical", "OpSource OpenCL_CPP" in dispatch.listing

    def chosen(code: int, operand: int) -> Scope:
        scope = _NARROW_SCOPES.get(module.values.get(operand, 0), Scope.DEVICE)
        may_be_implied = scope == Scope.WORK_GROUP and not is_shader and not module.is_cuda
        is_implied = may_be_implied and not _names_its_scope(dispatch, code, is_cpp=is_cpp)
        return Scope.DEVICE if is_implied else scope

    for code, line in enumerate(dispatch.code.listing_line.tolist()):
        if (each := by_line.get(line)) is None:
            continue
        if each.result and each.result not in operands:
            facts.unused_results.add(code)
        if each.op == "OpMemoryBarrier":
            semantics = module.values.get(each.operands[1], 0)
            spaces = Fence.of_semantics(semantics)
            facts.synchronisers.append(
                Synchroniser(code, semantics, spaces, scope=chosen(code, each.operands[0]))
            )
        elif calls.get(each, "").startswith("atomic"):  # CUDA's atomicInc and atomicDec
            facts.synchronisers.append(Synchroniser(code, 0, ~Fence(0), counts=True))
        elif each.op.startswith("OpAtomic"):
            scope, order = map(module.values.get, each.operands[1:3])
            own = chosen(code, each.operands[1])
            is_known = scope in _DEVICE_SCOPES or own < Scope.DEVICE
            spaces = ~Fence(0) if is_known else Fence.LOCAL
            facts.synchronisers.append(
                Synchroniser(
                    code, order or 0, spaces, each.op in _COUNTING, own, "Compare" in each.op
                )
            )
    return facts


def may_choose_scopes(dispatch: Dispatch) -> bool:
    """False saves reading the module."""
    texts = [each.text for each in dispatch.sources]
    word = "_block" if dispatch.language == "CUDA" else "scope"
    return not any(texts) or any(word in each.lower() for each in texts)


def _names_its_scope(dispatch: Dispatch, code: int, *, is_cpp: bool) -> bool:
    """OpenCL 1.2's atomics and fences have no scope, and work across the device. Compilers give
    them a work-group's all the same, so only the source tells them from those that ask for it."""
    text = "\n".join(each.text for each in dispatch.sources)
    if not text.strip():
        return is_cpp
    file, line = int(dispatch.code.file[code]), int(dispatch.code.line[code])
    own = "".join(dispatch.sources[file].text.split("\n")[line - 1 : line]) if file >= 0 else ""
    where = own if _NAMES_SCOPE.search(own) else text  # A macro may hide the call.
    return "memory_scope_work_group" in text and not _HAS_NO_SCOPE.search(where)
