"""`low-occupancy`: a unit holds too few work-items to hide the time that their loads take."""

from bisect import bisect_left
from collections.abc import Callable, Iterator

from lanescope.devices.occupancy import occupancy
from lanescope.diagnose.finding import Severity
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.machine import theoretical_occupancy
from lanescope.wording.units import counted, size

_LOW = 0.5
_SUBGROUPS_OF_WORK = 8  # with less work than this, the size of its groups hardly matters


def find(subject: Subject) -> Iterator[Finding]:
    dispatch, geometry, device = subject.dispatch, subject.geometry, subject.device
    share, fit = theoretical_occupancy(dispatch), dispatch.groups_per_unit
    filled = geometry.group_size / geometry.lanes_per_group  # of the lanes of its subgroups
    costs_time = geometry.group_count > fit * dispatch.units  # some work-groups wait for a slot
    unhindered = occupancy(device, geometry.group_size, 0, 0)
    proven = True

    if share <= _LOW and fit < unhindered.groups_per_unit:
        cause, fix = _resources(subject)
        proven = "local-memory" in dispatch.limited_by or not dispatch.registers_estimated
    elif share * filled <= _LOW and (costs_time or _wastes_lanes(subject, filled)):
        costs_time = True
        cause = f"Its work-groups have only {counted(geometry.group_size, 'work-item')}"
        if filled < 1:
            cause += f", which leaves {1 - filled:.0%} of the lanes of their subgroups unused"
        enough = -(-device.max_subgroups_per_unit // device.max_groups_per_unit) * geometry.width
        fix = f"Use work-groups of {enough} work-items or more, in multiples of {geometry.width}."
    else:
        return
    if not costs_time:
        cause += ". This launch fits all at once, but a larger one would wait for slots"
    yield subject.finding(
        "low-occupancy",
        Severity.WARNING if costs_time else Severity.NOTE,
        f"Occupancy is {share:.0%}" if filled > _LOW else "Work-groups leave lanes unused",
        f"A unit of {device.name} holds {counted(fit, 'work-group')} of {dispatch.kernel}, "
        f"{share:.0%} of the subgroups that it could switch between while loads are under way. "
        f"{cause}.",
        fix,
        step=min(1, dispatch.step_count),
        proven=proven,
        rests_on_group_size=True,
        details={"occupancy": share, "groups_per_unit": fit, "limited_by": dispatch.limited_by},
    )


def _wastes_lanes(subject: Subject, filled: float) -> bool:
    return (
        filled <= _LOW
        and subject.geometry.item_count >= _SUBGROUPS_OF_WORK * subject.geometry.width
    )


def _resources(subject: Subject) -> tuple[str, str]:
    """What holds the work-groups back, and how much of it would let one more in."""
    dispatch, device, items = subject.dispatch, subject.device, subject.geometry.group_size
    more = dispatch.groups_per_unit + 1
    causes, fixes = [], []

    def most(used: int, fits: Callable[[int], int]) -> int:
        """The largest amount below `used` at which `more` work-groups fit."""
        return bisect_left(range(used), True, key=lambda amount: fits(amount) < more) - 1

    if "local-memory" in dispatch.limited_by:
        used = dispatch.local_bytes
        allowed = most(used, lambda amount: occupancy(device, items, 0, amount).groups_per_unit)
        causes.append(
            f"Each takes {used:,} bytes of the unit's {size(device.local_bytes_per_unit)} of "
            "local memory"
        )
        fixes.append(
            f"Use {used - allowed:,} fewer bytes of local memory: at {allowed:,} bytes, {more} "
            "work-groups fit. The local variables of all that the kernel calls count too."
        )
    if "registers" in dispatch.limited_by:
        used = dispatch.registers
        allowed = most(used, lambda amount: occupancy(device, items, amount, 0).groups_per_unit)
        about = "an estimated " if dispatch.registers_estimated else ""
        causes.append(f"Each work-item takes {about}{used} registers")
        fixes.append(
            f"Keep fewer values live, or unroll less: at {allowed} registers, {more} work-groups "
            "fit."
        )
        if dispatch.registers_estimated:
            fixes.append("Give your compiler's count to be sure.")
    return ". ".join(causes), " ".join(fixes)
