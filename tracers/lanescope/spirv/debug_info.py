"""Finds the source's own variables: their names, scopes, signedness and members.

Operands are counted as in the specification of OpenCL.DebugInfo.100.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from lanescope.spirv import types
from lanescope.spirv.declared_types import restore_pointee
from lanescope.spirv.instruction import CannotRun, Instruction
from lanescope.spirv.module import Module, SourceVariable
from lanescope.spirv.types import Type

_PREFIX = "OpenCL.DebugInfo.100.Debug"
_SIGNED_ENCODINGS = {4: True, 5: True, 6: False, 7: False}  # signed, signed char, and unsigned
# Which operand of a derived type names the type beneath it.
_BASE_TYPE = {"TypePointer": 0, "TypeQualifier": 0, "TypeArray": 0, "TypeVector": 0, "Typedef": 1}
_FLOAT_ENCODING = 3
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
    "TypeEnum": 7,
    "TypeVector": 2,
    "Function": 1,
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
    """Fills `source_variables` and `source_values`, and gives parameters their declared types.

    Debug information never stops a module.
    """
    pointees = {}
    if any(each.op.startswith(_PREFIX) for each in instructions):
        info = _DebugInfo(module, instructions)
        info.find_variables()
        pointees = info.find_pointees()
    elif module.text is None:
        _find_named_variables(module)
    for kernel in module.entry_points:
        for number, parameter in enumerate(kernel.parameters, 1):
            restore_pointee(parameter, pointees.get((kernel.name, number)))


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
        self.made_types: dict[int, Type] = {}

    def find_variables(self) -> None:
        self.measure_scopes()
        for entry in self.entries.values():
            with suppress(CannotRun):
                self.note(entry)
        for table in (self.module.source_variables, self.module.source_values):
            for optimised_away in table.keys() - self.module.definitions.keys():
                del table[optimised_away]

    def find_pointees(self) -> dict[tuple[str, int], Type]:
        """By a kernel's name, and its parameter's number from 1."""
        found, kernels = {}, {each.name for each in self.module.entry_points}
        for entry in self.entries.values():
            if entry.op == _PREFIX + "LocalVariable" and len(entry.operands) > 7:
                with suppress(CannotRun):
                    function = self.string(self.entry(entry.operands[5], "Function").operands[0])
                    pointer = self.unaliased(entry.operands[1])
                    if function in kernels and pointer.op == _PREFIX + "TypePointer":
                        found[function, entry.operands[7]] = self.type(pointer.operands[0])
        return found

    def unaliased(self, type_id: int) -> Instruction:
        """The type behind typedefs and qualifiers."""
        for _ in range(_DEEPEST):
            entry = _look_up(self.entries, type_id)
            if (kind := entry.op.removeprefix(_PREFIX)) not in ("Typedef", "TypeQualifier"):
                return entry
            type_id = entry.operands[_BASE_TYPE[kind]]
        raise CannotRun(f"%{type_id} is an alias of itself")

    def type(self, type_id: int, depth: int = 0) -> Type:
        if depth > _DEEPEST:
            raise CannotRun(f"%{type_id} holds itself")
        if type_id not in self.made_types:
            self.made_types[type_id] = types.checked(self.make_type(type_id, depth + 1))
        return self.made_types[type_id]

    def make_type(self, type_id: int, depth: int) -> Type:
        entry = self.unaliased(type_id)
        operands = entry.operands
        match entry.op.removeprefix(_PREFIX):
            case "TypeBasic":
                kind = "float" if operands[2] == _FLOAT_ENCODING else "int"
                return types.scalar_type(kind, self.number(operands[1]))
            case "TypeEnum":
                return types.scalar_type("int", self.number(operands[6]))
            case "TypePointer":
                size, byte = types.POINTER_BYTES, types.scalar_type("int")
                return Type("pointer", pointee=byte, size=size, alignment=size)
            case "TypeVector" if 2 <= operands[1] <= 16:
                return types.vector_type(self.type(operands[0], depth), operands[1])
            case "TypeArray":
                made = self.type(operands[0], depth)
                for count in reversed(operands[1:]):  # Lower bounds follow, and are no constants.
                    if length := self.module.values.get(count):
                        made = types.checked(types.array_type("array", made, length))
                return made
            case "TypeComposite" if size := self.number(operands[7]) // 8:
                made = Type("struct", entry.result, size=size)
                self.add_members(made, operands[9:], depth)
                self.name_members(made, type_id)
                return made
        raise CannotRun(f"%{type_id} is not a type that memory can hold")

    def add_members(self, struct: Type, members: list[int], depth: int) -> None:
        """Of a union's members, the first of the largest."""
        entries = [self.entry(each, "TypeMember").operands for each in members]
        placed = [(self.number(each[6]) // 8, self.type(each[1], depth)) for each in entries]
        end = 0
        for offset, member in sorted(placed, key=lambda each: (each[0], -each[1].size)):
            if end <= offset <= struct.size - member.size:
                struct.members.append(member)
                struct.offsets.append(offset)
                end = offset + member.size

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
