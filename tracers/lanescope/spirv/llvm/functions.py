"""Writes one function: its parameters, variables, blocks and lines."""

from collections import defaultdict
from collections.abc import Mapping

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.llvm.debug import DebugInfo
from lanescope.spirv.llvm.instructions import Code, translate_instruction
from lanescope.spirv.llvm.ir import BYTE, POINTER, VOID, Function, Instruction, Parameter, Type
from lanescope.spirv.llvm.pointers import Pointers
from lanescope.spirv.llvm.variables import Variables
from lanescope.spirv.llvm.writer import Writer, pointer_to
from lanescope.spirv.module import NOT_COVERED

_DONT_INLINE = grammar.number_of("FunctionControl", "DontInline")  # It marks unoptimised code.
_BY_VALUE = grammar.number_of("FunctionParameterAttribute", "ByVal")
_PRIVATE = grammar.number_of("StorageClass", "Function")


class FunctionWriter:
    def __init__(
        self,
        writer: Writer,
        debug: DebugInfo,
        pointers: Pointers,
        variables: Variables,
        functions: Mapping[str, Function],
        function_ids: Mapping[str, int],
        function: Function,
    ) -> None:
        self._writer, self._debug, self._function = writer, debug, function
        self._id = function_ids[function.name]
        ids: defaultdict[str, int] = defaultdict(writer.new_id)
        self._code = Code(writer, pointers, variables, functions, function_ids, function, ids)
        self._location = ""
        self._place, self._scope = ("", 0), ""
        self._members: list[tuple[Parameter, tuple[int, ...], Type, int]] = []

    def write(self) -> None:
        """A function with something that is not covered becomes a call that says so, which the
        simulator refuses. The module's other kernels still run."""
        writer, function, debug = self._writer, self._function, self._debug
        name = debug.kernel_names.get(function.description) or debug.name_of(function.description)
        writer.name(self._id, name)
        parameters = self._parameters(name)
        signature = writer.function_type(function.result, tuple(parameters.values()))
        control = 0 if function.is_optimised else _DONT_INLINE
        writer.make("code", "OpFunction", function.result, control, signature, result=self._id)
        for result, of in parameters.items():
            writer.make("code", "OpFunctionParameter", of, result=result)
        start = len(writer.sections["code"])
        try:
            self._write_blocks()
        except CannotRun as what:
            del writer.sections["code"][start:]
            self._start_block(writer.new_id())
            self._move_to(self._location)
            refusal = writer.imported(f"{NOT_COVERED}{what}", VOID, ())
            writer.make("code", "OpFunctionCall", VOID, refusal)
            writer.add("code", "OpUnreachable")
        writer.add("code", "OpFunctionEnd")

    def _parameters(self, function_name: str) -> dict[int, Type]:
        """By id. A kernel takes a struct that has pointers member by member, as `m.elements`, so
        that a launch can give those buffers."""
        writer, debug, code, function = self._writer, self._debug, self._code, self._function
        found: dict[int, Type] = {}
        described: list[tuple[str, str]] = []
        declared = iter(debug.parameter_types(function.description))
        for parameter in function.parameters:
            name, source_type = parameter.name.strip('%"'), next(declared, "")
            of = code.types[parameter.name] = code.type_for(parameter.name, parameter.type)
            if function.is_kernel and parameter.by_value and self._is_split(parameter.by_value):
                for offset, path, leaf in parameter.by_value.leaves():
                    if member := debug.scalar_at(source_type, offset):
                        leaf = pointer_to(BYTE, "CrossWorkgroup") if leaf == POINTER else leaf
                        found[result := writer.new_id()] = leaf
                        self._members.append((parameter, path, leaf, result))
                        described.append((name + member[0], member[1]))
                continue
            if function.is_kernel and parameter.type.is_bare and not parameter.by_value:
                of = self._as_its_variable(parameter)
            found[code.ids[parameter.name]] = of
            described.append(("" if name.isdecimal() else name, source_type))
            if parameter.by_value:
                writer.decorate(code.ids[parameter.name], "FuncParamAttr", _BY_VALUE)
        for result, (name, _) in zip(found, described, strict=True):
            writer.name(result, name)
        if function.is_kernel:
            self._describe_parameters(function_name, described)
        return found

    def _is_split(self, struct: Type) -> bool:
        return POINTER in struct.walk()

    def _as_its_variable(self, parameter: Parameter) -> Type:
        held = self._code.pointers.held_by(self._function, f"{parameter.name}.addr", POINTER)
        held = held if held.parts else self._code.types[parameter.name]
        of = pointer_to(held.parts[0], parameter.type.name or "CrossWorkgroup")
        self._code.types[parameter.name] = of
        return of

    def _describe_parameters(self, kernel: str, described: list[tuple[str, str]]) -> None:
        """As llvm-spirv does for OpenCL C."""
        debug, types = self._debug, [each for _, each in described]
        names = "".join(debug.type_name(each).replace(",", ";") + "," for each in types)
        qualifiers = "".join("const," if debug.points_to_constant(e) else "," for e in types)
        self._writer.string(f"kernel_arg_type.{kernel}.{names}")
        self._writer.string(f"kernel_arg_type_qual.{kernel}.{qualifiers}")
        for number, (name, of) in enumerate(described, 1):
            debug.declare_parameter(self._function.description, number, name, of)

    def _write_blocks(self) -> None:
        code, function = self._code, self._function
        for number, (label, block) in enumerate(function.blocks.items()):
            self._start_block(code.ids[label])
            self._writer.name(code.ids[label], label.strip('%"'))
            if not number:
                self._write_variables()
            for each in block:
                if each.op != "alloca":
                    self._move_to(each.location)
                    self._translate(each)
                    self._name(each)

    def _translate(self, each: Instruction) -> None:
        translate_instruction(self._code, each)

    def _start_block(self, label: int) -> None:
        self._writer.add("code", "OpLabel", label)
        self._place, self._scope = ("", 0), ""

    def _name(self, instruction: Instruction) -> None:
        name = instruction.result.strip('%" ')
        if name and not name.isdecimal():
            self._writer.name(self._code.ids[instruction.result], name)

    def _write_variables(self) -> None:
        code, function = self._code, self._function
        for each in function.instructions:
            if each.op == "alloca":
                held = code.pointers.held_by(function, each.result, each.held)
                # Setting a bit-field loads its whole word, and we follow no unwritten single bits.
                packs = self._debug.has_bit_fields(function.variables.get(each.result, ""))
                zeros = [self._writer.constant("OpConstantNull", held)] if packs else []
                pointer = pointer_to(held, "Function")
                code.define(each.result, "OpVariable", pointer, _PRIVATE, *zeros)
                self._name(each)
        for name in dict.fromkeys(parameter.name for parameter, *_ in self._members):
            code.define(name, "OpVariable", code.types[name], _PRIVATE)
        for name, description in function.variables.items():
            if name in code.types:
                self._debug.declare_local(description, code.ids[name])
        for name, description in function.values.items():
            self._debug.declare_local(description, code.ids[name], "Value")
        self._move_to(function.description)
        for parameter, path, of, value in self._members:
            indexes = map(self._writer.number, path)
            pointer = pointer_to(of, "Function")
            member = code.make("OpInBoundsAccessChain", pointer, code.ids[parameter.name], *indexes)
            self._writer.add("code", "OpStore", member, value)

    def _move_to(self, location: str) -> None:
        """Code that has no line of its own keeps the one before it."""
        place, node = self._debug.place(location), self._debug.node(location)
        if not place[1]:
            return
        self._location = location
        if node["kind"] == "Location" and node["scope"] != self._scope:
            self._scope = node["scope"]
            self._debug.enter(self._scope)
            self._place = ("", 0)
        if place != self._place:
            self._place = place
            self._writer.add("code", "OpLine", self._writer.string(place[0]), place[1], 0)
