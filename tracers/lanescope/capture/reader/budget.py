"""Spends the budget on the first launch of every kernel, and then on the rest in their order.

A tracer cannot know which kernels are still to come, so it may store more than the budget.
"""

from collections.abc import Iterator

from lanescope.capture.reader.log import Records
from lanescope.trace.captures import Capture, Payload
from lanescope.trace.chunks import ChunkStore, packed_fields


def over_budget(
    captures: list[Capture],
    uploads: list[Payload],
    host_data: list[Payload],
    kernels: Records,
    budget_bytes: int,
) -> set[Capture | Payload]:
    """Those to leave out. `kernels` has, for each command, which kernel of which program it ran."""
    firsts = {int(kernels[each.command]): each for each in reversed(captures)}.values()
    parts: list[Capture | Payload] = [*uploads, *captures]
    first = set(firsts)
    parts.sort(key=lambda part: (part not in first, part.command))
    paid: set[tuple[ChunkStore, int]] = set()
    dropped = set()
    for part in [*parts, *host_data]:
        new = set(_chunks(part)) - paid
        cost = sum(store.stored_bytes(place) for store, place in new)
        if cost <= budget_bytes:
            budget_bytes -= cost
            paid |= new
        else:
            dropped.add(part)
    return dropped


def _chunks(part: Capture | Payload) -> Iterator[tuple[ChunkStore, int]]:
    for owner in part.snapshots if isinstance(part, Capture) else [part]:
        for packed in packed_fields(owner):
            yield from ((packed.store, place) for place in packed.places)
