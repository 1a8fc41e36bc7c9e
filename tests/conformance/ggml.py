"""ggml's OpenCL kernels: each must compile and run to its end, on arguments that are made up.

ggml has no results to compare with, and made-up sizes need not suit a kernel, so its faults do not
count. Where LANESCOPE_AGAINST names a second compiler, both must leave the same bytes.
"""

import os
import re
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from lanescope.devices.model import load_device
from lanescope.sim.job import Buffer, ImageView, Job, LocalMemory, Pointer
from lanescope.sim.tiers import run_job
from lanescope.spirv.compilers import compile_program
from lanescope.trace.errors import InputError
from lanescope.trace.images import ChannelOrder, ChannelType, Image, ImageKind

BUFFER_BYTES, GROUP = 1 << 18, 64
# As for an Intel GPU, with the macros that ggml's host code gives.
OPTIONS = "-cl-std=CL3.0 -Dcl_intel_required_subgroup_size "
MACROS = {
    "flash_attn": "DK=64 DV=64 BLOCK_M=64 BLOCK_N=32",
    "gated_delta_net": "S_V=64 KDA=0 SUBGROUP_SIZE=32 LANES_PER_COLUMN=8 COLS_PER_LANE_GROUP=1",
    "gemv": "SIMDGROUP_WIDTH=64",
    "gemv_noshuffle_q4_0_f32_spec": "LINE_STRIDE_A=2048 BLOCK_STRIDE_A=16384",
    "gemm_moe": "MOE_QT=80",
}
# By a parameter's name: offsets, strides in bytes, ratios, and any other size.
INTEGERS = {r"off": 0, r"nb(?!lk)": 256, r"^r\d|n_head|n_splits": 1, r"^ne\d?0$|^[kK]$": 256, "": 4}


def tests(checkout):
    return sorted((checkout / "src/ggml-opencl/kernels").glob("*.cl"))


def failure(path, build_options):
    try:
        ours = results_of(path, build_options)
        if not (against := os.environ.get("LANESCOPE_AGAINST")):
            return ""
        with patch.dict(os.environ, LANESCOPE_LLVM=against):
            theirs = results_of(path, build_options)
    except InputError as error:
        return " ".join(str(error).split())[:300]
    unlike = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    return f"the compilers differ in {', '.join(unlike)}" if unlike else ""


def results_of(path, build_options):
    """The bytes that each kernel leaves, and the kinds of its faults."""
    macros = [MACROS[start] for start in MACROS if path.name.startswith(start)]
    options = OPTIONS + "".join(f"-D{each} " for each in " ".join(macros).split())
    module = compile_program(path.read_bytes(), path.name, options + build_options, path.parent)
    if not module.entry_points:
        raise InputError("it has no kernel")
    return {kernel.name: run(module, kernel) for kernel in module.entry_points}


def run(module, kernel):
    random = np.random.default_rng(1)
    arguments = [argument(each, random) for each in kernel.parameters]
    size = kernel.local_size or (GROUP, 1, 1)
    width = kernel.modes.get("SubgroupSize", [32])[0]
    device = replace(load_device("h100"), subgroup_width=width)
    job = Job(module, kernel.name, size, size, device, arguments=arguments, schedule="by-group")
    dispatch = run_job(job)
    if dispatch.stopped:
        raise InputError(f"{kernel.name} stopped: {dispatch.stopped}")
    buffers = [each.buffer for each in arguments if isinstance(each, Pointer | ImageView)]
    return [each.data.tobytes() for each in buffers], {each.kind for each in dispatch.faults}


def argument(parameter, random):
    kind = parameter.type
    if kind.storage == "Workgroup":
        return LocalMemory(1 << 13)
    if parameter.by_value:
        return bytes(kind.pointee.size)
    if kind.is_image or kind.kind == "pointer":
        data = random.integers(0, 0x3F, BUFFER_BYTES, np.uint8)  # Small, as floats or as halves.
        if parameter.type_name in ("int*", "uint*"):
            data.view(np.uint32)[:] %= 4  # These may be indexes.
        buffer = Buffer(parameter.name, data)
        return ImageView(buffer, image_for(parameter)) if kind.is_image else Pointer(buffer)
    if kind.scalar.kind == "float":
        return np.ones(kind.components, kind.dtype).tobytes()
    value = next(each for name, each in INTEGERS.items() if re.search(name, parameter.name))
    return np.full(kind.components, value).astype(kind.dtype).tobytes()


def image_for(parameter):
    texels = BUFFER_BYTES // 16
    if "buffer" in parameter.type_name:
        return Image(ImageKind.ONE_D_BUFFER, ChannelOrder.RGBA, ChannelType.FLOAT, texels)
    return Image(ImageKind.TWO_D, ChannelOrder.RGBA, ChannelType.FLOAT, 128, texels // 128)
