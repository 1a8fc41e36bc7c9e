"""A program may launch one kernel thousands of times. What those dispatches share is kept once.

In the manifest, a dispatch that is `like` an earlier one has only the keys in which it differs.
Once opened, the two hold the same objects, and so whatever follows from those is worked out once.
"""

from collections.abc import Hashable
from typing import Any

from lanescope.trace.lanes import Dispatch

LIKE = "like"


def shortened(records: list[Any]) -> list[Any]:
    """The manifest's dispatches, less what each shares with the last of its kernel."""
    latest: dict[Hashable, int] = {}
    found = list(records)
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            continue
        kernel = str(record.get("kernel")), str(record.get("module")), *record
        if (like := latest.get(kernel)) is not None:
            earlier = records[like]
            found[row] = {key: value for key, value in record.items() if value != earlier[key]}
            found[row][LIKE] = like
        latest[kernel] = row
    return found


def outline_of(dispatch: Dispatch) -> Hashable:
    """Equal only for dispatches that ran the same steps on the same offsets, in memory of the same
    form, and without a fault. Their commands, arguments, buffers and values may differ."""
    if dispatch.summary or dispatch.faults or dispatch.stopped or dispatch.lanes_off:
        return dispatch
    return (
        (dispatch.kernel, dispatch.module, dispatch.listing, dispatch.geometry, dispatch.window),
        (id(dispatch.device), id(dispatch.sources), id(dispatch.functions), dispatch.schedule),
        (dispatch.units, dispatch.groups_per_unit, dispatch.local_bytes, dispatch.ticks),
        (dispatch.registers, dispatch.registers_estimated, *dispatch.limited_by),
        (dispatch.code, dispatch.runs, dispatch.lane_sets, dispatch.masks, dispatch.residency),
        (dispatch.batches, dispatch.accesses, dispatch.barriers, dispatch.async_copies),
        len(dispatch.values),
        *[
            (a.name, a.space, a.size_bytes, a.dtype, a.shape, a.struct)
            for a in dispatch.allocations
        ],
    )
