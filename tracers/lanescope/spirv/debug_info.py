"""Finds the source's own variables: their names, scopes, signedness and members.

Operands are counted as in the specification of OpenCL.DebugInfo.100.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from lanescope.spirv.instruction import CannotRun, Instruction
from lanescope.spirv.module import Module, SourceVariable
from lanescope.spirv.types import Type

_PREFIX = "OpenCL.DebugInfo.100.Debug"
_SIGNED_ENCODINGS = {4: True, 5: True, 6: False, 7: False}  # signed, signed char, and unsigned
# Which operand of a derived type names the type beneath it.
_BASE_TYPE = {"TypePointer": 0, "TypeQualifier": 0, "TypeArray": 0, "TypeVector": 0, "Typedef": 1}
_STRUCTURE = 1  # the tag of a composite type that is not a union or a class
_DEEPEST = 64  # A damaged module may chain its types or scopes into a ring.
_LEAST_OPERANDS = {
    **{kind: index + 1 for kind, index in _BASE_TYPE.items()},
    "Declare": 2,
    "Value": 2,
    "GlobalVariable": 8,
    "LocalVariable": 6,
    "Source": 1,
    "TypeBasic": 3,
    "TypeEnum": 1,
    "TypeComposite": 8,
    "TypeMember": 8,
}
T = TypeVar("T")


def _look_up(table: Mapping[int, T], key: int) -> T:
    """Optimisers leave entries that name what they removed."""
    if key not in table:
        raise CannotRun(f"%{key} is not what the debug information takes it for")
    return table[key]


def find_variables(module: Module, instructions: list[Instruction]) -> None:
    """Fills `source_variables` and `source_values`. Debug information never stops a module."""
    if any(each.op.startswith(_PREFIX) for each in instructions):
        _DebugInfo(module, instructions).find_variables()
    elif module.text is None:
        _find_named_variables(module)


def _find_named_variables(module: Module) -> None:
    """GLSL's compiler gives each variable an OpName and a type that has its sign."""
    for result, each in module.definitions.items():
        name = module.names.get(result, "").removesuffix(".addr")
        if each.op not in ("OpVariable", "OpFunctionParameter") or name in ("", "param"):
            continue
        held = module.types[each.type].pointee
        if held and not module.built_in(result):
            knows_sign = module.addressing == "Logical" and held.scalar.kind == "int"
            signed = held.scalar.signed if knows_sign else None
            module.source_variables[result] = SourceVariable(
                name, each.file, each.line, None, signed, str(held)
            )


class _DebugInfo:
    def __init__(self, module: Module, instructions: list[Instruction]) -> None:
        self.module = module
        self.instructions = instructions
        self.entries = {
            each.result: each
            for each in instructions
            if each.op.startswith(_PREFIX)
            and len(each.operands) >= _LEAST_OPERANDS.get(each.op.removeprefix(_PREFIX), 0)
        }
        self.last_lines: dict[int, int] = {}

    def find_variables(self) -> None:
        self.measure_scopes()
        for entry in self.entries.values():
            with suppress(CannotRun):
                self.note(entry)
        for table in (self.module.source_variables, self.module.source_values):
            for optimised_away in table.keys() - self.module.definitions.keys():
                del table[optimised_away]

    def entry(self, value: int, *kinds: str) -> Instruction:
        found = _look_up(self.entries, value)
        if found.op.removeprefix(_PREFIX) not in kinds:
            raise CannotRun(f"%{value} is not a {kinds[0]}")
        return found

    def string(self, value: int) -> str:
        return _look_up(self.module.strings, value)

    def number(self, value: int) -> int:
        return _look_up(self.module.values, value)

    def note(self, entry: Instruction) -> None:
        """Notes the variable, if this is an instruction that ties one to an id."""
        module, kind, operands = self.module, entry.op.removeprefix(_PREFIX), entry.operands
        if kind == "Declare":
            declaration, value = (
                self.entry(operands[0], "LocalVariable", "GlobalVariable"),
                operands[1],
            )
            module.source_variables[value] = self.variable(declaration)
        elif kind == "Value" and operands[1] not in module.values:
            declaration, value = (
                self.entry(operands[0], "LocalVariable", "GlobalVariable"),
                operands[1],
            )
            module.source_values[value] = self.variable(declaration)
        elif kind == "GlobalVariable" and self.string(operands[0]):
            declaration, value = entry, operands[7]
            module.source_variables[value] = replace(self.variable(declaration), scope=None)
        else:
            return
        self.name_members(module.type_of(value), declaration.operands[1])

    def measure_scopes(self) -> None:
        """A scope ends on the last line of any instruction within it."""
        scope = 0
        for each in self.instructions:
            if each.op == _PREFIX + "Scope" and each.operands:
                scope = each.operands[0]
            elif each.op in (_PREFIX + "NoScope", "OpFunctionEnd"):
                scope = 0
            elif each.op == "OpLine" and scope:
                self.last_lines[scope] = max(self.last_lines.get(scope, 0), each.operands[1])
        for scope, line in list(self.last_lines.items()):
            for _ in range(_DEEPEST):
                entry = self.entries.get(scope)
                if not entry or entry.op != _PREFIX + "LexicalBlock" or len(entry.operands) < 4:
                    break
                scope = entry.operands[3]  # its parent
                self.last_lines[scope] = max(self.last_lines.get(scope, 0), line)

    def variable(self, entry: Instruction) -> SourceVariable:
        name, type_id, source, line, _, parent = entry.operands[:6]
        file = self.string(self.entry(source, "Source").operands[0]).removeprefix("./")
        last = self.last_lines.get(parent)
        scope = (line, max(line, last)) if last else None
        return SourceVariable(self.string(name), file, line, scope, *self.describe(type_id))

    def name_members(self, kind: Type, type_id: int) -> None:
        """Of the struct at the bottom of a type. A member is matched by its offset and size."""
        for _ in range(_DEEPEST):
            kind = kind.pointee or kind.element or kind
        if kind.kind != "struct" or (kind.id, 0) in self.module.member_names:
            return
        if (composite := self.composite(type_id)) is None:
            return
        tag, size = composite.operands[1], composite.operands[7]
        if self.number(size) != 8 * kind.size:
            return
        declared = {}
        for member in reversed(composite.operands[9:]):  # Of a union's, the first is kept.
            name, member_type, _, _, _, _, offset, size = self.entry(member, "TypeMember").operands[
                :8
            ]
            declared[self.number(offset), self.number(size)] = self.string(name), member_type
        for index, (member, offset) in enumerate(zip(kind.members, kind.offsets, strict=True)):
            if found := declared.get((8 * offset, 8 * member.size)):
                self.module.member_names[kind.id, index] = found[0] or str(index)
                self.module.member_signs[kind.id, index] = self.describe(found[1])[0]
                self.name_members(member, found[1])
            elif tag == _STRUCTURE and not any(start == 8 * offset for start, _ in declared):
                self.module.member_names[kind.id, index] = ""

    def composite(self, type_id: int) -> Instruction | None:
        """The struct or union at the bottom of a type."""
        for _ in range(_DEEPEST):
            entry = _look_up(self.entries, type_id)
            kind = entry.op.removeprefix(_PREFIX)
            if kind not in _BASE_TYPE:
                return entry if kind == "TypeComposite" else None
            type_id = entry.operands[_BASE_TYPE[kind]]
        return None

    def describe(self, type_id: int) -> tuple[bool | None, str]:
        """The signedness of the integers at the bottom of a type, and the type's name."""
        name = suffix = ""
        for _ in range(_DEEPEST):
            entry = self.entries.get(type_id)
            if entry is None:
                break
            kind = entry.op.removeprefix(_PREFIX)
            if not name and kind in ("TypeBasic", "Typedef", "TypeComposite", "TypeEnum"):
                name = self.string(entry.operands[0])
            elif not name:
                suffix = {"TypePointer": "*", "TypeArray": "[]"}.get(kind, "") + suffix
            if kind == "TypeBasic":
                return _SIGNED_ENCODINGS.get(entry.operands[2]), name + suffix
            if kind not in _BASE_TYPE:
                break
            type_id = entry.operands[_BASE_TYPE[kind]]
        return None, (name or "void") + suffix
