"""All of a trace's findings. Each level's rules are imported only for a trace that has it."""

from lanescope.diagnose.finding import SERIALISATION_KINDS, Finding, in_order
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress, ignore_progress, part_of
from lanescope.wording.units import counted

_MOST_NAMED = 8  # kernels


def all_findings(trace: Trace, progress: Progress = ignore_progress) -> list[Finding]:
    """Errors first, then the largest saving. Safe to call off the window's thread."""
    is_measured = trace.source != Source.SIMULATED
    levels = is_measured + bool(trace.dispatches)
    found: list[Finding] = []
    if is_measured:
        from lanescope.diagnose.run.findings import run_findings

        found += run_findings(trace, part_of(progress, 0, levels))
    if trace.dispatches:
        from lanescope.diagnose.kernel.findings import kernel_findings

        found += kernel_findings(trace, part_of(progress, levels - 1, levels))
    progress(1)
    return in_order(found)


def overlap_verdict(trace: Trace, findings: list[Finding]) -> str:
    """Why no finding says that kernels should overlap; empty if one does, or nothing is known."""
    if trace.source == Source.SIMULATED or any(f.kind in SERIALISATION_KINDS for f in findings):
        return ""
    from lanescope.diagnose.run.findings import why_no_overlap_is_advised

    return why_no_overlap_is_advised(trace)


def unchecked(trace: Trace) -> str:
    """Says which kernels the findings do not look into, or not wholly; empty if there are none."""
    bare = [each for each in trace.captures if trace.dispatch_of(each.command) is None]
    in_part = sum(bool(each.stopped) or not each.has_every_group for each in trace.dispatches)
    sentences = []
    if bare:
        advice = "run `lanescope replay`, and then report on its output"
        if trace.dispatches or all(each.refusal for each in bare):
            names = list(dict.fromkeys(trace.command_name(each.command) for each in bare))
            advice = ", ".join(names[:_MOST_NAMED]) + (" and others" if names[_MOST_NAMED:] else "")
        launches = counted(len(bare), "captured launch was", "captured launches were")
        sentences.append(f"{launches} not checked for races or bad accesses: {advice}.")
    if in_part:
        launches = counted(in_part, "launch was", "launches were")
        sentences.append(f"{launches} simulated only in part, and the rest was not checked.")
    return " ".join(sentences)
