"""The part of a report that says where the time goes."""

from typing import NamedTuple

from lanescope.cli.prose import BOLD, DIM, styled
from lanescope.cli.terminal import printable
from lanescope.diagnose.profile import ACTIVITIES, KernelTime, Profile
from lanescope.diagnose.steady import SteadyState
from lanescope.diagnose.thresholds import SLIGHT_SHARE
from lanescope.wording.hosts import format_host, format_place
from lanescope.wording.names import short
from lanescope.wording.units import counted, duration, percentage

_ROWS = 5
_BAR = 20


class _Row(NamedTuple):
    time_ns: int
    share: float
    text: str


def print_time(profile: Profile, is_whole: bool, loop: SteadyState | None, in_full: bool) -> None:
    """`loop` is the trace's steady state, whether or not the profile is of it."""
    extent = "first call to last"
    if loop and loop.time_range == (profile.from_ns, profile.to_ns):
        extent = loop.extent
    elif not is_whole:
        extent = f"{duration(profile.from_ns)} to {duration(profile.to_ns)}"
    whole_ns = profile.total_ns
    activities = [
        _Row(ns, ns / whole_ns, f"{ACTIVITIES[key]:<22}{'#' * round(_BAR * ns / whole_ns)}")
        for key, ns in profile.ranked_activities
    ]
    kernels = [_Row(each.time_ns, each.share, _kernel(each)) for each in profile.kernels]
    sites = [
        _Row(s.time_ns, s.time_ns / whole_ns, f"{format_host(*s.host)}: {short(s.mostly)}")
        for s in profile.call_sites
    ]
    _table("Where the time goes", f"{duration(whole_ns)}, {extent}; measured", activities, in_full)
    _table("Kernels", "share of kernel time", kernels, in_full)
    _table("Your lines", "their calls, and the commands that those enqueue", sites, in_full)
    if loop and is_whole:
        lasted = duration(loop.to_ns - loop.from_ns)
        print(styled(f"  --steady gives the main loop alone: {lasted}, in {loop.extent}.", DIM))


def _kernel(kernel: KernelTime) -> str:
    text = f"{kernel.label}, {counted(kernel.launches, 'launch', 'launches')}"
    if kernel.host:
        text += f" from {format_place(*kernel.host)}"
    return text + (f" and {counted(kernel.lines - 1, 'other line')}" if kernel.lines > 1 else "")


def _table(title: str, remark: str, rows: list[_Row], in_full: bool) -> None:
    if not rows:
        return
    print(f"\n{styled(title, BOLD)} {styled(f'({remark})', DIM)}")
    told = max(sum(each.share >= SLIGHT_SHARE for each in rows[:_ROWS]), 1)
    told = len(rows) if in_full or len(rows) == told + 1 else told  # a last one needs no more room
    for time_ns, share, text in rows[:told]:
        print(f"  {duration(time_ns):>8} {percentage(share):>4}  {printable(text)}".rstrip())
    if rest := rows[told:]:
        time_ns, share = sum(each.time_ns for each in rest), sum(each.share for each in rest)
        print(f"  {duration(time_ns):>8} {percentage(share):>4}  {len(rest):,} more")
