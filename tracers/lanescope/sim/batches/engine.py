"""The `Engine` that the parts of a record are handed to."""

from collections.abc import Sequence

import numpy as np

from lanescope.devices.sites import SiteSums
from lanescope.sim.batches.counting import Counting
from lanescope.sim.batches.running import Runner
from lanescope.sim.batches.screening import Screening
from lanescope.sim.engine import Checkpoint, Outcome, Watch, Work
from lanescope.sim.splicing import joined, with_accesses
from lanescope.trace.arrays import Ints
from lanescope.trace.lanes import AsyncCopies, Barriers, Dispatch, LaneSets, Masks, Runs, Space
from lanescope.trace.record import accesses_through, is_write
from lanescope.trace.summary import Patches, Sites, Summary, Witnesses, Writers
from lanescope.trace.table import NONE


class NumpyEngine:
    def summarise(self, work: Work) -> Outcome:
        counting, sums, screening = (
            Counting(work),
            SiteSums(work.dispatch),
            Screening(work.dispatch),
        )
        cut: list[int] = []  # the work-group that each part left unfinished, or NONE

        def add(part: Dispatch, goes_on: bool) -> None:
            cut.append(_last_group(part) if goes_on and len(part.runs) else NONE)
            counting.add(part)
            sums.add(part)
            screening.add(part, cut[-1])

        runner = Runner(work, add)
        reason = runner.run()
        groups = counting.groups(runner.started, runner.faulty_groups, screening.racing_groups)
        summary = Summary(counting.counters(), groups, unscreened_groups=len({*cut[:-1]} - {NONE}))
        _fill_in(summary, *sums.sites(), screening)
        codes = summary.sites.code[summary.writers.site]
        summary.writers = summary.writers.joined(work.program.like_stores[codes])
        return Outcome(summary, runner.faults, bytes(runner.printed), reason)

    def record(self, work: Work, steps: range) -> Dispatch:
        parts = []

        def keep(part: Dispatch, _: bool) -> None:
            if len(part.runs) and part.step_count >= steps.start:
                parts.append(_from_step(part, steps.start))

        runner = Runner(work, keep, lambda done, _: done >= steps[-1], steps.stop)
        runner.run()
        detail = joined(work.dispatch, parts)
        detail.faults = runner.faults
        return detail

    def watch(self, work: Work, watched: Sequence[Watch]) -> Dispatch:
        parts = []
        runner = Runner(work, lambda part, _: parts.append(_watched(part, watched)))
        runner.run()
        return joined(work.dispatch, parts).changed(faults=runner.faults)

    def checkpoint(self, work: Work, step: int) -> Checkpoint:
        visits: dict[int, Ints] = {}
        runner = Runner(
            work,
            lambda part, _: _note_visits(part, visits),
            lambda done, more: done + more >= step,
            step,
        )
        runner.run()
        machine, lanes = runner.batch.machine, work.dispatch.geometry.lanes_per_group
        machine.registers.put_away()
        saved = machine.registers.saved.items()
        found = Checkpoint(
            runner.steps, {n: np.full(lanes, value) for n, value in saved}, {}, visits
        )
        for region in machine.regions.values():
            if (space := region.allocation.space) in (Space.PRIVATE, Space.LOCAL):
                rows = lanes if space is Space.PRIVATE else 1
                data, defined = region.contents()
                own = np.s_[:, : region.size]
                found.memory[region.row] = (
                    data.reshape(rows, -1)[own],
                    defined.reshape(rows, -1)[own],
                )
        return found


def _last_group(part: Dispatch) -> int:
    subgroup = part.masks_of(len(part.runs) - 1).subgroup[0]
    return int(subgroup) // part.geometry.subgroups_per_group


def _fill_in(summary: Summary, keys: Ints, sites: Sites, screening: Screening) -> None:
    """`keys` has the key of each row of `sites`, by which the screening knows it."""
    summary.sites = sites.replace(
        unread_bytes=[screening.unread_bytes[key] for key in keys.tolist()],
        unread_group=[screening.unread_group.get(key, NONE) for key in keys.tolist()],
    )
    names = ("site", "other_site", "relation", "same_value")
    found = Witnesses.from_rows(
        [
            dict(zip(names, key, strict=True)) | rest
            for key, rest in sorted(screening.witnesses.items())
        ]
    )
    summary.witnesses = found.replace(
        site=keys.searchsorted(found.site), other_site=keys.searchsorted(found.other_site)
    )
    shadows = sorted(screening.shadows.items())
    writers = Writers.concatenate(
        Writers.from_cells(
            row, each.cell_bytes, each.last_writer.group, each.last_writer.site, each.several
        )
        for row, each in shadows
    )
    summary.writers = writers.replace(site=keys.searchsorted(writers.site))
    summary.read = {row: each.bits_read() for row, each in shadows if each.read.any()}
    summary.patches = Patches.concatenate(screening.patches)
    summary.unpatched_from = screening.unpatched_from


def _from_step(part: Dispatch, step: int) -> Dispatch:
    """From the run that has a step on."""
    if (run := part.run_at(step)) <= 0:
        return part
    before = int(part.runs.steps_before[run])
    part = with_accesses(part, np.arange(accesses_through(part, before), len(part.accesses)))
    return part.changed(
        runs=part.runs.take(slice(run, None)),
        barriers=part.barriers.take(part.barriers.step > before),
        async_copies=part.async_copies.take(part.async_copies.step > before),
    )


def _watched(part: Dispatch, watched: Sequence[Watch]) -> Dispatch:
    batches, start = part.batches, part.accesses.offset
    end = start + np.repeat(batches.size_bytes, batches.count)
    kept = np.zeros(len(start), np.bool_)
    for each in watched:
        chosen = (batches.allocation == each.allocation) & (each.reads | is_write(batches.kind))
        kept |= np.repeat(chosen, batches.count) & (start < each.end) & (end > each.start)
    part = with_accesses(part, np.flatnonzero(kept))
    if not any(each.reads for each in watched):
        part = part.changed(barriers=Barriers(), async_copies=AsyncCopies())
    return part.changed(runs=Runs(), lane_sets=LaneSets(), masks=Masks())


def _note_visits(part: Dispatch, visits: dict[int, Ints]) -> None:
    runs, lanes = part.runs, part.geometry.lanes_per_group
    keys = runs.code.astype(np.int64) << 32 | runs.lane_set
    from_last = np.unique(keys[::-1], return_index=True)[1]
    for run in np.sort(len(runs) - 1 - from_last).tolist():
        own = visits.setdefault(int(runs.code[run]), np.full(lanes, NONE))
        own[part.lanes_of(run) % lanes] = runs.steps_before[run]
