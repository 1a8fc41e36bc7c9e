"""Commands that were ready, but stood in their queue behind one that waited for an event."""

import numpy as np

from lanescope.diagnose.run.analysis import Analysis
from lanescope.replay.arrays import Bools, Ints, changes
from lanescope.replay.derived import derived
from lanescope.trace.joins import follow
from lanescope.trace.run import NO_TIME, CommandFlag
from lanescope.trace.table import NONE, Column, Table

_LEAST_NS = 50_000  # a shorter hold-up is no more than a launch
_LARGE = 0.5  # of the device: two such kernels do not fit together


class Blocked(Table):
    command = Column(np.int64)
    head = Column(np.int64)  # the command just ahead of it on its queue
    awaited = Column(np.int64)  # what the head waited for
    ready_ns = Column(np.int64)  # when it could have started, but for the head
    freed_ns = Column(np.int64)  # when the head stopped waiting
    lost_ns = Column(np.int64)  # how long the device had room for it between the two
    followed = Column(np.bool_)  # whether more commands stood behind it


@derived()
def blocked_commands(run: Analysis) -> Blocked:
    # Without buffer uses, what follows a blocked command most likely needs it.
    if not (len(run.events) and len(run.trace.uses) and len(run.work)):
        return Blocked()
    commands, handed_ns = run.commands, run.order.handed_ns
    rows = run.order.by_queue[run.timed[run.order.by_queue]]
    first = changes(commands.queue[rows])
    head = np.where(first, NONE, np.roll(rows, 1))
    awaited = follow(head, run.gate)
    freed_ns = run.end_of(awaited)

    ready_ns = handed_ns[rows]
    for edges in (run.events, run.dependence.needs):
        ready_ns = np.maximum(ready_ns, run.end_of(run.last_before(edges, run.has_end)[rows]))
    ahead_of_head = np.where(first, NONE, np.roll(head, 1))
    in_order = run.in_order_with(head, rows)
    ready_ns = np.maximum(ready_ns, np.where(in_order, run.end_of(ahead_of_head), NO_TIME))

    was_ready = (awaited != NONE) & (ready_ns != NO_TIME) & (ready_ns + _LEAST_NS < freed_ns)
    stayed_behind = commands.start_ns[rows] >= commands.start_ns[head]
    only_by_head = in_order | (run.end_of(run.gate[rows]) <= ready_ns)
    has_uses = commands.has(CommandFlag.USES_KNOWN)[rows] | np.isin(rows, run.trace.uses.command)
    held = Blocked(
        command=rows,
        head=head,
        awaited=awaited,
        ready_ns=ready_ns,
        freed_ns=freed_ns,
        followed=~np.roll(first, -1) & (np.roll(handed_ns[rows], -1) < freed_ns),
    ).take(was_ready & stayed_behind & only_by_head & has_uses & _on_event(run, head, awaited))
    held = held.replace(lost_ns=_time_with_room(run, held))
    return held.take(held.lost_ns >= _LEAST_NS)


def _on_event(run: Analysis, head: Ints, awaited: Ints) -> Bools:
    """Whether it was an event that held the head. A barrier holds what follows on purpose."""
    elsewhere = run.commands.queue[awaited] != run.commands.queue[head]
    named = run.last_before(run.events, run.has_end)[head] == awaited
    held: Bools = ~run.gated_by_queue[head] & (elsewhere | named)
    return held


def _time_with_room(run: Analysis, held: Blocked) -> Ints:
    """A transfer needs no other to be running; a large kernel no other kernel; and a small
    kernel neither a large one nor several."""
    work, device = run.work, run.device[held.command]
    kernel, large = run.is_kernel[work.ids], run.load.share[work.ids] > _LARGE
    crowded = np.zeros(len(run.commands), np.bool_)
    crowded[run.kernels.ids] = ~run.kernels.alone
    span = work.on_one_axis(device, held.ready_ns), work.on_one_axis(device, held.freed_ns)
    taken_ns = np.select(
        [~run.is_kernel[held.command], run.load.share[held.command] > _LARGE],
        [work.coverage(~kernel).within(*span), work.coverage(kernel).within(*span)],
        work.coverage(kernel & (large | crowded[work.ids])).within(*span),
    )
    return held.freed_ns - held.ready_ns - taken_ns
