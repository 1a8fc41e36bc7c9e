"""SPIR-V for each of LLVM's instructions. Raises CannotRun with the name of what is not covered."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.llvm.ir import (
    BOOL,
    BYTE,
    HALF,
    LONG,
    POINTER,
    SHORT,
    Function,
    Instruction,
    Type,
    Value,
)
from lanescope.spirv.llvm.pointers import Pointers, counted_in
from lanescope.spirv.llvm.variables import MOST_PARTS, Variables, plain_name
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
_ANY_COMPONENT = 0xFFFFFFFF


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


def memory_options(each: Instruction) -> tuple[int, int]:
    return _ALIGNED | _VOLATILE * each.volatile, each.alignment or 1


def _load(code: Code, each: Instruction) -> None:
    (pointer,) = each.operands
    if each.type == SHORT and code.pointee_of(pointer) == HALF:
        code.give(
            each, "OpBitcast", code.make("OpLoad", HALF, code.id_of(pointer), *memory_options(each))
        )
    else:
        code.give(each, "OpLoad", code.pointing_to(pointer, each.type), *memory_options(each))


def _store(code: Code, each: Instruction) -> None:
    value, pointer = each.operands
    of, stored = value.type, code.id_of(value)
    if of == SHORT and code.pointee_of(pointer) == HALF:
        of, stored = HALF, code.make("OpBitcast", HALF, stored)
    code.writer.add("code", "OpStore", code.pointing_to(pointer, of), stored, *memory_options(each))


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
    if each.word.strip():
        raise CannotRun("inline assembly")


def _call(code: Code, each: Instruction) -> None:
    symbol = each.word[1:]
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
    elif symbol.startswith("llvm."):
        _intrinsic(code, each, symbol.split(".")[1])
    else:
        types = tuple(code.type_of(value) for value in each.operands)
        function = code.writer.imported(plain_name(each.word), each.type, types)
        code.give(each, "OpFunctionCall", function, *map(code.id_of, each.operands))


def _intrinsic(code: Code, each: Instruction, name: str) -> None:
    function = _INTRINSICS.get(name, name)
    if name in ("memcpy", "memmove"):
        _copy(code, each)
    elif name == "memset":
        _fill(code, each)
    elif name == "expect":
        code.give(each, "OpCopyObject", code.id_of(each.operands[0]))
    elif name == "trap":
        code.give(each, "OpFunctionCall", code.writer.imported("__builtin_trap", each.type, ()))
    elif function in grammar.by_name("OpenCL.std"):
        given = [code.id_of(value) for value in each.operands if value.type != BOOL]
        code.give(each, f"OpenCL.std.{function}", *given)
    else:
        raise CannotRun("arrays of a variable length" if "stack" in name else each.word[1:])


def _copy(code: Code, each: Instruction) -> None:
    if (size := each.operands[2]).name or size.bits:
        code.writer.add("code", "OpCopyMemorySized", *map(code.id_of, each.operands[:3]))


def _fill(code: Code, each: Instruction) -> None:
    target, byte, size = each.operands[:3]
    if byte.name or size.name:
        raise CannotRun("__builtin_memset of a variable size or value")
    if byte.bits and size.bits > MOST_PARTS:
        raise CannotRun(f"__builtin_memset of over {MOST_PARTS:,} bytes that are not zero")
    if size.bits:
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
