"""Things that happened to subgroups or to work-groups, for asking about many of them at once."""

import numpy as np

from lanescope.trace.arrays import Ints, picked


class Events:
    """Ordered by owner, then by step."""

    def __init__(self, owner: Ints, step: Ints, step_count: int) -> None:
        self._stride = step_count + 2
        self._keys = np.sort(owner * self._stride + step)

    def __len__(self) -> int:
        return len(self._keys)

    def before(self, owner: Ints, step: Ints | int) -> Ints:
        """How many are ordered before this owner's at this step."""
        found: Ints = self._keys.searchsorted(owner * self._stride + step)
        return found

    def last_step_before(self, owner: Ints, step: Ints) -> Ints:
        """0 where the owner has none."""
        key = picked(self._keys, self.before(owner, step) - 1, 0)
        found: Ints = np.maximum(key - owner * self._stride, 0)
        return found

    def first_step_from(self, owner: Ints, step: Ints) -> Ints:
        """A step past the end where the owner has none."""
        key = np.append(self._keys, np.iinfo(np.int64).max)[self.before(owner, step)]
        found: Ints = key - owner * self._stride
        return found
