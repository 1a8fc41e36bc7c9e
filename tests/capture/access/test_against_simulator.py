"""The analysis may say too much, and never too little. LANESCOPE_SEEDS=100 tries more kernels."""

import os

import numpy as np
import pytest

from lanescope.spirv.compilers import compile_program
from lanescope.trace.errors import InputError
from tests.capture.access.generator import PRELUDE, Generator
from tests.capture.access.support import Launch, compared
from tests.capture.support import needs_compiler
from tests.oracles import test_coverage, test_generated

pytestmark = needs_compiler
SEEDS = int(os.environ.get("LANESCOPE_SEEDS", 3))
KERNELS, LAUNCHES = 12, 4  # of each seed, and of each kernel


def results_of(seed, plain, level):
    """For the two buffers that the kernels index, wherever anything may be touched."""
    generator = Generator(seed, plain)
    sources = [generator.kernel(f"k{number}") for number in range(KERNELS)]
    try:
        module = compile_program(PRELUDE + "".join(sources), "k.cl", f"-w {level}")
    except InputError as error:
        assert "llvm-spirv cannot translate k.cl at -O2" in str(error)
        return
    for number, source in enumerate(sources):
        launches = [generator.launch() for _ in range(LAUNCHES)]
        try:
            results = compared(module, f"k{number}", launches, plain or number % 4 > 0)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{source}") from None
        yield from (each for key, each in results.items() if key[1] < 2 and each.may.any())


def hull(marks):
    return np.flatnonzero(marks)[[0, -1]].tolist() if marks.any() else []


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(("plain", "least"), [(True, (0.9, 0.85, 0.85)), (False, (0.3, 0.2, 0.2))])
def test_generated_kernels(plain, least, level):
    results = [each for seed in range(SEEDS) for each in results_of(seed, plain, level)]
    shares = np.mean(
        [
            (hull(may) == hull(touched), (may == touched).all(), (must == touched).all())
            for may, must, touched in results
        ],
        axis=0,
    )
    print(f"of {len(results)}, exact ends, may and must: {shares.round(2)}")
    assert len(results) > 20 * SEEDS and (shares >= least).all()


def compare_plan(plan, level):
    module = compile_program(plan["source"], "test.cl", f"{plan['options']} {level}")
    ((name, *geometry, arguments),) = plan["dispatches"]
    buffers = {key: np.frombuffer(data, np.uint8) for key, data in plan["buffers"].items()}
    launch = Launch(*geometry, [buffers.get(each, each) for each in arguments])
    return compared(module, name, [launch])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", sorted(path.stem for path in test_coverage.KERNELS.glob("*.cl")))
def test_the_oracles_kernels(name, level):
    results = compare_plan(test_coverage.plan_of(name), level).values()
    assert (
        sum(each.must.sum() for each in results) > sum(each.touched.sum() for each in results) / 2
    )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_oracles_generated_kernels(seed):
    results = compare_plan(test_generated.plan_of(seed), "-O0")
    assert [each.may.any() for each in results.values()] == [True, False, False, True]
