"""Makes a SPIR-V module of a unit's kernels, and of all that they can reach."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lanescope.spirv import grammar
from lanescope.spirv.cuda.calls import CudaFunctionWriter
from lanescope.spirv.llvm.debug import DebugInfo, Place
from lanescope.spirv.llvm.failures import refusing_odd_text
from lanescope.spirv.llvm.ir import Function, Global, Unit, Value
from lanescope.spirv.llvm.pointers import Pointers
from lanescope.spirv.llvm.simplifying import simplify
from lanescope.spirv.llvm.variables import Variables, storage_of
from lanescope.spirv.llvm.writer import Writer
from lanescope.spirv.module import CUDA_SOURCE

NAMED_KERNEL = "__lanescope_kernel"
"""A variable that points to the instance of a template that the launch has named."""


@refusing_odd_text()
def translate(ir: str, places: Sequence[Place], source: str, named: str = "") -> bytes:
    """`source` is the text that clang was given, and `places` says where its lines are from."""
    unit, writer = Unit(ir), Writer()
    debug = DebugInfo(unit, writer, places)
    names = _kernel_names(unit, debug, named)
    functions: dict[str, Function] = {}
    reached = [_reached(unit, kernel, functions) for kernel in names]
    debug.kernel_names = {functions[symbol].description: name for symbol, name in names.items()}
    variables = Variables(writer, debug, reached, source)
    storages = {each.name: storage_of(each) for found in reached for each in found}
    pointers = Pointers(functions, storages)
    ids = {name: writer.new_id() for name in functions}
    writer.add("strings", "OpSourceExtension", CUDA_SOURCE)
    for symbol, name in names.items():
        model = grammar.number_of("ExecutionModel", "Kernel")
        writer.add("entries", "OpEntryPoint", model, ids[symbol], name)
    for function in functions.values():
        CudaFunctionWriter(writer, debug, pointers, variables, functions, ids, function).write()
    return writer.binary()


def _kernel_names(unit: Unit, debug: DebugInfo, named: str) -> dict[str, str]:
    """By symbol. Overloads are told apart by their parameters."""
    if (pointer := unit.variable(f"@{NAMED_KERNEL}")) and pointer.initial:
        return {each: named for each in unit.kernels if each == pointer.initial.name}
    described = {each: unit.description_of(each) for each in unit.kernels}
    uses = Counter(map(debug.name_of, described.values()))
    names = {}
    for symbol, description in described.items():
        names[symbol] = debug.name_of(description) or re.sub(r"\W", "", symbol)
        if uses[names[symbol]] > 1:
            parameters = map(debug.type_name, debug.parameter_types(description))
            names[symbol] += f"({', '.join(parameters)})"
    return names


def _reached(unit: Unit, kernel: str, functions: dict[str, Function]) -> list[Global]:
    """The variables that a kernel can reach. Its functions are added to `functions`."""
    found, names, seen = [], [kernel], {kernel}
    for name in names:  # which grows
        if unit.has_body(name):
            if name not in functions:
                functions[name] = unit.function(name)
                simplify(functions[name])
            code = functions[name].instructions
            used = [each.word for each in code if each.op == "call"]
            used += [name for each in code for name in _variables_in(unit, each.operands)]
        elif variable := unit.variable(name):
            found.append(variable)
            used = list(_variables_in(unit, [variable.initial] if variable.initial else []))
        else:
            continue
        names += [each for each in dict.fromkeys(used) if each not in seen]
        seen.update(used)
    return found


def _variables_in(unit: Unit, values: Sequence[Value]) -> Iterator[str]:
    for value in values:
        if value.name.startswith("@") and not unit.has_body(value.name):
            yield value.name
        yield from _variables_in(unit, value.parts)
