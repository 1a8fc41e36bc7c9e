"""Describes a module's kernels: their parameters and the work-group size that they demand."""

from typing import Any

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun, Instruction
from lanescope.spirv.module import EntryPoint, Function, Module, Parameter

_DONT_INLINE = grammar.number_of("FunctionControl", "DontInline")


def describe_entry_point(module: Module, declaration: Instruction) -> EntryPoint:
    model, function_id, name = declaration.operands[:3]
    if function_id not in module.functions or not module.functions[function_id].blocks:
        raise CannotRun(f"the entry point {name!r} is not a function with a body")
    modes = {
        grammar.name_of("ExecutionMode", each.operands[1]): each.operands[2:]
        for each in module.instructions
        if each.op.startswith("OpExecutionMode") and each.operands[0] == function_id
    }
    function = _unwrap(module, module.functions[function_id], name)
    return EntryPoint(
        name,
        grammar.name_of("ExecutionModel", model),
        function,
        modes,
        _parameters(module, function, name),
        _local_size(module, modes),
        _is_optimised(module, function),
    )


def _is_optimised(module: Module, kernel: Function) -> bool:
    """At -O0 clang forbids the inlining of every function. Hand-written text has no linkage."""
    compiled = module.text is None or module.decoration(kernel.id, "LinkageAttributes")
    inlinable = not module.definitions[kernel.id].operands[0] & _DONT_INLINE
    return bool(compiled) and inlinable and module.addressing in ("Physical32", "Physical64")


def _unwrap(module: Module, function: Function, name: str) -> Function:
    """llvm-spirv makes each entry point a stub that calls the kernel, which we enter instead."""
    body = function.blocks[0].instructions
    if [each.op for each in body] == ["OpFunctionCall", "OpReturn"]:
        callee, *arguments = body[0].operands
        exported = module.decoration(callee, "LinkageAttributes") or [None]
        if exported[0] == name and arguments == [each.result for each in function.parameters]:
            return module.functions[callee] if module.functions[callee].blocks else function
    return function


def _argument_metadata(module: Module, prefix: str, count: int) -> list[str]:
    for text in module.strings.values():
        if text.startswith(prefix) and text.count(",", len(prefix)) == count:
            return text.removeprefix(prefix).split(",")
    return [""] * count


def _parameters(module: Module, function: Function, kernel: str) -> list[Parameter]:
    count = len(function.parameters)
    type_names = _argument_metadata(module, f"kernel_arg_type.{kernel}.", count)
    qualifiers = _argument_metadata(module, f"kernel_arg_type_qual.{kernel}.", count)
    parameters = []
    for index, each in enumerate(function.parameters):
        of = module.types[each.type]
        by_value = module.is_by_value(each.result)
        parameters.append(
            Parameter(
                each.result,
                module.names.get(each.result) or f"arg{index}",
                of,
                type_names[index].strip() or str(of.pointee if by_value else of),
                tuple(qualifiers[index].split()),
                by_value,
            )
        )
    return parameters


def _local_size(module: Module, modes: dict[str, list[Any]]) -> tuple[int, int, int] | None:
    ids = modes.get("LocalSizeId")
    for each in module.globals:
        if each.op == "OpConstantComposite" and module.built_in(each.result) == "WorkgroupSize":
            ids = each.operands
    if ids and (len(ids) != 3 or not all(each in module.values for each in ids)):
        raise CannotRun("the work-group size must be three integer constants")
    size = [module.values[each] for each in ids] if ids else modes.get("LocalSize")
    return (size[0], size[1], size[2]) if size else None
