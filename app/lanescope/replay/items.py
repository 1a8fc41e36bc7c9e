"""Which lanes hold a work-item. A work-group that does not fill its subgroups leaves some empty."""

from functools import lru_cache

from lanescope.trace.geometry import Geometry


@lru_cache(maxsize=4096)
def holds_item(geometry: Geometry, lane: int) -> bool:
    group, index = divmod(lane, geometry.lanes_per_group)
    return 0 <= group < geometry.group_count and index < int(geometry.items_in_group(group))


def next_item_lane(geometry: Geometry, lane: int, way: int) -> int:
    """The next lane that holds a work-item, going up (1) or down (-1); at the end, `lane`."""
    lanes = range(lane + way, lane + way * (geometry.lanes_per_group + 1), way)
    return next((other for other in lanes if holds_item(geometry, other)), lane)


def id_limits(geometry: Geometry) -> list[int]:
    """One past the highest global id, in x and in each further dimension up to the last in use."""
    limits = list(map(sum, zip(geometry.global_size, geometry.offset, strict=True)))
    while len(limits) > 1 and limits[-1] <= 1:
        limits.pop()
    return limits
