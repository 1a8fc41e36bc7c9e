"""Makes a SPIR-V module of OpenCL C's kernels, from LLVM's text with opaque pointers."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.llvm.failures import refusing_odd_text
from lanescope.spirv.llvm.functions import FunctionWriter
from lanescope.spirv.llvm.instructions import PLAIN
from lanescope.spirv.llvm.ir import BYTE, Function, Global, Instruction, Type, Unit, Value
from lanescope.spirv.llvm.pointers import Pointers
from lanescope.spirv.llvm.simplifying import simplify
from lanescope.spirv.llvm.variables import Variables
from lanescope.spirv.llvm.writer import Writer, pointer_to
from lanescope.spirv.module import FOR_SIMULATOR
from lanescope.spirv.opencl import arithmetic, groups, images, intrinsics, synchronising
from lanescope.spirv.opencl.calls import Call
from lanescope.spirv.opencl.debug import OpenclDebugInfo
from lanescope.spirv.watchdog import bounded

_STORAGES = ("Function", "CrossWorkgroup", "UniformConstant", "Workgroup", "Generic")
_BODY = "@__clang_ocl_kern_imp_"  # From clang 21 on, a kernel only calls this.
_MODES = {"reqd_work_group_size": "LocalSize", "intel_reqd_sub_group_size": "SubgroupSize"}
_MANGLED = re.compile(r"_Z(\d+)(.*)")
_REFUSED = {
    r".*_pipe.*|is_valid_reserve_id": "pipes",
    r".*enqueue_(kernel|marker).*|.*ndrange.*|get_default_queue|__get_kernel_.*|.*_event(_.*)?": (
        "device-side enqueue"
    ),
}
_FUNCTIONS = {
    pattern: function
    for part in (groups, synchronising, images, intrinsics, arithmetic)
    for pattern, function in part.FUNCTIONS.items()
}


@bounded()
@refusing_odd_text()
def translate(ir: str) -> bytes:
    unit, writer = Unit(ir, _STORAGES), Writer()
    debug = OpenclDebugInfo(unit, writer, ())
    writer.add("strings", "OpSourceExtension", FOR_SIMULATOR)
    functions: dict[str, Function] = {}
    for symbol in unit.kernels:
        name, body = symbol.strip('@"'), _BODY + symbol[1:]
        kernel = _reach(unit, body if unit.calls(symbol, body) else symbol, functions)
        kernel.is_kernel, debug.kernel_names[kernel.description] = True, name
        _declare_kernel(writer, unit, name, kernel)
    found = [each for each in map(unit.variable, unit.variables) if each]
    variables = _Variables(writer, debug, [found], "")
    for each in found:
        if variables.storage_of(each) == "CrossWorkgroup":  # Another kernel may point to it.
            with suppress(CannotRun):  # A kernel that uses it is refused.
                variables.address(each.name)
    pointers = Pointers(functions, {})
    ids = {name: writer.once(name, writer.new_id) for name in functions}
    for function in functions.values():
        _FunctionWriter(writer, debug, pointers, variables, functions, ids, function).write()
    return writer.binary()


def _reach(unit: Unit, symbol: str, functions: dict[str, Function]) -> Function:
    """Reads a function, and all that it calls, into `functions`."""
    pending = [symbol]
    while pending:
        if (name := pending.pop()) not in functions and unit.has_body(name):
            simplify(functions.setdefault(name, unit.function(name)))
            pending += [each.word for each in functions[name].instructions if each.op == "call"]
    return functions[symbol]


def _declare_kernel(writer: Writer, unit: Unit, name: str, kernel: Function) -> None:
    function, attached = writer.once(kernel.name, writer.new_id), unit.attachments(f"@{name}")
    model = grammar.number_of("ExecutionModel", "Kernel")
    writer.add("entries", "OpEntryPoint", model, function, name)
    for key in attached.keys() & _MODES.keys():
        numbers = map(int, re.findall(r"i32 (\d+)", attached[key]))
        mode = grammar.number_of("ExecutionMode", _MODES[key])
        writer.add("modes", "OpExecutionMode", function, mode, *numbers)
    for key in ("kernel_arg_type", "kernel_arg_type_qual"):
        words = re.findall(r'!"(.*?)"', attached.get(key, ""))
        writer.string(f"{key}.{name}." + "".join(each.replace(",", ";") + "," for each in words))


@cache
def _lowering(name: str) -> Callable[[Call], None] | None:
    for pattern, function in _FUNCTIONS.items():
        if found := re.fullmatch(pattern, name):
            return lambda call: function(call, *found.groups())
    for pattern, what in _REFUSED.items():
        if re.fullmatch(pattern, name):
            raise CannotRun(what)
    return None


class _FunctionWriter(FunctionWriter):
    def _translate(self, each: Instruction) -> None:
        name, parameters = each.word[1:], ""
        if mangled := _MANGLED.fullmatch(name):
            name, parameters = mangled[2][: int(mangled[1])], mangled[2][int(mangled[1]) :]
        is_built_in = each.op == "call" and each.word not in self._code.functions
        if is_built_in and (lower := _lowering(name)):
            lower(Call(self._code, each, parameters))
        else:
            super()._translate(each)

    def _is_split(self, struct: Type) -> bool:
        return False

    def _describe_parameters(self, kernel: str, described: list[tuple[str, str]]) -> None:
        for number, (name, of) in enumerate(described, 1):
            self._debug.declare_parameter(self._function.description, number, name, of)


class _Variables(Variables):
    def storage_of(self, variable: Global) -> str:
        return _STORAGES[variable.address_space or 2]

    def _name_of(self, variable: Global) -> str:
        return variable.name.strip('@"')  # Two functions' statics must differ.

    def constant(self, value: Value) -> int:
        if value.name and value.name not in self.by_name and value.name.endswith("_invoke"):
            return super().constant(Value(value.type))  # A block is called by its name.
        if value.is_undefined:
            return self._writer.constant("OpUndef", value.type)
        if (made := value.expression) is None:
            return super().constant(value)
        operands = [self.constant(each) for each in made.operands]
        if made.op == "getelementptr":
            start = pointer_to(made.held, made.operands[0].type.name)
            operands[0] = self._computed("OpBitcast", start, operands[0])
            of = start if len(operands) == 2 else pointer_to(BYTE, start.name)
            return self._computed("OpInBoundsPtrAccessChain", of, *operands)
        if made.op not in PLAIN:
            raise CannotRun(f"LLVM's {made.op} in an initialiser")
        return self._computed(f"Op{PLAIN[made.op]}", value.type, *operands)

    def _computed(self, op: str, of: Type, *operands: int) -> int:
        opcode = grammar.number_of("core", op)
        return self._writer.constant("OpSpecConstantOp", of, opcode, *operands)
