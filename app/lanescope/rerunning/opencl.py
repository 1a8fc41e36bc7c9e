"""Runs launches through PyOpenCL, on the one driver that the environment names."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
import pyopencl

from lanescope.rerunning.launch import (
    ALIGNMENT,
    BuildError,
    Code,
    DeviceFacts,
    DriverError,
    Launch,
    Local,
    Place,
    Run,
    relocated,
    restore_addresses,
)

cl: Any = pyopencl  # Most of its attributes are made as it is imported.
_SVM_POINTERS = 0x11B6  # CL_KERNEL_EXEC_INFO_SVM_PTRS


@contextmanager
def _reporting(kind: type[DriverError] = DriverError) -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise kind(str(error).strip()) from None


class OpenCLDevice:
    def __init__(self) -> None:
        os.environ.pop("PYOPENCL_HOME", None)  # The wheel's loader would add drivers from there.
        with _reporting():
            devices = [each for platform in cl.get_platforms() for each in platform.get_devices()]
            if not devices:
                raise DriverError("it has no device")
            self.device = device = devices[0]
            self.context = cl.Context([device])
            timed = cl.command_queue_properties.PROFILING_ENABLE
            self.queue = cl.CommandQueue(self.context, properties=timed)
        self.facts = DeviceFacts(
            device.name.strip(),
            device.vendor,
            device.driver_version,
            bool(device.type & cl.device_type.CPU),
            device.max_compute_units,
        )
        self._programs: dict[Code, Any] = {}

    def offers(self, feature: str) -> bool:
        """An older device fails the query."""
        with suppress(cl.Error):
            return bool(getattr(self.device, feature))
        return False

    def build(self, launch: Launch) -> "OpenCLKernel":
        with _reporting(BuildError):
            if launch.code not in self._programs:
                self._programs[launch.code] = self._program(launch.code)
            return OpenCLKernel(self, self._programs[launch.code], launch)

    def _program(self, code: Code) -> Any:
        """Options go in a list, or PyOpenCL would take their quotes off."""
        if code.spirv:
            if not self.offers("il_version"):
                raise BuildError("the driver takes no SPIR-V, and the trace holds no source")
            program = cl.Program(self.context, code.spirv)
            for spec_id, value in code.constants:
                program._get_prg().set_specialization_constant(spec_id, value)
            return program.build([code.options])
        if len(code.units) == 1:
            source, options = code.units[0]
            return cl.Program(self.context, source).build([options])
        parts = [cl.Program(self.context, text).compile([options]) for text, options in code.units]
        return cl.link_program(self.context, parts, [code.options])


class OpenCLKernel:
    def __init__(self, device: OpenCLDevice, program: Any, launch: Launch) -> None:
        self._device, self._launch = device, launch
        self._kernel = cl.Kernel(program, launch.kernel)
        self.keeps_state = launch.code.has_variables
        with suppress(cl.Error):
            total = cl.program_build_info.GLOBAL_VARIABLE_TOTAL_SIZE
            self.keeps_state |= bool(program.get_build_info(device.device, total))

    def run(self) -> Run:
        launch, kernel, queue = self._launch, self._kernel, self._device.queue
        with _reporting(), ExitStack() as stack:
            memories = [self._allocate(row, stack) for row in range(len(launch.memories))]
            addresses = [each.address for each in memories]
            for memory, given in zip(memories, launch.memories, strict=True):
                if len(given.data):
                    memory.write(queue, relocated(given.data, given.pointers, addresses))
            arguments = [  # They must outlive the launch.
                memories[each.memory].argument(each.offset_bytes)
                if isinstance(each, Place)
                else cl.LocalMemory(each.size_bytes)
                if isinstance(each, Local)
                else relocated(each.data, each.pointers, addresses).tobytes()
                for each in launch.arguments
            ]
            for index, argument in enumerate(arguments):
                kernel.set_arg(index, argument)
            if launch.uses_addresses:
                _allow_indirect_access(kernel, [each for each in addresses if each])
            offset = launch.offset if any(launch.offset) else None
            event = cl.enqueue_nd_range_kernel(
                queue, kernel, launch.global_size, launch.local_size or None, offset
            )
            event.wait()
            outputs = [np.empty_like(each.data) for each in launch.memories]
            for memory, output in zip(memories, outputs, strict=True):
                if len(output):
                    memory.read(queue, output)
            restore_addresses(launch, outputs, addresses)
            return Run(outputs, _duration_ns(event))

    def _allocate(self, row: int, stack: ExitStack) -> "_Buffer | _Shared":
        """As it was recorded, unless this device lacks SVM or aligns sub-buffers otherwise."""
        device, launch = self._device, self._launch
        memory, alignment = launch.memories[row], device.device.mem_base_addr_align // 8
        if memory.variable:
            raise DriverError(f"OpenCL cannot set the program-scope variable {memory.variable}")
        leads = {-offset % alignment for offset in launch.offsets_into(row)} or {0}
        needs_svm = len(leads) > 1 or (memory.address and launch.uses_addresses)
        if (needs_svm or memory.address) and device.offers("svm_capabilities"):
            return _Shared(device.context, len(memory.data), memory.address % ALIGNMENT, stack)
        if needs_svm:
            raise DriverError("its pointers need SVM, which the device lacks")
        return _Buffer(device.context, len(memory.data), leads.pop(), stack)


class _Buffer:
    """Its data start after `lead` bytes, so that its sub-buffers are aligned."""

    address = 0

    def __init__(self, context: Any, size: int, lead: int, stack: ExitStack) -> None:
        self._lead, self._stack = lead, stack
        self._buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, max(lead + size, 1))
        stack.callback(self._buffer.release)

    def argument(self, offset: int) -> Any:
        if not (origin := self._lead + offset):
            return self._buffer
        part = self._buffer.get_sub_region(origin, self._buffer.size - origin)
        self._stack.callback(part.release)
        return part

    def write(self, queue: Any, data: Any) -> None:
        cl.enqueue_copy(queue, self._buffer, data, dst_offset=self._lead)

    def read(self, queue: Any, data: Any) -> None:
        cl.enqueue_copy(queue, data, self._buffer, src_offset=self._lead)


class _Shared:
    """SVM, with a byte to spare, so that no allocation's end is another's start."""

    def __init__(self, context: Any, size: int, lead: int, stack: ExitStack) -> None:
        flags = cl.svm_mem_flags.READ_WRITE
        allocation = cl.SVMAllocation(context, lead + size + 1, ALIGNMENT, flags)
        stack.callback(allocation.release)
        self.address: int = allocation.svm_ptr + lead
        self._size = size

    def argument(self, offset: int) -> Any:
        span = ctypes.c_ubyte * max(self._size - offset, 1)
        return cl.SVM(span.from_address(self.address + offset))

    def write(self, queue: Any, data: Any) -> None:
        cl.enqueue_copy(queue, self.argument(0), np.require(data, requirements="W"))

    def read(self, queue: Any, data: Any) -> None:
        cl.enqueue_copy(queue, data, self.argument(0))


def _duration_ns(event: Any) -> int | None:
    with suppress(cl.Error):
        if (duration_ns := event.profile.end - event.profile.start) >= 0:
            return int(duration_ns)
    return None


def _allow_indirect_access(kernel: Any, addresses: list[int]) -> None:
    """PyOpenCL lacks this call, so it is found in the loader that PyOpenCL is linked to."""
    pointers = (ctypes.c_void_p * len(addresses))(*addresses)
    size = ctypes.c_size_t(ctypes.sizeof(pointers))
    call = ctypes.CDLL(cl._cl.__file__).clSetKernelExecInfo
    if status := call(ctypes.c_void_p(kernel.int_ptr), _SVM_POINTERS, size, pointers):
        raise DriverError(f"clSetKernelExecInfo failed with error {status}")
