"""Makes a launch for a real driver from a capture, or says why there can be none."""

import re
from collections.abc import Iterator

import numpy as np

from lanescope.evidence import refusals, reruns
from lanescope.rerunning.launch import (
    LEVEL_ZERO,
    Code,
    Launch,
    Local,
    Memory,
    Place,
    Pointer,
    Value,
)
from lanescope.sim.captured.addresses import Addresses, words_at_any_byte, words_in
from lanescope.sim.captured.buffers import argument_value
from lanescope.sim.captured.jobs import Refused, refusal, sizes_of
from lanescope.sim.captured.program_variables import ProgramVariables
from lanescope.sim.job import ArgumentValue, LocalMemory, RealAddress
from lanescope.spirv.includes import includes_a_file
from lanescope.spirv.module import FOR_SIMULATOR
from lanescope.spirv.programs import module_of, spirv_of
from lanescope.trace.api_trace import Program
from lanescope.trace.arrays import Bytes
from lanescope.trace.captures import Capture
from lanescope.trace.errors import InputError
from lanescope.trace.images import Sampler
from lanescope.trace.kernels import ArgumentKind
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

_VENDORS_OPTIONS = {"nvidia": r"-cl-nv-\S+", "intel": r"-(cl-intel|ze)-\S+"}


def launch_of(trace: Trace, command: int, api: str, vendor: str) -> Launch:
    """For a device of an API and a vendor. Raises `Refused`."""
    if reason := refusal(trace, command):
        raise Refused(reason)
    capture, program = trace.capture_of(command), trace.program_of(command)
    assert capture is not None and program is not None
    addresses = Addresses(trace, capture)
    uses_addresses = addresses.matter()

    def pointers(data: Bytes | bytes) -> list[Pointer]:
        return pointers_in(data, addresses) if uses_addresses else []

    memories = [
        Memory(each.before, start, pointers(each.before), each.variable)
        for each, start in zip(capture.snapshots, addresses.starts, strict=True)
    ]
    arguments = [
        Value(each, pointers(each)) if isinstance(each, bytes) else each
        for each in _arguments(trace, capture, program, addresses)
    ]
    dimensions = int(trace.shapes.dimensions[trace.commands.shape[command]]) or 3
    size, local, offset = (
        sizes_of(trace, command, name)[:dimensions] for name in ("global", "local", "offset")
    )
    return Launch(
        _code(trace, program, api, vendor),
        trace.command_name(command),
        tuple(max(each, 1) for each in size),
        tuple(max(each, 1) for each in local) if local[0] > 0 else (),
        offset,
        arguments,
        memories,
        uses_addresses,
    )


def pointers_in(data: Bytes | bytes, addresses: Addresses) -> list[Pointer]:
    """The aligned ones of memory, or those at any byte of a value."""
    words, stride = (words_at_any_byte(data), 1) if isinstance(data, bytes) else (words_in(data), 8)
    found = addresses.among(words)
    rows, offsets = addresses.locate(words[found])
    return list(map(Pointer, (found * stride).tolist(), rows.tolist(), offsets.tolist()))


def _code(trace: Trace, program: Program, api: str, vendor: str) -> Code:
    units = program.compiled_units
    if any(includes_a_file(each.source) for each in units):
        raise Refused(refusals.IncludesFile())
    has_variables = _has_variables(trace, program)
    if program.source and api != LEVEL_ZERO:
        sources = tuple((each.source, _for_vendor(each.options, vendor)) for each in units)
        return Code(sources, options=_link_options(program), has_variables=has_variables)
    try:
        spirv = bytes(spirv_of(program))
    except InputError as error:
        raise Refused(reruns.NoSpirv(str(error))) from None
    if FOR_SIMULATOR.encode() in spirv:
        raise Refused(reruns.NoSpirv("a driver takes only what llvm-spirv has made"))
    return Code(
        spirv=spirv,
        options="" if program.source else _for_vendor(program.options, vendor),
        constants=tuple((each.spec_id, bytes(each.value)) for each in program.constants),
        has_variables=has_variables,
    )


def _has_variables(trace: Trace, program: Program) -> bool:
    """As far as its SPIR-V tells. An OpenCL driver is asked too."""
    try:
        return bool(program.spirv and ProgramVariables(trace, NONE, module_of(program)))
    except InputError:  # The driver may read what we cannot.
        return not program.source


def _for_vendor(options: str, vendor: str) -> str:
    """Without those that speak to another vendor's compiler."""
    for name, pattern in _VENDORS_OPTIONS.items():
        if name not in vendor.lower():
            options = re.sub(rf"(?<!\S){pattern}", "", options)
    return options.strip()


def _link_options(program: Program) -> str:
    """A linked program's `options` are those of its units, and then its own."""
    compiled = {word for each in program.compiled_units for word in each.options.split()}
    own = (word for word in program.options.split() if word not in compiled)
    return " ".join(word for word in own if word.startswith("-cl-"))


def _arguments(
    trace: Trace, capture: Capture, program: Program, addresses: Addresses
) -> Iterator[Place | Local | Sampler | bytes]:
    """As the host gave them. Where there is SPIR-V, it tells a size from a value."""
    recorded = enumerate(trace.arguments_of(capture.command) or [])
    pointers = {index for index, each in recorded if each.kind is ArgumentKind.POINTER}
    try:
        name = trace.command_name(capture.command)
        parameters = module_of(program).entry_point(name).parameters if program.spirv else []
    except InputError:
        parameters = []
    for index, captured in enumerate(capture.arguments):
        if captured.snapshot != NONE:
            yield Place(captured.snapshot, captured.offset_bytes, captured.image)
            continue
        if captured.sampler:
            yield captured.sampler
            continue
        given: ArgumentValue = bytes(captured.value) or LocalMemory(captured.local_bytes or 8)
        if index < len(parameters):
            if (kind := parameters[index].type.kind) in ("image", "sampler"):  # a stale handle
                raise Refused(refusals.UnsupportedArgument(index, f"{kind} that was made unseen"))
            given = argument_value(parameters[index], captured, [])
        elif index in pointers and any(captured.value):
            given = RealAddress(int.from_bytes(captured.value[:8], "little"))
        if isinstance(given, RealAddress):
            (row,), (offset,) = addresses.locate(np.array([given.address], np.uint64))
            if row == NONE:
                raise Refused(reruns.PointerNotCaptured(index))
            yield Place(int(row), int(offset))
        elif isinstance(given, bytes | memoryview):
            yield bytes(given)
        else:
            yield Local(given.size_bytes if isinstance(given, LocalMemory) else 8)
