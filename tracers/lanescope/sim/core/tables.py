"""Copies what a core has found into a summary, or into a dispatch's full tables."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.refusals import (
    Deadlocked,
    HaltedAtFault,
    OverDefaultBudget,
    OverSizeBudget,
    OverStepBudget,
)
from lanescope.evidence.saved import SavedEvidence
from lanescope.sim import engine
from lanescope.sim.core.faults import faults_of
from lanescope.sim.core.layout import Status
from lanescope.sim.core.running import Core
from lanescope.sim.engine import Outcome
from lanescope.sim.interpreter.recorder import with_starts
from lanescope.trace.lanes import (
    Accesses,
    AsyncCopies,
    Barriers,
    Batches,
    Dispatch,
    Fault,
    LaneSets,
    Masks,
    Runs,
)
from lanescope.trace.summary import Counters, Groups, Patches, Sites, Summary, Witnesses, Writers
from lanescope.trace.table import NONE, Table

Kind = TypeVar("Kind", bound=Table)


def _copied(kind: type[Kind], rows: NDArray[np.void]) -> Kind:
    """Of the columns that the two have in common."""
    names = [name for name in rows.dtype.names or () if name in kind.schema]
    return kind(**{name: rows[name].astype(kind.schema[name].dtype) for name in names})


def outcome_of(core: Core) -> Outcome:
    core.sum_up()
    sites, witnesses = core.table("sites"), core.table("witnesses").copy()
    order = np.lexsort((sites["kind"], sites["allocation"], sites["code"]))
    row_of_site = np.argsort(order)
    for name in ("site", "other_site"):
        witnesses[name] = row_of_site[witnesses[name]]
    witnesses.sort(order=["site", "other_site", "relation", "same_value"])
    writers, unpatched = _copied(Writers, core.table("writers")), core.state.unpatched_from
    summary = Summary(
        _copied(Counters, core.table("counters")),
        _copied(Groups, core.table("groups")),
        _copied(Sites, sites[order]),
        _copied(Witnesses, witnesses),
        writers.replace(site=row_of_site[writers.site]),
        _copied(Patches, core.table("patches")),
        int(core.work.groups[unpatched - 1]) if unpatched else NONE,
        {row: bits for row, bits in core.read.items() if bits.any()},
    )
    faults = faults_of(core)
    return Outcome(summary, faults, bytes(core.calls.printed), stop_reason(core, faults))


def stop_reason(core: Core, faults: list[Fault]) -> SavedEvidence | None:
    match core.status:
        case Status.HALTED:
            return HaltedAtFault(faults[0].kind.value)
        case Status.DEADLOCKED:
            return Deadlocked()
        case Status.OUT_OF_STEPS:
            return OverStepBudget(core.state.steps)
        case Status.OUT_OF_WORK:
            return OverDefaultBudget(core.state.steps)
        case Status.OUT_OF_LOG:
            return OverSizeBudget(engine.MAX_PRINTED_BYTES)
    return None


def record_of(core: Core, *, has_copies: bool = True) -> Dispatch:
    """The work's dispatch, with all that was logged."""
    runs, batches = _runs(core), _copied(Batches, core.table("batches"))
    copies = _copied(AsyncCopies, core.table("async_copies"))
    first_step = runs.steps_before[0] if len(runs) else 0
    return core.work.dispatch.changed(
        runs=runs,
        lane_sets=_copied(LaneSets, core.table("lane_sets")),
        masks=_copied(Masks, core.table("masks")),
        batches=with_starts(batches),
        accesses=_copied(Accesses, core.table("accesses")),
        values=core.table("values")["byte"].copy(),
        barriers=_copied(Barriers, core.table("barriers")),
        async_copies=copies.take((copies.step > first_step) & has_copies),
        faults=faults_of(core),
    )


def _runs(core: Core) -> Runs:
    """The last is cut short if the core stopped within it."""
    rows, segments = core.table("runs"), core.work.program.segments
    ran = rows["segment"].astype(np.intp)
    length = np.array([each.length for each in segments], np.int32)[ran]
    length[-1:] = core.state.steps - rows["steps_before"][-1:]
    code = np.array([each.code for each in segments], np.int32)[ran]
    return _copied(Runs, rows).replace(code=code, length=length)
