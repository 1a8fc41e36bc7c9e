"""Loads, stores, copies and their checks: between registers and `Memory`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lanescope.evidence.kernel_faults import OutsideArray
from lanescope.sim.interpreter.decode.symbols import Bound
from lanescope.sim.interpreter.memory import REPORTED
from lanescope.sim.interpreter.program import Guard, Op, TexelCheck
from lanescope.sim.interpreter.regions import Site, cell_dtype
from lanescope.sim.operations.operation import Function, Value, signed
from lanescope.trace.lanes import FaultKind
from lanescope.trace.table import NONE

if TYPE_CHECKING:
    from lanescope.sim.interpreter.machine import Machine


def _packed_dtype(dtypes: list[np.dtype[Any]]) -> np.dtype[Any]:
    return np.dtype([(f"f{index}", dtype) for index, dtype in enumerate(dtypes)])


def _tidied(loaded: Value) -> Value:
    """Any byte but 0 is a true bool."""
    return loaded.view(np.uint8) != 0 if loaded.dtype.kind == "b" else loaded


def bind_load(machine: "Machine", op: Op) -> Function:
    site: Site = op.detail
    dtypes = [machine.program.dtypes[register] for register in op.outputs]
    if op.unused:
        needed = [register not in op.unused for register in op.outputs]
        site = replace(site, needed=np.repeat(needed, [dtype.itemsize for dtype in dtypes]))
    packed, memory = _packed_dtype(dtypes), machine.memory

    def load_one(pointer: Value) -> Value:
        loaded = _tidied(memory.load(site, machine.now.lanes, pointer))
        return loaded[0] if memory.is_uniform(pointer) else loaded

    def load(pointer: Value) -> Value:
        loaded = memory.load(site, machine.now.lanes, pointer).view(packed)
        parts = [_tidied(loaded[name].copy()) for name in packed.names or ()]
        return [each[0] for each in parts] if memory.is_uniform(pointer) else parts

    return load if op.many else load_one


def bind_store(machine: "Machine", op: Op) -> Function:
    site: Site = op.detail
    packed = _packed_dtype([machine.program.dtypes[register] for register in op.inputs[1:]])

    def store_one(pointer: Value, value: Value) -> None:
        machine.memory.store(site, machine.now.lanes, pointer, machine.now.lanes.array(value))

    def store(pointer: Value, *components: Value) -> None:
        lanes = machine.now.lanes
        values = np.empty(lanes.count, packed)
        for name, component in zip(packed.names or (), components, strict=True):
            values[name] = component
        machine.memory.store(site, lanes, pointer, values.view(site.dtype))

    return store_one if len(op.inputs) == 2 else store


def bind_copy(machine: "Machine", op: Op) -> Function:
    largest = max((region.size for region in machine.regions.values()), default=0)

    def copy(target: Value, source: Value, size: Value) -> None:
        lanes = machine.now.lanes
        # Any size beyond the largest allocation's is out of bounds alike.
        sizes = np.minimum(lanes.array(size).astype(np.uint64), largest + 1)
        for each in np.unique(sizes[sizes > 0]).tolist():
            rows = np.flatnonzero(sizes == each)
            pointers = lanes.array(target)[rows], lanes.array(source)[rows]
            machine.memory.copy(Site(op.code, cell_dtype(each)), lanes.part(rows), *pointers)

    return copy


def bind_bounds_check(machine: "Machine", op: Op) -> Function:
    """An index past its array may well stay within the allocation, so it has its own check."""
    bound: Bound = op.detail
    length = np.uint64(bound.length)

    def check(pointer: Value, index: Value) -> Value:
        if (index.max() if index.ndim else index) < length:
            return pointer
        lanes = machine.now.lanes
        indexes, pointers = lanes.array(index), lanes.array(pointer)
        bad = (indexes >= length) & (pointers != REPORTED)
        if bad.any():
            first = int(pointers[bad][0])
            region = machine.memory.region_of(first)
            machine.faults.add(
                FaultKind.OUT_OF_BOUNDS,
                op.code,
                lanes.numbers[bad],
                OutsideArray(
                    array=bound.name, index=int(signed(indexes[bad][0])), length=bound.length
                ),
                allocation=region.row if region else NONE,
                offset=first - region.base if region else None,
            )
        return lanes.value(np.where(bad, REPORTED, pointers))

    return check


def bind_assignment_check(machine: "Machine", op: Op) -> Function:
    guard: Guard = op.detail

    def check(assigned: Value) -> None:
        if not (assigned.all() if assigned.ndim else assigned):
            lanes = machine.now.lanes
            who = lanes.numbers[~lanes.array(assigned)]
            machine.faults.add(guard.kind, op.code, who, guard.evidence)

    return check


def bind_texel_check(machine: "Machine", op: Op) -> Function:
    check: TexelCheck = op.detail

    def run(is_fine: Value, *place: Value) -> None:
        if not (is_fine.all() if is_fine.ndim else is_fine):
            lanes, row = machine.now.lanes, check.allocation
            bad = ~lanes.array(is_fine)
            first = [int(signed(lanes.array(each)[bad][0])) for each in place]
            evidence = check.filled_in(machine.program.allocations, first)
            machine.faults.add(check.kind, op.code, lanes.numbers[bad], evidence, allocation=row)

    return run
