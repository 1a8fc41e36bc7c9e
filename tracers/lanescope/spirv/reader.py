"""Reads SPIR-V, binary or text, into a Module.

It checks only what running needs: real compilers' output often fails the official validator.
"""

from collections.abc import Iterator, Mapping

from lanescope.spirv import binary, constants, debug_info, grammar, types
from lanescope.spirv.entry_points import describe_entry_point
from lanescope.spirv.instruction import CannotRun, Instruction
from lanescope.spirv.module import CUDA_SOURCE, Block, Function, Module
from lanescope.spirv.types import Decorations, Type
from lanescope.trace.errors import InputError
from lanescope.trace.input import decode_source

_DEBUG_OPS = frozenset(
    {"OpLine", "OpNoLine", "OpName", "OpMemberName", "OpString", "OpModuleProcessed", "OpNop"}
    | {"OpSource", "OpSourceContinued", "OpSourceExtension"}
)
_DEBUG_SETS = ("OpenCL.DebugInfo", "DebugInfo", "SPIRV.debug", "NonSemantic.")
_TERMINATORS = frozenset(
    {"OpBranch", "OpBranchConditional", "OpSwitch", "OpReturn", "OpReturnValue"}
    | {"OpUnreachable", "OpKill", "OpTerminateInvocation"}
)


def read_module(
    content: bytes | str,
    name: str = "module.spv",
    sources: Mapping[str, str] | None = None,
    specialisation: Mapping[int, int] | None = None,
) -> Module:
    """`sources` holds the text of the files that the module's line information names."""
    if isinstance(content, str):
        content = content.encode()
    if binary.is_binary(content):
        module = Module(name, content, content, None)
        instructions = binary.decode(content, name)
        shown = (each for each in instructions if not _is_debug(each))
        for line, each in enumerate(shown, 1):
            each.listing_line = line
    else:
        from lanescope.spirv.text import assemble

        if "\0" in (text := decode_source(content)):
            raise InputError(f"{name} is neither a SPIR-V binary nor text")
        assembly = assemble(text, name)
        module = Module(name, content, assembly.binary, text, names=assembly.names)
        instructions = binary.decode(assembly.binary, name)
        for line, each in zip(assembly.lines, instructions, strict=True):
            each.listing_line = line
    module.sources.update(sources or {})
    module.specialisation.update(specialisation or {})
    _Reader(module, instructions).read()
    return module


def specialise(module: Module, values: Mapping[int, int]) -> Module:
    """The module with these bits for its specialisation constants, by SpecId."""
    if dict(values) == module.specialisation:
        return module
    return read_module(module.content, module.name, module.sources, values)


def _is_debug(instruction: Instruction) -> bool:
    return instruction.op in _DEBUG_OPS or instruction.op.startswith(_DEBUG_SETS)


class _Reader:
    def __init__(self, module: Module, instructions: list[Instruction]) -> None:
        self.module = module
        self.instructions = instructions
        self.current = Instruction("")  # The one that an error names.
        self.function: Function | None = None
        self.block: Block | None = None
        self.file, self.line = "", 0
        self.source_file = ""  # of the last OpSource
        self.given_files = set(module.sources)  # whose text counts for more than an OpSource's
        has_lines = any(each.op == "OpLine" for each in instructions)
        self.text_is_source = module.text is not None and not has_lines  # Written by hand.

    def read(self) -> None:
        module = self.module
        try:
            for each in self.tracking(self.instructions):
                if _is_debug(each):
                    self.note_debug(each)
                else:
                    self.add(each)
            if self.function:
                raise CannotRun("the last function has no OpFunctionEnd")
            known = {each.result for each in self.instructions}
            for each in self.tracking(module.instructions):
                self.check_uses(each, known)
            for each in self.tracking(module.instructions):
                if each.op == "OpEntryPoint":
                    entry_point = describe_entry_point(module, each)
                    if entry_point.model in ("Kernel", "GLCompute"):
                        module.entry_points.append(entry_point)
        except CannotRun as error:
            raise InputError(f"{self.place()}: {error}") from None
        if self.text_is_source and module.text is not None:
            module.sources[module.name] = module.text
        debug_info.find_variables(module, self.instructions)

    def tracking(self, instructions: list[Instruction]) -> Iterator[Instruction]:
        for each in instructions:
            self.current = each
            yield each

    def place(self) -> str:
        if self.module.text is not None:
            return f"{self.module.name}:{self.current.listing_line}"
        return f"{self.module.name}, instruction {self.current.listing_line}"

    def format_id(self, value: int) -> str:
        return f"%{self.module.names.get(value, value)}"

    def type(self, value: int) -> Type:
        if value not in self.module.types:
            raise CannotRun(
                f"{self.format_id(value)} is not a type that is declared above this line"
            )
        return self.module.types[value]

    def check_uses(self, each: Instruction, known: set[int]) -> None:
        if "Decorate" in each.op:  # Optimisers leave decorations of what they removed.
            return
        for value in each.used:
            if value not in known:
                raise CannotRun(f"{self.format_id(value)} is used here but never defined")
        if each.op == "OpFunctionCall" and each.operands[0] not in self.module.functions:
            raise CannotRun("what is called is not a function")

    def note_debug(self, each: Instruction) -> None:
        module, op, operands = self.module, each.op, each.operands
        if op == "OpLine":
            self.file = module.strings.get(operands[0], "").removeprefix("./")
            self.line = operands[1]
        elif op == "OpNoLine":
            self.line = 0
        elif op == "OpString":
            module.strings[each.result] = operands[0]
        elif op == "OpName" and operands[1]:
            if module.text is None or module.names.get(operands[0], "").isdecimal():
                module.names[operands[0]] = operands[1]
        elif op == "OpMemberName":
            module.member_names[operands[0], operands[1]] = operands[2]
        elif op == "OpSource" and len(operands) > 3:
            self.source_file = module.strings.get(operands[2], "").removeprefix("./")
            if self.source_file in self.given_files:
                self.source_file = ""
            else:
                module.sources[self.source_file] = operands[3]
        elif op == "OpSourceExtension":
            module.is_cuda |= operands[0] == CUDA_SOURCE
        elif op == "OpSourceContinued" and self.source_file:
            module.sources[self.source_file] += operands[0]

    def add(self, each: Instruction) -> None:
        module, op = self.module, each.op
        module.instructions.append(each)
        if self.text_is_source:
            each.file, each.line = module.name, each.listing_line
        elif self.line:
            each.file, each.line = self.file, self.line
        if each.type:
            self.type(each.type)
        if op == "OpVariable" and self.type(each.type).kind != "pointer":
            raise CannotRun("a variable's type must be a pointer")
        if op == "OpConstant" and self.type(each.type).kind not in ("int", "float", "bool"):
            raise CannotRun(f"{op} needs an integer or float type, not {self.type(each.type)}")
        if self.function and module.text is None:
            each = constants.without_constant_choice(module, each)
        if each.result:
            if each.result in module.definitions:
                raise CannotRun(f"{self.format_id(each.result)} is defined twice; give each a name")
            module.definitions[each.result] = each
        if self.function and "number" in each.kinds and op != "OpConstant":
            raise CannotRun(f"{op} must be outside any function")
        if self.function:
            self.add_to_function(self.function, each)
        elif op == "OpFunction":
            name = module.names.get(each.result, str(each.result))
            self.function = Function(each.result, name, self.type(each.type))
            module.functions[each.result] = self.function
        elif op.startswith("OpType") and (each.result or op == "OpTypeForwardPointer"):
            self.declare_type(each)
        elif "Decorate" in op:
            self.decorate(each)
        elif op == "OpMemoryModel":
            module.addressing = grammar.name_of("AddressingModel", each.operands[0])
        elif op in ("OpVariable", "OpUndef") or ("Constant" in op and each.type):
            for made in constants.with_missing_cast(module, constants.specialised(module, each)):
                module.definitions[made.result] = made
                module.globals.append(made)
        elif op in _TERMINATORS or op in ("OpLabel", "OpStore", "OpLoad", "OpFunctionEnd"):
            raise CannotRun(f"{op} must be inside a function")

    def add_to_function(self, function: Function, each: Instruction) -> None:
        op = each.op
        if op in ("OpLabel", "OpFunctionEnd") and self.block:
            raise CannotRun("the block above must end with a branch or a return")
        if op == "OpLabel":
            self.block = Block(each.result)
            function.blocks.append(self.block)
        elif op == "OpFunctionEnd":
            if not function.blocks:
                linkage = self.module.decoration(function.id, "LinkageAttributes")
                function.imported = linkage[0] if linkage else function.name
            self.function, self.line = None, 0
        elif op == "OpFunctionParameter":
            function.parameters.append(each)
        elif self.block is None:
            raise CannotRun(f"{op} is outside any block; a block starts with an OpLabel")
        elif op == "OpPhi" and self.block is function.blocks[0]:
            raise CannotRun("an OpPhi cannot be in a function's first block")
        else:
            self.block.instructions.append(each)
            if op in _TERMINATORS:
                self.end_block(self.block)

    def end_block(self, block: Block) -> None:
        """Prologues and phis have no line of their own: they take that of the code after them."""
        file, line = "", 0
        for each in reversed(block.instructions):
            if each.line:
                file, line = each.file, each.line
            else:
                each.file, each.line = file, line
        self.block = None
        if self.module.addressing != "Logical":  # glslang lets a line run on into the next block.
            self.line = 0

    def decorate(self, each: Instruction) -> None:
        module, (target, *rest) = self.module, each.operands
        if each.op == "OpGroupDecorate":
            for value in rest:
                module.decorations.setdefault(value, {}).update(module.decorations.get(target, {}))
            return
        if each.op == "OpGroupMemberDecorate":
            for member in zip(rest[::2], rest[1::2], strict=True):
                marks = module.member_decorations.setdefault(member, {})
                marks.update(module.decorations.get(target, {}))
            return
        if each.op.startswith("OpMember"):
            marks = module.member_decorations.setdefault((target, rest.pop(0)), {})
        else:
            marks = module.decorations.setdefault(target, {})
        marks.setdefault(grammar.name_of("Decoration", rest[0]), []).extend(rest[1:])

    def declare_type(self, each: Instruction) -> None:
        declared = self.module.types
        if each.op in ("OpTypePointer", "OpTypeForwardPointer"):
            forward = each.op == "OpTypeForwardPointer"
            type_id = each.operands[0] if forward else each.result
            size = types.POINTER_BYTES
            made = declared.setdefault(type_id, Type("pointer", type_id, size=size, alignment=size))
            if made.kind != "pointer":
                raise CannotRun(f"{self.format_id(type_id)} is not a pointer type")
            made.storage = grammar.name_of("StorageClass", each.operands[int(forward)])
            made.stride = (self.module.decoration(type_id, "ArrayStride") or [0])[0]
            if not forward:
                types.point_at(made, self.type(each.operands[1]))
                assert made.pointee
                if (held := made.pointee.scalar).is_odd and held.bits <= 8 * held.size - 8:
                    raise CannotRun(f"integers of {held.bits} bits cannot be in memory; try -O0")
        elif each.result in declared:
            raise CannotRun(f"{self.format_id(each.result)} was declared above as a pointer")
        else:
            made = declared[each.result] = types.checked(self.make_type(each))
            made.id = each.result

    def make_type(self, each: Instruction) -> Type:
        module, operands = self.module, each.operands
        kind = each.op.removeprefix("OpType").lower()
        marks: Decorations = module.decorations.get(each.result, {})
        stride = marks.get("ArrayStride", [0])[0]
        match kind:
            case "void":
                return Type(kind)
            case "bool":
                return types.scalar_type(kind)
            case "int" | "float":
                return types.scalar_type(kind, operands[0], kind == "int" and bool(operands[1]))
            case "vector" | "matrix" if not 2 <= operands[1] <= 16:
                raise CannotRun(f"a {kind} has 2 to 16 parts, not {operands[1]}")
            case "vector":
                padded = module.addressing in ("Physical32", "Physical64")
                return types.vector_type(self.type(operands[0]), operands[1], padded)
            case "matrix":
                return types.array_type(kind, self.type(operands[0]), operands[1])
            case "array":
                if operands[1] not in module.values or module.type_of(operands[1]).kind != "int":
                    raise CannotRun("an array's length must be an integer constant")
                length = module.values[operands[1]]
                return types.array_type(kind, self.type(operands[0]), length, stride)
            case "runtimearray":
                return types.array_type("runtime_array", self.type(operands[0]), 0, stride)
            case "struct":
                member_marks = [
                    module.member_decorations.get((each.result, index), {})
                    for index in range(len(operands))
                ]
                members = [self.type(member) for member in operands]
                return types.struct_type(members, member_marks, "CPacked" in marks)
            case "function":
                result, *parameters = (self.type(part) for part in operands)
                return Type(kind, element=result, members=parameters)
        return Type(kind, size=types.POINTER_BYTES, alignment=types.POINTER_BYTES)
