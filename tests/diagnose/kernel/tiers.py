import os
from dataclasses import replace
from unittest import mock

from lanescope.diagnose.findings import unchecked
from lanescope.diagnose.kernel.findings import kernel_findings
from lanescope.sim import simulator
from lanescope.sim.launch.simulate import simulate


def outline(trace):
    return [
        sorted(
            (
                each.kind,
                tuple(sorted(each.lines)),
                each.severity,
                each.confidence,
                each.buffer or "",
            )
            for each in kernel_findings(replace(trace, dispatches=[dispatch]))
            if each.kind != "atomic-contention"  # How long lanes spin depends on the order.
        )
        for dispatch in trace.dispatches
    ]


def _redundant(findings):
    return {each for each in findings if each[0] == "redundant-store"}


def check_summaries(launch, recorded):
    """Gives the launch's trace under `by-group`, whose findings must be those of the other."""
    theirs = outline(recorded)
    for engine in ("numpy", "compiled"):
        with mock.patch.dict(os.environ, LANESCOPE_ENGINE=engine):
            trace = simulate(replace(launch, schedule="by-group"))
            for dispatch, ours, expected in zip(
                trace.dispatches, outline(trace), theirs, strict=True
            ):
                if ours != expected and any(each[0] == "data-race" for each in expected):
                    # What a racy kernel stores depends on the order, and so do these findings.
                    whole = simulator.full_record(dispatch)
                    assert set(expected) - set(ours) <= _redundant(expected)
                    (expected,) = outline(replace(trace, dispatches=[whole]))
                assert ours == expected, f"{ours} from {engine}, and not {expected}"
            assert unchecked(trace) == unchecked(recorded)
    assert all(each.summary or each.schedule == "lockstep" for each in trace.dispatches)
    assert not any("_full_record" in vars(each) for each in trace.dispatches)
    return trace
