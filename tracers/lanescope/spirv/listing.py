"""Disassembles a binary for reading: one instruction a line, with friendly names."""

import re

from lanescope.spirv import grammar
from lanescope.spirv.instruction import Instruction
from lanescope.spirv.literals import format_number
from lanescope.spirv.types import Type


def friendly_names(
    instructions: list[Instruction], names: dict[int, str], types: dict[int, Type]
) -> dict[int, str]:
    friendly: dict[int, str] = {}
    taken: set[str] = set()
    for instruction in instructions:
        if not instruction.result:
            continue
        wanted = names.get(instruction.result) or _describe(instruction, friendly, types)
        name = re.sub(r"\W", "_", wanted.removeprefix("__spirv_BuiltIn"), flags=re.ASCII)
        if not name or name.isdecimal():
            name = str(instruction.result)
        while name in taken:
            name = f"{name}_{instruction.result}"
        taken.add(name)
        friendly[instruction.result] = name
    return friendly


def _describe(instruction: Instruction, friendly: dict[int, str], types: dict[int, Type]) -> str:
    if instruction.op == "OpConstant":
        value = _number(instruction.operands[0], types[instruction.type])
        return f"{types[instruction.type]}_{value.removesuffix('.0').replace('-', 'n')}"
    if instruction.op in ("OpConstantTrue", "OpConstantFalse"):
        return instruction.op.removeprefix("OpConstant").lower()
    if instruction.op == "OpExtInstImport":
        return str(instruction.operands[0])
    made = types.get(instruction.result)
    if made is None:
        return ""
    if made.pointee:
        return f"ptr_{made.storage}_{friendly.get(made.pointee.id, 'struct')}"
    if made.element and made.kind.endswith("array"):
        return f"array_{friendly.get(made.element.id)}_{made.count or 'n'}"
    return str(made)


def _number(bits: int, of: Type) -> str:
    return format_number(bits, of.kind == "float", of.bits, of.signed)


def disassemble(
    instructions: list[Instruction], names: dict[int, str], types: dict[int, Type]
) -> str:
    sets = {each.operands[0]: each.result for each in instructions if each.op == "OpExtInstImport"}
    lines = []
    in_block = False
    for each in instructions:
        words = [f"%{names[each.result]}", "="] if each.result else []
        set_name, _, op = each.op.rpartition(".")
        words.append("OpExtInst" if set_name else op)
        if each.type:
            words.append(f"%{names[each.type]}")
        if set_name:
            words += [f"%{names[sets[set_name]]}", op]
        for value, kind in zip(each.operands, each.kinds, strict=True):
            if kind == "id":
                words.append(f"%{names.get(value, value)}")
            elif kind == "number":
                words.append(_number(value, types[each.type]))
            else:
                words.append(_literal(value, kind))
        in_block = in_block and op not in ("OpLabel", "OpFunctionEnd")
        lines.append("    " * in_block + " ".join(words))
        in_block = in_block or op == "OpLabel"
    return "\n".join(lines) + "\n"


def _literal(value: int | str, kind: str) -> str:
    if isinstance(value, str):
        return '"' + re.sub(r'(["\\])', r"\\\1", re.sub(r"\s", " ", value)) + '"'
    if kind == "opcode":
        return grammar.name_of("core", value).removeprefix("Op")
    if kind in grammar.MASKS and value:
        bits = (1 << bit for bit in range(32) if value >> bit & 1)
        return "|".join(grammar.name_of(kind, bit) for bit in bits)
    return grammar.name_of(kind, value)
