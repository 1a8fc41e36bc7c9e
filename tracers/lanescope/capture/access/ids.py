"""A work-item's ids and the sizes of its launch, as forms."""

from dataclasses import dataclass
from math import prod

from lanescope.capture.access.arithmetic import anything
from lanescope.capture.access.forms import Form, Numbers, Scope, between, every, least, most, where

GROUP_IDS = ("LocalInvocationId", "WorkgroupId", "LocalInvocationIndex")


@dataclass
class Geometries:
    """Of some launches, by axis. Either all have a local size, or all have 0 for it."""

    global_size: list[Numbers]
    local_size: list[Numbers]
    offset: list[Numbers]
    dimensions: Numbers


def built_ins(geometries: Geometries, by_groups: bool, scope: Scope) -> dict[str, list[Form]]:
    """By their SPIR-V names. With `by_groups`, a global id is made of a group's and a local id."""
    ids: dict[str, list[Form]] = {}
    sizes = zip(geometries.global_size, geometries.local_size, geometries.offset, strict=True)
    for size, local, offset in sizes:
        for name, form in _along_an_axis(size, local, offset, by_groups, scope).items():
            ids.setdefault(name, []).append(form)
    index = Form()
    for axis in (2, 1, 0):
        own = ids["GlobalInvocationId"][axis].shifted(-geometries.offset[axis])
        index = own.plus(index, geometries.global_size[axis])
    items = prod(each.highest({}) for each in ids["EnqueuedWorkgroupSize"])
    local_index = between(0.0, items - 1)
    if all(every(each.is_constant) for each in ids["WorkgroupSize"]):
        (x, y, z), (width, height, _) = ids["LocalInvocationId"], ids["WorkgroupSize"]
        local_index = x.plus(y.plus(z, height.constant), width.constant)
    return ids | {
        "GlobalLinearId": [index],
        "LocalInvocationIndex": [local_index],
        "WorkDim": [
            Form(geometries.dimensions) if every(geometries.dimensions > 0) else anything(32)
        ],
        "SubgroupId": [between(0.0, items - 1)],
        "SubgroupLocalInvocationId": [between(0.0, items - 1)],
        "SubgroupSize": [between(1.0, items)],
        "NumSubgroups": [between(1.0, items)],
        "NumEnqueuedSubgroups": [between(1.0, items)],
    }


def _along_an_axis(
    size: Numbers, local: Numbers, offset: Numbers, by_groups: bool, scope: Scope
) -> dict[str, Form]:
    item = between(0.0, size - 1, free=True)
    if every(local == 0):  # the driver chose it
        within, group = between(0.0, size - 1), between(0.0, size - 1)
        own_size, enqueued, groups = between(1.0, size), between(1.0, size), between(1.0, size)
    else:
        count = -(-size // most(local, 1.0))
        within = between(0.0, least(local, size) - 1, free=by_groups)
        group = between(0.0, count - 1, free=by_groups)
        last = size - (count - 1) * local  # the last group may be smaller
        own_size = between(last, where(count > 1, local, last))
        enqueued, groups = Form(local), Form(count)
        if by_groups:
            item = within.plus(group, local)
            if not every(last == local):
                scope.require(item.times(-1.0).shifted(size - 1))
    return {
        "GlobalInvocationId": item.shifted(offset),
        "LocalInvocationId": within,
        "WorkgroupId": group,
        "WorkgroupSize": own_size,
        "EnqueuedWorkgroupSize": enqueued,
        "NumWorkgroups": groups,
        "GlobalSize": Form(size),
        "GlobalOffset": Form(offset),
    }
