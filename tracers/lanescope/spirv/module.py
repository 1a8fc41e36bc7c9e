"""A SPIR-V module, read and laid out. `reader.read_module` makes one."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lanescope.spirv import grammar, listing
from lanescope.spirv.instruction import CannotRun, Instruction
from lanescope.spirv.types import Decorations, Type
from lanescope.trace.errors import InputError

__all__ = [
    "Block",
    "EntryPoint",
    "Function",
    "Instruction",
    "Module",
    "Parameter",
    "SourceVariable",
]

CUDA_SOURCE = "CUDA"
"""The OpSourceExtension of a module that was compiled from CUDA."""
FOR_SIMULATOR = "for Lanescope's simulator"
"""The OpSourceExtension of OpenCL C that our own translator made, which a driver would not take."""
SHARED_BYTES = 0
"""The SpecId of the size of CUDA's `extern __shared__` array."""
NOT_COVERED = "not covered: "
"""Starts the name of a function that stands for what CUDA's front end could not translate."""
_BY_VALUE = grammar.number_of("FunctionParameterAttribute", "ByVal")


def bare_name(kernel: str) -> str:
    """Without C++'s namespaces, template arguments and parameters."""
    return re.split(r"[<(]", kernel)[0].rpartition("::")[2].strip()


@dataclass(eq=False)
class Block:
    label: int
    instructions: list[Instruction] = field(default_factory=list)
    """Without the label, and without debug instructions; the last one leaves the block."""


@dataclass(eq=False)
class Function:
    id: int
    name: str
    result_type: Type
    parameters: list[Instruction] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    imported: str = ""
    """The linkage name of a function that has no body."""


@dataclass
class Parameter:
    id: int
    name: str
    type: Type
    """As the source declares it. Instructions may see another pointee: `Module.type_of(id)`."""
    type_name: str
    """As in the source, such as "float4*"; from the SPIR-V type where that is not known."""
    qualifiers: tuple[str, ...] = ()
    """const, restrict, volatile."""
    by_value: bool = False
    """A struct passed by value: the parameter points to a private copy."""


@dataclass
class EntryPoint:
    name: str
    model: str
    """Kernel or GLCompute."""
    function: Function
    modes: dict[str, list[Any]]
    """An execution mode's name to its operands."""
    parameters: list[Parameter]
    local_size: tuple[int, int, int] | None
    """The work-group size that the module demands."""
    optimised: bool
    """By LLVM, so that its instructions need not follow the source's types."""


@dataclass
class SourceVariable:
    name: str
    file: str = ""
    line: int = 0
    scope: tuple[int, int] | None = None
    """The first and last line on which it can be seen."""
    signed: bool | None = None
    """Of its integers, or of those that it points to; None if not known."""
    type_name: str = ""


@dataclass(eq=False, repr=False)
class Module:
    """`read_module(m.content, m.name, m.sources, m.specialisation)` gives `m` again."""

    name: str
    content: bytes
    """The binary or text that was read."""
    binary: bytes
    text: str | None
    """The user's own text, if it was text."""
    sources: dict[str, str] = field(default_factory=dict)
    """File name to text."""
    specialisation: dict[int, int] = field(default_factory=dict)
    """SpecId to the bits that replace its default."""
    is_cuda: bool = False
    refused_kernels: dict[str, str] = field(default_factory=dict)
    """Those of the source that were not compiled, each with the reason."""
    addressing: str = "Logical"
    instructions: list[Instruction] = field(default_factory=list)
    """All that the listing shows."""
    types: dict[int, Type] = field(default_factory=dict)
    definitions: dict[int, Instruction] = field(default_factory=dict)
    globals: list[Instruction] = field(default_factory=list)
    """Constants and variables, in order. Specialisation has been applied: a constant is an
    OpConstant, OpConstantTrue, OpConstantFalse, OpConstantComposite, OpConstantNull or OpUndef,
    or an ordinary instruction (OpBitcast, OpFAdd...) on earlier globals."""
    values: dict[int, int] = field(default_factory=dict)
    """The bits of each scalar constant."""
    spec_constants: dict[int, int] = field(default_factory=dict)
    """SpecId to the constant's id."""
    functions: dict[int, Function] = field(default_factory=dict)
    entry_points: list[EntryPoint] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    """The user's %names (without the %), or else OpName's, which need not be unique."""
    member_names: dict[tuple[int, int], str] = field(default_factory=dict)
    """By a struct's id and the member's number. Padding has an empty name."""
    member_signs: dict[tuple[int, int], bool | None] = field(default_factory=dict)
    """As `SourceVariable.signed`, for the same members."""
    strings: dict[int, str] = field(default_factory=dict)
    decorations: dict[int, Decorations] = field(default_factory=dict)
    member_decorations: dict[tuple[int, int], Decorations] = field(default_factory=dict)
    source_variables: dict[int, SourceVariable] = field(default_factory=dict)
    """By the id of the OpVariable (or by-value parameter) that holds each."""
    source_values: dict[int, SourceVariable] = field(default_factory=dict)
    """In optimised code: the variable to which a result was assigned."""

    @property
    def variables(self) -> list[Instruction]:
        return [each for each in self.globals if each.op == "OpVariable"]

    @property
    def constants(self) -> list[Instruction]:
        return [each for each in self.globals if each.op != "OpVariable"]

    @cached_property
    def listing_names(self) -> dict[int, str]:
        """Each id's unique name in the listing, without the %."""
        if self.text is not None:
            return self.names
        return listing.friendly_names(self.instructions, self.names, self.types)

    @cached_property
    def listing(self) -> str:
        if self.text is not None:
            return self.text
        return listing.disassemble(self.instructions, self.listing_names, self.types)

    def type_of(self, value: int) -> Type:
        definition = self.definitions.get(value)
        if definition is None or not definition.type:
            raise CannotRun(f"%{self.names.get(value, value)} is not a value")
        return self.types[definition.type]

    def format_id(self, value: int) -> str:
        """An id as the listing shows it, such as %sum."""
        return f"%{self.listing_names.get(value, value)}"

    def decoration(self, target: int, name: str) -> list[Any] | None:
        return self.decorations.get(target, {}).get(name)

    def descriptor_of(self, variable: int) -> tuple[int, int] | None:
        """A shader variable's descriptor set and binding."""
        binding = self.decoration(variable, "Binding")
        descriptor_set = self.decoration(variable, "DescriptorSet") or [0]
        return (descriptor_set[0], binding[0]) if binding else None

    def is_by_value(self, parameter: int) -> bool:
        """Whether a pointer parameter stands for a struct that is passed by value."""
        return _BY_VALUE in (self.decoration(parameter, "FuncParamAttr") or [])

    def built_in(self, target: int) -> str | None:
        """Such as "GlobalInvocationId"."""
        operands = self.decoration(target, "BuiltIn")
        return grammar.name_of("BuiltIn", operands[0]) if operands else None

    def entry_point(self, name: str | None = None) -> EntryPoint:
        """The kernel of that name, or the only one."""
        found = [each for each in self.entry_points if not name or each.name == name]
        if len(found) == 1 or (found and name):
            return found[0]
        if self.is_cuda and name:
            found = self._called(name)
            if len(found) == 1:
                return found[0]
        if why := self.refused_kernels.get(bare_name(name or "")):
            raise InputError(why)
        if self.refused_kernels and not self.entry_points:
            raise InputError("\n".join(self.refused_kernels.values()))
        if not self.entry_points:
            kernel = "__global__ function" if self.is_cuda else "kernel or compute entry point"
            raise InputError(f"{self.name} has no {kernel}")
        choices = ("; " if self.is_cuda else ", ").join(e.name for e in found or self.entry_points)
        if name and not found:
            raise InputError(f"{self.name} has no kernel called {name!r}; it has: {choices}")
        raise InputError(f"{self.name} has several kernels; name one of: {choices}")

    def _called(self, name: str) -> list[EntryPoint]:
        """Spaces do not count, and what C++ adds to a name may be left out."""
        wanted = name.replace(" ", "")
        pattern = re.compile(rf"(\w+::)*{re.escape(wanted)}([<(].*)?")
        return [each for each in self.entry_points if pattern.fullmatch(each.name.replace(" ", ""))]

    def code_of(self, entry: EntryPoint) -> list[Instruction]:
        """The instructions of a kernel, and of every function that it can call."""
        found, functions = list[Instruction](), [entry.function]
        for function in functions:
            own = [each for block in function.blocks for each in block.instructions]
            found += own
            for call in (each for each in own if each.op == "OpFunctionCall"):
                if (callee := self.functions.get(call.operands[0])) and callee not in functions:
                    functions.append(callee)
        return found
