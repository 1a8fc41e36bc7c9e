"""A small OpenCL program, run as `python -m lanescope.capture.probe`, that `doctor` records.

It launches one kernel on the first device of every platform, and prints what goes wrong.
"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_ulong, c_void_p
from typing import Any

_SOURCE = b"kernel void probe(global int *out) { out[get_global_id(0)] = 1; }"
_ALL_DEVICES = 0xFFFFFFFF


class _Failure(Exception):
    pass


def _call(opencl: ctypes.CDLL, name: str, *arguments: Any) -> None:
    if status := opencl[name](*arguments):
        raise _Failure(f"{name} failed with error {status}")


def _create(opencl: ctypes.CDLL, name: str, *arguments: Any) -> c_void_p:
    function, status = opencl[name], c_int()
    function.restype = c_void_p
    made = c_void_p(function(*arguments, byref(status)))
    if status.value:
        raise _Failure(f"{name} failed with error {status.value}")
    return made


def _launch(opencl: ctypes.CDLL, platform: c_void_p) -> None:
    device, items = c_void_p(), c_size_t(16)
    _call(opencl, "clGetDeviceIDs", platform, c_ulong(_ALL_DEVICES), 1, byref(device), None)
    context = _create(opencl, "clCreateContext", None, 1, byref(device), None, None)
    queue = _create(opencl, "clCreateCommandQueue", context, device, c_ulong(0))
    source = c_char_p(_SOURCE)
    program = _create(opencl, "clCreateProgramWithSource", context, 1, byref(source), None)
    _call(opencl, "clBuildProgram", program, 0, None, None, None, None)
    kernel = _create(opencl, "clCreateKernel", program, b"probe")
    buffer = _create(opencl, "clCreateBuffer", context, c_ulong(1), c_size_t(64), None)
    _call(opencl, "clSetKernelArg", kernel, 0, c_size_t(ctypes.sizeof(buffer)), byref(buffer))
    launch = (queue, kernel, 1, None, byref(items), None, 0, None, None)
    _call(opencl, "clEnqueueNDRangeKernel", *launch)
    _call(opencl, "clFinish", queue)


def main() -> int:
    try:
        opencl = ctypes.CDLL("libOpenCL.so.1")
        platforms, count = (c_void_p * 16)(), c_uint()
        if opencl.clGetPlatformIDs(len(platforms), platforms, byref(count)) or not count.value:
            raise _Failure("its library does not load, or finds no platform")
        for platform in platforms[: count.value]:
            _launch(opencl, c_void_p(platform))
    except (OSError, _Failure) as error:
        print(error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
