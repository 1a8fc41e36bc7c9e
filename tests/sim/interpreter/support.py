"""Runs a kernel on arrays, with no launch file in between."""

from dataclasses import replace
from functools import cache

import numpy as np

from lanescope.devices.model import load_device
from lanescope.sim.job import Buffer, Job, Pointer
from lanescope.sim.tiers import run_job
from lanescope.spirv.compilers import compile_program

compiled = cache(lambda source, options: compile_program(source, "k.cl", options))


def run(*given, **settings):
    return run_job(job_for(*given, **settings))


def job_for(
    source, items, group, *arguments, device="classroom", width=None, options="", **settings
):
    """Arrays are buffers, and are changed in place; numpy scalars are passed by value."""
    model = load_device(device)
    return Job(
        compiled(source, options),
        "k",
        triple(items),
        triple(group),
        replace(model, subgroup_width=width or model.subgroup_width),
        arguments=[argument(f"b{index}", each) for index, each in enumerate(arguments)],
        **settings,
    )


def argument(name, given):
    if isinstance(given, np.ndarray):
        return Pointer(Buffer(name, given.reshape(-1).view(np.uint8)))
    return given.tobytes() if isinstance(given, np.generic) else given


def triple(size):
    return (*np.atleast_1d(size).tolist(), 1, 1)[:3]


def zeros(count):
    return np.zeros(count, np.int32)


def faults(dispatch):
    return [(each.kind.value, dispatch.code.line[each.code]) for each in dispatch.faults]
