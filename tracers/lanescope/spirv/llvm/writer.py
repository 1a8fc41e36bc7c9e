"""Writes a SPIR-V binary: its sections, with each type and constant once."""

import struct
from collections import defaultdict
from collections.abc import Callable, Hashable
from itertools import count

from lanescope.spirv import grammar
from lanescope.spirv.llvm.ir import BOOL, BYTE, INT, VOID, Type
from lanescope.spirv.module import SHARED_BYTES

Operand = int | str
_VERSION = 0x00010400
_SECTIONS = "head imports model entries modes strings names marks globals declared code"
_IMPORT = grammar.number_of("LinkageType", "Import")
_CAPABILITIES = ("Addresses", "Linkage", "Kernel", "GenericPointer", "Int8", "Int16", "Int64")
DYNAMIC = "dynamic"
"""The name of an array type whose size in bytes is the specialisation constant `SHARED_BYTES`."""


def pointer_to(pointee: Type, storage: str) -> Type:
    return Type("pointer", 0, (pointee,), storage)


class Writer:
    def __init__(self) -> None:
        self.sections: defaultdict[str, list[int]] = defaultdict(list)
        self._ids = count(1)
        self._made: dict[Hashable, int] = {}
        for name in (*_CAPABILITIES, "Float16", "Float64"):
            self.add("head", "OpCapability", grammar.number_of("Capability", name))
        addressing = grammar.number_of("AddressingModel", "Physical64")
        self.add("model", "OpMemoryModel", addressing, grammar.number_of("MemoryModel", "OpenCL"))

    def binary(self) -> bytes:
        words = [grammar.MAGIC, _VERSION, 0, self.new_id(), 0]
        words += [word for name in _SECTIONS.split() for word in self.sections[name]]
        return struct.pack(f"<{len(words)}I", *words)

    def new_id(self) -> int:
        return next(self._ids)

    def once(self, key: Hashable, make: Callable[[], int]) -> int:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def add(self, section: str, op: str, *operands: Operand) -> None:
        words: list[int] = []
        for each in operands:
            if isinstance(each, str):
                text = each.encode()[:4096]
                length = len(text) // 4 + 1
                words += struct.unpack(f"<{length}I", text.ljust(4 * length, b"\0"))
            else:
                words.append(each)
        self.sections[section] += [len(words) + 1 << 16 | grammar.number_of("core", op), *words]

    def declare(self, section: str, op: str, *operands: Operand) -> int:
        """An instruction that has a result and no type."""

        def make() -> int:
            self.add(section, op, result := self.new_id(), *operands)
            return result

        return self.once((op, operands), make)

    def make(self, section: str, op: str, of: Type, *operands: Operand, result: int = 0) -> int:
        """`op` may be an extended instruction, such as OpenCL.std.exp."""
        library, _, name = op.rpartition(".")
        if library:
            imported = self.declare("imports", "OpExtInstImport", library)
            op, operands = "OpExtInst", (imported, grammar.number_of(library, name), *operands)
        self.add(section, op, self.type(of), result := result or self.new_id(), *operands)
        return result

    def string(self, text: str) -> int:
        return self.declare("strings", "OpString", text)

    def name(self, target: int, name: str) -> None:
        self.add("names", "OpName", target, name)

    def decorate(self, target: int, decoration: str, *operands: Operand) -> None:
        number = grammar.number_of("Decoration", decoration)
        self.add("marks", "OpDecorate", target, number, *operands)

    def type(self, of: Type) -> int:
        return self._made.get(of) or self.once(of, lambda: self._type(of))

    def _type(self, of: Type) -> int:
        if of in (VOID, BOOL):
            return self.declare("globals", "OpTypeVoid" if of == VOID else "OpTypeBool")
        if of.kind == "int" and of.length > 64:  # Whatever computes with one is refused.
            return self.type(Type("array", of.size, (BYTE,)))
        if of.kind == "int":
            return self.declare("globals", "OpTypeInt", of.length, 0)
        if of.kind == "float":
            return self.declare("globals", "OpTypeFloat", of.length)
        if of.kind == "pointer":
            storage = grammar.number_of("StorageClass", of.name or "Generic")
            pointee = self.type(of.parts[0] if of.parts else BYTE)
            return self.declare("globals", "OpTypePointer", storage, pointee)
        parts = [self.type(each) for each in of.parts]
        if of.kind == "opaque":
            name, *numbers = of.name.split()
            parts = [self.type(VOID)] if name == "Image" else parts
            return self.declare("globals", f"OpType{name}", *parts, *map(int, numbers))
        if of.kind == "vector":
            return self.declare("globals", "OpTypeVector", *parts, of.length)
        if of.kind == "array":
            return self.declare("globals", "OpTypeArray", *parts, self._length(of))
        self.add("globals", "OpTypeStruct", result := self.new_id(), *parts)
        self.name(result, of.name.strip('%"').partition(".")[2])
        if of.packed:
            self.decorate(result, "CPacked")
        return result

    def _length(self, array: Type) -> int:
        if array.name != DYNAMIC:
            return self.number(array.length)

        def shared_bytes() -> int:
            result = self.make("globals", "OpSpecConstant", INT, 0)
            self.decorate(result, "SpecId", SHARED_BYTES)
            self.name(result, "shared")
            return result

        operands = self.once(DYNAMIC, shared_bytes), self.number(array.parts[0].size or 1)
        divide = grammar.number_of("core", "OpUDiv")
        return self.make("globals", "OpSpecConstantOp", INT, divide, *operands)

    def constant(self, op: str, of: Type, *operands: int) -> int:
        return self.once((op, of, operands), lambda: self.make("globals", op, of, *operands))

    def number(self, bits: int, of: Type = INT) -> int:
        if of.kind == "vector":
            parts = [self.number(bits, of.scalar)] * of.length
            return self.constant("OpConstantComposite", of, *parts)
        if of == BOOL:
            return self.constant("OpConstantTrue" if bits else "OpConstantFalse", of)
        return self.constant("OpConstant", of, *words_of(bits, of))

    def built_in(self, name: str, held: Type, shown_as: str) -> int:
        def declare() -> int:
            storage = grammar.number_of("StorageClass", "Input")
            variable = self.make("globals", "OpVariable", pointer_to(held, "Input"), storage)
            self.decorate(variable, "BuiltIn", grammar.number_of("BuiltIn", name))
            self.name(variable, shown_as)
            return variable

        return self.once(("BuiltIn", name), declare)

    def imported(self, name: str, result: Type, parameters: tuple[Type, ...]) -> int:
        """A function that has no body."""

        def make() -> int:
            signature = self.function_type(result, parameters)
            function = self.make("declared", "OpFunction", result, 0, signature)
            for each in parameters:
                self.make("declared", "OpFunctionParameter", each)
            self.add("declared", "OpFunctionEnd")
            self.name(function, name)
            self.decorate(function, "LinkageAttributes", name, _IMPORT)
            return function

        return self.once((name, result, parameters), make)

    def function_type(self, result: Type, parameters: tuple[Type, ...]) -> int:
        return self.declare("globals", "OpTypeFunction", *map(self.type, (result, *parameters)))


def words_of(bits: int, of: Type) -> list[int]:
    return [bits & 0xFFFFFFFF, bits >> 32] if of.length > 32 else [bits]
