"""Where the time goes: by activity, by kernel, and by the line of the host's code."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from lanescope.diagnose.summary import covered_ns
from lanescope.diagnose.totals import Totals, clipped, totals
from lanescope.trace.api_trace import NO_TIME, CallKind, CommandFlag, CommandKind
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.joins import distinct_rows, follow
from lanescope.trace.model import Trace
from lanescope.trace.stacks import HostLine
from lanescope.trace.table import NONE

TimeRange = tuple[int, int]

ACTIVITIES = {
    "kernels": "Kernels",
    "transfers": "Transfers",
    "building": "Building",
    "allocating": "Allocating",
    "waits": "Waiting, device idle",
    "host": "The host's own work",
}
"""By key in JSON. An instant counts for the first that is going on, so they add up to the whole."""

_KERNEL_KEYS = ("name", "label", "launches", "time_ns", "share")  # in JSON
_CALLS = {
    "building": (CallKind.BUILD,),
    "allocating": (CallKind.ALLOCATE, CallKind.RELEASE),
    "waits": (CallKind.FINISH, CallKind.WAIT),
}


@dataclass
class KernelTime:
    name: str
    label: str  # to show: short, and with its program where several have the name
    launches: int
    time_ns: int
    share: float  # of all kernels' time
    code: int  # tells its program from others that have the name
    host: HostLine | None = None  # the line whose launches of it took longest
    lines: int = 0  # how many launch it


@dataclass
class CallSite:
    host: HostLine
    calls: int
    call_ns: int  # that the host spent in them, less any that it spent waiting for the device
    device_ns: int  # in which any command that they enqueued was running
    mostly: str  # the name of the kernel, transfer or call that took longest

    @property
    def time_ns(self) -> int:
        return self.call_ns + self.device_ns


@dataclass
class Profile:
    from_ns: int
    to_ns: int
    activities_ns: dict[str, int]
    kernels: list[KernelTime]  # by falling time, as are the call sites
    call_sites: list[CallSite]

    @property
    def total_ns(self) -> int:
        return self.to_ns - self.from_ns

    @property
    def busy_ns(self) -> int:
        """What findings are weighed against: a longer run would outgrow building and start-up."""
        return self.activities_ns["kernels"] + self.activities_ns["transfers"]

    @property
    def ranked_activities(self) -> list[tuple[str, int]]:
        """Those that took any time, by falling time."""
        return sorted((each for each in self.activities_ns.items() if each[1]), key=lambda a: -a[1])

    def to_json(self) -> dict[str, Any]:
        time = {f"{key}_ns": ns for key, ns in self.activities_ns.items()}
        sites = [asdict(each) | {"host": each.host._asdict()} for each in self.call_sites]
        return {
            "time": {"from_ns": self.from_ns, "to_ns": self.to_ns, **time},
            "kernels": [
                {key: value for key, value in asdict(each).items() if key in _KERNEL_KEYS}
                for each in self.kernels
            ],
            "call_sites": sites,
        }


def profile(trace: Trace, time_range: TimeRange | None = None) -> Profile:
    """Of the whole run, from its first call to its last, or of the part of it in a range."""
    commands, calls = trace.commands, trace.calls
    ran = commands.ran() & commands.timed()
    returned = (calls.start_ns != NO_TIME) & (calls.end_ns != NO_TIME)
    first_ns, last_ns = _extent(trace, ran, returned, time_range)

    def times(table: Any, chosen: Bools) -> tuple[Ints, Ints]:
        start_ns = np.where(chosen, table.start_ns, first_ns).clip(first_ns, last_ns)
        return start_ns, np.where(chosen, table.end_ns, first_ns).clip(start_ns, last_ns)

    command_times, call_times = times(commands, ran), times(calls, returned)
    is_kernel = commands.kind == int(CommandKind.KERNEL)
    parts = {"kernels": (command_times, ran & is_kernel), "transfers": (command_times, ~is_kernel)}
    parts |= {key: (call_times, calls_of(trace, key)) for key in _CALLS}
    start_ns = end_ns = np.empty(0, np.int64)
    activities_ns: dict[str, int] = {}
    for key, ((starts, ends), chosen) in parts.items():
        activities_ns[key] = 0
        if (chosen := chosen & (ends > starts)).any():
            start_ns, end_ns = np.append(start_ns, starts[chosen]), np.append(end_ns, ends[chosen])
            activities_ns[key] = covered_ns(start_ns, end_ns) - sum(activities_ns.values())
    activities_ns["host"] = last_ns - first_ns - sum(activities_ns.values())
    sites = _call_sites(trace, command_times, call_times) if len(trace.frames) else []
    return Profile(first_ns, last_ns, activities_ns, _kernels(clipped(trace, time_range)), sites)


def calls_of(trace: Trace, activity: str) -> Bools:
    """A call that blocks until its command has ended is a wait."""
    chosen = np.isin(trace.calls.kind, _CALLS.get(activity, ()))
    if activity == "waits":
        blocking = trace.commands.call[trace.commands.has(CommandFlag.BLOCKING)]
        chosen[blocking[blocking != NONE]] = True
    return chosen


def _extent(trace: Trace, ran: Bools, returned: Bools, time_range: TimeRange | None) -> TimeRange:
    commands, calls = trace.commands, trace.calls
    starts = [each for each in (commands.start_ns[ran], calls.start_ns[returned]) if len(each)]
    ends = [each for each in (commands.end_ns[ran], calls.end_ns[returned]) if len(each)]
    first_ns = min((int(each.min()) for each in starts), default=0)
    last_ns = max([first_ns, *(int(each.max()) for each in ends)])
    low_ns, high_ns = np.clip(time_range or (first_ns, last_ns), first_ns, last_ns).tolist()
    return low_ns, high_ns


def _kernels(trace: Trace) -> list[KernelTime]:
    each = totals(trace)
    rows = np.flatnonzero(each.is_kernel)
    rows = rows[np.argsort(-each.total_ns[rows], kind="stable")]
    whole_ns = max(int(each.total_ns[rows].sum()), 1)
    hosts = _launching_lines(trace, each) if len(trace.frames) else {}
    return [
        KernelTime(
            each.names[row],
            each.labels[row],
            int(each.count[row]),
            ns,
            ns / whole_ns,
            each.codes[row],
            *hosts.get(row, (None, 0)),
        )
        for row, ns in zip(rows.tolist(), each.total_ns[rows].tolist(), strict=True)
    ]


def _sites(trace: Trace) -> tuple[Ints, Ints]:
    """A frame for each distinct line, and for each call the user's line among those, or NONE."""
    frames = trace.frames
    firsts, site_of_frame = distinct_rows(frames.file, frames.line, frames.function, frames.module)
    return firsts, follow(follow(trace.calls.frame, trace.own_frames), site_of_frame)


def _launching_lines(trace: Trace, each: Totals) -> dict[int, tuple[HostLine, int]]:
    """By row: the line that accounts for most of its time, and the number of its lines."""
    frames, site_of_call = _sites(trace)
    site = follow(trace.origin_calls[each.commands], site_of_call)
    known = site != NONE
    rows, site, commands = each.rows[known], site[known], each.commands[known]
    firsts, pair = distinct_rows(rows, site)
    spent_ns = np.bincount(
        pair, trace.commands.end_ns[commands] - trace.commands.start_ns[commands]
    )
    firsts, counts = firsts[np.argsort(spent_ns, kind="stable")], np.bincount(rows[firsts])
    most = dict(zip(rows[firsts].tolist(), frames[site[firsts]].tolist(), strict=True))
    return {row: (trace.host_line(frame), int(counts[row])) for row, frame in most.items()}


def _call_sites(
    trace: Trace, command_times: tuple[Ints, Ints], call_times: tuple[Ints, Ints]
) -> list[CallSite]:
    from lanescope.diagnose.queues.intervals import IntervalSet

    calls, commands = trace.calls, trace.commands
    firsts, site = _sites(trace)
    call_ns, device_ns = (end - start for start, end in (call_times, command_times))
    made = call_ns > 0
    # A wait's time is the commands' own, which count where they were enqueued.
    blocks = ~np.isin(calls.kind, (*_CALLS["building"], *_CALLS["allocating"]))
    call_ns -= IntervalSet(*command_times).within(*call_times) * blocks

    sites = np.append(site, follow(trace.origin_calls, site))
    names, spent_ns = np.append(calls.name, commands.name), np.append(call_ns, device_ns)
    known, is_call = sites != NONE, np.arange(len(sites)) < len(calls)

    def summed(chosen: Bools, weights: Ints | None = None) -> list[int]:
        chosen = chosen & known
        weights = None if weights is None else weights[chosen]
        return list(map(int, np.bincount(sites[chosen], weights, len(firsts))))

    rows, pair = distinct_rows(sites, names)
    rows = rows[np.argsort(np.bincount(pair, spent_ns), kind="stable")]
    mostly = dict(zip(sites[rows].tolist(), names[rows].tolist(), strict=True))
    counts = summed(np.append(made, np.zeros(len(commands), np.bool_)))
    running_ns = _covered_by_site(sites[~is_call], *command_times, len(firsts))
    figures = zip(counts, summed(is_call, spent_ns), running_ns, strict=True)
    found = [
        CallSite(trace.host_line(int(firsts[row])), *each, trace.name(mostly[row]))
        for row, each in enumerate(figures)
        if any(each)
    ]
    return sorted(found, key=lambda each: -each.time_ns)


def _covered_by_site(site: Ints, start_ns: Ints, end_ns: Ints, count: int) -> list[int]:
    order = np.argsort(site)
    by_site = np.split(order, np.searchsorted(site[order], np.arange(count)))[1:]
    return [covered_ns(start_ns[rows], end_ns[rows]) for rows in by_site]
