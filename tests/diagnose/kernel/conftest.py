"""Every kernel that a test here simulates must give the same findings from a summary."""

import pytest

from lanescope.sim.launch.simulate import simulate
from tests.diagnose.kernel.tiers import check_summaries
from tests.replay import kernels


@pytest.fixture(autouse=True)
def in_both_tiers(monkeypatch):
    def simulate_and_check(launch):
        trace = simulate(launch)
        if launch.schedule == "lockstep" and launch.max_steps is None:
            check_summaries(launch, trace)
        return trace

    monkeypatch.setattr(kernels, "simulate", simulate_and_check)
