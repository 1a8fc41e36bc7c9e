"""Runs launches through PyOpenCL, on the one driver that the environment names."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
import pyopencl

from lanescope.rerunning.images import cl_sampler
from lanescope.rerunning.launch import (
    ALIGNMENT,
    BuildError,
    Code,
    DeviceFacts,
    DeviceFault,
    DriverError,
    Launch,
    Local,
    Place,
    Queued,
    Run,
    Value,
    chosen_device,
    relocated,
    restore_addresses,
)
from lanescope.rerunning.opencl_memory import (
    BufferMemory,
    DeviceMemory,
    ImageMemory,
    SharedMemory,
    create_image,
    loader_call,
)
from lanescope.trace.images import ImageKind, Sampler

cl: Any = pyopencl  # Most of its attributes are made as it is imported.
_SVM_POINTERS = 0x11B6  # CL_KERNEL_EXEC_INFO_SVM_PTRS
_SPARE_BYTES = 256


@contextmanager
def reporting(kind: type[DriverError] = DriverError) -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise kind(str(error).strip()) from None


class OpenCLDevice:
    def __init__(self, wanted: str) -> None:
        os.environ.pop("PYOPENCL_HOME", None)  # The wheel's loader would add drivers from there.
        with reporting():
            devices = [each for platform in cl.get_platforms() for each in platform.get_devices()]
            names = [each.name.strip() for each in devices]
            self.device = device = devices[chosen_device(names, wanted)]
            self.context = cl.Context([device])
            self.queue = self.new_queue(in_order=True)
            self._spare = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, _SPARE_BYTES)
        is_nvidia = "cl_nv_compiler_options" in device.extensions.split()
        self.facts = DeviceFacts(
            device.name.strip(),
            device.vendor,
            device.driver_version,
            bool(device.type & cl.device_type.CPU),
            device.max_compute_units,
            device.warp_size_nv if is_nvidia else 0,
            has_probes=is_nvidia,
        )
        self._programs: dict[Code, Any] = {}

    def new_queue(self, *, in_order: bool) -> Any:
        flags = cl.command_queue_properties
        order = 0 if in_order else flags.OUT_OF_ORDER_EXEC_MODE_ENABLE
        return cl.CommandQueue(self.context, properties=flags.PROFILING_ENABLE | order)

    def warm_up(self) -> None:
        """NVIDIA's driver charges a launch that follows a copy several microseconds more, and one
        that follows a fill nothing."""
        if self.facts.has_probes:
            cl.enqueue_fill_buffer(self.queue, self._spare, np.uint32(0), 0, _SPARE_BYTES).wait()

    def offers(self, feature: str) -> bool:
        """An older device fails the query."""
        with suppress(cl.Error):
            return bool(getattr(self.device, feature))
        return False

    def build(self, launch: Launch) -> "OpenCLKernel":
        with reporting(BuildError):
            if launch.code not in self._programs:
                self._programs[launch.code] = self.program(launch.code)
            return OpenCLKernel(self, self._programs[launch.code], launch)

    def build_together(self, queued: Sequence[Queued]) -> "Together":
        kernels = [self.build(each.launch) for each in queued]
        with reporting():
            return Together(self, queued, kernels)

    def program(self, code: Code) -> Any:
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
        with reporting(), ExitStack() as stack:
            self.load(stack)
            self._device.warm_up()
            return self.result(self.enqueue(self._device.queue))

    def load(self, stack: ExitStack) -> None:
        """Puts the inputs in new memory, which lasts as long as `stack`."""
        launch, kernel, queue = self._launch, self._kernel, self._device.queue
        memories = [self._allocate(row, stack) for row in range(len(launch.memories))]
        addresses = [each.address for each in memories]
        for memory, given in zip(memories, launch.memories, strict=True):
            if len(given.data):
                memory.write(queue, relocated(given.data, given.pointers, addresses))
        arguments = [self._argument(each, memories, stack) for each in launch.arguments]
        for index, argument in enumerate(arguments):
            kernel.set_arg(index, argument)
        if launch.uses_addresses:
            _allow_indirect_access(kernel, [each for each in addresses if each])
        self._memories, self._arguments = memories, arguments  # They must outlive the launch.

    def enqueue(self, queue: Any, after: Sequence[Any] = ()) -> Any:
        launch = self._launch
        offset = launch.offset if any(launch.offset) else None
        return cl.enqueue_nd_range_kernel(
            queue, self._kernel, launch.global_size, launch.local_size or None, offset, list(after)
        )

    def result(self, event: Any) -> Run:
        with reporting(DeviceFault):
            event.wait()
        launch, queue = self._launch, self._device.queue
        outputs = [np.array(each.data) for each in launch.memories]  # for any padding
        for memory, output in zip(self._memories, outputs, strict=True):
            if len(output):
                memory.read(queue, output)
        restore_addresses(launch, outputs, [each.address for each in self._memories])
        return Run(outputs, *_stamps(event))

    def _argument(
        self, given: Place | Local | Value | Sampler, memories: list[DeviceMemory], stack: ExitStack
    ) -> Any:
        if isinstance(given, Local):
            return cl.LocalMemory(given.size_bytes)
        if isinstance(given, Sampler):
            normalised, *modes = cl_sampler(given)
            return cl.Sampler(self._device.context, bool(normalised), *modes)
        if isinstance(given, Value):
            addresses = [each.address for each in memories]
            return relocated(given.data, given.pointers, addresses).tobytes()
        memory = memories[given.memory]
        whole = memory.argument(given.offset_bytes)
        if given.image is None or (isinstance(memory, ImageMemory) and memory.image == given.image):
            return whole
        if isinstance(memory, SharedMemory):
            raise DriverError("it has an image over SVM")
        return create_image(self._device.context, given.image, whole, stack)

    def _allocate(self, row: int, stack: ExitStack) -> DeviceMemory:
        """As it was recorded, unless this device lacks SVM or aligns sub-buffers otherwise."""
        device, launch = self._device, self._launch
        memory, alignment = launch.memories[row], device.device.mem_base_addr_align // 8
        if memory.variable:
            raise DriverError(f"OpenCL cannot set the program-scope variable {memory.variable}")
        if image := launch.image_in(row):
            if image.kind is ImageKind.ONE_D_BUFFER:
                return BufferMemory(device.context, len(memory.data), 0, stack)
            return ImageMemory(device.context, image, stack)
        leads = {-offset % alignment for offset in launch.offsets_into(row)} or {0}
        needs_svm = len(leads) > 1 or (memory.address and launch.uses_addresses)
        if (needs_svm or memory.address) and device.offers("svm_capabilities"):
            return SharedMemory(device.context, len(memory.data), memory.address % ALIGNMENT, stack)
        if needs_svm:
            raise DriverError("its pointers need SVM, which the device lacks")
        return BufferMemory(device.context, len(memory.data), leads.pop(), stack)


class Together:
    """Launches on queues like those that they were recorded on. All are enqueued before any may
    start, so that the speed of this process plays no part."""

    keeps_state = False

    def __init__(
        self, device: OpenCLDevice, queued: Sequence[Queued], kernels: Sequence[OpenCLKernel]
    ) -> None:
        self._device, self._queued, self._kernels = device, queued, kernels
        orders = {each.queue: each.in_order for each in queued}
        self._queues = {row: device.new_queue(in_order=order) for row, order in orders.items()}

    def run(self) -> list[Run]:
        with reporting(), ExitStack() as stack:
            for kernel in self._kernels:
                kernel.load(stack)
            self._device.warm_up()
            gate, events = cl.UserEvent(self._device.context), list[Any]()
            try:
                for each, kernel in zip(self._queued, self._kernels, strict=True):
                    after = [events[row] for row in each.after] or [gate]
                    events.append(kernel.enqueue(self._queues[each.queue], after))
                    self._queues[each.queue].flush()
            finally:
                gate.set_status(cl.command_execution_status.COMPLETE)
            cl.wait_for_events(events)
            return [each.result(event) for each, event in zip(self._kernels, events, strict=True)]


def _stamps(event: Any) -> tuple[int | None, int]:
    """Its duration and its start."""
    with suppress(cl.Error):
        if (duration_ns := event.profile.end - event.profile.start) >= 0:
            return int(duration_ns), int(event.profile.start)
    return None, 0


def _allow_indirect_access(kernel: Any, addresses: list[int]) -> None:
    pointers = (ctypes.c_void_p * len(addresses))(*addresses)
    size = ctypes.c_size_t(ctypes.sizeof(pointers))
    call = loader_call("clSetKernelExecInfo")
    if status := call(ctypes.c_void_p(kernel.int_ptr), _SVM_POINTERS, size, pointers):
        raise DriverError(f"clSetKernelExecInfo failed with error {status}")
