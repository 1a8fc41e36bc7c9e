"""Makes a core for some work, and drives it."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.model import device_of
from lanescope.sim import engine
from lanescope.sim.core import layout
from lanescope.sim.core.calls import Calls
from lanescope.sim.core.encoding import Encoded, bits_of, encoded
from lanescope.sim.core.layout import NO_LIMIT, Status
from lanescope.sim.core.library import library
from lanescope.sim.core.stores import stored_numbers
from lanescope.sim.engine import Watch, Work
from lanescope.trace import summary
from lanescope.trace.arrays import Bools, Bytes
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Space
from lanescope.trace.table import NONE

_REFUSALS = {
    Status.OUT_OF_MEMORY: "there is not enough memory to simulate {}",
    Status.OUT_OF_MARKS: "{} has more barriers or accessing instructions than can be checked",
}


class Core:
    """Use it in a `with`. `settings` are fields of the `Launch` in c/core.h.

    Only with `max_log_bytes`, which bounds that too, does the kernel print. `code` takes the place
    of the program's own encoding.
    """

    def __init__(
        self,
        work: Work,
        watches: Sequence[Watch] = (),
        code: Encoded | None = None,
        **settings: int,
    ) -> None:
        self.work, self.encoded = work, code or encoded(work.program)
        self.calls = Calls(work, self.encoded, prints="max_log_bytes" in settings)
        self.read: dict[int, Bytes] = {}  # as `Summary.read`, if it screens
        self.visits = np.empty((0, 0), np.int64)  # for a checkpoint
        self.status = Status.DONE
        self._held: list[object] = []  # what the core points to
        self._made_defined: list[int] = []
        self._library = library()
        given = self._program(), self._launch(watches, settings)
        self._core = self._library.core_create(*given)
        if not self._core:
            if problem := self._library.core_validate(*given):
                raise InputError(f"{work.dispatch.kernel} cannot be run: {problem.decode()}")
            self._refuse(Status.OUT_OF_MEMORY)
        self.state: layout.State = self._library.core_state(self._core).contents

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._library.core_destroy(self._core)
        del self.state, self._core
        for buffer in map(self.work.memory.__getitem__, self._made_defined):
            if buffer.defined is not None and buffer.defined.all():
                buffer.defined = None

    def run(self, groups: int | None = None, pause: Callable[[], None] | None = None) -> Status:
        """To the end of the first `groups`, or of all. Now and then it reports progress, or calls
        `pause`; either may raise an exception to cancel it."""
        run, state, total = self._library.core_run, self.state, len(self.work.groups)
        with np.errstate(all="ignore"):
            while True:
                status = run(self._core, total if groups is None else groups)
                if status == Status.CALLING:
                    self.calls.carry_out(state)
                elif status != Status.PAUSED:
                    break
                elif pause:
                    pause()
                else:
                    self.work.progress(max(state.groups_started - 1, 0) / total)
        self.status = Status(status)
        self._refuse(self.status)
        return self.status

    def sum_up(self) -> None:
        self._refuse(Status(self._library.core_sum_up(self._core)))

    def table(self, name: str) -> NDArray[np.void]:
        """Its rows lie in the core's memory: copy them before it runs again."""
        rows = ctypes.c_void_p()
        size = self._library.core_table(self._core, name.encode(), rows)
        memory = (ctypes.c_char * size).from_address(rows.value or 0) if size else b""
        return np.frombuffer(memory, layout.ROWS[name])

    def register(self, register: int) -> NDArray[Any]:
        """One of the program's that is kept between segments, in each lane."""
        dtype = self.work.program.dtypes[register]
        values = np.empty(self.work.dispatch.geometry.lanes_per_group, np.uint64)
        own = self.encoded.kept[register]
        self._library.core_read_register(self._core, own, dtype.itemsize, values.ctypes.data)
        return values.astype(f"u{dtype.itemsize}").view(dtype)

    def memory(self, row: int) -> tuple[Bytes, Bools]:
        """Of local or private memory, as a `Checkpoint` has it."""
        allocation = self.work.program.allocations[row]
        lanes = self.work.dispatch.geometry.lanes_per_group
        shape = (lanes if allocation.space is Space.PRIVATE else 1, allocation.size_bytes)
        data, defined = np.empty(shape, np.uint8), np.empty(shape, np.bool_)
        self._library.core_read_memory(self._core, row, data.ctypes.data, defined.ctypes.data)
        return data, defined

    def _refuse(self, status: Status) -> None:
        if status in _REFUSALS:
            raise InputError(_REFUSALS[status].format(self.work.dispatch.kernel))

    def _pointer(self, array: NDArray[Any] | None) -> int | None:
        if array is None:
            return None
        assert array.flags.c_contiguous
        self._held.append(array)
        return array.ctypes.data

    def _program(self) -> layout.Program:
        code, program = self.encoded, self.work.program
        constants = code.constants.copy()
        for register, own in code.inputs.items():
            constants[own] = bits_of(program.constants[register])
        arrays: list[NDArray[Any]] = [code.ops, code.operands, code.segments, code.ways]
        arrays += constants, code.live
        return layout.Program(
            *map(self._pointer, [*arrays, program.like_stores]),
            *map(len, arrays),
            len(code.kept),
            code.register_count,
            len(program.code),
        )

    def _launch(self, watches: Sequence[Watch], settings: dict[str, int]) -> layout.Launch:
        work, geometry = self.work, self.work.dispatch.geometry
        device, has_defaults = device_of(work.dispatch), work.max_steps is None
        if settings.get("checkpoint"):
            self.visits = np.full((len(self.encoded.segments), geometry.lanes_per_group), NONE)
        allocations = self._allocations(bool(settings.get("screens")))
        lanes_off = np.sort(np.array(work.dispatch.lanes_off, np.int64))
        limits = {
            "max_steps": NO_LIMIT if work.max_steps is None else min(work.max_steps, NO_LIMIT),
            "group_work": engine.GROUP_WORK if has_defaults else NO_LIMIT,
            "max_issued": engine.DISPATCH_ISSUED if has_defaults else NO_LIMIT,
            "max_log_bytes": NO_LIMIT,
            "last_step": NO_LIMIT,
        }
        return layout.Launch(
            allocations=ctypes.addressof(allocations),
            allocation_count=len(allocations),
            groups=self._pointer(np.ascontiguousarray(work.groups, np.int64)),
            group_count=len(work.groups),
            lanes_off=self._pointer(lanes_off),
            lanes_off_count=len(lanes_off),
            watches=self._pointer(np.array(watches, np.int64).clip(0)),
            watch_count=len(watches),
            visits=self._pointer(self.visits if self.visits.size else None),
            exchange=self._pointer(self.calls.exchange),
            varies=self._pointer(self.calls.varies),
            exchange_rows=len(self.calls.varies),
            global_size=geometry.global_size,
            local_size=geometry.local_size,
            offset=geometry.offset,
            dimensions=geometry.dimensions,
            width=geometry.width,
            independent_lanes=device.independent_lanes,
            sector_bytes=device.sector_bytes,
            banks=device.banks,
            bank_bytes=device.bank_bytes,
            wide_step_work=engine.WIDE_STEP_WORK,
            max_patches=summary.MAX_PATCHES,
            halts=work.halt_on_fault,
            **limits | settings,
        )

    def _allocations(self, screens: bool) -> "ctypes.Array[layout.Allocation]":
        program = self.work.program
        stored = stored_numbers(program, self.encoded.store_bases)
        made = (layout.Allocation * len(program.allocations))()
        self._held.append(made)
        fences = self.work.dispatch.fences()
        for row, (number, each) in enumerate(
            zip(program.numbers, program.allocations, strict=True)
        ):
            is_stored_to = each.writable and number in stored
            data, defined = self._contents(row, is_stored_to)
            is_shared = each.space in (Space.GLOBAL, Space.CONSTANT)
            if screens and is_shared:
                self.read[row] = np.zeros(-(-each.size_bytes // 8), np.uint8)
            is_writable = each.writable and (row in self.work.memory or not is_shared)
            made[row] = layout.Allocation(
                *map(self._pointer, (data, defined, self.read.get(row))),
                each.size_bytes,
                number,
                layout.SPACES[each.space],
                each.readable | is_writable << 1,
                each.address,
                is_stored_to,
                fences[row],
            )
        return made

    def _contents(self, row: int, is_stored_to: bool) -> tuple[Bytes | None, Bools | None]:
        """The core cannot see how long an array is, so that is checked here."""
        allocation, buffer = self.work.program.allocations[row], self.work.memory.get(row)
        if buffer and buffer.defined is None and is_stored_to and self.encoded.copies:
            buffer.defined = np.ones(len(buffer.data), np.bool_)
            self._made_defined.append(row)
        arrays = (buffer.data, buffer.defined) if buffer else (allocation.initial, None)
        if any(each is not None and each.nbytes != allocation.size_bytes for each in arrays):
            raise InputError(f"the contents of {allocation.name} are not of its size")
        return arrays
