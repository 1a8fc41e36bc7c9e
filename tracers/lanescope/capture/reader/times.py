"""When each command was queued and ran, on the host's clock, and what became of it."""

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader import metadata
from lanescope.capture.reader.clocks import align
from lanescope.capture.reader.ids import Ids, gather
from lanescope.capture.reader.log import LoggedFlag, Relation, StampFlag, has
from lanescope.capture.reader.submissions import Submissions, report
from lanescope.evidence import problems
from lanescope.trace.api_trace import NO_TIME, CommandFlag, CommandKind, Commands
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace


def read_times(trace: Trace, run: Submissions, devices: dict[int, metadata.Device]) -> Commands:
    """The trace's commands with their times, and with flags for those that have none to trust."""
    kinds, flags = trace.commands.kind, trace.commands.flags.astype(np.int64)
    logged = run.log.records["stamps"][::-1]  # the first sighting is the tightest
    # A command may be logged as ended before its stamps are read.
    logged = logged[np.argsort(has(logged, StampFlag.HAS_RUN), kind="stable")]
    rows = Ids(logged["command"]).rows(run.commands["id"])
    stamps, calls = gather(logged, rows), run.calls[run.call_rows]
    times = {name: np.full(len(rows), NO_TIME) for name in ("submitted_ns", "start_ns", "end_ns")}
    times["queued_ns"] = calls["start_ns"].copy()
    owners = follow(trace.commands.queue, np.array([queue.device for queue in trace.queues]))
    samples, ran = run.log.records["clocks"], has(stamps, StampFlag.HAS_RUN)
    is_work = kinds <= CommandKind.UNMAP
    # NVIDIA's barriers have stamps of 0.
    ran &= (stamps["started"] != 0) | is_work
    by_host = kinds == CommandKind.HOST_EVENT
    releases = calls["start_ns"][by_host]
    earliest = _earliest_starts(run, calls["start_ns"], by_host)
    for index, (device_id, device) in enumerate(devices.items()):
        if not len(own := np.flatnonzero(ran & (owners == index))):
            continue
        own_samples = samples[samples["device"] == device_id]
        aligned = align(device, stamps[own], calls[own], own_samples, releases, earliest[own])
        for name, column in times.items():
            column[own] = getattr(aligned, name)
        flags[own[aligned.suspect]] |= CommandFlag.SUSPECT
        trace.devices[index].clock_error_ns = aligned.error_ns
        stuck = problems.TimerStuck(trace.devices[index].name)
        suspect = aligned.suspect & is_work[own]  # Markers' stamps are often odd, and in no total.
        report(trace, suspect, stuck if aligned.timer_stuck else problems.ImpossibleTimes())

    appended = run.commands["appended_ns"] > 0
    times["queued_ns"][appended] = run.commands["appended_ns"][appended]
    times["submitted_ns"][appended] = calls["start_ns"][appended]
    times["start_ns"][by_host] = times["end_ns"][by_host] = releases

    untimed, failed = has(run.commands, LoggedFlag.UNTIMED), has(stamps, StampFlag.FAILED)
    unknown = (rows < 0) & ~untimed & ~by_host
    flags[unknown] |= CommandFlag.UNKNOWN_OUTCOME
    flags[failed] |= CommandFlag.FAILED
    report(trace, unknown, problems.NeverEnded())
    report(trace, failed, problems.CommandsFailed())
    report(trace, ~ran & ~unknown & ~failed & is_work, problems.NoTimestamps())
    return trace.commands.replace(flags=flags, **times)


def _earliest_starts(
    run: Submissions, began: NDArray[np.int64], by_host: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """A command starts after its call began, and after the host signalled what it waits for."""
    subjects, events = run.log.links(Relation.COMMAND_WAITS)
    waiters = run.command_ids.rows(subjects)
    signals = Ids(run.commands["event"][by_host][::-1]).rows(events)  # the first of each
    held = (waiters >= 0) & (signals >= 0)
    earliest = began.copy()
    np.maximum.at(earliest, waiters[held], began[by_host][::-1][signals[held]])
    return earliest
