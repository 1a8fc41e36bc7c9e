"""Gives a job its memory from a capture's snapshots.

No byte is rewritten. Where a launch deals in addresses, its allocations get their real ones, so
the pointers that it loads and stores are the device's, and an integer that only looks like one
stays as it is. Otherwise pointers are the simulator's own, which never forget their allocation.
"""

from collections import deque

import numpy as np

from lanescope.sim.captured.addresses import Addresses
from lanescope.sim.job import ArgumentValue, Buffer, ImageView, LocalMemory, Pointer, RealAddress
from lanescope.spirv.element_types import component_name, element_dtype, struct_of
from lanescope.spirv.module import EntryPoint, Module, Parameter
from lanescope.spirv.types import Type
from lanescope.trace.arrays import Bytes
from lanescope.trace.captures import Capture, CapturedArgument
from lanescope.trace.chunks import set_stored, stored, writable_copy
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.structs import MAX_MEMBERS
from lanescope.trace.table import NONE

_MOST_FOLLOWED = 1 << 15  # pointers, to find types. Memory that is not found so shows as bytes.


def captured_buffers(
    trace: Trace, capture: Capture, module: Module, entry: EntryPoint, *, keeps_pointers: bool
) -> list[Buffer]:
    """Fresh copies, one for each snapshot, named as the kernel's source names them.

    `keeps_pointers` says that a pointer may outlive the launch, in a program-scope variable.
    """
    starts = [(each.buffer, each.offset_bytes) for each in capture.snapshots]
    if len(set(starts)) < len(starts):  # A replay's allocations are known by these.
        raise InputError("the trace is damaged: its capture has two snapshots of the same bytes")
    pairs = list(zip(capture.arguments, entry.parameters, strict=True))
    names = {captured.snapshot: parameter.name for captured, parameter in reversed(pairs)}
    addresses = Addresses(trace, capture)
    placed = keeps_pointers or addresses.matter()
    buffers = [
        Buffer(
            names.get(row) or trace.buffer_name(each.buffer),
            writable_copy(each, "before"),
            writable_copy(each, "defined"),
            index=each.buffer,
            offset_bytes=each.offset_bytes,
            address=addresses.starts[row] if placed else 0,
        )
        for row, each in enumerate(capture.snapshots)
    ]
    if capture.reached:
        _describe_reached(capture, module, entry, addresses, buffers)
    return buffers


def _describe_reached(
    capture: Capture, module: Module, entry: EntryPoint, addresses: Addresses, buffers: list[Buffer]
) -> None:
    """Follows the parameters' types. Memory is named for a member of a parameter that points to
    it, and has the type of the first such pointer at any depth."""
    nameless = set(capture.reached)
    structs: deque[tuple[str, Type, Bytes]] = deque()
    for captured, parameter in zip(capture.arguments, entry.parameters, strict=True):
        held, name = parameter.type.pointee or parameter.type, parameter.name
        if captured.snapshot != NONE:
            data = buffers[captured.snapshot].data[captured.offset_bytes :]
            structs.append((f"{name}[0]", held, data))
        elif parameter.by_value or not parameter.type.pointee:
            structs.append((name, held, np.frombuffer(captured.value, np.uint8)))
    followed: set[tuple[int, int]] = set()
    while structs and nameless and len(followed) < _MOST_FOLLOWED:
        name, held, data = structs.popleft()
        for component, (at, leaf) in enumerate(
            held.leaves if held.components <= MAX_MEMBERS else ()
        ):
            if leaf.pointee is None or at + 8 > len(data):
                continue
            (row,), (offset,) = addresses.locate(data[at : at + 8].view(np.uint64))
            if row == NONE or (row, offset) in followed:
                continue
            followed.add((row, offset))
            buffer = buffers[row]
            structs.append(("", leaf.pointee, buffer.data[int(offset) :]))
            if row in nameless:
                nameless.remove(row)
                if name and not offset and struct_of(module, held):
                    buffer.name = name + component_name(module, held, component)
                _give_type(buffer, module, leaf.pointee, _is_signed(module, held, at), int(offset))


def _give_type(buffer: Buffer, module: Module, held: Type, signed: bool | None, at: int) -> None:
    buffer.dtype = element_dtype(held, signed).name
    if (struct := struct_of(module, held, signed)) and not at % struct.size_bytes:
        buffer.struct = struct


def _is_signed(module: Module, struct: Type, offset: int) -> bool | None:
    """Of what the pointer at an offset points to."""
    if struct.kind != "struct":
        return None
    index = max(n for n, start in enumerate(struct.offsets) if start <= offset)
    if (member := struct.members[index]).kind == "struct":
        return _is_signed(module, member, offset - struct.offsets[index])
    return module.member_signs.get((struct.id, index))


def argument_value(
    parameter: Parameter, captured: CapturedArgument, buffers: list[Buffer]
) -> ArgumentValue:
    if captured.image:
        return ImageView(buffers[captured.snapshot], captured.image, captured.offset_bytes)
    if captured.sampler:
        return captured.sampler
    if captured.snapshot != NONE:
        return Pointer(buffers[captured.snapshot], captured.offset_bytes)
    if parameter.type.storage == "Workgroup":  # A null pointer is set just as 8 local bytes are.
        # With no SPIR-V at hand, Level Zero's tracer takes a size that is passed for a value.
        return LocalMemory(captured.local_bytes or int.from_bytes(captured.value[:4], "little"))
    if parameter.type.kind != "pointer" or parameter.by_value:
        return captured.value or bytes(min(captured.local_bytes, parameter.type.size))  # or a 0
    address = int.from_bytes(captured.value[:8], "little")
    return RealAddress(address) if address else None


def allocations_of(capture: Capture, dispatch: Dispatch) -> dict[int, int]:
    """Each snapshot's row in the allocations of its replay."""
    rows = {(each.buffer, each.buffer_offset): n for n, each in enumerate(dispatch.allocations)}
    return {n: rows[each.buffer, each.offset_bytes] for n, each in enumerate(capture.snapshots)}


def share_contents(capture: Capture, dispatch: Dispatch) -> None:
    """Has a replay refer to its snapshots' chunks, in place of its own copies of them."""
    for index, row in allocations_of(capture, dispatch).items():
        snapshot, allocation = capture.snapshots[index], dispatch.allocations[row]
        defined = None if allocation.defined is None else stored(snapshot, "defined")
        set_stored(allocation, initial=stored(snapshot, "before"), defined=defined)
        final = dispatch.summary.final if dispatch.summary else {}
        if (
            row in final
            and snapshot.after is not None
            and np.array_equal(final[row], snapshot.after)
        ):
            final[row] = stored(snapshot, "after")
