"""All of a trace's findings."""

from lanescope.diagnose.finding import Finding, in_order
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress


def all_findings(trace: Trace, progress: Progress = ignore_progress) -> list[Finding]:
    """Errors first, then the largest saving. Safe to call off the window's thread."""
    found: list[Finding] = []
    if trace.dispatches:
        from lanescope.diagnose import kernel

        found += kernel.findings(trace)
    progress(1)
    return in_order(found)


def overlap_verdict(trace: Trace, findings: list[Finding]) -> str:
    """Why no finding says that kernels should overlap; empty if one does, or nothing is known."""
    return ""
