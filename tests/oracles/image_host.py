"""A real OpenCL program: runs a pickle of `images.Case`s on the first driver.

Each result is the bytes of the kernel's last argument, or None if the driver lacks the format.
"""

import pickle
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pyopencl as cl

from lanescope.trace import images

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
COPIED = cl.mem_flags.COPY_HOST_PTR


def number(table, member):
    return next((key for key, each in table.items() if each == member), None)


@cache
def kernel_of(source, options):
    return cl.Program(context, source).build(f"{options} -cl-opt-disable").k


@cache
def formats(kind):
    listed = cl.get_supported_image_formats(context, cl.mem_flags.READ_ONLY, kind)
    return {(each.channel_order, each.channel_data_type) for each in listed}


def made(given):
    if isinstance(given, np.ndarray):
        return cl.Buffer(context, COPIED, hostbuf=given)
    if isinstance(given, images.Sampler):
        addressing = number(images.CL_ADDRESSING, given.addressing)
        smoothing = number(images.CL_FILTERS, given.filter)
        return cl.Sampler(context, given.normalised, addressing, smoothing)
    image, data = given
    description = cl.ImageDescriptor()
    description.image_type = number(images.CL_KINDS, image.kind)
    held = number(images.CL_ORDERS, image.order), number(images.CL_TYPES, image.type)
    if held not in formats(description.image_type):
        return None
    description.shape = (image.width, image.height, image.depth)
    description.array_size, description.pitches = image.layers, (0, 0)
    description.num_mip_levels = description.num_samples = 0
    if image.kind is images.ImageKind.ONE_D_BUFFER:
        description.buffer = memory = cl.Buffer(context, COPIED, hostbuf=data)
        return _image(0, held, description, None), memory
    description.buffer = None
    return _image(COPIED, held, description, data), None


def _image(flags, held, description, data):
    image = cl.Image.__new__(cl.Image)
    cl.Image._custom_init(image, context, flags, cl.ImageFormat(*held), description, data)
    return image


def run(case):
    held = [made(each) for each in case.arguments]
    if None in held:
        return None
    arguments = [each[0] if isinstance(each, tuple) else each for each in held]
    kernel_of(case.source, case.options)(queue, case.size, None, *arguments)
    if isinstance(last := case.arguments[-1], np.ndarray):
        cl.enqueue_copy(queue, result := np.empty_like(last), arguments[-1])
        return result.reshape(-1).view(np.uint8)
    result, region = np.empty_like(last[1]), (*last[0].extent, 1, 1)[:3]
    cl._cl._enqueue_read_image(queue, arguments[-1], (0, 0, 0), region, result)
    return result


if __name__ == "__main__":
    cases, results = map(Path, sys.argv[1:])
    results.write_bytes(pickle.dumps([run(each) for each in pickle.loads(cases.read_bytes())]))
