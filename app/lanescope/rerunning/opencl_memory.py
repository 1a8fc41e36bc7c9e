"""A rerun's memory on an OpenCL device: buffers, SVM and images, used alike."""

import ctypes
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyopencl

from lanescope.rerunning.images import cl_image, host_pitches, whole_region
from lanescope.rerunning.launch import ALIGNMENT, DriverError
from lanescope.trace.images import Image, ImageKind

cl: Any = pyopencl  # Most of its attributes are made as it is imported.


def loader_call(name: str) -> Any:
    """For what PyOpenCL lacks: a function of the loader that it is linked to."""
    return ctypes.CDLL(cl._cl.__file__)[name]


class BufferMemory:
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


class SharedMemory:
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


class ImageMemory:
    """One with memory of its own. Its padding stays on the host."""

    address = 0

    def __init__(self, context: Any, image: Image, stack: ExitStack) -> None:
        self.image, self._made = image, create_image(context, image, None, stack)

    def argument(self, offset: int) -> Any:
        return self._made

    def write(self, queue: Any, data: Any) -> None:
        self._copy("clEnqueueWriteImage", queue, data)

    def read(self, queue: Any, data: Any) -> None:
        self._copy("clEnqueueReadImage", queue, data)

    def _copy(self, name: str, queue: Any, data: Any) -> None:
        """PyOpenCL copies only 2D and 3D images."""
        sizes, pointer = ctypes.c_size_t * 3, ctypes.c_void_p
        handles = pointer(queue.int_ptr), pointer(self._made.int_ptr)
        region = sizes(), sizes(*whole_region(self.image))
        pitches = map(ctypes.c_size_t, host_pitches(self.image))
        host = pointer(data.ctypes.data)
        if status := loader_call(name)(*handles, 1, *region, *pitches, host, 0, None, None):
            raise DriverError(f"{name} failed with error {status}")


DeviceMemory = BufferMemory | SharedMemory | ImageMemory


def create_image(context: Any, image: Image, over: Any, stack: ExitStack) -> Any:
    """PyOpenCL cannot give a pitch to one over a buffer. Some formats can only be read."""
    kind, order, channel_type = cl_image(image)
    has_pitch = isinstance(over, cl.Buffer) and image.kind is ImageKind.TWO_D
    pitch = image.row_pitch_bytes if has_pitch else 0
    sizes = image.width, image.height, image.depth, image.layers, pitch, 0
    described = (ctypes.c_size_t * 9)(kind, *sizes, 0, over.int_ptr if over else 0)
    create, status = loader_call("clCreateImage"), ctypes.c_int32()
    create.restype = ctypes.c_void_p
    for flags in (cl.mem_flags.READ_WRITE, cl.mem_flags.READ_ONLY):
        about = ctypes.c_uint64(flags), (ctypes.c_uint32 * 2)(order, channel_type), described
        if handle := create(ctypes.c_void_p(context.int_ptr), *about, None, ctypes.byref(status)):
            made = cl.Image.from_int_ptr(handle, retain=False)
            stack.callback(made.release)
            return made
    raise DriverError(
        f"clCreateImage failed with error {status.value}, for a {image.kind} image of "
        f"{image.order} and {image.type}"
    )
