"""Each kernel in kernels/ gives what it gave on a real GPU, in both engines, with no fault."""

from functools import cache

import numpy as np
import pytest

from lanescope.sim.launch.toml_reader import launch_from_table
from tests.cuda.measure import KERNELS, RESULTS
from tests.cuda.support import errors_of, final, simulate

THREADS, MOST_RESULTS = 128, 160
GIVEN = {"first": -21, "options": [-3, 0.25, 7, 8], "negate": True, "shape": [8, 4, 2]}
CASES = {
    **dict.fromkeys(("shuffles", "votes", "barriers", "groups", "atomics"), ("warps", {})),
    **dict.fromkeys(("integers", "conversions", "intrinsics", "halves"), ("numbers", {})),
    **dict.fromkeys(("mathematics<float>", "mathematics<double>"), ("numbers", {})),
    **dict.fromkeys(("classes", "memories"), ("language", {})),
    "arguments": ("language", {"grid": [1, 2], "block": [8, 4, 2], "args": GIVEN}),
    "each_thread": ("language", {"args": {"f": 3}}),
}
# Relative. Of the doubles, lgamma and normcdf differ by up to 12 ULPs, and the rest by under 3.
CLOSENESS = {"mathematics<double>": 16 * 2.0**-52, "intrinsics": 2.0**-19}


@cache
def program(file):
    return launch_from_table({"program": f"{file}.cu"}, KERNELS, file).dispatches[0].program


def results_of(kernel, schedule):
    file, keys = CASES[kernel]
    output = {"count": THREADS * MOST_RESULTS, "fill": 0}
    table = {"program": f"{file}.cu", "kernel": kernel, "grid": 2, "block": 64, "shared": 512}
    table |= {"schedule": schedule, **keys}
    table["args"] = {"results": {"exact": "exact", "near": "near"}, **keys.get("args", {})}
    table["buffers"] = {"exact": output, "near": output}
    if kernel == "memories":
        table["buffers"]["weights"] = {"values": [0.5, 1, 2, 4, 8]}
    launch = launch_from_table(table, KERNELS, kernel)
    launch.dispatches[0].program = program(file)
    trace = simulate(launch)
    errors = [each.message for each in errors_of(trace)]
    return final(trace, "exact"), final(trace, "near"), errors


@pytest.mark.parametrize("schedule", ["lockstep", "by-group"])
@pytest.mark.parametrize("kernel", CASES)
def test_a_kernel_gives_what_the_gpu_gave(kernel, schedule):
    exact, near, errors = results_of(kernel, schedule)
    assert not errors
    gpu_exact, gpu_near = np.load(RESULTS)[kernel].reshape(2, MOST_RESULTS, THREADS)
    assert gpu_exact.any()
    differing = np.flatnonzero((exact.reshape(gpu_exact.shape) != gpu_exact).any(axis=1))
    assert not differing.tolist(), "these results differ, counting from 0"
    closeness = CLOSENESS.get(kernel, 4 * 2.0**-23)
    np.testing.assert_allclose(near.reshape(gpu_near.shape), gpu_near.view(np.float64), closeness)


def test_every_kernel_that_the_gpu_ran_is_a_case():
    assert set(np.load(RESULTS)) == set(CASES)
