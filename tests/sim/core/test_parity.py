"""The two engines agree. LANESCOPE_SEEDS=200 tries more generated kernels."""

import os
import random
from contextlib import suppress

import numpy as np
import pytest

from lanescope.sim import engine
from lanescope.sim.tiers import run_job
from lanescope.trace.errors import InputError
from tests.oracles import test_coverage, test_generated, test_glsl
from tests.oracles.drivers import run_in_simulator
from tests.sim.core.kernels import FAULTY, SOUND, SPINNING, job_of
from tests.sim.core.parity import engines_compared
from tests.sim.interpreter.branching import Kernel
from tests.sim.interpreter.support import run
from tests.sturdy.instructions import run_made_up

SEEDS = int(os.environ.get("LANESCOPE_SEEDS", 4))


@pytest.fixture(autouse=True)
def outcomes():
    with engines_compared() as found:
        yield found
    assert found


@pytest.mark.parametrize("name", sorted(path.stem for path in test_coverage.KERNELS.glob("*.cl")))
def test_the_oracles_kernels(name):
    for level, device in (("-O0", "classroom"), ("-O2", "h100")):
        run_in_simulator(test_coverage.plan_of(name), level, device, "by-group")


def test_the_oracles_shader(tmp_path):
    test_glsl.test_a_shader_computes_what_numpy_does(tmp_path)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_generated_arithmetic(seed):
    device = test_generated.DEVICES[seed % 3]
    run_in_simulator(test_generated.plan_of(100 + seed), "-O0", device, "by-group")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_generated_branches(seed):
    width = (3, 64, 32, 20, 1)[seed % 5]
    run(Kernel(seed).source, 150, 70, np.zeros(150, np.uint32), width=width, schedule="by-group")


def test_made_up_instructions_on_operands_of_any_type():
    for seed in range(200 * SEEDS):
        with suppress(InputError):
            run_made_up(random.Random(seed))


def simulate(body, width, **settings):
    return run_job(job_of(body, width=width, schedule="by-group", **settings))


@pytest.mark.parametrize("name", SOUND)
def test_sound_kernels(name, outcomes):
    simulate(SOUND[name], 8)
    simulate(SOUND[name], 32, device="h100")
    assert not any(each.faults or each.summary.witnesses.may_race.any() for each in outcomes)


@pytest.mark.parametrize("name", FAULTY)
def test_faults(name, outcomes):
    kind, body = FAULTY[name]
    simulate(body, 12)
    simulate(body, 32, halt_on_fault=True)
    assert all(kind in [fault.kind for fault in each.faults] for each in outcomes)


@pytest.mark.parametrize("device", ["classroom", "h100"])
@pytest.mark.parametrize("name", SPINNING)
def test_spinning(name, device):
    simulate(SPINNING[name], 16, device=device)


def test_work_items_that_are_switched_off():
    off = [(n, 0, 0) for n in (0, 9, *range(48, 96), 109)]
    simulate(SOUND["a sum"], 8, items_off=off)


@pytest.mark.parametrize("steps", [1, 30, 57, 333])
def test_a_budget_of_steps(steps, outcomes):
    simulate(SOUND["a sum"], 8, max_steps=steps)
    assert outcomes[0].summary.groups.steps.sum() == steps


@pytest.mark.parametrize("limit", ["GROUP_WORK", "DISPATCH_ISSUED"])
def test_the_default_budgets(limit, outcomes, monkeypatch):
    monkeypatch.setattr(engine, limit, 300)
    simulate(SOUND["a sum"], 8)
    assert outcomes[0].stop_reason
