"""Chooses the engine."""

from lanescope.sim.engine import Engine, Work


def engine_for(work: Work) -> Engine:
    from lanescope.sim.batches.engine import NumpyEngine

    return NumpyEngine()
