"""The commands and calls behind a row of a profile."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.profile import ACTIVITIES, CallSite, KernelTime, Profile, calls_of
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.stacks import HostLine
from lanescope.trace.table import NONE
from lanescope.wording.hosts import format_host

Subject = str | KernelTime | CallSite
"""An activity is given by its key."""


@dataclass(eq=False)
class Hotspot:
    subject: Subject
    title: str
    time_ns: int
    commands: Ints  # the longest first, as are the calls
    calls: Ints
    is_on_device: bool  # its commands took longer than its calls

    def main_call(self, trace: Trace) -> int:
        """The call whose stack speaks for it, or NONE."""
        if self.is_on_device:
            return int(trace.origin_calls[self.commands[0]])
        return int(self.calls[0]) if len(self.calls) else NONE


def hotspot(trace: Trace, profile: Profile, subject: Subject) -> Hotspot:
    """Within the profile's range of time."""
    is_kernel = trace.commands.kind == int(CommandKind.KERNEL)
    commands, calls = np.zeros_like(is_kernel), np.zeros(len(trace.calls), np.bool_)
    if isinstance(subject, KernelTime):
        title, time_ns = subject.label, subject.time_ns
        named = np.array([*(name == subject.name for name in trace.names), not subject.name])
        commands = is_kernel & named[trace.commands.name] & (trace.code_numbers == subject.code)
    elif isinstance(subject, CallSite):
        title, time_ns = format_host(*subject.host), subject.time_ns
        calls = calls_at(trace, subject.host)
        commands = follow(trace.origin_calls, calls, 0) == 1
    else:
        title, time_ns = ACTIVITIES[subject], profile.activities_ns[subject]
        commands = {"kernels": is_kernel, "transfers": ~is_kernel}.get(subject, commands)
        calls = calls_of(trace, subject)

    def longest_first(table: Any, chosen: Bools) -> Ints:
        inside = (table.start_ns < profile.to_ns) & (table.end_ns > profile.from_ns)
        rows = np.flatnonzero(chosen & inside)
        return rows[np.argsort(table.start_ns[rows] - table.end_ns[rows], kind="stable")]

    ran = longest_first(trace.commands, commands & trace.commands.ran() & trace.commands.timed())
    in_calls = isinstance(subject, CallSite) and subject.call_ns > subject.device_ns
    made = longest_first(trace.calls, calls)
    return Hotspot(subject, title, time_ns, ran, made, bool(len(ran)) and not in_calls)


def calls_at(trace: Trace, host: HostLine) -> Bools:
    """Which calls that line of the user's made."""
    frames = trace.frames
    is_there = frames.is_own & (frames.line == (host.line or 0))
    is_there[is_there] = [trace.host_line(row) == host for row in np.flatnonzero(is_there).tolist()]
    return follow(follow(trace.calls.frame, trace.own_frames), is_there, 0).astype(np.bool_)


def blamed_call(trace: Trace, finding: Finding) -> int:
    """The first that its `host` made, or else its first; NONE if it has none."""
    commands, calls = np.asarray(finding.commands, np.int64), np.asarray(finding.calls, np.int64)
    blamed = np.append(calls, trace.origin_calls[commands])
    if finding.host:
        blamed = blamed[follow(blamed, calls_at(trace, finding.host), 0) == 1]
    return int(blamed[0]) if len(blamed) else NONE
