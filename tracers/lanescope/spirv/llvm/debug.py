"""Carries over as much of LLVM's debug information as `spirv.debug_info` reads."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from lanescope.spirv.llvm.ir import LONG, VOID, Unit, unescaped
from lanescope.spirv.llvm.writer import Writer

Place = tuple[str, int]
Node = dict[str, str]

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]+)')
_ENCODINGS = {"boolean": 6, "float": 3, "signed": 4, "signed_char": 5, "unsigned_char": 7}
_UNSIGNED, _GENERIC, _STRUCTURE = 6, 8, 1  # A union is the tag after a structure.
_POINTERS = ("pointer_type", "reference_type", "rvalue_reference_type")
_COMPOSITES = ("structure_type", "class_type", "union_type")
_LAMBDA = re.compile(r"\(lambda at [^()]*?:(\d+):\d+\)")


class DebugInfo:
    """`places` has the file and line of each line of the text that clang was given."""

    def __init__(self, unit: Unit, writer: Writer, places: Sequence[Place]) -> None:
        self._unit, self._writer, self._places = unit, writer, places
        self._open: set[str] = set()  # the structs that are being described
        self.node = cache(self._node)
        self.kernel_names: dict[str, str] = {}  # by DISubprogram

    def _node(self, reference: str) -> Node:
        text = self._unit.metadata.get(reference, "")
        node = {
            key: unescaped(value).decode(errors="replace") if value[0] == '"' else value
            for key, value in _FIELD.findall(text)
        }
        kind = re.search(r"!DI(\w+)", text)
        node["kind"] = node.get("tag", "").removeprefix("DW_TAG_") or (kind[1] if kind else "")
        return node

    def _listed(self, reference: str) -> list[str]:
        return re.findall(r"!\d+|null", self._unit.metadata.get(reference, ""))

    def place(self, reference: str) -> Place:
        """Line 0 for what is in our own headers."""
        node = self.node(reference)
        line = int(node.get("line", 0))
        return self._places[line - 1] if 0 < line <= len(self._places) else ("", 0)

    def _line_of(self, line: int) -> int:
        return self._places[line - 1][1] if self._places else line

    def name_of(self, reference: str) -> str:
        """A function's or a variable's, with its namespaces and classes."""
        node = self.node(reference)
        name = re.sub(r"\b(\d+)[UL]+\b", r"\1", node.get("name", "")).replace("> >", ">>")
        name = _LAMBDA.sub(lambda at: f"lambda on line {self._line_of(int(at[1]))}", name)
        scope = node.get("scope", "")
        if self.node(scope)["kind"] not in ("Namespace", *_COMPOSITES):
            return name
        if name == "operator()" and "name" not in self.node(scope):
            return "lambda"
        return "::".join(filter(None, (self.name_of(scope), name)))

    def parameter_types(self, function: str) -> list[str]:
        return self._listed(self.node(self.node(function).get("type", "")).get("types", ""))[1:]

    def _unaliased(self, reference: str) -> tuple[str, Node]:
        while (node := self.node(reference))["kind"] in (
            "typedef",
            "const_type",
            "volatile_type",
            "restrict_type",
            "enumeration_type",
        ):
            reference = node.get("baseType", "")
        return reference, node

    def type_name(self, reference: str) -> str:
        reference, node = self._unaliased(reference)
        if node["kind"] in _POINTERS:
            return self.type_name(node.get("baseType", "")) + "*"
        return self.name_of(reference).replace("__half", "half") or "void"

    def points_to_constant(self, reference: str) -> bool:
        node = self.node(self._unaliased(reference)[1].get("baseType", ""))
        while node["kind"] in ("typedef", "volatile_type"):
            node = self.node(node.get("baseType", ""))
        return node["kind"] == "const_type"

    def _members(self, struct: Node, start: int = 0) -> Iterator[tuple[int, Node]]:
        """With their offsets in bits, and those of its bases."""
        for member in map(self.node, self._listed(struct.get("elements", ""))):
            offset = start + int(member.get("offset", 0))
            if member["kind"] == "inheritance":
                yield from self._members(self._unaliased(member["baseType"])[1], offset)
            elif member["kind"] == "member" and "size" in member:
                yield offset, member

    def has_bit_fields(self, variable: str) -> bool:
        types = [self.node(variable).get("type", "")]
        for reference in types:  # which grows
            node = self._unaliased(reference)[1]
            parts = [node] if node["kind"] == "array_type" else [m for _, m in self._members(node)]
            if any("BitField" in each.get("flags", "") for each in parts):
                return True
            types += {each["baseType"] for each in parts}.difference(types)
        return False

    def _counts(self, array: Node) -> list[int]:
        given = [self.node(each).get("count", "") for each in self._listed(array["elements"])]
        return [int(each) if each.isdecimal() else 0 for each in given]

    def scalar_at(self, reference: str, offset: int) -> tuple[str, str] | None:
        """What follows a struct's name to pick a scalar, and its type. None for padding."""
        node = self._unaliased(reference)[1]
        if node["kind"] == "array_type":
            path, stride = "", int(node.get("size", 0)) // 8
            for count in self._counts(node):
                stride //= count
                path, offset = f"{path}[{offset // stride}]", offset % stride
            inner = self.scalar_at(node["baseType"], offset)
            return inner and (path + inner[0], inner[1])
        if node["kind"] not in _COMPOSITES or node.get("name") == "__half":
            return "", reference
        for start, member in self._members(node):
            if start <= 8 * offset < start + int(member["size"]):
                inner = self.scalar_at(member["baseType"], offset - start // 8)
                name = f".{member['name']}" if "name" in member else ""
                return inner and (name + inner[0], inner[1])
        return None

    # What is written

    def _entry(self, name: str, *operands: int, section: str = "globals") -> int:
        return self._writer.make(section, f"OpenCL.DebugInfo.100.Debug{name}", VOID, *operands)

    def _shared(self, name: str, *operands: int) -> int:
        return self._writer.once((name, operands), lambda: self._entry(name, *operands))

    def _where(self, reference: str) -> tuple[int, int, int]:
        """The source, the line and the column."""
        file, line = self.place(reference)
        return self._shared("Source", self._writer.string(file)), line, 0

    def basic_type(self, name: str, bits: int, encoding: str) -> int:
        operands = self._writer.string(name), self._writer.number(bits, LONG)
        return self._shared("TypeBasic", *operands, _ENCODINGS.get(encoding, _UNSIGNED))

    def type(self, reference: str) -> int:
        reference, node = self._unaliased(reference)
        if reference in self._open:
            return self._shared("InfoNone")
        return self._writer.once(("type", reference), lambda: self._type(reference, node))

    def _type(self, reference: str, node: Node) -> int:
        writer, kind, bits = self._writer, node["kind"], int(node.get("size", 0))
        if kind == "BasicType":
            return self.basic_type(node["name"], bits, node.get("encoding", "")[len("DW_ATE_") :])
        if node.get("name") == "__half":
            return self.basic_type("half", 16, "float")
        if kind in _POINTERS:
            return self._shared("TypePointer", self.type(node.get("baseType", "")), _GENERIC, 0)
        if kind == "array_type":
            counts = map(writer.number, self._counts(node))
            return self._shared("TypeArray", self.type(node["baseType"]), *counts)
        none = self._shared("InfoNone")
        if kind not in _COMPOSITES:
            return none
        self._open.add(reference)
        members = [
            self._entry(
                "TypeMember",
                writer.string(member.get("name", "")),
                self.type(member["baseType"]),
                *(*self._where(""), none),
                *(writer.number(each, LONG) for each in (offset, int(member["size"]))),
                0,
            )
            for offset, member in self._members(node)
        ]
        self._open.remove(reference)
        name, tag = writer.string(self.type_name(reference)), _STRUCTURE + (kind == "union_type")
        size = writer.number(bits, LONG)
        return self._entry(
            "TypeComposite", name, tag, *self._where(""), none, name, size, 0, *members
        )

    def scope(self, reference: str) -> int:
        def make() -> int:
            node, none = self.node(reference), self._shared("InfoNone")
            if node["kind"].startswith("LexicalBlock"):
                parent = self.scope(node["scope"])
                return self._entry("LexicalBlock", *self._where(reference), parent)
            name = self._writer.string(self.kernel_names.get(reference) or self.name_of(reference))
            return self._entry(
                "Function", name, none, *self._where(reference), none, name, 0, 0, none
            )

        return self._writer.once(("scope", reference), make)

    def enter(self, scope: str) -> None:
        self._entry("Scope", self.scope(scope), section="code")

    def declare_local(self, reference: str, variable: int, how: str = "Declare") -> None:
        node = self.node(reference)
        if name := node.get("name"):
            about = self._writer.string(name), self.type(node["type"]), *self._where(reference)
            entry = self._entry("LocalVariable", *about, self.scope(node["scope"]), 0)
            self._entry(how, entry, variable, self._shared("Expression"), section="code")

    def declare_parameter(self, kernel: str, number: int, name: str, type_reference: str) -> None:
        about = self._writer.string(name), self.type(type_reference), *self._where(kernel)
        self._entry("LocalVariable", *about, self.scope(kernel), 0, number)

    def declare_global(self, name: str, type_id: int, reference: str, variable: int) -> None:
        named, none = self._writer.string(name), self._shared("InfoNone")
        where = self._where(reference)
        self._entry("GlobalVariable", named, type_id, *where, none, named, variable, 0)
