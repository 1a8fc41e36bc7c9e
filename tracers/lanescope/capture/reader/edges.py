"""Turns waits for events into waits for the commands that signal them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader.ids import Ids, matches
from lanescope.capture.reader.log import LoggedFlag, Relation, has
from lanescope.capture.reader.submissions import Submissions, report
from lanescope.evidence.problems import NeverSignalled
from lanescope.trace.api_trace import CommandFlag, Syncs, Waits
from lanescope.trace.joins import distinct_rows
from lanescope.trace.model import Trace


def read_edges(trace: Trace, run: Submissions) -> None:
    """Sets the trace's waits and syncs."""
    subjects, extra = run.log.links(Relation.COMMAND_SIGNALS)
    events = np.concatenate([run.commands["event"], extra])
    signallers = np.concatenate([np.arange(len(run.commands)), run.command_ids.rows(subjects)])
    events, signallers = events[signallers >= 0], signallers[signallers >= 0]

    def resolve(relation: Relation, ids: Ids) -> tuple[NDArray[Any], NDArray[np.int32]]:
        """Pairs of waiter and signaller, and the waiters for which there is none."""
        subjects, wanted = run.log.links(relation)
        rows = ids.rows(subjects)
        rows, wanted = rows[rows >= 0], wanted[rows >= 0]
        links, found = matches(events, wanted)
        return np.column_stack([rows[links], signallers[found]]), np.delete(rows, links)

    waits, stranded = resolve(Relation.COMMAND_WAITS, run.command_ids)
    waits = _distinct(np.concatenate([waits, _list_order(trace, run)]))
    trace.waits = Waits(command=waits[:, 0], on=waits[:, 1])
    report(
        trace,
        trace.commands.has(CommandFlag.UNKNOWN_OUTCOME)[np.unique(stranded)],
        NeverSignalled(),
    )
    syncs = _distinct(resolve(Relation.CALL_WAITS, run.call_ids)[0])
    syncs = syncs[run.calls["end_ns"][syncs[:, 0]] > 0]
    fenced = np.isin(syncs[:, 0], _fence_waits(run, extra))
    if fenced.any():
        syncs = _distinct(np.concatenate([syncs, _before_fences(trace, syncs[fenced])]))
    trace.syncs = Syncs(call=syncs[:, 0], command=syncs[:, 1])


def _fence_waits(run: Submissions, fences: NDArray[Any]) -> NDArray[np.int32]:
    calls, events = run.log.links(Relation.CALL_WAITS)
    return run.call_ids.rows(calls[np.isin(events, fences)])


def _before_fences(trace: Trace, syncs: NDArray[np.int64]) -> NDArray[np.int64]:
    """A fence follows all earlier work on its queue. Each command goes to the first wait to end."""
    syncs = syncs[np.argsort(trace.calls.end_ns[syncs[:, 0]], kind="stable")]
    queues = trace.commands.queue
    pairs = []
    for queue in np.unique(queues[syncs[:, 1]]):
        calls, awaited = syncs[queues[syncs[:, 1]] == queue].T
        rows = np.flatnonzero(queues[: awaited.max()] == queue)
        first = np.maximum.accumulate(awaited).searchsorted(rows)
        pairs.append(np.column_stack([calls[first], rows]))
    return np.concatenate(pairs)


def _list_order(trace: Trace, run: Submissions) -> NDArray[np.int64]:
    """The edges of in-order lists on queues that do not order them anyway."""
    ordered = np.array([*(bool(queue.in_order) for queue in trace.queues), True])
    chained = has(run.commands, LoggedFlag.IN_ORDER) & ~ordered[trace.commands.queue]
    rows = np.flatnonzero(chained & (run.commands["list"] != 0))
    rows = rows[np.argsort(run.commands["list"][rows], kind="stable")]
    lists, calls = run.commands["list"][rows], run.call_rows[rows]
    same = (lists[1:] == lists[:-1]) & (calls[1:] == calls[:-1])
    return np.column_stack([rows[1:][same], rows[:-1][same]])


def _distinct(pairs: NDArray[Any]) -> NDArray[np.int64]:
    """Sorted, and without repeats."""
    first, _ = distinct_rows(pairs[:, 0], pairs[:, 1])
    return pairs[first]
