"""Which ranges each command may read and write, narrowed by what its kernel's code does."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from lanescope.capture.access.launches import Touched, is_null, pointer_targets, touched_by
from lanescope.capture.access.terms import ANYWHERE, Term
from lanescope.capture.reader.ids import Ids, matches
from lanescope.capture.reader.log import USE, Log, Records, described_by
from lanescope.evidence.problems import SpirvUnreadable
from lanescope.spirv.programs import module_of, spirv_of
from lanescope.trace.api_trace import Access, BufferKind, Buffers, CommandFlag, Problem, Uses
from lanescope.trace.arrays import Ints, changes
from lanescope.trace.bounds import MAX_BUFFER_BYTES
from lanescope.trace.errors import InputError
from lanescope.trace.joins import follow
from lanescope.trace.kernels import Kernel
from lanescope.trace.model import Names, Trace
from lanescope.trace.ranges import Ranges
from lanescope.trace.table import NONE, spans

_BOTH = Access.READ | Access.WRITE
_COMPILERS = 4  # at once. Most of a small program's time goes to the compiler's processes.


@dataclass
class _Kernel:
    """One that was launched, and what its code shows."""

    recorded: Kernel
    commands: Ints
    variables: dict[int, tuple[str, int]] = field(default_factory=dict)  # name and size, by id
    touched: Touched | None = None
    unreadable: str = ""


def read_uses(trace: Trace, log: Log, commands: Records, buffer_ids: Ids, names: Names) -> None:
    """Needs the trace's programs and arguments. Adds a buffer for each program-scope variable."""
    by_program = _launched(trace)
    with ThreadPoolExecutor(_COMPILERS) as pool:
        list(pool.map(partial(_study, trace), by_program, by_program.values()))
    uses = _Uses(trace, log, commands, buffer_ids, names)
    for program, kernels in by_program.items():
        for kernel in kernels:
            uses.describe(kernel)
            if kernel.touched:
                uses.narrow(program, kernel, kernel.touched)
    uses.store()
    unreadable = {k.recorded.name: k.unreadable for own in by_program.values() for k in own}
    trace.problems += [
        Problem.of(SpirvUnreadable(name, why)) for name, why in sorted(unreadable.items()) if why
    ]


def _launched(trace: Trace) -> dict[int, list[_Kernel]]:
    """By the row of their program, or NONE."""
    kernel, by_program = follow(trace.commands.shape, trace.shapes.kernel), defaultdict(list)
    launches = np.flatnonzero(kernel != NONE)
    launches = launches[np.argsort(kernel[launches], kind="stable")]
    for own in np.split(launches, np.flatnonzero(changes(kernel[launches])))[1:]:
        program = int(trace.shapes.program[trace.commands.shape[own[0]]])
        by_program[program].append(_Kernel(trace.kernels[kernel[own[0]]], own))
    return by_program


def _study(trace: Trace, row: int, kernels: list[_Kernel]) -> None:
    if row == NONE or trace.programs[row].unknown_macros:
        return
    program = trace.programs[row]
    try:
        spirv_of(program)
    except InputError:  # There is no code, or no compiler, or ours refuses it. A replay says which.
        return
    try:
        module = module_of(program)
    except InputError as error:  # A driver may accept a module that is not valid.
        for kernel in kernels:
            kernel.unreadable = str(error)
        return
    entries = {entry.name: entry for entry in module.entry_points}
    variables = {
        each.result: (module.names.get(each.result, ""), pointee.size)
        for each in module.variables
        if (pointee := module.types[each.type].pointee)
    }
    for kernel in kernels:
        entry = entries.get(kernel.recorded.name)
        if entry and len(entry.parameters) == len(kernel.recorded.parameters):
            kernel.variables = variables
            kernel.touched = touched_by(trace, kernel.commands, module, entry)


class _Uses:
    """The uses that the tracer logged, with only the buffers' flags to say what is done to them."""

    def __init__(
        self, trace: Trace, log: Log, commands: Records, buffer_ids: Ids, names: Names
    ) -> None:
        self._trace, self._names = trace, names
        cells = log.records["uses"]
        logged = np.ascontiguousarray(cells["pair"]).reshape(-1).view(USE)
        known = buffer_ids.rows(logged["buffer"]) >= 0
        command, rows = matches(cells["command"].repeat(2)[known], described_by(commands))
        logged = logged[known][rows]
        access = logged["access"] & int(_BOTH)
        by_kernel = trace.commands.shape[command] != NONE
        self._argument = logged["argument"]
        self._logged = Uses(
            command=command,
            buffer=buffer_ids.rows(logged["buffer"]),
            offset_bytes=logged["offset"].clip(0, MAX_BUFFER_BYTES),
            size_bytes=logged["size"].clip(0, MAX_BUFFER_BYTES),
            access=access,
            certain=(logged["sparse"] == 0) & ~(by_kernel & (access == _BOTH)),
            parameter=np.full(len(rows), NONE),
            first_range=np.full(len(rows), NONE),
            range_count=np.zeros(len(rows)),
        )
        self._first = command.searchsorted(np.arange(len(commands) + 1))
        self._kept = np.ones(len(rows), np.bool_)
        self._added: list[Uses] = []
        self._ranges: list[Ranges] = []
        self._variables: dict[tuple[int, int], int] = {}  # rows of buffers, by program and id
        self._flags = trace.commands.flags.copy()

    def store(self) -> None:
        trace, uses = self._trace, Uses.concatenate([self._logged.take(self._kept), *self._added])
        trace.uses = uses.take(np.argsort(uses.command, kind="stable"))
        trace.ranges = Ranges.concatenate(self._ranges)
        trace.commands = trace.commands.replace(flags=self._flags)

    def describe(self, kernel: _Kernel) -> None:
        """Names its parameters. Where its code is not known, `const` is taken at its word."""
        uses, (rows, _) = self._logged, self._of(kernel.commands)
        for index, parameter in enumerate(kernel.recorded.parameters):
            if len(own := rows[self._argument[rows] == index]):
                uses.parameter[own] = self._names[parameter.name] if parameter.name else NONE
                if "const" in parameter.qualifiers and not kernel.touched:
                    uses.access[own], uses.certain[own] = Access.READ, True

    def narrow(self, program: int, kernel: _Kernel, touched: Touched) -> None:
        """Gives each use its ranges, and adds those that the tracer could not know of."""
        trace, uses, commands = self._trace, self._logged, kernel.commands
        analysed = follow(trace.commands.shape[commands], trace.shapes.global_x) > 0
        rows, launch = self._of(commands)
        rows, launch = rows[analysed[launch]], launch[analysed[launch]]
        allowed = uses.access[rows]
        uses.access[rows] = 0
        touched.first_range += sum(map(len, self._ranges))
        self._ranges.append(touched.ranges)
        elsewhere = np.zeros(len(commands), np.int64)  # what it does to memory that is not listed
        for column, root in enumerate(touched.roots):
            access, first, count = (
                each[:, column]
                for each in (touched.access, touched.first_range, touched.range_count)
            )
            unlisted = access != 0
            if root.op == "pointer" and root.value[1] == 0:
                given = (self._argument[rows] == root.value[0]) & unlisted[launch]
                own, at = rows[given], launch[given]
                uses.access[own], uses.first_range[own] = access[at], first[at]
                uses.range_count[own], unlisted[at] = count[at], False
            if root is not ANYWHERE and len(at := np.flatnonzero(unlisted)):
                found = self._reached(program, kernel, root, commands[at]).replace(
                    access=access[at], first_range=first[at], range_count=count[at]
                )
                self._added.append(found.take(found.buffer != NONE))
                unlisted[at] = found.buffer == NONE
                if root.op == "pointer":
                    unlisted[at] &= ~is_null(trace, commands[at], root)
            elsewhere |= access * unlisted
        seen = uses.access[rows]
        uses.access[rows] = seen | elsewhere[launch] & allowed
        uses.certain[rows] = uses.access[rows] == seen
        self._kept[rows] = (self._argument[rows] >= 0) | (elsewhere[launch] != 0)
        flags = self._flags[commands] & ~np.uint16(CommandFlag.USES_KNOWN) | CommandFlag.ANALYSED
        self._flags[commands[analysed]] = (flags | (elsewhere == 0) * CommandFlag.USES_KNOWN)[
            analysed
        ]

    def _of(self, commands: Ints) -> tuple[Ints, Ints]:
        """The commands' uses, and for each the place of its command among them."""
        counts = self._first[commands + 1] - self._first[commands]
        return spans(self._first[commands], counts), np.arange(len(commands)).repeat(counts)

    def _reached(self, program: int, kernel: _Kernel, root: Term, commands: Ints) -> Uses:
        """A use for each command, of a variable or through a pointer in an argument's bytes."""
        if root.op == "variable":
            name, size = kernel.variables.get(root.value, ("", 0))
            buffer = np.full(len(commands), self._variable(program, root.value, name, size))
            offset = np.zeros(len(commands), np.int64)
        else:
            buffer, offset = pointer_targets(self._trace, commands, root)
        return Uses(
            command=commands,
            buffer=buffer,
            offset_bytes=offset,
            size_bytes=follow(buffer, self._trace.buffers.size_bytes, 0) - offset,
            certain=np.ones(len(commands)),
        )

    def _variable(self, program: int, variable: int, name: str, size: int) -> int:
        trace = self._trace
        if (program, variable) not in self._variables:
            self._variables[program, variable] = len(trace.buffers)
            row = {"kind": BufferKind.PROGRAM_VARIABLE, "size_bytes": min(size, MAX_BUFFER_BYTES)}
            added = Buffers.from_rows([row | {"name": self._names[name] if name else NONE}])
            trace.buffers = Buffers.concatenate([trace.buffers, added])
        return self._variables[program, variable]
