"""Runs launches through Level Zero's loader, on the one driver that the environment names."""

import ctypes
from contextlib import ExitStack
from ctypes import byref, c_bool, c_char, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np

from lanescope.capture.level_zero_images import KINDS, format_of, sampler_fields, width_of
from lanescope.rerunning.images import host_pitches
from lanescope.rerunning.launch import (
    ALIGNMENT,
    BuildError,
    Code,
    DeviceFacts,
    DeviceFault,
    DriverError,
    Launch,
    Local,
    Memory,
    Place,
    Run,
    chosen_device,
    relocated,
    restore_addresses,
)
from lanescope.trace.images import Image, Sampler

_KERNEL_WRITE = 1
_FOREVER = c_uint64(2**64 - 1)
_CPU, _COMPUTES, _INTEL = 2, 1, 0x8086
_HOST_VISIBLE_TIMESTAMPS, _HOST_SCOPE, _ANY_INDIRECT_ACCESS = 5, 4, 7


def _struct(stype: int, **fields: Any) -> Any:
    """The maker of one of ze_api.h's structures, which all start with a type and a link."""
    layout = [("stype", c_uint32), ("next", c_void_p), *fields.items()]
    kind = type("Structure", (ctypes.Structure,), {"_fields_": layout})
    return lambda **values: kind(stype=stype, **values)


_u32 = c_uint32
_driver_properties = _struct(0x1, uuid=c_char * 16, version=_u32)
_device_properties = _struct(
    0x3,
    type=_u32,
    vendor=_u32,
    ids=_u32 * 4,
    most_bytes=c_uint64,
    limits=_u32 * 4,
    engines=_u32 * 3,  # in a sub-slice; sub-slices in a slice; slices
    tick_ns=c_uint64,
    timer_bits=_u32,
    stamp_bits=_u32,
    uuid=c_char * 16,
    name=c_char * 256,
)
_group_properties = _struct(0x6, flags=_u32, fill_bytes=c_size_t, queues=_u32)
_context_desc = _struct(0xD, flags=_u32)
_queue_desc = _struct(0xE, ordinal=_u32, index=_u32, flags=_u32, mode=_u32, priority=_u32)
_list_desc = _struct(0xF, ordinal=_u32, flags=_u32)
_pool_desc = _struct(0x10, flags=_u32, count=_u32)
_event_desc = _struct(0x11, index=_u32, signal=_u32, wait=_u32)
_memory_desc = _struct(0x15, flags=_u32, ordinal=_u32)
_module_desc = _struct(
    0x1B, format=_u32, size=c_size_t, code=c_char_p, options=c_char_p, constants=c_void_p
)
_kernel_desc = _struct(0x1D, flags=_u32, name=c_char_p)
_image_desc = _struct(
    0x13, flags=_u32, type=_u32, format=_u32 * 6, width=c_uint64, sizes=_u32 * 3, levels=_u32
)
_sampler_desc = _struct(0x1F, addressing=_u32, filter=_u32, normalised=c_bool)


class _Constants(ctypes.Structure):
    _fields_ = (("count", _u32), ("ids", c_void_p), ("values", c_void_p))


class LevelZeroDevice:
    def __init__(self, wanted: str) -> None:
        try:
            self._loader = ctypes.CDLL("libze_loader.so.1")
        except OSError as error:
            raise DriverError(str(error)) from None
        self.call("zeInit", 0)
        driver = self.create("zeDriverGet", byref(_u32(1)))
        self.handle, self.properties = self._choose(driver, wanted)
        self.context = self.create("zeContextCreate", driver, byref(_context_desc()))
        self.ordinal = self._compute_ordinal()
        described = _queue_desc(ordinal=self.ordinal)
        self.queue = self.create(
            "zeCommandQueueCreate", self.context, self.handle, byref(described)
        )
        of_driver = _driver_properties()
        self.call("zeDriverGetProperties", driver, byref(of_driver))
        self.facts = DeviceFacts(
            self.properties.name.decode(errors="replace"),
            "Intel" if self.properties.vendor == _INTEL else f"{self.properties.vendor:#x}",
            str(of_driver.version),
            self.properties.type == _CPU,
            int(np.prod(self.properties.engines[:])),
        )
        self._modules: dict[Code, c_void_p] = {}

    def call(self, name: str, *arguments: Any) -> None:
        if status := self._loader[name](*arguments):
            raise DriverError(f"{name} failed with error {status:#x}")

    def create(self, name: str, *arguments: Any) -> c_void_p:
        made = c_void_p()
        self.call(name, *arguments, byref(made))
        return made

    def _choose(self, driver: c_void_p, wanted: str) -> tuple[c_void_p, Any]:
        """A device, and its properties."""
        count = _u32()
        self.call("zeDeviceGet", driver, byref(count), None)
        handles = (c_void_p * count.value)()
        self.call("zeDeviceGet", driver, byref(count), handles)
        found = [(c_void_p(each), _device_properties()) for each in handles]
        for handle, properties in found:
            self.call("zeDeviceGetProperties", handle, byref(properties))
        names = [each.name.decode(errors="replace") for _, each in found]
        return found[chosen_device(names, wanted)]

    def _compute_ordinal(self) -> int:
        name, count = "zeDeviceGetCommandQueueGroupProperties", _u32()
        self.call(name, self.handle, byref(count), None)
        blank = _group_properties()
        groups = (type(blank) * count.value)(*[blank] * count.value)
        self.call(name, self.handle, byref(count), groups)
        return next((row for row, each in enumerate(groups) if each.flags & _COMPUTES), 0)

    def build(self, launch: Launch) -> "LevelZeroKernel":
        if launch.code not in self._modules:
            self._modules[launch.code] = self._module(launch.code)
        return LevelZeroKernel(self, self._modules[launch.code], launch)

    def _module(self, code: Code) -> c_void_p:
        count = len(code.constants)
        ids = (_u32 * count)(*(spec_id for spec_id, _ in code.constants))
        values = (c_char_p * count)(*(value.ljust(8, b"\0") for _, value in code.constants))
        constants = _Constants(count, ctypes.addressof(ids), ctypes.addressof(values))
        described = _module_desc(
            size=len(code.spirv),
            code=code.spirv,
            options=code.options.encode(),
            constants=ctypes.addressof(constants),
        )
        module, log, size = c_void_p(), c_void_p(), c_size_t()
        try:
            about = (self.context, self.handle, byref(described))
            self.call("zeModuleCreate", *about, byref(module), byref(log))
        except DriverError as error:
            if not log:
                raise BuildError(str(error)) from None
            self.call("zeModuleBuildLogGetString", log, byref(size), None)
            text = ctypes.create_string_buffer(size.value + 1)
            self.call("zeModuleBuildLogGetString", log, byref(size), text)
            raise BuildError(f"{error}\n{text.value.decode(errors='replace')}") from None
        return module


class LevelZeroKernel:
    def __init__(self, device: LevelZeroDevice, module: c_void_p, launch: Launch) -> None:
        self._device, self._module, self._launch = device, module, launch
        self.keeps_state = launch.code.has_variables

    def run(self) -> Run:
        device, launch = self._device, self._launch
        with ExitStack() as stack:

            def create(kind: str, *arguments: Any) -> c_void_p:
                made = device.create(f"ze{kind}Create", *arguments)
                stack.callback(device.call, f"ze{kind}Destroy", made)
                return made

            rows = range(len(launch.memories))
            images = {row: image for row in rows if (image := launch.image_in(row))}
            addresses = [  # An image's is its handle.
                self._create_image(images[row], 0, stack)
                if row in images
                else self._allocate(each, stack)
                for row, each in enumerate(launch.memories)
            ]
            kernel = create(
                "Kernel", self._module, byref(_kernel_desc(name=launch.kernel.encode()))
            )
            self._set_arguments(kernel, addresses, stack)
            groups = self._set_sizes(kernel)
            pool_desc = _pool_desc(flags=_HOST_VISIBLE_TIMESTAMPS, count=1)
            pool = create("EventPool", device.context, byref(pool_desc), 1, byref(device.handle))
            event = create("Event", pool, byref(_event_desc(signal=_HOST_SCOPE)))
            list_desc = _list_desc(ordinal=device.ordinal)
            commands = create("CommandList", device.context, device.handle, byref(list_desc))

            def append(name: str, *arguments: Any, signal: c_void_p | None = None) -> None:
                device.call(f"zeCommandListAppend{name}", commands, *arguments, signal, 0, None)

            data = [
                relocated(each.data, each.pointers, addresses).copy() for each in launch.memories
            ]

            def copy_all(direction: str) -> None:
                for row, (address, host) in enumerate(zip(addresses, data, strict=True)):
                    ends = [c_void_p(address), c_void_p(host.ctypes.data)]
                    ends = ends if direction == "From" else ends[::-1]
                    if row in images:
                        pitches = host_pitches(images[row])
                        append(f"ImageCopy{direction}MemoryExt", *ends, None, *pitches)
                    elif len(host):
                        append("MemoryCopy", *ends, c_size_t(len(host)))

            copy_all("From")
            append("Barrier")
            append("LaunchKernel", kernel, groups, signal=event)
            append("Barrier")
            copy_all("To")
            device.call("zeCommandListClose", commands)
            device.call("zeCommandQueueExecuteCommandLists", device.queue, 1, byref(commands), None)
            try:
                device.call("zeCommandQueueSynchronize", device.queue, _FOREVER)
            except DriverError as error:
                raise DeviceFault(str(error)) from None
            restore_addresses(launch, data, addresses)
            return Run(data, self._duration_ns(event))

    def _allocate(self, memory: Memory, stack: ExitStack) -> int:
        """With a byte to spare, so that no allocation's end is another's start."""
        device, lead = self._device, memory.address % ALIGNMENT
        if memory.variable:
            about = (self._module, memory.variable.encode(), byref(size := c_size_t()))
            address = device.create("zeModuleGetGlobalPointer", *about)
            if size.value < len(memory.data):
                raise DriverError(f"its variable {memory.variable} has only {size.value} bytes")
            return address.value or 0
        sizes = (c_size_t(lead + len(memory.data) + 1), c_size_t(ALIGNMENT))
        address = device.create(
            "zeMemAllocDevice", device.context, byref(_memory_desc()), *sizes, device.handle
        )
        stack.callback(device.call, "zeMemFree", device.context, address)
        return (address.value or 0) + lead

    def _create_image(self, image: Image, viewed: int, stack: ExitStack) -> int:
        """With `viewed`, a view of that image."""
        device = self._device
        described = _image_desc(
            flags=_KERNEL_WRITE,
            type=KINDS.index(image.kind),
            format=tuple(format_of(image)),
            width=width_of(image),
            sizes=(image.height, image.depth, image.layers * image.kind.is_array),
        )
        about = device.context, device.handle, byref(described)
        if viewed:
            made = device.create("zeImageViewCreateExp", *about, c_void_p(viewed))
        else:
            made = device.create("zeImageCreate", *about)
        stack.callback(device.call, "zeImageDestroy", made)
        return made.value or 0

    def _handle(self, given: Place | Sampler, addresses: list[int], stack: ExitStack) -> int:
        """Or a pointer."""
        device = self._device
        if isinstance(given, Sampler):
            addressing, filtering, normalised = sampler_fields(given)
            described = _sampler_desc(
                addressing=addressing, filter=filtering, normalised=normalised
            )
            made = device.create("zeSamplerCreate", device.context, device.handle, byref(described))
            stack.callback(device.call, "zeSamplerDestroy", made)
            return made.value or 0
        first, address = self._launch.image_in(given.memory), addresses[given.memory]
        if given.image and not first:
            raise DriverError("Level Zero has no images over buffers")
        if given.image and given.image != first:
            return self._create_image(given.image, address, stack)
        return address + given.offset_bytes

    def _set_arguments(self, kernel: c_void_p, addresses: list[int], stack: ExitStack) -> None:
        for index, each in enumerate(self._launch.arguments):
            if isinstance(each, Local):
                size, value = each.size_bytes, None
            elif isinstance(each, Place | Sampler):
                size, value = 8, self._handle(each, addresses, stack).to_bytes(8, "little")
            else:
                size = len(each.data)
                value = relocated(each.data, each.pointers, addresses).tobytes()
            self._device.call("zeKernelSetArgumentValue", kernel, index, c_size_t(size), value)
        if self._launch.uses_addresses:
            self._device.call("zeKernelSetIndirectAccess", kernel, _ANY_INDIRECT_ACCESS)

    def _set_sizes(self, kernel: c_void_p) -> Any:
        """Gives the numbers of work-groups."""
        launch, call = self._launch, self._device.call
        size, local = (*launch.global_size, 1, 1)[:3], (*launch.local_size, 1, 1)[:3]
        if max(*size, *launch.offset) >> 32:
            raise DriverError("Level Zero takes sizes and offsets of 32 bits")
        if not launch.local_size:
            suggested = [_u32() for _ in size]
            call("zeKernelSuggestGroupSize", kernel, *map(_u32, size), *map(byref, suggested))
            local = tuple(each.value or 1 for each in suggested)
        if any(items % each for items, each in zip(size, local, strict=True)):
            raise DriverError("Level Zero has no work-groups of unequal sizes")
        call("zeKernelSetGroupSize", kernel, *local)
        if any(launch.offset):
            call("zeKernelSetGlobalOffsetExp", kernel, *map(_u32, (*launch.offset, 0, 0)[:3]))
        return (_u32 * 3)(*(items // each for items, each in zip(size, local, strict=True)))

    def _duration_ns(self, event: c_void_p) -> int | None:
        stamps, properties = (c_uint64 * 4)(), self._device.properties
        try:
            self._device.call("zeEventQueryKernelTimestamp", event, stamps)
        except DriverError:
            return None
        ticks = (stamps[1] - stamps[0]) % (1 << min(properties.stamp_bits or 64, 64))
        return int(ticks * properties.tick_ns)
