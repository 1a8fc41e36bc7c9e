from dataclasses import replace

from lanescope.diagnose.findings import unchecked
from lanescope.diagnose.kernel.findings import kernel_findings
from lanescope.sim.launch.simulate import simulate


def outline(trace):
    return [
        sorted(
            (each.kind, sorted(each.lines), each.severity, each.confidence, each.buffer or "")
            for each in kernel_findings(replace(trace, dispatches=[dispatch]))
        )
        for dispatch in trace.dispatches
    ]


def check_summaries(launch, recorded):
    """Gives the launch's trace under `by-group`, whose findings must be those of the other."""
    trace = simulate(replace(launch, schedule="by-group"))
    ours, theirs = outline(trace), outline(recorded)
    assert ours == theirs, f"{ours} from summaries, and {theirs} from full records"
    assert unchecked(trace) == unchecked(recorded)
    assert all(each.summary or each.schedule == "lockstep" for each in trace.dispatches)
    assert not any("_full_record" in vars(each) for each in trace.dispatches)
    return trace
