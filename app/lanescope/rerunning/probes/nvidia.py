"""Builds and runs a launch with probes, in the process that has loaded NVIDIA's driver."""

from contextlib import ExitStack
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lanescope.rerunning.launch import (
    BuildError,
    Code,
    Counts,
    Launch,
    Probe,
    ProbeError,
    Readings,
    Run,
    Times,
)
from lanescope.rerunning.opencl import OpenCLDevice, OpenCLKernel, cl, reporting
from lanescope.rerunning.probes import rewriting
from lanescope.rerunning.probes.ptx import Module, PtxError, read_ptx
from lanescope.rerunning.probes.rewriting import COUNTER, GROUP, HEADER, MOST_GROUPS, Probed
from lanescope.spirv.includes import files_of, named_units
from lanescope.trace.kernels import registers_in

_GRANULE = 8  # registers are given out in eights
_FREE_REGISTERS = 32  # with no more, they never limit residency


class _Plain(NamedTuple):
    """A program without probes."""

    module: Module
    options: str  # for building PTX
    log: str
    files: list[str]  # of its source


class _Built(NamedTuple):
    program: Any
    probed: Probed
    registers: int


class ProbingDevice(OpenCLDevice):
    """Builds a launch that has no `probe` as any OpenCL device does."""

    def __init__(self, wanted: str) -> None:
        super().__init__(wanted)
        self._plain: dict[Code, _Plain] = {}
        self._built: dict[tuple[Code, str, Probe], _Built] = {}

    def build(self, launch: Launch) -> OpenCLKernel:
        if launch.probe is None:
            return super().build(launch)
        try:
            with reporting(BuildError):
                return self._build_probed(launch, launch.probe)
        except PtxError as error:
            raise ProbeError(str(error)) from None

    def _build_probed(self, launch: Launch, probe: Probe) -> "ProbedKernel":
        if super().build(launch).keeps_state:
            raise PtxError("a program with probes would not share its program-scope variables")
        if launch.code not in self._plain:
            self._plain[launch.code] = self._compile(launch.code)
        plain, key = self._plain[launch.code], (launch.code, launch.kernel, probe)
        built = self._built.get(key) or self._rewrite(plain, launch.kernel, probe)
        if probe is Probe.COUNTING or not built.probed.has_variable:  # Only timing runs together.
            self._built[key] = built
        return ProbedKernel(self, launch, plain, built)

    def _compile(self, code: Code) -> _Plain:
        """Line information leaves the instructions as they are."""
        texts = named_units([text for text, _ in code.units])
        options = [each for _, each in code.units]
        units = tuple(zip(texts, (f"{each} -nv-line-info" for each in options), strict=True))
        program = self.program(code._replace(units=units))
        binary = bytes(program.get_info(cl.program_info.BINARIES)[0]).rstrip(b"\0")
        module = read_ptx(binary.decode(errors="surrogateescape"))
        own = options[0] if len(options) == 1 else code.options
        files = list(files_of([text for text, _ in code.units]))
        return _Plain(module, own, self._assemble(module.text, own)[1], files)

    def _rewrite(self, plain: _Plain, kernel: str, probe: Probe) -> _Built:
        """If probes take more registers than the kernel was given, it is held to those."""
        given = max(-(-registers_in(plain.log, kernel) // _GRANULE) * _GRANULE, _FREE_REGISTERS)
        for most in (0, given):
            probed = rewriting.add_probes(plain.module, kernel, probe, most)
            program, log = self._assemble(probed.text, plain.options)
            if (registers := registers_in(log, kernel)) <= given:
                break
        return _Built(program, probed, registers)

    def _assemble(self, text: str, options: str) -> tuple[Any, str]:
        """With the log, which is empty if the driver's cache is on."""
        context, device = self.context, self.device
        program = cl.Program(context, [device], [text.encode(errors="surrogateescape")])
        program.build([f"{options} -cl-nv-verbose"])
        return program, program.get_build_info(device, cl.program_build_info.LOG)


class ProbedKernel(OpenCLKernel):
    def __init__(self, device: OpenCLDevice, launch: Launch, plain: _Plain, built: _Built) -> None:
        super().__init__(device, built.program, launch)
        self.keeps_state = False  # Its only variable is the probes'.
        self._plain, self._built = plain, built

    def load(self, stack: ExitStack) -> None:
        launch, size = self._launch, self._built.probed.counter_bytes
        if launch.probe is Probe.TIMING:  # The driver may choose groups of one work-item.
            groups = -(-prod(launch.global_size) // prod(launch.local_size))
            size = HEADER.itemsize + min(groups, MOST_GROUPS) * GROUP.itemsize
        self._log = cl.Buffer(self._device.context, cl.mem_flags.READ_WRITE, size)
        stack.callback(self._log.release)
        cl.enqueue_fill_buffer(self._device.queue, self._log, np.uint32(0), 0, size).wait()
        super().load(stack)
        self._kernel.set_arg(len(launch.arguments), self._log)

    def result(self, event: Any) -> Run:
        run = super().result(event)
        try:
            found = self._times() if self._launch.probe is Probe.TIMING else self._counts()
        except PtxError as error:
            raise ProbeError(str(error)) from None
        plain, built = self._plain, self._built
        registers = registers_in(plain.log, self._launch.kernel), built.registers
        return run._replace(readings=Readings(*registers, plain.files, found))

    def _times(self) -> Times:
        (header,) = self._read(HEADER, 1)
        log = self._read(GROUP, rewriting.logged_groups(header), HEADER.itemsize)
        size = cl.kernel_work_group_info.LOCAL_MEM_SIZE
        return Times(
            rewriting.read_groups(log),
            prod(header["groups"].tolist()),
            tuple(header["local_size"].tolist()),
            self._kernel.get_work_group_info(size, self._device.device),
        )

    def _counts(self) -> Counts:
        """The compiler puts the working directory before the name that #line gives."""
        probed, plain = self._built.probed, self._plain
        rows = {Path.cwd() / name: row for row, name in enumerate(plain.files)}
        paths = {number: Path.cwd() / path for number, path in plain.module.files.items()}
        files = {number: rows[path] for number, path in paths.items() if path in rows}
        log = self._read(COUNTER, probed.counter_bytes // COUNTER.itemsize)
        return rewriting.read_counts(log, probed, files)

    def _read(self, dtype: np.dtype[np.void], count: int, offset: int = 0) -> Any:
        data = np.empty(count * dtype.itemsize, np.uint8)
        if count:
            cl.enqueue_copy(self._device.queue, data, self._log, src_offset=offset)
        return data.view(dtype)
