"""The part of a report that says where the time goes."""

from lanescope.cli.prose import BOLD, DIM, styled
from lanescope.cli.terminal import printable
from lanescope.diagnose.profile import ACTIVITIES, Profile
from lanescope.diagnose.steady import SteadyState
from lanescope.wording.hosts import format_host
from lanescope.wording.names import short
from lanescope.wording.units import counted, duration, percentage

_ROWS = 5
_BAR = 20


def print_time(profile: Profile, is_whole: bool, steady: SteadyState | None, in_full: bool) -> None:
    extent = "first call to last"
    if steady:
        extent = steady.extent
    elif not is_whole:
        extent = f"{duration(profile.from_ns)} to {duration(profile.to_ns)}"
    _heading("Where the time goes", f"{duration(profile.total_ns)}, {extent}; measured")
    for key, ns in profile.ranked_activities:
        share = ns / profile.total_ns
        _row(ns, share, f"{ACTIVITIES[key]:<29}{'#' * round(_BAR * share)}")

    most = None if in_full else _ROWS
    if kernels := profile.kernels:
        _heading("Kernels", "share of kernel time")
        for kernel in kernels[:most]:
            launches = counted(kernel.launches, "launch", "launches")
            _row(kernel.time_ns, kernel.share, f"{kernel.label}, {launches}")
        _rest([each.time_ns for each in kernels[most or len(kernels) :]])
    if sites := profile.call_sites:
        _heading("Your lines", "their calls, and the commands that those enqueue")
        for site in sites[:most]:
            what = f"{format_host(*site.host)}: {short(site.mostly)}"
            _row(site.time_ns, site.time_ns / profile.total_ns, what)
        _rest([each.time_ns for each in sites[most or len(sites) :]])


def _heading(title: str, remark: str) -> None:
    print(f"\n{styled(title, BOLD)} {styled(f'({remark})', DIM)}")


def _row(time_ns: int, share: float, text: str) -> None:
    print(f"  {duration(time_ns):>8} {percentage(share):>4}  {printable(text)}".rstrip())


def _rest(times_ns: list[int]) -> None:
    if times_ns:
        print(f"  {duration(sum(times_ns)):>8}       {len(times_ns):,} more")
