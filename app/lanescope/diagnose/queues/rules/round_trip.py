"""Data is read back and then uploaded again, time after time."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.remedy import Cut
from lanescope.evidence.queues.lost_time import HostMayChangeData, RoundTrip
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.arrays import distinct


def find(analysis: Analysis) -> Iterator[Finding]:
    """It is a note, because the host may have good reason to change the data on the way."""
    commands, trips = analysis.commands, analysis.dependence.through_host
    is_upload = commands.kind[trips.after] == CommandKind.WRITE
    same_device = analysis.device[trips.before] == analysis.device[trips.after]
    trips = trips[
        is_upload & same_device & analysis.timed[trips.before] & analysis.timed[trips.after]
    ]
    count, transfers = len(distinct(trips.before)), distinct(np.append(trips.before, trips.after))
    spent_ns = int(analysis.duration_of(transfers).sum())
    if count < thresholds.FEWEST_RECURRENCES or spent_ns < max(
        thresholds.LONG_PAUSE_NS, thresholds.NOTABLE_SHARE * analysis.work.total_ns
    ):
        return
    found = RoundTrip(
        trips=count,
        read_back=analysis.describe(trips.before[0]),
        upload=analysis.describe(trips.after[0]),
        transfers=len(transfers),
        size_bytes=int(commands.size_bytes[transfers].sum()),
        total_ns=spent_ns,
    )
    yield Finding(
        found,
        Severity.NOTE,
        [HostMayChangeData()],
        analysis.dialect_of(transfers[0]),
        commands=transfers,
        saving_ns=spent_ns,
        count=count,
        remedy=Cut(commands.start_ns[transfers], commands.end_ns[transfers], shortens=True),
    )
