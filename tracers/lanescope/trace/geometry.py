"""How a dispatch's work-items are numbered.

Work-groups are numbered with x fastest. Each takes `lanes_per_group` consecutive lanes: its
work-items in order, x fastest, and then unused lanes up to a whole number of subgroups. So
`lane // width` is a subgroup and `lane // lanes_per_group` a work-group, dispatch-wide.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_LANES = 1 << 32  # lanes are recorded in 32 bits

Triple = tuple[int, int, int]
Coordinates = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]


@dataclass(frozen=True)
class Geometry:
    global_size: Triple
    local_size: Triple  # where it does not divide the global size, the last groups are smaller
    width: int  # lanes in a subgroup
    offset: Triple = (0, 0, 0)
    dimensions: int = 3

    @cached_property
    def groups(self) -> Triple:
        x, y, z = (-(-n // m) for n, m in zip(self.global_size, self.local_size, strict=True))
        return x, y, z

    @property
    def group_count(self) -> int:
        return prod(self.groups)

    @property
    def group_size(self) -> int:
        return prod(self.local_size)

    @property
    def item_count(self) -> int:
        return prod(self.global_size)

    @property
    def subgroups_per_group(self) -> int:
        return -(-self.group_size // self.width)

    @property
    def lanes_per_group(self) -> int:
        return self.subgroups_per_group * self.width

    @property
    def lane_count(self) -> int:
        return self.group_count * self.lanes_per_group

    def group_id(self, group: ArrayLike) -> Coordinates:
        return _unravel(np.asarray(group, np.int64), *self.groups[:2])

    def size_of_group(self, group: ArrayLike) -> Coordinates:
        x, y, z = (
            np.minimum(local, whole - index * local)
            for index, local, whole in zip(
                self.group_id(group), self.local_size, self.global_size, strict=True
            )
        )
        return x, y, z

    def items_in_group(self, group: ArrayLike) -> NDArray[np.int64]:
        x, y, z = self.size_of_group(group)
        return x * y * z

    def local_id(self, lane: ArrayLike) -> Coordinates:
        group, index = np.divmod(np.asarray(lane, np.int64), self.lanes_per_group)
        return _unravel(index, *self.size_of_group(group)[:2])

    def global_id(self, lane: ArrayLike) -> Coordinates:
        group_id = self.group_id(np.asarray(lane, np.int64) // self.lanes_per_group)
        x, y, z = (
            offset + group * size + local
            for offset, group, size, local in zip(
                self.offset, group_id, self.local_size, self.local_id(lane), strict=True
            )
        )
        return x, y, z

    def item(self, lane: int) -> Triple:
        """One lane's global id."""
        x, y, z = self.global_id(lane)
        return int(x), int(y), int(z)

    def lane_of(self, item: Triple) -> int | None:
        """The lane of the work-item with this global id, or None if there is none."""
        place = [n - offset for n, offset in zip(item, self.offset, strict=True)]
        if not all(0 <= n < size for n, size in zip(place, self.global_size, strict=True)):
            return None
        return int(self.lanes_at(*place))

    def lanes_at(self, *place: ArrayLike) -> NDArray[np.int64]:
        """The lanes at these x, y and z, which count from `offset` and lie within the size."""
        (gx, x), (gy, y), (gz, z) = map(np.divmod, place, self.local_size)
        group = gx + self.groups[0] * (gy + self.groups[1] * gz)
        size_x, size_y, _ = self.size_of_group(group)
        lanes: NDArray[np.int64] = group * self.lanes_per_group + x + size_x * (y + size_y * z)
        return lanes


def _unravel(index: NDArray[np.int64], size_x: Any, size_y: Any) -> Coordinates:
    rest, x = np.divmod(index, size_x)
    z, y = np.divmod(rest, size_y)
    return x, y, z
