"""Kernels that read, write and query images, in the simulator and on a real driver."""

import pickle
import subprocess
import sys
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

from lanescope.sim.comparer.reference import Reference
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.job import Buffer, ImageView
from lanescope.sim.tiers import run_job
from lanescope.trace import texels
from lanescope.trace.errors import InputError
from lanescope.trace.images import (
    CL_ADDRESSING,
    CL_TYPES,
    Addressing,
    ChannelOrder,
    ChannelType,
    Filter,
    Image,
    ImageKind,
    Sampler,
)
from tests.oracles.drivers import environment
from tests.sim.interpreter.support import job_for

LOOKUPS = 96
NUMBERS = {"f": ("f", "float4"), "i": ("i", "int4"), "u": ("ui", "uint4")}


class Case(NamedTuple):
    """An image is given as (Image, bytes). The last argument is the output."""

    name: str
    source: str
    size: tuple
    arguments: list
    options: str = ""


def image_of(kind="2d", order="RGBA", of="FLOAT"):
    kind = ImageKind(kind)
    sides = (7, 5, 3)[: kind.dimensions]
    return Image(kind, ChannelOrder(order), ChannelType(of), *sides, layers=1 + 2 * kind.is_array)


def every_format(kind="2d"):
    for order, of in product(ChannelOrder, CL_TYPES.values()):
        with suppress(InputError):
            yield image_of(kind, order, of)


def samplers(image):
    """Those whose result is defined."""
    filters = list(Filter) if image.format.value_dtype.kind == "f" else [Filter.NEAREST]
    for normalised, addressing, smoothing in product(
        (False, True), CL_ADDRESSING.values(), filters
    ):
        if normalised or "repeat" not in addressing:
            yield Sampler(normalised, addressing, smoothing)


def contents(image):
    random = np.random.default_rng(3)
    if image.type in (ChannelType.FLOAT, ChannelType.HALF_FLOAT):
        return texels.encode(image, random.normal(size=(image.slices, image.height, 7, 4)))
    return random.integers(0, 256, image.size_bytes, np.uint8)


def _spelt(image):
    """Its type, its functions' suffix, its texel's type, and what picks its coordinates."""
    suffix, texel = NUMBERS[image.format.value_dtype.kind]
    name = f"image{image.kind.replace('-', '_')}_t"
    return name, suffix, texel, (".x", ".xy", "")[len(image.extent) - 1]


def _label(image):
    return f"{image.kind} {image.order} {image.type}"


def _every_texel(image):
    at = np.zeros((np.prod(image.extent), 4), np.int32)
    at[:, : len(image.extent)] = list(product(*map(range, image.extent)))
    return at


def sampling(image, sampler, *, integers=False):
    name, suffix, texel, axes = _spelt(image)
    source = f"""kernel void k(read_only {name} image, sampler_t sampler,
            global {"int4" if integers else "float4"} *at, global {texel} *out) {{
        int i = get_global_id(0);
        out[i] = read_image{suffix}(image, sampler, at[i]{axes});
    }}"""
    random, count = np.random.default_rng(5), image.kind.dimensions
    reach = (0.2, 0.8) if sampler.addressing is Addressing.NONE else (-1.5, 2.5)
    at = random.uniform(*reach, (LOOKUPS, 4))
    at[:, :count] *= 1 if sampler.normalised else image.extent[:count]
    at[:, count:] *= 3
    at = at.astype(np.int32 if integers else np.float32)
    given = [(image, contents(image)), sampler, at, np.zeros((LOOKUPS, 4), np.uint32)]
    return Case(f"{_label(image)}: {sampler}{', integers' * integers}", source, (LOOKUPS,), given)


def reading(image):
    name, suffix, texel, axes = _spelt(image)
    source = f"""kernel void k(read_only {name} image, global int4 *at, global {texel} *out) {{
        int i = get_global_id(0);
        out[i] = read_image{suffix}(image, at[i]{axes});
    }}"""
    at = _every_texel(image)
    given = [(image, contents(image)), at, np.zeros_like(at)]
    return Case(f"{_label(image)}: read", source, (len(at),), given)


def writing(image):
    name, suffix, texel, axes = _spelt(image)
    source = f"""#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
    kernel void k(global int4 *at, global {texel} *in, write_only {name} image) {{
        int i = get_global_id(0);
        write_image{suffix}(image, at[i]{axes}, in[i]);
    }}"""
    at, random, dtype = _every_texel(image), np.random.default_rng(7), image.format.value_dtype
    if dtype.kind == "f":
        values = random.uniform(-1.3, 1.3, at.shape)
    else:
        values = random.integers(-(1 << 31), 1 << 31, at.shape) >> random.integers(0, 31, at.shape)
    given = [at, values.astype(dtype), (image, np.zeros(image.size_bytes, np.uint8))]
    return Case(f"{_label(image)}: write", source, (len(at),), given)


def querying(image):
    asked = ["channel_order", "channel_data_type", "width", "height", "depth"]
    asked = asked[: 2 + image.kind.dimensions] + ["array_size"] * image.kind.is_array
    lines = "".join(f"out[{row}] = get_image_{each}(image);" for row, each in enumerate(asked))
    source = f"kernel void k(read_only {_spelt(image)[0]} image, global int *out) {{ {lines} }}"
    given = [(image, contents(image)), np.zeros(len(asked), np.int32)]
    return Case(f"{_label(image)}: queries", source, (1,), given)


def cases_of(image):
    yield from (reading(image), writing(image))
    if image.kind is ImageKind.ONE_D_BUFFER:  # It takes no sampler, and PoCL cannot query it.
        return
    yield querying(image)
    for sampler in samplers(image):
        yield sampling(image, sampler)
        if not sampler.normalised and sampler.filter is Filter.NEAREST:
            yield sampling(image, sampler, integers=True)


def is_drivers_fault(driver, case):
    """Where one driver goes against the standard, and the other agrees with us."""
    if driver == "oclgrind":
        return "none, linear" in case.name  # It filters with the wrong texels and weights.
    kind, order, of = case.name.partition(":")[0].split()
    reads_alpha = "write" not in case.name and "queries" not in case.name
    return (
        (kind.endswith("array") and " normalised" in case.name)  # It scales the layer too.
        or (order in ("R", "A") and of == "HALF_FLOAT")  # It takes them for integers.
        or (order == "R" and reads_alpha and ("SIGNED" in of or " clamp," in case.name))  # It is 0.
    )


def run_on_driver(driver, cases, folder, timeout=170):
    (folder / "cases").write_bytes(pickle.dumps(cases))
    command = [
        sys.executable,
        "-m",
        "tests.oracles.image_host",
        folder / "cases",
        folder / "results",
    ]
    done = subprocess.run(
        command, env=environment(driver), capture_output=True, text=True, timeout=timeout
    )
    assert done.returncode == 0, done.stderr
    return pickle.loads((folder / "results").read_bytes())


def simulated(case, options=""):
    """The job, its dispatch, and the output's bytes."""
    given = [
        ImageView(Buffer(f"image{row}", each[1].copy()), each[0])
        if isinstance(each, tuple)
        else each.copy()
        if isinstance(each, np.ndarray)
        else each
        for row, each in enumerate(case.arguments)
    ]
    job = job_for(case.source, case.size, 1, *given, options=f"{case.options} {options}".strip())
    job.local_size = job.global_size
    return job, run_job(job), job.arguments[-1].buffer.data


def disagreement(case, theirs, options=""):
    """How many bytes of a device's output the comparer does not allow; or the faults."""
    job, dispatch, ours = simulated(case, options)
    row, every = dispatch.arguments[-1].allocation, np.ones(len(ours), bool)
    reference = Reference(job.module, dispatch, "")
    differs = reference.compare(row, ours, theirs, every, Tolerance()).differs
    return [each.message for each in dispatch.faults] or int(differs.sum())
