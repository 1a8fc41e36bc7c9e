"""Prepares a function for translation. It leaves the user's own code as it is."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from lanescope.spirv.llvm.ir import BYTE, Function, Instruction, Type, Value

_INLINED = re.compile(r".*\.i\d*")
_ODD_BITS = (24, 40, 48, 56)
_SILENT = ("@llvm.dbg", "@llvm.lifetime", "@llvm.assume", "@llvm.experimental.noalias")


def simplify(function: Function) -> None:
    for block in function.blocks.values():
        block[:] = [each for each in block if not each.word.startswith(_SILENT)]
    _forward_inlined_variables(function)
    _spell_out_expressions(function)
    _move_odd_integers_as_bytes(function)


def _forward_inlined_variables(function: Function) -> None:
    """Our headers' parameters and constants take no steps: each is stored once, and then loaded."""
    code = function.instructions
    uses = Counter(value.name for each in code for value in each.operands)
    loads = Counter(each.operands[0].name for each in code if each.op == "load")
    stored = {each.operands[1].name: each.operands[0] for each in code if each.op == "store"}
    gone = {
        each.result
        for each in code
        if each.op == "alloca"
        and _INLINED.fullmatch(each.result)
        and each.result not in function.variables
        and uses[each.result] == loads[each.result] + 1
        and each.result in stored
        and stored[each.result].type == each.held
    }
    loaded = [each for each in code if each.op == "load" and each.operands[0].name in gone]
    gone -= {e.operands[0].name for e in loaded if e.type != stored[e.operands[0].name].type}
    same = {e.result: stored[e.operands[0].name] for e in loaded if e.operands[0].name in gone}
    same |= {each.result: each.operands[0] for each in code if each.op == "addrspacecast"}

    def origin(value: Value) -> Value:
        for _ in range(len(same)):
            if value.name not in same:
                break
            value = same[value.name]
        return value

    for block in function.blocks.values():
        block[:] = [
            each
            for each in block
            if each.result not in gone
            and each.result not in same
            and not (each.op == "store" and each.operands[1].name in gone)
        ]
        for each in block:
            each.operands = [origin(value) for value in each.operands]


def _spell_out_expressions(function: Function) -> None:
    """A constant expression, such as the address of `tile[0]`, becomes instructions."""
    numbers = count()

    def spelt(value: Value, block: list[Instruction], before: Instruction) -> Value:
        if value.expression is None:
            return value
        operands = [spelt(each, block, before) for each in value.expression.operands]
        name = f"%{next(numbers)} "  # No name of LLVM's has a space.
        made = replace(value.expression, result=name, operands=operands, location=before.location)
        block.insert(block.index(before), made)
        return Value(value.type, name)

    for block in function.blocks.values():
        for each in list(block):
            for at, value in enumerate(each.operands):
                source = function.blocks[each.labels[at]] if each.op == "phi" else block
                each.operands[at] = spelt(value, source, source[-1] if each.op == "phi" else each)


def _move_odd_integers_as_bytes(function: Function) -> None:
    """Bit-fields may share a word of 3, 5, 6 or 7 bytes, which no type in memory has."""
    names = (f"%odd.{number} " for number in count())
    for block in function.blocks.values():
        block[:] = [step for each in block for step in _with_bytes(each, names)]


def _with_bytes(access: Instruction, names: Iterator[str]) -> list[Instruction]:
    word = access.operands[0].type if access.op == "store" else access.type
    if access.op not in ("load", "store") or word.kind != "int" or word.length not in _ODD_BITS:
        return [access]
    array, steps = Type("array", word.length // 8, (BYTE,)), list[Instruction]()

    def made(op: str, of: Type, *operands: Value, at: int = 0) -> Value:
        steps.append(Instruction(op, next(names), of, list(operands), indexes=[at]))
        steps[-1].location = access.location
        return Value(of, steps[-1].result)

    if access.op == "store":
        (value, pointer), held = access.operands, Value(array)
        for at in range(array.length):
            byte = made("trunc", BYTE, made("lshr", word, value, Value(word, bits=8 * at)))
            held = made("insertvalue", array, held, byte, at=at)
        return [*steps, replace(access, operands=[held, pointer])]
    steps.append(replace(access, result=next(names), type=array))
    held, value = Value(array, steps[0].result), Value(word)
    for at in range(array.length):
        byte = made("zext", word, made("extractvalue", BYTE, held, at=at))
        value = made("or", word, value, made("shl", word, byte, Value(word, bits=8 * at)))
    steps[-1].result = access.result
    return steps
