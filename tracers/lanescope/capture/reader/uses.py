"""Which ranges each command may read and write, narrowed by what its kernel's code does."""

import numpy as np

from lanescope.capture.access.launches import Touched, is_null, pointer_targets, touched_by
from lanescope.capture.access.recorded import KernelCode
from lanescope.capture.access.terms import ANYWHERE, Term
from lanescope.capture.reader.ids import Ids, matches
from lanescope.capture.reader.log import USE, Log, LoggedFlag, Records, described_by, has
from lanescope.evidence.problems import SpirvUnreadable
from lanescope.trace.api_trace import Access, BufferKind, Buffers, CommandFlag, Problem, Uses
from lanescope.trace.arrays import Ints, changes
from lanescope.trace.bounds import MAX_BUFFER_BYTES
from lanescope.trace.captures import Box
from lanescope.trace.joins import follow
from lanescope.trace.kernels import Kernel
from lanescope.trace.model import Names, Trace
from lanescope.trace.ranges import MAX_RANGES, Ranges, Touch
from lanescope.trace.table import NONE, spans

_BOTH = Access.READ | Access.WRITE


def read_uses(
    trace: Trace, log: Log, commands: Records, buffer_ids: Ids, names: Names, code: list[KernelCode]
) -> None:
    """`code` follows `Trace.kernels`. Needs the captures. Adds buffers for program variables."""
    uses, shapes = _Uses(trace, log, commands, buffer_ids, names), trace.shapes
    uses.give_flags_to_captures()
    has_sizes = (shapes.global_x > 0) & (shapes.global_y > 0) & (shapes.global_z > 0)
    known = (follow(trace.commands.shape, has_sizes, 0) != 0) & ~has(commands, LoggedFlag.UPDATED)
    kernel = follow(trace.commands.shape, shapes.kernel)
    launches = np.flatnonzero(kernel != NONE)
    launches = launches[np.argsort(kernel[launches], kind="stable")]
    for own in np.split(launches, np.flatnonzero(changes(kernel[launches])))[1:]:
        row = kernel[own[0]]
        uses.describe(own, trace.kernels[row], by_qualifiers=not code[row].accesses)
        if (accesses := code[row].accesses) and len(own := own[known[own]]):
            uses.narrow(own, code[row], touched_by(trace, own, accesses))
    uses.add_boxes()
    uses.store()
    unreadable = {k.name: each.unreadable for k, each in zip(trace.kernels, code, strict=True)}
    trace.problems += [
        Problem.of(SpirvUnreadable(name, why)) for name, why in sorted(unreadable.items()) if why
    ]


def _ranges_of(box: Box) -> list[dict[str, int]]:
    """One for each slice, or for each row through the slices. None if that would be too many."""
    (count, stride), (parts, step) = sorted(
        [(box.rows, box.row_pitch), (box.slices, box.slice_pitch)], reverse=True
    )
    if box.slice_pitch == box.rows * box.row_pitch:
        count, stride, parts = box.rows * box.slices, box.row_pitch, 1
    common = {"size_bytes": box.width_bytes, "stride_bytes": stride, "count": count}
    common["touch"] = Touch.MAY | Touch.MUST
    return [common | {"offset_bytes": n * step} for n in range(parts * (parts <= MAX_RANGES))]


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

    def give_flags_to_captures(self) -> None:
        """Before the code narrows them."""
        for capture in self._trace.captures:
            for use in range(self._first[capture.command], self._first[capture.command + 1]):
                if 0 <= self._argument[use] < len(capture.arguments):
                    given, allowed = (
                        capture.arguments[self._argument[use]],
                        self._logged.access[use],
                    )
                    given.readable = bool(allowed & Access.READ)
                    given.writable = bool(allowed & Access.WRITE)

    def add_boxes(self) -> None:
        """Gives a transfer's end that has gaps its ranges."""
        uses, count = self._logged, sum(map(len, self._ranges))
        rows: list[dict[str, int]] = []
        for box in self._trace.boxes:
            way = Access.WRITE if box.written else Access.READ
            for use in range(self._first[box.command], self._first[box.command + 1]):
                if uses.access[use] == way and uses.size_bytes[use] == box.span_bytes:
                    own = [each | {"access": way} for each in _ranges_of(box)]
                    uses.first_range[use], uses.range_count[use] = count + len(rows), len(own)
                    rows += own
        self._ranges.append(Ranges.from_rows(rows))

    def describe(self, commands: Ints, kernel: Kernel, by_qualifiers: bool) -> None:
        """Names the parameters of a kernel's launches, and may take `const` at its word."""
        uses, (rows, _) = self._logged, self._of(commands)
        for index, parameter in enumerate(kernel.parameters):
            if len(own := rows[self._argument[rows] == index]):
                uses.parameter[own] = self._names[parameter.name] if parameter.name else NONE
                if "const" in parameter.qualifiers and by_qualifiers:
                    uses.access[own], uses.certain[own] = Access.READ, True

    def narrow(self, commands: Ints, code: KernelCode, touched: Touched) -> None:
        """Gives each use its ranges, and adds those that the tracer could not know of."""
        trace, uses, (rows, launch) = self._trace, self._logged, self._of(commands)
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
                found = self._reached(code, root, commands[at]).replace(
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
        self._flags[commands] |= np.uint16(CommandFlag.ANALYSED | CommandFlag.USES_KNOWN)
        self._flags[commands[elsewhere != 0]] &= ~np.uint16(CommandFlag.USES_KNOWN)

    def _of(self, commands: Ints) -> tuple[Ints, Ints]:
        """The commands' uses, and for each the place of its command among them."""
        counts = self._first[commands + 1] - self._first[commands]
        return spans(self._first[commands], counts), np.arange(len(commands)).repeat(counts)

    def _reached(self, code: KernelCode, root: Term, commands: Ints) -> Uses:
        """A use for each command, of a variable or through a pointer in an argument's bytes."""
        if root.op == "variable":
            program = int(self._trace.shapes.program[self._trace.commands.shape[commands[0]]])
            name, size = code.variables.get(root.value, ("", 0))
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
