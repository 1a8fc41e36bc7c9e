"""A module's constants, and its variables in local, constant and global memory."""

import re
from collections.abc import Sequence

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.llvm.debug import DebugInfo
from lanescope.spirv.llvm.ir import Global, Type, Value
from lanescope.spirv.llvm.pointers import counted_in
from lanescope.spirv.llvm.writer import Writer, pointer_to

_SHARED, _CONSTANT = 3, 4  # address spaces
MOST_PARTS = 65_000  # that one instruction can list


def storage_of(variable: Global) -> str:
    if variable.address_space == _SHARED:
        return "Workgroup"
    is_constant = variable.is_constant or variable.address_space == _CONSTANT
    return "UniformConstant" if is_constant else "CrossWorkgroup"


def plain_name(symbol: str) -> str:
    """The last name in a mangled one, before any template arguments or parameters."""
    name = symbol.strip('@"')
    rest = re.sub(r"^_Z[NKL]*", "", name) if name.startswith("_Z") else ""
    nested = name.startswith("_ZN")
    while length := re.match(r"\d+", rest):
        name, rest = rest[length.end() :][: int(length[0])], rest[length.end() + int(length[0]) :]
        if not nested:
            break
    return name


class Variables:
    """`reached` has the variables of each kernel."""

    def __init__(
        self, writer: Writer, debug: DebugInfo, reached: Sequence[list[Global]], source: str
    ) -> None:
        self._writer, self._debug, self._source = writer, debug, source
        self.by_name = {each.name: each for found in reached for each in found}
        self._open: set[str] = set()
        # All of a kernel's `extern __shared__` arrays are one: that with the smallest elements.
        for found in reached:
            same = [self.by_name[each.name] for each in found if _is_dynamic(each)]
            first = min(same, key=lambda each: each.type.parts[0].size, default=None)
            for name, each in self.by_name.items():
                if first and each in same:
                    self.by_name[name] = first

    def storage_of(self, variable: Global) -> str:
        return storage_of(variable)

    def address(self, name: str) -> tuple[int, Type]:
        if name not in self.by_name:
            raise CannotRun("pointers to functions")
        variable = self.by_name[name]
        if variable.name.startswith("@_ZTV"):
            raise CannotRun("virtual functions")
        if name in self._open:
            raise CannotRun("variables that start with their own address")
        if variable.initial is None and not _is_dynamic(variable) and variable.type.size > 1:
            raise CannotRun(f"variables that another file defines, such as {plain_name(name)}")
        pointer = pointer_to(counted_in(variable.type), self.storage_of(variable))
        return self._writer.once(variable.name, lambda: self._declare(variable, pointer)), pointer

    def _declare(self, variable: Global, pointer: Type) -> int:
        writer, debug = self._writer, self._debug
        self._open.add(variable.name)
        given = variable.initial if pointer.name != "Workgroup" else None
        try:
            initial = [self.constant(given)] if given else []
        finally:
            self._open.remove(variable.name)
        storage = grammar.number_of("StorageClass", pointer.name)
        result = writer.make("globals", "OpVariable", pointer, storage, *initial)
        described = debug.node(variable.description).get("var", "")
        name = debug.name_of(described) or plain_name(variable.name)
        writer.name(result, self._name_of(variable) or name)
        if debug.name_of(described):
            debug.declare_global(name, debug.type(debug.node(described)["type"]), described, result)
        elif _is_dynamic(variable) and self._has_signed_elements(name, variable.type):
            bits = variable.type.parts[0].length
            debug.declare_global(name, debug.basic_type("int[]", bits, "signed"), "", result)
        return result

    def _name_of(self, variable: Global) -> str:
        """Empty for the source's own name."""
        return ""

    def _has_signed_elements(self, name: str, array: Type) -> bool:
        """clang describes no variable that is only declared, so the source's words must tell."""
        unsigned = rf"\b(unsigned|uint\w*|size_t)\b[\w\s]{{0,200}}\b{re.escape(name)}\s*\[\s*\]"
        return array.parts[0].kind == "int" and not re.search(unsigned, self._source)

    def constant(self, value: Value) -> int:
        writer = self._writer
        if value.expression:
            raise CannotRun("variables that start with an address within another")
        if value.name:
            return self.address(value.name)[0]
        if len(value.parts) > MOST_PARTS:
            raise CannotRun(f"initialisers of over {MOST_PARTS:,} elements")
        if value.parts:
            return writer.constant(
                "OpConstantComposite", value.type, *map(self.constant, value.parts)
            )
        if value.type.kind in ("int", "float") and value.type.length <= 64:
            return writer.number(value.bits, value.type)
        return writer.constant("OpConstantNull", value.type)


def _is_dynamic(variable: Global) -> bool:
    is_array = variable.type.kind == "array" and not variable.type.length
    return variable.address_space == _SHARED and is_array
