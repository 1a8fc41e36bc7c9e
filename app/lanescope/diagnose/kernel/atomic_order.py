"""Whether atomics may order two accesses that no barrier orders.

They may if, after the first access, its work-group writes with an atomic, and then the second's
work-group reads with one and uses the result. Whether they really do depends on what the program
makes of that result, and on fences, so such a race is never called proven. `locks` clears
the pairs that they plainly do order.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from lanescope.diagnose.kernel.races import Pairs
from lanescope.diagnose.kernel.subject import Subject
from lanescope.replay.arrays import Bools, Ints, distinct, divided, is_any
from lanescope.replay.derived import derived
from lanescope.replay.indexes.events import Events
from lanescope.replay.indexes.record import ATOMICS, READS, among, batch_of, is_write
from lanescope.replay.traffic import requests_of
from lanescope.trace.lanes import CodeKind, Dispatch

_ID = re.compile(r"%[\w.]+")


@dataclass(frozen=True, eq=False)
class AtomicOrder:
    """A value for each pair."""

    possible: Bools
    tested: Bools  # and the kernel branches after that read, as when it waits for a lock


def atomic_order(subject: Subject, pairs: Pairs) -> AtomicOrder:
    dispatch, batches = subject.dispatch, subject.dispatch.batches
    if (signals := _signals(subject)) is None:
        return AtomicOrder(*np.zeros((2, len(pairs)), np.bool_))
    first, second = batch_of(dispatch, pairs.earlier), batch_of(dispatch, pairs.later)
    first_group, second_group = _groups(subject, pairs.earlier), _groups(subject, pairs.later)
    released = signals.releases.first_step_from(first_group, batches.step[first])
    possible = released <= signals.acquires.last_step_before(second_group, batches.step[second])

    runs = dispatch.runs
    ends_in_branch = dispatch.code.kind[runs.code + runs.length - 1] == CodeKind.BRANCH
    branches = (runs.steps_before + runs.length)[ends_in_branch]
    tested = branches.searchsorted(batches.step[second]) > branches.searchsorted(released)

    # The two accesses may be to the lock itself, one of them a plain store or a volatile load.
    on_the_lock = signals.signals(first, first_group) & signals.signals(second, second_group)
    on_the_lock &= signals.atomic[first] | signals.atomic[second]
    return AtomicOrder(possible | on_the_lock, (possible & tested) | on_the_lock)


class _Signals:
    """When work-groups may have acquired, and when they may have released."""

    def __init__(self, subject: Subject, atomic: Bools) -> None:
        dispatch, batches = subject.dispatch, subject.dispatch.batches
        self._batches, self.atomic = batches, atomic
        # Older code polls a flag with a volatile load.
        polls = dispatch.code.volatile[batches.code]
        polls &= is_any(batches.allocation, batches.allocation[atomic])
        polls = (polls | atomic) & among(batches.kind, READS)
        used = used_results(dispatch, distinct(batches.code[polls]))
        self._polls = polls & is_any(batches.code, used)
        self._polled = is_any(batches.allocation, batches.allocation[self._polls])

        requests = requests_of(dispatch)
        requests = requests.take(self._polled[requests.batch])
        batch, group = requests.batch, _groups(subject, requests.first)

        def events(rows: Bools) -> Events:
            return Events(group[rows], batches.step[batch[rows]], dispatch.step_count)

        self.acquires = events(self._polls[batch])
        self.releases = events(self.signals(batch, group) & is_write(batches.kind[batch]))

    def signals(self, batch: Ints, group: Ints) -> Bools:
        """Whether these accesses work a lock or a flag. A plain store may open a lock."""
        opens = self.acquires.last_step_before(group, self._batches.step[batch]) > 0
        opens &= is_write(self._batches.kind[batch])
        found: Bools = self._polled[batch] & (self.atomic[batch] | self._polls[batch] | opens)
        return found


@derived()
def _signals(subject: Subject) -> _Signals | None:
    atomic = among(subject.dispatch.batches.kind, ATOMICS)
    return _Signals(subject, atomic) if atomic.any() else None


def _groups(subject: Subject, accesses: Ints) -> Ints:
    lanes = subject.dispatch.accesses.lane[accesses].astype(np.int64)
    return divided(lanes, subject.geometry.lanes_per_group)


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
