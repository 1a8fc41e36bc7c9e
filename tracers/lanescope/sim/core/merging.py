"""Joins the outcomes of stretches of work-groups that had nothing to do with one another."""

from dataclasses import replace
from functools import reduce
from itertools import accumulate
from typing import TypeVar

import numpy as np

from lanescope.sim.engine import Outcome
from lanescope.sim.splicing import merged_faults
from lanescope.trace.arrays import Ints
from lanescope.trace.summary import Counters, Groups, Patches, Sites, Summary, Witnesses, Writers
from lanescope.trace.table import NONE, Table

Kind = TypeVar("Kind", bound=Table)

_WITNESS_KEYS = ("site", "other_site", "relation", "same_value")
_STEPS = ("first_step", "wasteful_step", "step")  # 0 stands for none
_OF_THE_FIRST = {**dict.fromkeys(_STEPS, 0), "unread_group": NONE}
_OF_THE_FIRST |= dict.fromkeys(("other_group", "offset_bytes"), NONE)  # which a witness always has


def merged(outcomes: list[Outcome]) -> Outcome:
    """They are in order, and each ran to its end."""
    parts = [each.summary for each in outcomes]
    before = [0, *accumulate(int(each.groups.steps.sum()) for each in parts[:-1])]

    counters = Counters.concatenate(map(_later, (each.counters for each in parts), before))
    codes = np.tile(np.arange(len(parts[0].counters)), len(parts))
    every_site = Sites.concatenate(map(_later, (each.sites for each in parts), before))
    sites, site_rows = _summed(every_site, ("code", "allocation", "kind"))
    rows_of = np.split(site_rows, list(accumulate(len(each.sites) for each in parts[:-1])))

    witnesses, writers = [], []
    for part, steps, rows in zip(parts, before, rows_of, strict=True):
        own = _later(part.witnesses, steps)
        witnesses.append(own.replace(site=rows[own.site], other_site=rows[own.other_site]))
        writers.append(part.writers.replace(site=rows[part.writers.site]))
    ranges = Writers.concatenate(writers)
    summary = Summary(
        _gathered(counters, codes, ()),
        Groups.concatenate(each.groups for each in parts),
        sites,
        _summed(Witnesses.concatenate(witnesses), _WITNESS_KEYS)[0],
        ranges.take(np.lexsort((ranges.offset_bytes, ranges.allocation))),
        Patches.concatenate(each.patches for each in parts),
        read={
            row: reduce(np.bitwise_or, (each.read[row] for each in parts if row in each.read))
            for row in sorted({row for each in parts for row in each.read})
        },
    )
    faults = merged_faults(
        replace(fault, step=fault.step + steps)
        for outcome, steps in zip(outcomes, before, strict=True)
        for fault in outcome.faults
    )
    return Outcome(summary, faults, b"".join(each.printed for each in outcomes))


def _later(table: Kind, steps: int) -> Kind:
    columns = {name: table.given[name] for name in _STEPS if name in table.given}
    return table.replace(**{name: each + steps * (each > 0) for name, each in columns.items()})


def _summed(table: Kind, keys: tuple[str, ...]) -> tuple[Kind, Ints]:
    """One row for each value of the keys, in their order; and the row that each became."""
    key = np.stack([getattr(table, name).astype(np.int64) for name in keys], 1)
    rows = np.unique(key, axis=0, return_inverse=True)[1].reshape(-1)
    return _gathered(table, rows, keys), rows


def _gathered(table: Kind, rows: Ints, keys: tuple[str, ...]) -> Kind:
    """Counts are added up. What describes a first is taken from the first row that has one."""
    columns = {}
    for name, column in table.given.items():
        columns[name] = whole = np.full(rows.max(initial=-1) + 1, _OF_THE_FIRST.get(name, 0))
        if name in keys:
            whole[rows] = column
        elif name in _OF_THE_FIRST:
            known = np.flatnonzero(column != _OF_THE_FIRST[name])[::-1]
            whole[rows[known]] = column[known]
        else:
            np.add.at(whole, rows, column)
    return type(table)(**columns)
