"""Commands that were ready, but stood in their queue behind one that waited for an event."""

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.trace.api_trace import NO_TIME, CommandFlag
from lanescope.trace.arrays import Bools, Ints, changes
from lanescope.trace.derived import derived
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE, Column, Table


class Blocked(Table):
    command = Column(np.int64)
    head = Column(np.int64)  # the command just ahead of it on its queue
    awaited = Column(np.int64)  # what the head waited for
    ready_ns = Column(np.int64)  # when it could have started, but for the head
    freed_ns = Column(np.int64)  # when the head stopped waiting
    lost_ns = Column(np.int64)  # how long the device had room for it between the two
    followed = Column(np.bool_)  # whether more commands stood behind it


@derived()
def blocked_commands(analysis: Analysis) -> Blocked:
    # Without buffer uses, what follows a blocked command most likely needs it.
    if not (len(analysis.events) and len(analysis.trace.uses) and len(analysis.work)):
        return Blocked()
    commands, enqueue_ns = analysis.commands, analysis.order.enqueue_ns
    rows = analysis.order.by_queue[analysis.timed[analysis.order.by_queue]]
    first = changes(commands.queue[rows])
    head = np.where(first, NONE, np.roll(rows, 1))
    awaited = follow(head, analysis.last_dependency)
    freed_ns = analysis.end_of(awaited)

    ready_ns = enqueue_ns[rows]
    for edges in (analysis.events, analysis.dependence.needs):
        ready_ns = np.maximum(
            ready_ns, analysis.end_of(analysis.last_before(edges, analysis.has_end)[rows])
        )
    ahead_of_head = np.where(first, NONE, np.roll(head, 1))
    in_order = analysis.in_order_with(head, rows)
    ready_ns = np.maximum(ready_ns, np.where(in_order, analysis.end_of(ahead_of_head), NO_TIME))

    was_ready = (
        (awaited != NONE) & (ready_ns != NO_TIME) & (ready_ns + thresholds.LAUNCH_NS < freed_ns)
    )
    stayed_behind = commands.start_ns[rows] >= commands.start_ns[head]
    only_by_head = in_order | (analysis.end_of(analysis.last_dependency[rows]) <= ready_ns)
    has_uses = commands.has(CommandFlag.USES_KNOWN)[rows] | np.isin(
        rows, analysis.trace.uses.command
    )
    held = Blocked(
        command=rows,
        head=head,
        awaited=awaited,
        ready_ns=ready_ns,
        freed_ns=freed_ns,
        followed=~np.roll(first, -1) & (np.roll(enqueue_ns[rows], -1) < freed_ns),
    ).take(was_ready & stayed_behind & only_by_head & has_uses & _on_event(analysis, head, awaited))
    held = held.replace(lost_ns=_time_with_room(analysis, held))
    return held.take(held.lost_ns >= thresholds.LAUNCH_NS)


def _on_event(analysis: Analysis, head: Ints, awaited: Ints) -> Bools:
    """Whether it was an event that held the head. A barrier holds what follows on purpose."""
    elsewhere = analysis.commands.queue[awaited] != analysis.commands.queue[head]
    named = analysis.last_before(analysis.events, analysis.has_end)[head] == awaited
    held: Bools = ~analysis.follows_on_queue[head] & (elsewhere | named)
    return held


def _time_with_room(analysis: Analysis, held: Blocked) -> Ints:
    """A transfer has room while no other transfer runs. A large kernel, one that takes over half
    the device, has room while no other kernel runs; a small one, beside a single small one."""
    work, device = analysis.work, analysis.device[held.command]
    kernel, large = analysis.is_kernel[work.ids], 2 * analysis.utilisation.share[work.ids] > 1
    crowded = np.zeros(len(analysis.commands), np.bool_)
    crowded[analysis.kernels.ids] = ~analysis.kernels.alone
    span = work.on_one_axis(device, held.ready_ns), work.on_one_axis(device, held.freed_ns)
    taken_ns = np.select(
        [~analysis.is_kernel[held.command], 2 * analysis.utilisation.share[held.command] > 1],
        [work.running(~kernel).within(*span), work.running(kernel).within(*span)],
        work.running(kernel & (large | crowded[work.ids])).within(*span),
    )
    return held.freed_ns - held.ready_ns - taken_ns
