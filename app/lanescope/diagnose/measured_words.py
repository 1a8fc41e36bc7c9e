"""What probes measured, in sentences. Each is empty where there is nothing to say."""

from collections.abc import Iterable

from lanescope.devices.occupancy import format_limits
from lanescope.diagnose.measured import Figures, measured_lines
from lanescope.replay.residency import Residency, residency_of
from lanescope.trace.measured import ProbedRun
from lanescope.trace.verdict import Agreement
from lanescope.wording import render
from lanescope.wording.phrases import sentence
from lanescope.wording.units import counted, duration, percentage

_OUTPUTS = {
    Agreement.DIFFERENT: "The output changed with probes, so do not trust these figures: a race "
    "can cause that.",
    None: "Its output varies without probes too, so their effect on it cannot be told.",
    Agreement.WITHIN_TOLERANCE: "The output changed only within tolerance.",
    Agreement.IDENTICAL: "The output is the same, byte for byte.",
}
"""The worst first."""


def joined(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def all_about(figures: Figures) -> dict[str, str]:
    """By topic. What ran together is told once, with the first of its launches."""
    measured = figures.measured
    residency = residency_of(figures.trace, measured.command)
    if residency is None or residency.launches[0] is not measured:
        said = {"Residency": not_timed(figures)}
    else:
        said = {"Together": sharing(residency), "Residency": use_of_units(residency, figures)}
    return said | {
        "Registers": registers(figures),
        "Lanes": joined([lanes(figures), _worst_line(figures)]),
        "Probes": probes(figures),
    }


def sharing(residency: Residency) -> str:
    if (count := len(residency.launches)) == 1:
        failure = residency.launches[0].together_failure
        why = failure and sentence(render(failure).message)
        return f"It could not be run with those that it might overlap: {why}" if why else ""
    most, overlap_ns = residency.launches_at_once
    head = f"These {count} launches were rerun together, queued as recorded"
    if most == 1:
        return f"{head}, and never shared the device: each ran only once another had ended."
    share, shared = percentage(overlap_ns / residency.span_ns), len(residency.shared_units)
    units = f"{counted(shared, 'compute unit')} held several" if shared else "no unit held two"
    return f"{head}, and shared the device for {share} of the time, up to {most} at once; {units}."


def use_of_units(residency: Residency, figures: Figures) -> str:
    span_ns, used = residency.span_ns, len(residency.used_units)
    logged, launched = len(residency.unit), sum(each.group_count for each in residency.launches)
    groups = counted(logged, "work-group")
    units = f"all {used:,}" if used == residency.units else f"{used:,} of the {residency.units:,}"
    fit, most = figures.fit(figures.measured.timing.registers), f"{residency.peak:,} on one"
    if fit and len(residency.launches) == 1 and residency.peak > fit.groups_per_unit:
        most += f" ({fit.groups_per_unit} fit whole; subgroups that end make room)"
    said = (
        f"{groups if logged == launched else f'The first {groups}, of {launched:,},'} took "
        f"{duration(span_ns)} on {units} compute units, with at most {most}. "
        f"Units were idle for {percentage(residency.idle_share)} of their time."
    )
    if not has_tail(residency):
        return said
    tail_ns = span_ns - residency.tail_from_ns
    share = percentage(tail_ns / span_ns)
    return f"{said} The tail, once a unit has run out of work, is {duration(tail_ns)} ({share})."


def has_tail(residency: Residency) -> bool:
    """Of a launch that is cut short, or of several, the last stretch tells nothing."""
    (first, *others) = residency.launches
    return not others and first.group_count == len(first.groups) and len(residency.used_units) > 1


def not_timed(figures: Figures) -> str:
    return _failure("Work-groups were not timed", figures.measured.timing)


def registers(figures: Figures) -> str:
    own, probed = figures.registers, figures.measured.timing.registers
    if (fit := figures.fit(own)) is None or not probed:
        return f"{counted(own, 'register')}." if own else ""
    said = (
        f"With its {counted(own, 'register')}, a unit has room for "
        f"{counted(fit.groups_per_unit, 'work-group')} (calculated; limited by "
        f"{format_limits(fit.limited_by)})."
    )
    same = f"With timing probes it has {probed}, and the same room."
    return f"{said} {change_of_residency(figures) or same}"


def change_of_residency(figures: Figures) -> str:
    probed = figures.measured.timing.registers
    fit, probed_fit = figures.fit(figures.registers), figures.fit(probed)
    if not (fit and probed_fit) or fit.groups_per_unit == probed_fit.groups_per_unit:
        return ""
    return (
        f"Timing probes change its residency: with them it has {probed} registers, and room for "
        f"{probed_fit.groups_per_unit}, not {fit.groups_per_unit}."
    )


def lanes(figures: Figures) -> str:
    if figures.active is None:
        return _failure("Lanes were not counted", figures.measured.counting)
    simulated = figures.simulated_active
    beside = "" if simulated is None else f", and {simulated:.0%} in the simulator"
    return f"{figures.active:.0%} of lanes were active on the device{beside}."


def _worst_line(figures: Figures) -> str:
    lines = measured_lines(figures.trace, figures.measured.command)
    worst = max(lines, key=lambda each: each.issued * (1 - each.active), default=None)
    if worst is None or not worst.issued or percentage(worst.active) == percentage(1):
        return ""
    file = f" of {worst.file}" if len({each.file for each in lines}) > 1 else ""
    return f"Line {worst.line}{file} lost the most, with {percentage(worst.active)} active."


def probes(figures: Figures) -> str:
    runs = {"timing": figures.measured.timing, "counting": figures.measured.counting}
    ran = {name: run for name, run in runs.items() if run.failure is None}
    if not ran:
        return ""
    costs = [f"{cost:.2f}× with {n}" for n, run in ran.items() if (cost := figures.cost(run))]
    plain = duration(figures.measured.duration_ns)
    took = f"It took {plain} with no probes, {' and '.join(costs)} probes." if costs else ""
    outputs = {run.output for run in ran.values()}
    return joined([took, next(text for each, text in _OUTPUTS.items() if each in outputs)])


def _failure(what: str, run: ProbedRun) -> str:
    return f"{what}: {sentence(render(run.failure).message)}" if run.failure else ""
