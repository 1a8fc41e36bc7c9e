"""Branches, phis, calls and returns. `flow` has already decided where each leads."""

import re

import numpy as np

from lanescope.sim.interpreter.decode import accesses, cuda
from lanescope.sim.interpreter.decode.arithmetic import lower_pure
from lanescope.sim.interpreter.decode.builder import BOOL, Builder, Handler, dtypes_of
from lanescope.sim.interpreter.decode.flow import ENDS, Edge
from lanescope.sim.interpreter.decode.symbols import Operand
from lanescope.sim.interpreter.decode.variables import declare_private
from lanescope.sim.interpreter.program import Exit, Registers
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import NOT_COVERED, Instruction
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import CodeKind
from lanescope.wording.units import counted

_MANGLED = re.compile(r"_Z(\d+)(.*)")
_PACKED_DOT = re.compile(r"dot(_acc_sat)?_4x8packed_([su][su])_u?int")
_DOT_SIGNS = {"ss": "S", "uu": "U", "su": "SU", "us": "SU"}


def lower_edge(builder: Builder, edge: Edge) -> None:
    """An edge fills a phi's own registers, and the phi copies those: so all phis act at once."""
    builder.frame, builder.code = edge.branch.frame, builder.row_of[edge.branch]
    for phi in edge.target.instructions:
        if phi.op == "OpPhi":
            values = dict(zip(phi.operands[1::2], phi.operands[::2], strict=True))
            if edge.source not in values:
                raise CannotRun(f"the OpPhi at {phi.place} has no value for this way in")
            _assign(builder, _incoming(builder, phi), builder.registers(values[edge.source]))


def _incoming(builder: Builder, phi: Instruction) -> Registers:
    key = (builder.frame, -phi.result)
    if key not in builder.symbols.operands:
        kind = builder.result_type(phi)
        builder.symbols.operands[key] = Operand(kind, builder.new_registers(dtypes_of(kind)))
    return builder.symbols.operands[key].registers


def _assign(builder: Builder, targets: Registers, sources: Registers) -> None:
    if len(targets) != len(sources):
        raise CannotRun("it hands on a value of another type than is wanted there")
    for target, source in zip(targets, sources, strict=True):
        builder.move(target, source)


def _phi(builder: Builder, instruction: Instruction) -> None:
    registers = builder.new_registers(dtypes_of(builder.result_type(instruction)))
    _assign(builder, registers, _incoming(builder, instruction))
    builder.define(instruction, registers)


def _jump(builder: Builder, instruction: Instruction) -> None:
    builder.mark(CodeKind.JUMP)


def _branch(builder: Builder, instruction: Instruction) -> None:
    segment = builder.segment
    segment.selector = builder.scalar(instruction.operands[0])
    dtype = builder.dtypes[segment.selector]
    builder.mark(CodeKind.BRANCH)
    if instruction.op == "OpBranchConditional":
        if dtype != BOOL:
            raise CannotRun("its condition should be a bool")
        segment.exit = Exit.BRANCH
    elif dtype.kind != "u":
        raise CannotRun("its selector should be an integer")
    elif cases := [case % (1 << 8 * dtype.itemsize) for case in instruction.operands[2::2]]:
        if len(set(cases)) < len(cases):
            raise CannotRun("two of its cases are the same")
        segment.exit, segment.cases = Exit.SWITCH, cases


def _call(builder: Builder, instruction: Instruction) -> None:
    callee, given = builder.symbols.steps[builder.code].callee, instruction.operands[1:]
    if callee is None:
        _call_import(builder, instruction)
        return
    if len(given) != len(callee.function.parameters):
        takes = counted(len(callee.function.parameters), "argument")
        raise CannotRun(f"{callee.function.name} takes {takes}, not {len(given)}")
    builder.mark(CodeKind.CALL)
    builder.define(instruction, builder.new_registers(dtypes_of(builder.result_type(instruction))))
    operands, caller = [builder.operand(each) for each in given], builder.frame
    builder.frame = callee
    for parameter, operand in zip(callee.function.parameters, operands, strict=True):
        builder.bind(parameter.result, operand)
        if builder.module.is_by_value(parameter.result):
            _copy_argument(builder, parameter.result, operand)
    builder.frame = caller


def _copy_argument(builder: Builder, parameter: int, original: Operand) -> None:
    """A struct passed by value arrives as a pointer, but the callee must have its own."""
    builder.bind(-parameter, original)
    declare_private(builder, parameter, original.type, in_memory=True)
    size = builder.constant(np.uint64(original.pointee.size if original.pointee else 0))
    accesses.copy(builder, parameter, -parameter, size)


def _call_import(builder: Builder, instruction: Instruction) -> None:
    """llvm-spirv leaves some built-in functions as imports, under their mangled names."""
    function = builder.module.functions[instruction.operands[0]]
    name = function.imported or function.name
    if builder.module.is_cuda and cuda.lower_call(builder, instruction, name):
        return
    if name.startswith(NOT_COVERED):
        what = name.removeprefix(NOT_COVERED)
        raise InputError(f"{instruction.place}: the kernel has {what}, which cannot be simulated")
    if mangled := _MANGLED.fullmatch(name):
        name = mangled[2][: int(mangled[1])]
    plain, arguments = name.removeprefix("__spirv_ocl_"), instruction.operands[1:]
    ops = [f"OpenCL.std.{plain}", "Op" + name.removeprefix("__spirv_")]
    if dot := _PACKED_DOT.fullmatch(name):
        ops = [f"Op{_DOT_SIGNS[dot[2]]}Dot{'AccSat' if dot[1] else ''}"]
        if dot[2] == "us":
            arguments[:2] = reversed(arguments[:2])
    for op in ops:
        if lower_pure(builder, instruction, op, arguments):
            return
    raise CannotRun(f"it calls {name}, which has no body and is not a built-in that is supported")


def _end(builder: Builder, instruction: Instruction) -> None:
    call = builder.frame and builder.frame.call
    if not call or not instruction.op.startswith("OpReturn"):
        builder.mark(CodeKind.EXIT)
        builder.segment.exit = Exit.FINISH
        return
    builder.mark(CodeKind.RETURN)
    result = builder.symbols.operands[call.frame, call.instruction.result].registers
    _assign(
        builder, result, builder.registers(instruction.operands[0]) if instruction.operands else ()
    )


HANDLERS: dict[str, Handler] = {
    "OpPhi": _phi,
    "OpBranch": _jump,
    "OpBranchConditional": _branch,
    "OpSwitch": _branch,
    "OpFunctionCall": _call,
    **dict.fromkeys(ENDS, _end),
}
