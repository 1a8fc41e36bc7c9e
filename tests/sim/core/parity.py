"""Runs one piece of work in both engines, and asserts that they agree bit for bit."""

from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import numpy as np

from lanescope.evidence.refusals import Deadlocked
from lanescope.sim import tiers
from lanescope.sim.batches.engine import NumpyEngine
from lanescope.sim.core.engine import CompiledEngine
from lanescope.sim.preparing import work_of
from lanescope.trace.lanes import Space
from lanescope.trace.summary import Relation
from lanescope.trace.table import spans

ENGINES = NumpyEngine(), CompiledEngine()
QUIET_NANS = tuple(np.array(nan, kind).tobytes() for nan in (np.nan, -np.nan) for kind in "fd")
MOST_RECORDED = 20_000  # steps


@contextmanager
def engines_compared():
    """Whatever is simulated in here is first compared. Gives the core's outcomes."""
    outcomes = []

    def comparing(job, progress):
        outcomes.append(compare(work_of(replace(job, schedule="by-group"), progress)))
        return work_of(job, progress)

    with mock.patch.object(tiers, "work_of", comparing):
        yield outcomes


def fresh(work):
    memory = {
        row: replace(
            each,
            data=each.data.copy(),
            defined=None if each.defined is None else each.defined.copy(),
        )
        for row, each in work.memory.items()
    }
    return replace(work, memory=memory)


def compare(work):
    works = fresh(work), fresh(work)
    expected, found = (engine.summarise(own) for engine, own in zip(ENGINES, works, strict=True))
    same_memory(*works)
    same_outcomes(work, expected, found)
    if steps := min(int(found.summary.groups.steps.sum()), MOST_RECORDED):
        window = range(1 + steps // 3, steps + 1)
        same_records(*(engine.record(fresh(work), window) for engine in ENGINES))
    return found


def same(name, expected, found):
    np.testing.assert_array_equal(found, expected, name, strict=True)


def same_but_for_nans(name, expected, found):
    """Where two NaNs meet, whose sign survives is up to the compilers: ours, and numpy's."""
    assert len(found) == len(expected), name
    for place in np.flatnonzero(expected != found).tolist():
        before = expected[max(place - 7, 0) : place + 1].tobytes()
        is_nan = before.endswith(QUIET_NANS) and expected[place] ^ found[place] == 0x80
        assert is_nan, f"{name} differs at byte {place}"


def same_tables(expected, found, but=()):
    for name, column in expected.columns().items():
        if name not in but:
            same(f"{type(expected).__name__}.{name}", column, getattr(found, name))


def same_memory(expected, found):
    for row, buffer in expected.memory.items():
        other = found.memory[row]
        same_but_for_nans(buffer.name, buffer.data, other.data)
        defined = [
            np.ones(len(b.data), bool) if b.defined is None else b.defined for b in (buffer, other)
        ]
        same(f"defined bytes of {buffer.name}", *defined)


def faults(found):
    """A deadlock counts the work-groups that its own batch has yet to start."""
    return [
        replace(each, evidence=None, message="") if each.kind == "deadlock" else each
        for each in found
    ]


def same_outcomes(work, expected, found):
    assert found.stop_reason == expected.stop_reason
    assert faults(found.faults) == faults(expected.faults)
    assert found.printed == expected.printed
    ours, theirs = found.summary, expected.summary
    same_tables(theirs.counters, ours.counters)
    same_tables(theirs.groups, ours.groups, but=["has_race"])
    # What goes unread is chance where work-items race, and unknown where the run stopped.
    is_settled = not (len(theirs.witnesses) or found.stop_reason)
    same_tables(
        theirs.sites, ours.sites, but=[] if is_settled else ["unread_bytes", "unread_group"]
    )
    assert ours.read.keys() == theirs.read.keys()
    for row, bits in theirs.read.items():
        same(f"bytes read of allocation {row}", bits, ours.read[row])
    for row, memory in enumerate(work.program.allocations):
        if memory.space is Space.GLOBAL:
            for name in ("group", "site", "several"):
                ranges = theirs.writers.of(row), ours.writers.of(row)
                by_byte = [each.spread(getattr(each, name), memory.size_bytes) for each in ranges]
                same(f"writers.{name} of {memory.name}", *by_byte)
    assert patched_bytes(ours) == patched_bytes(theirs)
    if not isinstance(found.stop_reason, Deadlocked):
        assert names_all(ours, named(theirs))


def patched_bytes(summary):
    patches = summary.patches
    sizes = patches.size_bytes.astype(np.int64)
    values = patches.value.view(np.uint8)[spans(np.arange(len(patches)) * 8, sizes)]
    columns = [
        np.repeat(each, sizes) for each in (patches.group, patches.allocation, patches.writer)
    ]
    columns += spans(patches.offset_bytes, sizes), values
    return set(zip(*(each.tolist() for each in columns), strict=True))


def named(summary):
    """Engines may name different witnesses, but of the same allocations and relations."""
    witnesses = summary.witnesses
    allocations = summary.sites.allocation[witnesses.site]
    return set(zip(allocations.tolist(), witnesses.relation.tolist(), strict=True))


def names_all(summary, wanted):
    """Where a byte has a pair with nothing between, its ordered pairs need no witness."""
    found = named(summary)
    return wanted <= found | {
        (row, Relation.BARRIER) for row, how in found if how == Relation.NOTHING
    }


def masks_by_run(record):
    sets = record.lane_sets.take(record.runs.lane_set)
    return record.masks.take(spans(sets.first, sets.count))


def same_records(expected, found):
    same_tables(expected.runs, found.runs, but=["lane_set"])
    same_tables(masks_by_run(expected), masks_by_run(found))
    for name in ("batches", "accesses", "barriers", "async_copies"):
        same_tables(getattr(expected, name), getattr(found, name))
    same_but_for_nans("values", expected.values, found.values)
    assert faults(found.faults) == faults(expected.faults)
