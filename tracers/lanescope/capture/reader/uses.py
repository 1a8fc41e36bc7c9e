"""Which ranges each command may read and write, narrowed by what its kernel's code does."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from lanescope.capture.access.kernel import kernel_parameters
from lanescope.capture.access.source import Parameter
from lanescope.capture.reader import metadata
from lanescope.capture.reader.ids import Ids, matches
from lanescope.capture.reader.log import USE, Log, Records, described_by
from lanescope.evidence.problems import SpirvUnreadable
from lanescope.trace.api_trace import Access, Problem, Uses
from lanescope.trace.bounds import MAX_BUFFER_BYTES
from lanescope.trace.joins import Integers, distinct_rows
from lanescope.trace.model import Names, Trace
from lanescope.trace.table import NONE

_BOTH = Access.READ | Access.WRITE


def read_uses(trace: Trace, log: Log, commands: Records, buffer_ids: Ids, names: Names) -> Uses:
    cells = log.records["uses"]
    logged = np.ascontiguousarray(cells["pair"]).reshape(-1).view(USE)
    known_buffer = buffer_ids.rows(logged["buffer"]) >= 0
    command, rows = matches(cells["command"].repeat(2)[known_buffer], described_by(commands))
    logged = logged[known_buffer][rows]
    buffer = buffer_ids.rows(logged["buffer"])

    access, is_argument = logged["access"] & int(_BOTH), logged["argument"] >= 0
    certain = (logged["sparse"] == 0) & ~(is_argument & (access == _BOTH))
    found, which = _parameters(trace, log, commands, command[is_argument], logged[is_argument])
    parameter, worked_out = np.full(len(rows), NONE), np.full(len(rows), NONE)
    parameter[is_argument] = np.take([names[p.name] if p.name else NONE for p in found], which)
    worked_out[is_argument] = np.take(
        [NONE if p.access is None else p.access for p in found], which
    )
    known = worked_out != NONE
    access[known], certain[known] = worked_out[known], True
    return Uses(
        command=command,
        buffer=buffer,
        offset_bytes=logged["offset"].clip(0, MAX_BUFFER_BYTES),
        size_bytes=logged["size"].clip(0, MAX_BUFFER_BYTES),
        access=access,
        certain=certain,
        parameter=parameter,
    )


def _parameters(
    trace: Trace, log: Log, commands: Records, command: Integers, arguments: Records
) -> tuple[list[Parameter], Integers]:
    """The distinct parameters that commands' arguments were given to, and which each one was."""
    kernel, index = commands["kernel"][command], arguments["argument"]
    first, which = distinct_rows(kernel, index)
    kernels, indexes = kernel[first].tolist(), index[first].tolist()
    studied = _study_kernels(trace, log, dict(zip(kernels, command[first].tolist(), strict=True)))
    return [studied[k].get(i, Parameter()) for k, i in zip(kernels, indexes, strict=True)], which


def _study_kernels(
    trace: Trace, log: Log, launches: dict[int, int]
) -> dict[int, dict[int, Parameter]]:
    """Each kernel's parameters by index, given one command that launched it."""
    kernels = log.one(metadata.Kernel)
    unreadable: dict[str, str] = {}  # why, by the kernel's name

    def study(kernel: int) -> dict[int, Parameter]:
        shape = trace.commands.shape[launches[kernel]]
        program = trace.shapes.program[shape] if shape != NONE else NONE
        name = kernels.get(kernel, metadata.Kernel()).name
        note = partial(unreadable.__setitem__, name)
        listed = kernel_parameters(trace.programs[program], name, note) if program != NONE else []
        parameters = dict(enumerate(listed))
        for logged in log.many(metadata.Parameter, kernel):
            access = parameters.get(logged.index, Parameter()).access
            if access is None and logged.qualifiers & 1:
                access = Access.READ
            parameters[logged.index] = Parameter(logged.name, access)
        return parameters

    with ThreadPoolExecutor(4) as pool:  # most of the time goes to the compiler's processes
        studied = dict(zip(launches, pool.map(study, launches), strict=True))
    trace.problems += [Problem.of(SpirvUnreadable(*each)) for each in sorted(unreadable.items())]
    return studied
