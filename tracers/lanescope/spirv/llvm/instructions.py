"""SPIR-V for each of LLVM's instructions. Raises CannotRun with the name of what is not covered.

A function of our headers that has no body says what it is by its symbol: an instruction such as
`OpBitcast` or `OpenCL.std.exp`, a built-in such as `BuiltIn.WorkgroupId.0`, or else the name under
which the simulator knows it.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import islice

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.llvm.ir import (
    BOOL,
    BYTE,
    HALF,
    INT,
    LONG,
    POINTER,
    SHORT,
    Function,
    Instruction,
    Type,
    Value,
)
from lanescope.spirv.llvm.pointers import Pointers, counted_in
from lanescope.spirv.llvm.variables import Variables, plain_name
from lanescope.spirv.llvm.writer import Writer, pointer_to, words_of

PLAIN = {
    "add": "IAdd",
    "sub": "ISub",
    "mul": "IMul",
    "udiv": "UDiv",
    "sdiv": "SDiv",
    "urem": "UMod",
    "srem": "SRem",
    "and": "BitwiseAnd",
    "or": "BitwiseOr",
    "xor": "BitwiseXor",
    "shl": "ShiftLeftLogical",
    "lshr": "ShiftRightLogical",
    "ashr": "ShiftRightArithmetic",
    "fadd": "FAdd",
    "fsub": "FSub",
    "fmul": "FMul",
    "fdiv": "FDiv",
    "frem": "FRem",
    "trunc": "UConvert",
    "zext": "UConvert",
    "sext": "SConvert",
    "bitcast": "Bitcast",
    "fptrunc": "FConvert",
    "fpext": "FConvert",
    "fneg": "FNegate",
    "select": "Select",
    "fptoui": "ConvertFToU",
    "fptosi": "ConvertFToS",
    "freeze": "CopyObject",
    "uitofp": "ConvertUToF",
    "sitofp": "ConvertSToF",
    "ptrtoint": "ConvertPtrToU",
    "inttoptr": "ConvertUToPtr",
}
_LOGICAL = {"and": "And", "or": "Or", "xor": "NotEqual", "add": "NotEqual", "sub": "NotEqual"}
_RELATIONS = {
    "eq": "Equal",
    "ne": "NotEqual",
    "lt": "LessThan",
    "le": "LessThanEqual",
    "gt": "GreaterThan",
    "ge": "GreaterThanEqual",
}
_INTRINSICS = {
    "fmuladd": "mad",
    "maxnum": "fmax",
    "minnum": "fmin",
    "ctpop": "popcount",
    "ctlz": "clz",
    "cttz": "ctz",
    "abs": "s_abs",
}
_ONE = {16: 0x3C00, 32: 0x3F800000, 64: 0x3FF0000000000000}
_VOLATILE, _ALIGNED = 1, 2
_DEVICE, _BLOCK = 1, 2  # scopes
_ALL_MEMORY = 0x310  # sequentially consistent, in shared and in global memory
_ANY_COMPONENT = 0xFFFFFFFF
_LARGEST_VALUE = 256  # bytes that are copied or cleared by one load or store


@dataclass
class Code:
    """The function that is being written."""

    writer: Writer
    pointers: Pointers
    variables: Variables
    functions: Mapping[str, Function]
    function_ids: Mapping[str, int]
    function: Function
    ids: Mapping[str, int]  # by LLVM's name, made when first asked for
    types: dict[str, Type] = field(default_factory=dict)

    def type_for(self, name: str, of: Type) -> Type:
        return self.pointers.type_of(self.function, name, of)

    def id_of(self, value: Value) -> int:
        return self.ids[value.name] if value.name[:1] == "%" else self.variables.constant(value)

    def type_of(self, value: Value) -> Type:
        if value.name.startswith("@"):
            return self.variables.address(value.name)[1]
        return self.types.get(value.name, value.type)

    def pointee_of(self, pointer: Value) -> Type | None:
        return next(iter(self.type_of(pointer).parts), None)

    def make(self, op: str, of: Type, *operands: int) -> int:
        return self.writer.make("code", op, of, *operands)

    def define(self, name: str, op: str, of: Type, *operands: int) -> None:
        self.types[name] = self.type_for(name, of)
        self.writer.make(
            "code", op, self.types[name], *operands, result=(name and self.ids[name]) or 0
        )

    def give(self, instruction: Instruction, op: str, *operands: int) -> None:
        self.define(instruction.result, op, instruction.type, *operands)

    def pointing_to(self, pointer: Value, wanted: Type) -> int:
        """The pointer, cast if it points to something else."""
        pointee = self.pointee_of(pointer)
        if pointee == wanted or (pointee and pointee.kind == wanted.kind == "pointer"):
            return self.id_of(pointer)
        cast = pointer_to(wanted, self.type_of(pointer).name)
        return self.make("OpBitcast", cast, self.id_of(pointer))


def translate_instruction(code: Code, each: Instruction) -> None:
    types = [each.type.scalar, *(value.type.scalar for value in each.operands)]
    if any(of.kind == "int" and of.length > 64 for of in types):
        raise CannotRun("integers of 128 bits")
    if each.op in _TRANSLATORS:
        _TRANSLATORS[each.op](code, each)
    elif each.op not in PLAIN:
        raise CannotRun(each.op)
    elif BOOL in types and each.op not in ("select", "freeze"):
        _with_bool(code, each)
    else:
        code.give(each, f"Op{PLAIN[each.op]}", *map(code.id_of, each.operands))


def _with_bool(code: Code, each: Instruction) -> None:
    number, given = code.writer.number, [code.id_of(value) for value in each.operands]
    if each.op in _LOGICAL:
        code.give(each, f"OpLogical{_LOGICAL[each.op]}", *given)
    elif each.op == "trunc":
        of = each.operands[0].type
        is_bool = of == BYTE and not code.function.is_optimised
        bit = given[0] if is_bool else code.make("OpBitwiseAnd", of, *given, number(1, of))
        code.give(each, "OpINotEqual", bit, number(0, of))
    elif each.op == "bitcast":
        _cast_bools(code, each)
    elif each.op in ("zext", "sext", "uitofp", "sitofp"):
        bits = each.type.scalar.length
        true = 1 if each.op == "zext" else (1 << bits) - 1
        if each.op.endswith("fp"):
            true = _ONE[bits] | (each.op == "sitofp") << bits - 1
        code.give(each, "OpSelect", *given, number(true, each.type), number(0, each.type))
    else:
        raise CannotRun(f"LLVM's {each.op} of a bool")


def _cast_bools(code: Code, each: Instruction) -> None:
    """Between a vector of bools and an integer that has a bit for each."""
    (value,) = each.operands
    truths, word = sorted((value.type, each.type), key=lambda of: of.kind != "vector")
    if truths.kind != "vector":
        code.give(each, "OpCopyObject", code.id_of(value))
        return
    words, zeros = truths.of(word), code.writer.number(0, truths.of(word))
    bits = code.id_of(
        Value(words, parts=tuple(Value(word, bits=1 << n) for n in range(word.length)))
    )
    if each.type == truths:
        spread = code.make("OpCompositeConstruct", words, *[code.id_of(value)] * word.length)
        code.give(each, "OpINotEqual", code.make("OpBitwiseAnd", words, spread, bits), zeros)
        return
    chosen = code.make("OpSelect", words, code.id_of(value), bits, zeros)
    parts = (code.make("OpCompositeExtract", word, chosen, n) for n in range(word.length))
    code.give(each, "OpCopyObject", reduce(partial(code.make, "OpBitwiseOr", word), parts))


def _compare_integers(code: Code, each: Instruction) -> None:
    of, given = each.operands[0].type, [code.id_of(value) for value in each.operands]
    sign, relation = each.word[:-2].upper(), _RELATIONS[each.word[-2:]]
    if of.is_bare and sign:
        given = [code.make("OpConvertPtrToU", LONG, value) for value in given]
    family = sign or ("Ptr" if of.is_bare else "Logical" if of.scalar == BOOL else "I")
    code.give(each, f"Op{family}{relation}", *given)


def _compare_floats(code: Code, each: Instruction) -> None:
    op = {"ord": "OpOrdered", "uno": "OpUnordered"}.get(each.word)
    op = op or f"OpF{'Ord' if each.word[0] == 'o' else 'Unord'}{_RELATIONS[each.word[1:]]}"
    code.give(each, op, *map(code.id_of, each.operands))


def _options(each: Instruction) -> tuple[int, int]:
    return _ALIGNED | _VOLATILE * each.volatile, each.alignment or 1


def _load(code: Code, each: Instruction) -> None:
    (pointer,) = each.operands
    if each.type == SHORT and code.pointee_of(pointer) == HALF:
        code.give(
            each, "OpBitcast", code.make("OpLoad", HALF, code.id_of(pointer), *_options(each))
        )
    else:
        code.give(each, "OpLoad", code.pointing_to(pointer, each.type), *_options(each))


def _store(code: Code, each: Instruction) -> None:
    value, pointer = each.operands
    of, stored = value.type, code.id_of(value)
    if of == SHORT and code.pointee_of(pointer) == HALF:
        of, stored = HALF, code.make("OpBitcast", HALF, stored)
    code.writer.add("code", "OpStore", code.pointing_to(pointer, of), stored, *_options(each))


def _element_pointer(code: Code, each: Instruction) -> None:
    base, *indexes = each.operands
    pointee = counted_in(each.held)
    start = code.pointing_to(base, pointee)
    for index in indexes[1:]:
        pointee = pointee.part(index.bits)
    result = pointer_to(
        pointee, code.type_of(base).name or code.type_for(each.result, POINTER).name
    )
    code.define(each.result, "OpInBoundsPtrAccessChain", result, start, *map(code.id_of, indexes))


def _member(code: Code, each: Instruction) -> None:
    given = [code.id_of(value) for value in reversed(each.operands)]
    if each.op == "insertvalue" and _part_at(each.type, each.indexes) != each.operands[1].type:
        given[0] = code.make("OpBitcast", HALF, given[0])
    if each.op == "extractvalue" and each.type == HALF:  # LLVM's text takes it for its bits.
        part = code.make("OpCompositeExtract", HALF, *given, *each.indexes)
        code.define(each.result, "OpBitcast", SHORT, part)
        return
    op = "OpCompositeExtract" if each.op == "extractvalue" else "OpCompositeInsert"
    code.give(each, op, *given, *each.indexes)


def _part_at(whole: Type, indexes: list[int]) -> Type:
    return _part_at(whole.part(indexes[0]), indexes[1:]) if indexes else whole


def _component(code: Code, each: Instruction) -> None:
    """Takes one out of a vector, or puts one in."""
    *values, index = each.operands
    given, way = [code.id_of(value) for value in values], each.op[:-7].title()
    if values[0].type.kind != "vector":
        code.give(each, "OpCopyObject", given[-1])
    elif index.name or index.bits >= values[0].type.length:
        code.give(each, f"OpVector{way}Dynamic", *given, code.id_of(index))
    else:
        code.give(each, f"OpComposite{way}", *reversed(given), index.bits)


def _shuffle(code: Code, each: Instruction) -> None:
    *values, mask = each.operands
    parts = mask.parts or [mask] * (mask.type.length if mask.type.kind == "vector" else 1)
    indexes = [_ANY_COMPONENT if part.is_undefined else part.bits for part in parts]
    given = [code.id_of(value) for value in values]
    if each.type.kind == "vector":
        code.give(each, "OpVectorShuffle", *given, *indexes)
    else:
        pair = code.make("OpVectorShuffle", Type("vector", 2, (each.type,)), *given, *indexes * 2)
        code.give(each, "OpCompositeExtract", pair, 0)


def _phi(code: Code, each: Instruction) -> None:
    pairs = zip(each.operands, each.labels, strict=True)
    code.give(
        each, "OpPhi", *(n for value, way in pairs for n in (code.id_of(value), code.ids[way]))
    )


def _branch(code: Code, each: Instruction) -> None:
    op = "OpBranchConditional" if each.operands else "OpBranch"
    labels = [code.ids[label] for label in each.labels]
    code.writer.add("code", op, *map(code.id_of, each.operands), *labels)


def _switch(code: Code, each: Instruction) -> None:
    (selector, *cases), (default, *labels) = each.operands, each.labels
    operands = [code.id_of(selector), code.ids[default]]
    for case, label in zip(cases, labels, strict=True):
        operands += [*words_of(case.bits, case.type), code.ids[label]]
    code.writer.add("code", "OpSwitch", *operands)


def _return(code: Code, each: Instruction) -> None:
    op = "OpReturnValue" if each.operands else "OpReturn"
    code.writer.add("code", op, *map(code.id_of, each.operands))


def _assembly(code: Code, each: Instruction) -> None:
    if re.fullmatch(r"\s*mov\.[ubs]32\s+\$0,\s*%laneid;\s*", each.word):
        _built_in(code, each, "SubgroupLocalInvocationId")
    elif each.word.strip():
        raise CannotRun(f"inline PTX ({' '.join(each.word.split())[:60]})")


def _call(code: Code, each: Instruction) -> None:
    symbol, number = each.word[1:], code.writer.number
    if each.word[0] == "%":
        raise CannotRun("virtual functions, and calls through pointers")
    if callee := code.functions.get(each.word):
        arguments = [
            code.pointing_to(value, code.pointers.type_of(callee, taken.name, taken.type).parts[0])
            if code.pointers.is_accessed(callee, taken.name)
            else code.id_of(value)
            for value, taken in zip(each.operands, callee.parameters, strict=False)
        ]
        code.give(each, "OpFunctionCall", code.function_ids[each.word], *arguments)
    elif symbol.startswith("llvm.nvvm.barrier"):  # __syncthreads
        code.writer.add("code", "OpControlBarrier", *map(number, (_BLOCK, _BLOCK, _ALL_MEMORY)))
    elif symbol.startswith("llvm."):
        _intrinsic(code, each, symbol.split(".")[1])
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
        types = tuple(code.type_of(value) for value in each.operands)
        function = code.writer.imported(plain_name(each.word), each.type, types)
        code.give(each, "OpFunctionCall", function, *map(code.id_of, each.operands))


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


def _intrinsic(code: Code, each: Instruction, name: str) -> None:
    function = _INTRINSICS.get(name, name)
    if name in ("memcpy", "memmove"):
        _copy(code, each)
    elif name == "memset":
        _fill(code, each)
    elif name == "expect":
        code.give(each, "OpCopyObject", code.id_of(each.operands[0]))
    elif name == "trap":
        fails = code.writer.imported("assert", each.type, (BOOL,))
        code.give(each, "OpFunctionCall", fails, code.writer.number(0, BOOL))
    elif function in grammar.by_name("OpenCL.std"):
        given = [code.id_of(value) for value in each.operands if value.type != BOOL]
        code.give(each, f"OpenCL.std.{function}", *given)
    else:
        raise CannotRun("arrays of a variable length" if "stack" in name else each.word[1:])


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
    table = code.variables.by_name.get(source.name)
    initial = table.initial if table and source.name.startswith("@__const.") else None
    if initial and size.bits == initial.type.size <= _LARGEST_VALUE:
        _store(code, Instruction("store", operands=[initial, target]))
    elif moved := _moved_as(code, size, each.alignment, target, source):
        value = code.make("OpLoad", moved, code.pointing_to(source, moved), *_options(each))
        code.writer.add("code", "OpStore", code.pointing_to(target, moved), value, *_options(each))
    elif size.name or size.bits:
        code.writer.add("code", "OpCopyMemorySized", *map(code.id_of, (target, source, size)))


def _fill(code: Code, each: Instruction) -> None:
    target, byte, size = each.operands[:3]
    if byte.name or size.name:
        raise CannotRun("__builtin_memset of a variable size or value")
    if not byte.bits and (moved := _moved_as(code, size, each.alignment, target)):
        zeros = code.variables.constant(Value(moved))
        code.writer.add("code", "OpStore", code.pointing_to(target, moved), zeros, *_options(each))
    elif size.bits:
        array = Type("array", size.bits, (BYTE,))
        initial = code.variables.constant(Value(array, parts=(byte,) * size.bits * bool(byte.bits)))
        storage = grammar.number_of("StorageClass", "UniformConstant")
        pointer = pointer_to(array, "UniformConstant")
        source = code.writer.constant("OpVariable", pointer, storage, initial)
        code.writer.add("code", "OpCopyMemorySized", code.id_of(target), source, code.id_of(size))


_TRANSLATORS: dict[str, Callable[[Code, Instruction], None]] = {
    "icmp": _compare_integers,
    "fcmp": _compare_floats,
    "load": _load,
    "store": _store,
    "getelementptr": _element_pointer,
    "extractvalue": _member,
    "insertvalue": _member,
    "extractelement": _component,
    "insertelement": _component,
    "shufflevector": _shuffle,
    "phi": _phi,
    "br": _branch,
    "switch": _switch,
    "ret": _return,
    "unreachable": lambda code, _: code.writer.add("code", "OpUnreachable"),
    "asm": _assembly,
    "call": _call,
}
