"""A kernel's cost in words, the same in the window, the terminal and a notebook."""

from lanescope.diagnose.cost.kernel import KernelCost, saved_share
from lanescope.diagnose.cost.lines import LineCost
from lanescope.diagnose.cost.versions import Difference
from lanescope.diagnose.finding import Finding
from lanescope.evidence.cost import Limit
from lanescope.sim.cost.roofline import Roofline
from lanescope.wording.cost import limit_words
from lanescope.wording.units import amount, counted, duration, percentage


def limit_name(kernel: KernelCost, limit: Limit | None = None) -> str:
    """By default, of the one that bounds it."""
    return limit_words(limit or kernel.cost.bound_by, kernel.dialect).title


def model_standing(kernel: KernelCost) -> str:
    return "checked against hardware" if kernel.cost.is_checked else "not checked against hardware"


def measured_time(kernel: KernelCost) -> str:
    if (measured := kernel.measured) is None:
        return ""
    capturing = ", while capturing" if measured.is_disturbed else ""
    return f"{duration(measured.time_ns)} measured on {measured.device}{capturing}"


def doubts(kernel: KernelCost) -> str:
    """What to know before believing its time; errors come first."""
    dispatch, said = kernel.dispatch, []
    if errors := kernel.errors:
        said.append(f"It has {counted(len(errors), 'error')}: {errors[0].title}.")
    if kernel.measured and kernel.measured.is_wrong:
        said.append(f"Its output on {kernel.measured.device} differs: `rerun` says where.")
    if dispatch.stopped:
        said.append(f"It did not run to its end, so this is a part of it: {dispatch.stopped}.")
    elif not kernel.is_whole:
        groups = counted(dispatch.geometry.group_count, kernel.dialect.work_group)
        said.append(f"The modelled time is of {len(dispatch.residency):,} of its {groups}.")
    return " ".join(said)


def saving(finding: Finding) -> str:
    if (share := saved_share(finding)) is None:
        return ""
    return f"saves {percentage(share) if share else 'nothing'}"


def line_remark(kernel: KernelCost, line: LineCost) -> str:
    """What is wasteful about a line, by its counters."""
    metrics, said = line.metrics, []
    sectors = metrics.global_load_sectors + metrics.global_store_sectors
    if sectors >= 2 * metrics.fewest_sectors > 0:
        said.append(f"{sectors / metrics.fewest_sectors:.2g}× the sectors")
    if metrics.bank_conflicts:
        said.append(f"{amount(metrics.bank_conflicts)} conflicts")
    if (active := percentage(metrics.simt_efficiency)) != "100%":
        said.append(f"{active} active")
    return ", ".join([limit_name(kernel, line.limit), *said])


def roofline_units(roofs: Roofline) -> tuple[str, str]:
    """Of work, and of its rate."""
    return ("FLOPs", "GFLOP/s") if roofs.counts_flops else ("instructions", "G instr./s")


def roofline_place(kernel: KernelCost) -> str:
    roofs = kernel.roofline
    work, rate = roofline_units(roofs)
    reached = f"It reaches {amount(roofs.rate)} {rate}, {percentage(roofs.rate / roofs.roof)} of it"
    if roofs.intensity is None:
        said = f"It moves no bytes to or from memory, so it is under the compute roof. {reached}"
    else:
        said = (
            f"{amount(roofs.intensity)} {work} for each byte of memory traffic put it under the "
            f"{'memory' if roofs.is_memory_bound else 'compute'} roof. {reached}"
        )
    if kernel.cost.bound_by == Limit.DRAM:
        return f"{said}."
    return f"{said}; its bound is {limit_name(kernel)}."


def speed(ratio: float) -> str:
    if round(ratio, 2) == 1:
        return "as fast as"
    factor = max(ratio, 1 / ratio)
    return f"{amount(factor)}× as {'fast' if ratio > 1 else 'slow'} as"


def verdict(difference: Difference) -> str:
    """Such as '3× as fast as naive (measured: 2.9×)'."""
    name, ratio, measured = difference.before.name, difference.speedup, difference.measured_speedup
    if ratio is None:
        return f"Not comparable with {name}"
    said = f"{speed(ratio)} {name}"
    if measured is not None:
        said += f" (measured: {speed(measured).removesuffix(' as')})"
    return said[0].upper() + said[1:]


def reason(difference: Difference) -> str:
    """Which limit parts the two, and the counters and findings behind it."""
    if difference.speedup is None or round(difference.speedup, 2) == 1:
        return ""
    before, after, limit = difference.before.kernel, difference.after.kernel, difference.limit
    was, now = (duration(each.cost.limits.get(limit, 0)) for each in (before, after))
    said = f"Its time for {limit_name(after, limit)} goes from {was} to {now}"
    changes = [
        f"{each.title(after.dialect)} {each.show(before.counters[each.key])} → "
        f"{each.show(after.counters[each.key])}"
        for each in difference.counters
    ]
    said += f": {', '.join(changes)}." if changes else "."
    if waste := difference.waste:
        titles = "; ".join(dict.fromkeys(each.title for each in waste[:2]))
        said += f" {'Gone' if difference.speedup > 1 else 'New'}: {titles}."
    if before.dispatch.device != after.dispatch.device:
        said += " The two are modelled on different devices."
    return said
