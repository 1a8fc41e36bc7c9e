"""A real OpenCL program: runs a pickle of plans on the first driver, and pickles the buffers.

A plan is a source, its options, buffers (bytes, or a size for one that is left unwritten), and
dispatches. An argument is a buffer's name, bytes, a size of local memory, or None.
"""

import ctypes
import pickle
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_ulong, c_void_p
from pathlib import Path

cl = ctypes.CDLL("libOpenCL.so.1")
ALL_DEVICES, COPY_HOST_POINTER, BUILD_LOG = 0xFFFFFFFF, 32, 0x1183


def call(name, *arguments):
    status = getattr(cl, name)(*arguments)
    assert status == 0, f"{name} gave {status}"


def create(name, *arguments):
    function, status = getattr(cl, name), c_int()
    function.restype = c_void_p
    made = c_void_p(function(*arguments, byref(status)))
    assert status.value == 0, f"{name} gave {status.value}"
    return made


def sizes(values):
    return (c_size_t * len(values))(*values) if values else None


def run(plan, device, context, queue):
    text = c_char_p(plan["source"].encode())
    program = create("clCreateProgramWithSource", context, 1, byref(text), None)
    if cl.clBuildProgram(program, 0, None, plan["options"].encode(), None, None):
        log = ctypes.create_string_buffer(1 << 20)
        call("clGetProgramBuildInfo", program, device, BUILD_LOG, c_size_t(len(log)), log, None)
        sys.exit(log.value.decode())
    buffers, results = {}, {}
    for name, data in plan["buffers"].items():
        flags, size, data = (
            (0, data, None) if type(data) is int else (COPY_HOST_POINTER, len(data), data)
        )
        buffers[name] = create("clCreateBuffer", context, c_ulong(flags), c_size_t(size), data)
        results[name] = ctypes.create_string_buffer(size)
    for name, whole, local, offset, arguments in plan["dispatches"]:
        kernel = create("clCreateKernel", program, name.encode())
        for index, given in enumerate(arguments):
            if isinstance(given, bytes):
                size, value = len(given), given
            elif isinstance(given, int):
                size, value = given, None
            else:
                size, value = 8, given and byref(buffers[given])
            call("clSetKernelArg", kernel, index, c_size_t(size), value)
        shape = (len(whole), sizes(offset), sizes(whole), sizes(local))
        call("clEnqueueNDRangeKernel", queue, kernel, *shape, 0, None, None)
    for name, into in results.items():
        where = (c_size_t(0), c_size_t(len(into)), into)
        call("clEnqueueReadBuffer", queue, buffers[name], 1, *where, 0, None, None)
    return {name: into.raw for name, into in results.items()}


def main(plans, results):
    platform, device = c_void_p(), c_void_p()
    call("clGetPlatformIDs", 1, byref(platform), None)
    call("clGetDeviceIDs", platform, c_ulong(ALL_DEVICES), 1, byref(device), None)
    context = create("clCreateContext", None, 1, byref(device), None, None)
    queue = create("clCreateCommandQueue", context, device, c_ulong(0))
    found = [run(plan, device, context, queue) for plan in pickle.loads(plans.read_bytes())]
    results.write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
