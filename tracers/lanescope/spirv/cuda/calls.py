"""Calls to the functions of our CUDA headers, inline PTX, and copies of small structs.

A function that has no body says what it is by its symbol: an instruction such as `OpBitcast` or
`OpenCL.std.exp`, a built-in such as `BuiltIn.WorkgroupId.0`, or else the name under which the
simulator knows it.
"""

import re
from itertools import islice

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.llvm.functions import FunctionWriter
from lanescope.spirv.llvm.instructions import Code, memory_options, translate_instruction
from lanescope.spirv.llvm.ir import BYTE, HALF, INT, POINTER, SHORT, Instruction, Type, Value
from lanescope.spirv.llvm.variables import plain_name

_DEVICE, _BLOCK = 1, 2  # scopes
_ALL_MEMORY = 0x310  # sequentially consistent, in shared and in global memory
_LARGEST_VALUE = 256  # bytes that are copied or cleared by one load or store


class CudaFunctionWriter(FunctionWriter):
    def _translate(self, each: Instruction) -> None:
        if each.op == "asm":
            _assembly(self._code, each)
        elif each.op == "call" and each.word not in self._code.functions:
            _call(self._code, each)
        else:
            translate_instruction(self._code, each)


def _assembly(code: Code, each: Instruction) -> None:
    if re.fullmatch(r"\s*mov\.[ubs]32\s+\$0,\s*%laneid;\s*", each.word):
        _built_in(code, each, "SubgroupLocalInvocationId")
    elif each.word.strip():
        raise CannotRun(f"inline PTX ({' '.join(each.word.split())[:60]})")


def _call(code: Code, each: Instruction) -> None:
    symbol, number = each.word[1:], code.writer.number
    if symbol.startswith("llvm.nvvm.barrier"):  # __syncthreads
        code.writer.add("code", "OpControlBarrier", *map(number, (_BLOCK, _BLOCK, _ALL_MEMORY)))
    elif symbol.startswith(("llvm.memcpy", "llvm.memmove")):
        _copy(code, each)
    elif symbol.startswith("llvm.memset"):
        _fill(code, each)
    elif symbol.startswith("BuiltIn."):
        _built_in(code, each, *symbol.split(".")[1:])
    elif symbol.startswith("OpAtomic"):
        pointer, *values = each.operands
        address = code.pointing_to(pointer, each.type)
        orders = [number(0)] * len(values)  # A compare-exchange has two, and its new value first.
        op, _, within_block = symbol.partition(".")
        scope = number(_BLOCK if within_block else _DEVICE)
        code.give(each, op, address, scope, *orders, *map(code.id_of, values[::-1]))
    elif symbol == "OpMemoryBarrier":
        code.writer.add("code", symbol, code.id_of(each.operands[0]), number(_ALL_MEMORY))
    elif symbol.startswith("OpGroup"):
        code.give(each, symbol, number(_BLOCK), 0, code.id_of(each.operands[0]))
    elif re.match(r"_Z(n[wa]|d[la])", symbol):
        raise CannotRun("allocation in a kernel (new and delete)")
    elif plain_name(each.word) == "__printf":
        code.give(each, "OpenCL.std.printf", *map(code.id_of, each.operands))
    elif symbol.startswith("Half."):
        _on_half(code, each)
    elif re.match(r"Op[A-Z]|OpenCL\.std\.", symbol):
        _operation(code, each, symbol)
    else:
        translate_instruction(code, each)


def _operation(code: Code, each: Instruction, symbol: str) -> None:
    """A conversion may end in its rounding mode, as `OpConvertFToS.RTE` does."""
    op, rounding = symbol.split(".") if re.match(r"OpF?Convert", symbol) else (symbol, "")
    stored = INT if op.endswith("frexp") else each.type
    given = [
        code.pointing_to(value, stored) if value.type == POINTER else code.id_of(value)
        for value in each.operands
    ]
    code.give(each, op, *given)
    if rounding:
        mode = grammar.number_of("FPRoundingMode", rounding)
        code.writer.decorate(code.ids[each.result], "FPRoundingMode", mode)
        if each.type.kind == "int":
            code.writer.decorate(code.ids[each.result], "SaturatedConversion")


def _on_half(code: Code, each: Instruction) -> None:
    """The header holds a half as its bits."""
    given = code.id_of(each.operands[-1])
    if each.word.endswith("atomicAdd"):
        address, number = code.pointing_to(each.operands[0], HALF), code.writer.number
        operands = address, number(_DEVICE), number(0), code.make("OpBitcast", HALF, given)
        code.give(each, "OpBitcast", code.make("OpAtomicFAddEXT", HALF, *operands))
    elif each.type == SHORT:
        code.give(each, "OpBitcast", code.make("OpFConvert", HALF, given))
    else:
        code.give(each, "OpFConvert", code.make("OpBitcast", HALF, given))


def _built_in(code: Code, each: Instruction, name: str, axis: str = "") -> None:
    """Each axis is read in one step, as the special register that it is on the GPU."""
    held = Type("vector", 3, (INT,)) if axis else INT
    variable = code.writer.built_in(name, held, _BUILT_IN_NAMES.get(name, name))
    if axis:
        code.give(each, "OpCompositeExtract", code.make("OpLoad", held, variable), int(axis))
    else:
        code.give(each, "OpLoad", variable)


_BUILT_IN_NAMES = {
    "LocalInvocationId": "threadIdx",
    "WorkgroupId": "blockIdx",
    "WorkgroupSize": "blockDim",
    "NumWorkgroups": "gridDim",
    "SubgroupMaxSize": "warpSize",
    "SubgroupLocalInvocationId": "laneid",
}


def _moved_as(code: Code, size: Value, alignment: int, *pointers: Value) -> Type | None:
    """A type as which the bytes can be loaded and stored, with no scalar that is part padding."""
    if size.name or not 0 < size.bits <= _LARGEST_VALUE:
        return None
    private_first = sorted(pointers, key=lambda each: code.type_of(each).name != "Function")
    pointees = [each for each in map(code.pointee_of, private_first) if each and each != BYTE]
    scalars = []
    for pointee in pointees:
        leaves = [leaf for _, _, leaf in islice(pointee.leaves(), _LARGEST_VALUE)]
        if pointee.size == size.bits == sum(leaf.size for leaf in leaves):
            return pointee
        if len(set(leaves)) > 1:
            return None
        scalars += leaves[:1]
    element = next(
        each
        for each in (*scalars, INT, SHORT, BYTE)
        if not size.bits % each.size and each.size <= max(alignment, 1)
    )
    return Type("array", size.bits // element.size, (element,))


def _copy(code: Code, each: Instruction) -> None:
    """A small struct, such as a float4, moves in one access, as on the GPU."""
    target, source, size = each.operands[:3]
    table, options = code.variables.by_name.get(source.name), memory_options(each)
    initial = table.initial if table and source.name.startswith("@__const.") else None
    if initial and size.bits == initial.type.size <= _LARGEST_VALUE:
        translate_instruction(code, Instruction("store", operands=[initial, target]))
    elif moved := _moved_as(code, size, each.alignment, target, source):
        value = code.make("OpLoad", moved, code.pointing_to(source, moved), *options)
        code.writer.add("code", "OpStore", code.pointing_to(target, moved), value, *options)
    else:
        translate_instruction(code, each)


def _fill(code: Code, each: Instruction) -> None:
    target, byte, size = each.operands[:3]
    if not (byte.name or byte.bits) and (moved := _moved_as(code, size, each.alignment, target)):
        zeros, options = code.variables.constant(Value(moved)), memory_options(each)
        code.writer.add("code", "OpStore", code.pointing_to(target, moved), zeros, *options)
    else:
        translate_instruction(code, each)
