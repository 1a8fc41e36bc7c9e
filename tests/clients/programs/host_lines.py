"""A few calls of the library that the argument names. Comments mark the lines."""

import sys

import numpy as np

values = np.arange(4096, dtype=np.float32)


def pyopencl():
    import pyopencl as cl
    import pyopencl.array

    queue = cl.CommandQueue(cl.create_some_context(False))
    array = cl.array.to_device(queue, values)  # upload
    doubled = array * 2  # launch
    doubled.get()  # download


def opencv():
    import cv2

    image = cv2.UMat(values.reshape(64, 64))  # upload
    blurred = cv2.GaussianBlur(image, (5, 5), 1.5)  # launch
    blurred.get()  # download


def tinygrad():
    from tinygrad import Tensor

    tensor = Tensor(values, device="CL").realize()  # upload
    doubled = (tensor * 2).realize()  # launch
    doubled.numpy()  # download


def dpnp():
    import dpnp

    array = dpnp.asarray(values, device=sys.argv[2])  # upload
    equal = array == array  # launch
    dpnp.asnumpy(equal)  # download


def ranges():
    import threading

    import ittapi
    import nvtx

    with nvtx.annotate("outer ü"), ittapi.task("task", domain="mine"):
        nvtx.push_range("pushed", domain="other")
        with nvtx.annotate("inner"):
            nvtx.pop_range(domain="other")
            pyopencl()
    started = nvtx.start_range("started")
    thread = threading.Thread(target=nvtx.end_range, args=[started])
    thread.start()
    thread.join()
    with ittapi.overlapped_task("overlapped"):
        nvtx.pop_range()  # One too many does no harm.


globals()[sys.argv[1]]()
