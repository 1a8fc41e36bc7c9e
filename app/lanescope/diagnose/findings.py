"""All of a trace's findings. Each level's rules are imported only for a trace that has it."""

from lanescope.diagnose.finding import SERIALISATION_KINDS, Finding, in_order
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress, ignore_progress


def all_findings(trace: Trace, progress: Progress = ignore_progress) -> list[Finding]:
    """Errors first, then the largest saving. Safe to call off the window's thread."""
    found: list[Finding] = []
    if trace.source != Source.SIMULATED:
        from lanescope.diagnose.run.analysis import analysis_of
        from lanescope.diagnose.run.findings import run_findings

        share = 0.5 if trace.dispatches else 1
        found += run_findings(analysis_of(trace), lambda done: progress(done * share))
    if trace.dispatches:
        from lanescope.diagnose import kernel

        found += kernel.findings(trace)
    progress(1)
    return in_order(found)


def overlap_verdict(trace: Trace, findings: list[Finding]) -> str:
    """Why no finding says that kernels should overlap; empty if one does, or nothing is known."""
    if trace.source == Source.SIMULATED or any(f.kind in SERIALISATION_KINDS for f in findings):
        return ""
    from lanescope.diagnose.run.analysis import analysis_of
    from lanescope.diagnose.run.findings import why_no_overlap_is_advised

    return why_no_overlap_is_advised(analysis_of(trace))
