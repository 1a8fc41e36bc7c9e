"""Small OpenCL programs of our own, which need nothing but a loader.

Without arguments it launches one kernel on the first device of every platform, and prints what
goes wrong: `doctor` records that. Given a file, it writes there the answer to the question that
`device_compiler` puts on its input.
"""

import ctypes
import json
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_ulong, c_void_p
from pathlib import Path
from typing import Any

_SOURCE = "kernel void tell(global char *out, int size) { out[0] = 0; }"
_TEXT_BYTES = 1 << 16
_ALL_DEVICES, _DEVICE_NAME, _KERNEL_NAME, _KERNEL_ARGUMENTS = 0xFFFFFFFF, 0x102B, 0x1190, 0x1191
_PARAMETER_TEXTS = {"type_name": 0x1198, "name": 0x119A}
_PARAMETER_FLAGS = {"space": 0x1196, "access": 0x1197, "qualifiers": 0x1199}


class _Failure(Exception):
    pass


class _OpenCL:
    def __init__(self) -> None:
        self._loader = ctypes.CDLL("libOpenCL.so.1")

    def call(self, name: str, *arguments: Any) -> None:
        if status := self._loader[name](*arguments):
            raise _Failure(f"{name} failed with error {status}")

    def create(self, name: str, *arguments: Any) -> c_void_p:
        function, status = self._loader[name], c_int()
        function.restype = c_void_p
        made = c_void_p(function(*arguments, byref(status)))
        if status.value:
            raise _Failure(f"{name} failed with error {status.value}")
        return made

    def handles(self, name: str, *arguments: Any) -> list[c_void_p]:
        count = c_uint()
        self.call(name, *arguments, 0, None, byref(count))
        found = (c_void_p * count.value)()
        self.call(name, *arguments, count, found, None)
        return [c_void_p(each) for each in found]

    def text(self, name: str, *arguments: Any) -> str:
        text = ctypes.create_string_buffer(_TEXT_BYTES)
        self.call(name, *arguments, c_size_t(_TEXT_BYTES), text, None)
        return text.value.decode(errors="replace")

    def number(self, name: str, *arguments: Any) -> int:
        number = c_ulong()
        self.call(name, *arguments, c_size_t(ctypes.sizeof(number)), byref(number), None)
        return number.value

    def devices(self) -> list[list[c_void_p]]:
        """For each platform."""
        try:
            platforms = self.handles("clGetPlatformIDs")
        except _Failure:
            raise _Failure("its library does not load, or finds no platform") from None
        return [self.handles("clGetDeviceIDs", each, c_ulong(_ALL_DEVICES)) for each in platforms]


class _Program:
    def __init__(self, opencl: _OpenCL, device: c_void_p, source: str, options: str = "") -> None:
        self.opencl, self.device = opencl, device
        self.context = opencl.create("clCreateContext", None, 1, byref(device), None, None)
        text = byref(c_char_p(source.encode()))
        self.handle = opencl.create("clCreateProgramWithSource", self.context, 1, text, None)
        opencl.call("clBuildProgram", self.handle, 0, None, options.encode(), None, None)

    def text(self) -> str:
        """What its kernel `tell` writes."""
        opencl, size = self.opencl, c_size_t(_TEXT_BYTES)
        queue = opencl.create("clCreateCommandQueue", self.context, self.device, c_ulong(0))
        kernel = opencl.create("clCreateKernel", self.handle, b"tell")
        buffer = opencl.create("clCreateBuffer", self.context, c_ulong(1), size, None)
        for index, value in enumerate((buffer, c_int(_TEXT_BYTES))):
            opencl.call(
                "clSetKernelArg", kernel, index, c_size_t(ctypes.sizeof(value)), byref(value)
            )
        one, no_events = byref(c_size_t(1)), (0, None, None)
        opencl.call("clEnqueueNDRangeKernel", queue, kernel, 1, None, one, one, *no_events)
        text = ctypes.create_string_buffer(_TEXT_BYTES)
        opencl.call("clEnqueueReadBuffer", queue, buffer, 1, c_size_t(0), size, text, *no_events)
        if len(text.value) == _TEXT_BYTES:
            raise _Failure("the text is too long")
        return text.value.decode(errors="replace")

    def parameters(self) -> dict[str, list[dict[str, Any]]]:
        """For each kernel, as the tracer logs them."""
        opencl, found = self.opencl, {}
        for kernel in opencl.handles("clCreateKernelsInProgram", self.handle):
            count = opencl.number("clGetKernelInfo", kernel, _KERNEL_ARGUMENTS)
            name = opencl.text("clGetKernelInfo", kernel, _KERNEL_NAME)
            found[name] = [self._parameter(kernel, index) for index in range(count)]
        return found

    def _parameter(self, kernel: c_void_p, index: int) -> dict[str, Any]:
        about = ("clGetKernelArgInfo", kernel, index)
        texts = {key: self.opencl.text(*about, name) for key, name in _PARAMETER_TEXTS.items()}
        flags = {key: self.opencl.number(*about, name) for key, name in _PARAMETER_FLAGS.items()}
        return {"index": index, **texts, **flags}


def _answer(opencl: _OpenCL, device_name: str, wanted: str, source: str, options: str) -> Any:
    for device in (each for platform in opencl.devices() for each in platform):
        if opencl.text("clGetDeviceInfo", device, _DEVICE_NAME) == device_name:
            program = _Program(opencl, device, source, options)
            return program.text() if wanted == "text" else program.parameters()
    raise _Failure(f"there is no device called {device_name}")


def main() -> int:
    try:
        opencl = _OpenCL()
        if sys.argv[1:]:
            Path(sys.argv[1]).write_text(json.dumps(_answer(opencl, *json.load(sys.stdin.buffer))))
        else:
            for devices in opencl.devices():
                _Program(opencl, devices[0], _SOURCE).text()
    except (OSError, _Failure) as error:
        print(error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
