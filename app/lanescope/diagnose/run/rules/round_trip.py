"""Data is read back and then uploaded again, time after time."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.remedy import Cut
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.wording import named, spelled_transfers
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import distinct
from lanescope.trace.run import CommandKind
from lanescope.wording.units import duration

_FEWEST_TRIPS = 3
_LEAST_NS = 1_000_000
_LEAST_SHARE = 0.1  # of the devices' busy time


def find(run: Analysis) -> Iterator[Finding]:
    """It is a note, because the host may have good reason to change the data on the way."""
    commands, trips = run.commands, run.dependence.through_host
    is_upload = commands.kind[trips.after] == CommandKind.WRITE
    same_device = run.device[trips.before] == run.device[trips.after]
    trips = trips[is_upload & same_device & run.timed[trips.before] & run.timed[trips.after]]
    count, transfers = len(distinct(trips.before)), distinct(np.append(trips.before, trips.after))
    spent_ns = int(run.duration_of(transfers).sum())
    if count < _FEWEST_TRIPS or spent_ns < max(_LEAST_NS, _LEAST_SHARE * run.work.total_ns):
        return
    yield Finding(
        "round-trip",
        Severity.NOTE,
        Confidence.LIKELY,
        "Data goes to the host and back",
        f"Data was read back and then uploaded from the same memory {count:,} times, first by "
        f"{named(run, trips.before[0])} and {named(run, trips.after[0])}. Those "
        f"{spelled_transfers(run, transfers)} took {duration(spent_ns)}. The trace does not show "
        "whether the host changed it in between.",
        "Keep the data on the device, and give the next kernel the buffer that the last one wrote. "
        "If the host changes it, do that in a kernel, or upload only the part that changed.",
        commands=transfers,
        saving_ns=spent_ns,
        count=count,
        remedy=Cut(commands.start_ns[transfers], commands.end_ns[transfers], shortens=True),
    )
