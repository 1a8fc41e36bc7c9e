"""Kernels of our own, across the language, in the simulator and on Oclgrind and PoCL."""

import re
from pathlib import Path

import numpy as np
import pytest

from lanescope.sim.comparer.values import ulps_apart
from lanescope.sim.operations.accuracy import USUAL_ULPS
from tests.oracles.drivers import run_in_simulator, run_on_driver

KERNELS = Path(__file__).with_name("kernels")
ITEMS, ROWS = 64, 256
OUTPUTS = {"exact": np.uint64, "floats": np.float32, "doubles": np.float64}


def inputs():
    """Every pair of a few awkward values comes first, and then random ones."""
    random = np.random.default_rng(7)
    bits = random.integers(0, 2**64, (3, ITEMS), np.uint64)
    edges = np.array([0, 2**64 - 1, 2**63, 2**63 - 1, 0x80008080, 0x7FFF7F7F], np.uint64)
    bits[:2, :36] = np.reshape(np.meshgrid(edges, edges), (2, 36))
    bits[2, ::3] = np.resize(edges, 22)
    reals = random.normal(0, 1, (3, ITEMS)) * random.choice([0.5, 8], (3, ITEMS))
    edges = [0.0, -0.0, np.inf, np.nan, -2.5]
    reals[:2, :25] = np.reshape(np.meshgrid(edges, edges), (2, 25))
    reals[0, 25:31] = 0.5, 1, -1, 3.5, -np.inf, 300.5
    return {"bits": bits.tobytes(), "reals": reals.astype(np.float32).tobytes()}


def header(name, key):
    found = re.search(rf"^// {key}: (.*)", (KERNELS / f"{name}.cl").read_text(), re.MULTILINE)
    return found[1] if found else ""


def plan_of(name):
    buffers = inputs()
    buffers |= {key: np.zeros(ROWS * ITEMS, dtype).tobytes() for key, dtype in OUTPUTS.items()}
    buffers |= {"lines": bytes(4 * ROWS), "scratch": bytes(4096)}
    texts = [(KERNELS / file).read_text() for file in ("prelude.h", f"{name}.cl")]
    return {
        "source": "#line 1\n".join(texts),
        "options": header(name, "options") + " -w",
        "buffers": buffers,
        "dispatches": [("check", (8, 4, 2), (4, 2, 2), (3, 1, 2), [*buffers, 64])],
    }


def differences(ours, results):
    """Each driver has faults of its own, so where they disagree either will do."""
    lines = np.frombuffer(ours["lines"], np.uint32)
    for key, dtype in OUTPUTS.items():
        a, *others = (np.frombuffer(r[key], dtype).reshape(ROWS, ITEMS) for r in (ours, *results))
        unlike = [a != b if key == "exact" else ulps_apart(a, b) > USUAL_ULPS for b in others]
        wrong = np.all(unlike, axis=0)
        for row in np.flatnonzero(wrong.any(axis=1)):
            at = row, wrong[row].argmax()
            yield f"line {lines[row]}, row {row}, item {at[1]}: {a[at]}, not {others[0][at]}"


@pytest.mark.parametrize("name", sorted(path.stem for path in KERNELS.glob("*.cl")))
def test_values_equal_the_drivers(name, tmp_path):
    plan = plan_of(name)
    runs = [run_on_driver(driver, [plan], tmp_path) for driver in header(name, "oracles").split()]
    runs = runs or [([plan["buffers"]], "")]  # A kernel that checks itself reports only zeros.
    for level, device in (("-O0", "classroom"), ("-O2", "h100")):
        ours, (dispatch,) = run_in_simulator(plan, level, device)
        assert not dispatch.stopped
        assert not dispatch.faults
        assert np.count_nonzero(np.frombuffer(ours["lines"], np.uint32)) >= 15
        assert list(differences(ours, [buffers for (buffers,), _ in runs])) == [], level
        assert {printed for _, printed in runs} == {dispatch.printed}
