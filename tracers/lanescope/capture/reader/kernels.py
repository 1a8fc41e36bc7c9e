"""The launched kernels' parameters.

Drivers tell them only of a program that was built to, and changing its options would change what
it sees. So they come from the kernel's SPIR-V, else from what its driver told, else from building
it again on its device in another process.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from lanescope.capture.access.recorded import KernelCode, code_of
from lanescope.capture.device_compiler import POCL_PREFIX, DeviceCompilers
from lanescope.capture.reader import metadata
from lanescope.capture.reader.log import Log
from lanescope.capture.reader.programs import Programs
from lanescope.spirv.element_types import element_dtype, is_signed
from lanescope.spirv.module import Module, Parameter
from lanescope.spirv.programs import module_of
from lanescope.trace.api_trace import Program
from lanescope.trace.arrays import Ints
from lanescope.trace.errors import InputError
from lanescope.trace.joins import follow
from lanescope.trace.kernels import Kernel, KernelParameter
from lanescope.trace.model import Trace
from lanescope.trace.scalars import SCALARS
from lanescope.trace.table import NONE

_STORAGE = {"CrossWorkgroup": "global", "UniformConstant": "constant", "Workgroup": "local"}
# clGetKernelArgInfo's answers.
_SPACES = {0x119B: "global", 0x119C: "local", 0x119D: "constant", 0x119E: "private"}
_ACCESS = {0x11A0: "read_only", 0x11A1: "write_only", 0x11A2: "read_write"}
_QUALIFIERS = {1: "const", 2: "restrict", 4: "volatile", 8: "pipe"}


def read_kernels(
    trace: Trace,
    log: Log,
    logged_ids: Sequence[int],
    argument_counts: Ints,
    programs: Programs,
    compilers: DeviceCompilers | None,
) -> list[tuple[Kernel, KernelCode]]:
    """`logged_ids` are the kernels that `Shapes.kernel` counts."""
    records = log.one(metadata.Kernel)
    logged = [records.get(each, metadata.Kernel()) for each in logged_ids]
    rows = [programs.row(each.program, each.device) for each in logged]
    counts = np.zeros(len(logged) + 1, np.int64)  # The last is for commands that are no kernels.
    np.maximum.at(counts, follow(trace.commands.shape, trace.shapes.kernel), argument_counts)

    def kernel(index: int) -> tuple[Kernel, KernelCode]:
        name, row, count = logged[index].name, rows[index], int(counts[index])
        program = Program() if row == NONE else programs.programs[row]
        found = _compiled(program, name)
        found = found or [*map(_told, log.many(metadata.Parameter, logged[index].id))]
        if not found and count and compilers and program.source:
            found = [*map(_told, compilers.parameters(programs.device_of(row), program, name))]
        if count and count != len(found):
            found = [KernelParameter() for _ in range(count)]
        return (made := Kernel(name, found)), code_of(program, made)

    by_program = defaultdict(list)  # so that each module is read once, and then let go
    for index, row in enumerate(rows):
        by_program[row].append(index)
    with ThreadPoolExecutor(4) as pool:  # most of the time goes to the compiler's processes
        parts = pool.map(lambda own: {index: kernel(index) for index in own}, by_program.values())
        made = {index: each for part in parts for index, each in part.items()}
    return [made[index] for index in range(len(logged))]


def _compiled(program: Program, kernel: str) -> list[KernelParameter]:
    with suppress(InputError):  # A replay gives the reason.
        module = module_of(program)
        return [_declared(module, each) for each in module.entry_point(kernel).parameters]
    return []


def _declared(module: Module, parameter: Parameter) -> KernelParameter:
    held = parameter.type
    is_number = held.scalar.kind in ("int", "float") and not held.scalar.is_odd
    return KernelParameter(
        parameter.name,
        parameter.type_name,
        "global" if held.kind == "image" else _STORAGE.get(held.storage, "private"),
        list(parameter.qualifiers),
        element_dtype(held, is_signed(module, parameter)).name if is_number else "",
    )


def _told(logged: metadata.Parameter) -> KernelParameter:
    qualifiers = [word for bit, word in _QUALIFIERS.items() if logged.qualifiers & bit]
    if logged.access in _ACCESS:
        qualifiers.append(_ACCESS[logged.access])
    scalar = re.sub(r"\d+$", "", logged.type_name.replace("unsigned ", "u"))
    space = _SPACES.get(logged.space, "")
    return KernelParameter(
        logged.name.removeprefix(POCL_PREFIX),
        logged.type_name,
        space,
        qualifiers,
        SCALARS.get(scalar, ""),
    )
