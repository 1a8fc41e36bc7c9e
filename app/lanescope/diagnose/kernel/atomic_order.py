"""Whether atomics may order two accesses that no barrier orders.

They may if, after the first access, its work-group writes with an atomic, and then the second's
work-group reads with one and uses the result. Whether they really do depends on what the program
makes of that result, and on fences, so such a race is never called proven.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from lanescope.diagnose.kernel.pairs import Pairs
from lanescope.diagnose.kernel.subject import Subject
from lanescope.replay.arrays import Bools, Ints, distinct, divided
from lanescope.replay.derived import derived
from lanescope.replay.events import Events
from lanescope.replay.record import ATOMICS, READS, among, batch_of, is_write
from lanescope.replay.traffic import requests_of
from lanescope.trace.lanes import CodeKind, Dispatch

_ID = re.compile(r"%[\w.]+")


@dataclass(frozen=True, eq=False)
class AtomicOrder:
    """A value for each pair."""

    possible: Bools
    tested: (
        Bools  # and the kernel branches after that read, as it does to wait for a lock or a flag
    )
    acquired_step: Ints


def atomic_order(subject: Subject, pairs: Pairs) -> AtomicOrder:
    dispatch = subject.dispatch
    if (signals := _signals(subject)) is None:
        none = np.zeros(len(pairs), np.bool_)
        return AtomicOrder(none, none, np.zeros(len(pairs), np.int64))
    releases, acquires, signalling = signals
    first, second = batch_of(dispatch, pairs.earlier), batch_of(dispatch, pairs.later)
    first_group, second_group = (
        divided(dispatch.accesses.lane[access].astype(np.int64), subject.geometry.lanes_per_group)
        for access in (pairs.earlier, pairs.later)
    )
    start, end = dispatch.batches.step[first], dispatch.batches.step[second]
    released = releases.first_step_from(first_group, start)
    acquired = acquires.last_step_before(second_group, end)
    # A lock that a volatile store opens, or a flag that a volatile load polls, is an atomic too.
    both_signal = signalling[first] & signalling[second]
    possible = (released <= acquired) | both_signal

    runs = dispatch.runs
    branches = (runs.steps_before + runs.length)[
        dispatch.code.kind[runs.code + runs.length - 1] == CodeKind.BRANCH
    ]
    tested = branches.searchsorted(end) > branches.searchsorted(released)
    return AtomicOrder(possible, possible & tested | both_signal, acquired)


@derived()
def _signals(subject: Subject) -> tuple[Events, Events, Bools] | None:
    """When work-groups may have released, when they may have acquired, and in which batches."""
    dispatch, batches = subject.dispatch, subject.dispatch.batches
    atomic = among(batches.kind, ATOMICS)
    if not atomic.any():
        return None
    volatile = dispatch.code.volatile[batches.code]
    signalling = atomic | volatile & np.isin(
        batches.allocation, distinct(batches.allocation[atomic])
    )
    heeded = np.isin(batches.code, used_results(dispatch, distinct(batches.code[signalling])))

    def events(wanted: Bools) -> Events:
        requests = requests_of(dispatch)
        requests = requests.take(wanted[requests.batch])
        lane = dispatch.accesses.lane[requests.first].astype(np.int64)
        group = divided(lane, subject.geometry.lanes_per_group)
        return Events(group, batches.step[requests.batch], dispatch.step_count)

    acquires = signalling & among(batches.kind, READS) & heeded
    polled = np.isin(batches.allocation, distinct(batches.allocation[acquires]))
    return (
        events(signalling & is_write(batches.kind) & polled),
        events(acquires),
        signalling & polled,
    )


def used_results(dispatch: Dispatch, codes: Ints) -> list[int]:
    """Those rows of code whose result some other instruction names. A counter's often has none."""
    lines = dispatch.listing.split("\n")
    mentions = Counter(_ID.findall("\n".join(each for each in lines if "OpName" not in each)))
    used = []
    for code in codes.tolist():
        row = int(dispatch.code.listing_line[code]) - 1
        result = _ID.match(lines[row].lstrip()) if 0 <= row < len(lines) else None
        if result is None or mentions[result[0]] > 1:
            used.append(code)
    return used
