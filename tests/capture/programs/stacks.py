"""OpenCL through ctypes, which releases Python's lock in every call, on any Python."""

import atexit
import ctypes
import sys
import threading
import time

cl, Handle = ctypes.CDLL("libOpenCL.so.1"), ctypes.c_void_p
cl.clCreateContext.restype = cl.clCreateCommandQueue.restype = Handle
cl.clCreateUserEvent.restype = Handle
platform, device = Handle(), Handle()
cl.clGetPlatformIDs(1, ctypes.byref(platform), None)
cl.clGetDeviceIDs(platform, ctypes.c_uint64(0xFFFFFFFF), 1, ctypes.byref(device), None)
context = Handle(cl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
queue = Handle(cl.clCreateCommandQueue(context, device, ctypes.c_uint64(0), None))


class Größe:
    def __init__(self):
        cl.clFinish(queue)  # method


def generator():
    yield cl.clFinish(queue)  # generator


def lines():
    for _ in range(100):  # Python specialises code that runs often.
        Größe()  # constructs
        list(generator())  # iterates
    for number in range(50):  # Each is freed, and the next takes its address.
        exec(compile("cl.clFinish(queue)", f"/made/{number}.py", "exec"))


def blocked():
    """Calls OpenCL from C, on a thread that cannot have Python's lock until the call has ended."""
    holding = ctypes.PyDLL("libOpenCL.so.1")  # Its calls keep the lock.
    gate = Handle(cl.clCreateUserEvent(context, None))
    helper = ctypes.CDLL(sys.argv[2])

    def opens():
        helper.open_later(queue, gate)  # opens

    thread = threading.Thread(target=opens)
    thread.start()
    while not ctypes.c_int.in_dll(helper, "started").value:
        time.sleep(0.001)
    ctypes.c_int.in_dll(helper, "may_go").value = 1
    holding.clWaitForEvents(1, ctypes.byref(gate))  # holds
    thread.join()


def daemons():
    """Python exits while some threads are busy, and others call OpenCL from C without end."""
    handlers = atexit._ncallbacks()
    helper = ctypes.CDLL(sys.argv[2])

    def busy():
        while True:
            pass

    def calls():
        helper.finish_for_ever(queue)  # daemon

    for target in (busy, calls, calls):
        threading.Thread(target=target, daemon=True).start()
    while atexit._ncallbacks() == handlers:  # until the tracer has added its own
        time.sleep(0.01)


def at_exit():
    cl.clFlush(queue)  # at exit


atexit.register(at_exit)
globals()[sys.argv[1]]()  # main
