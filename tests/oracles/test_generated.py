"""Seeded random kernels. LANESCOPE_SEEDS=500 tries more of them."""

import os

import numpy as np
import pytest

from lanescope.sim.job import SCHEDULES
from lanescope.trace.errors import InputError
from tests.oracles.drivers import run_in_simulator, run_on_driver
from tests.oracles.generator import Generator

SEEDS = int(os.environ.get("LANESCOPE_SEEDS", 6))
DEVICES = ("classroom", "h100", "mi250")


def plan_of(seed):
    numbers = np.random.default_rng(seed).integers(0, 2**32, 64, np.uint32)
    return {
        "source": Generator(seed).kernel(),
        "options": "-w",
        "buffers": {"in": numbers.tobytes(), "out": bytes(4 * 108)},
        "dispatches": [("generated", (108,), (36,), (), ["in", "out", 4 * 36])],
    }


@pytest.mark.parametrize(
    ("driver", "seed"),
    [*(("oclgrind", seed) for seed in range(SEEDS)), *(("pocl", 1000 + seed) for seed in range(2))],
)
def test_a_generated_kernel_gives_the_drivers_values(driver, seed, tmp_path):
    plan = plan_of(seed)
    (expected,), _ = run_on_driver(driver, [plan], tmp_path)
    for turn, level in enumerate(("-O0", "-O2"), seed):
        try:
            ours, (dispatch,) = run_in_simulator(
                plan, level, DEVICES[turn % 3], SCHEDULES[turn % 4]
            )
        except InputError as error:
            if "at -O2; try -O0" in str(error):
                continue
            raise
        assert not dispatch.faults
        assert ours == expected, level
