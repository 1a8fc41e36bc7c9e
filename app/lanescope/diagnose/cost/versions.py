"""Kernels side by side, and what sets each apart from the one before it."""

from dataclasses import dataclass
from typing import Any

from lanescope.diagnose.cost.counters import COUNTERS, Counter
from lanescope.diagnose.cost.kernel import KernelCost
from lanescope.diagnose.finding import Finding
from lanescope.evidence.cost import Limit


@dataclass(frozen=True, eq=False, repr=False)
class Version:
    name: str
    kernel: KernelCost

    @property
    def time_ns(self) -> int:
        """Modelled."""
        return self.kernel.cost.time_ns


@dataclass(frozen=True, eq=False)
class Difference:
    before: Version
    after: Version

    @property
    def speedup(self) -> float | None:
        """In modelled time; None if either is only a part of a launch."""
        are_whole = self.before.kernel.is_whole and self.after.kernel.is_whole
        return self.before.time_ns / self.after.time_ns if are_whole else None

    @property
    def measured_speedup(self) -> float | None:
        """None unless one device measured both."""
        before, after = self.before.kernel.measured, self.after.kernel.measured
        if before is None or after is None or before.device != after.device:
            return None
        return max(before.time_ns, 1) / max(after.time_ns, 1)

    @property
    def slower_and_faster(self) -> tuple[KernelCost, KernelCost]:
        before, after = self.before.kernel, self.after.kernel
        return (before, after) if self.before.time_ns >= self.after.time_ns else (after, before)

    @property
    def limit(self) -> Limit:
        """What holds the slower back: the greatest of its limits that the faster has eased."""
        slower, faster = (each.cost.limits for each in self.slower_and_faster)
        grown = [limit for limit, ns in slower.items() if ns > faster.get(limit, 0)]
        return max(grown or slower, key=slower.__getitem__)

    @property
    def counters(self) -> list[Counter]:
        """Those that bear on that limit, and are visibly worse in the slower."""
        slower, faster = (each.counters for each in self.slower_and_faster)
        return [
            each
            for each in COUNTERS
            if self.limit in each.bears_on
            and each.show(slower[each.key]) != each.show(faster[each.key])
            and (faster[each.key] > slower[each.key]) == each.more_is_better
        ]

    @property
    def waste(self) -> list[Finding]:
        """The slower's findings that would save time, of kinds that the faster is rid of."""
        slower, faster = self.slower_and_faster
        kept = {each.kind for each in faster.waste}
        return [each for each in slower.waste if each.saving_ns and each.kind not in kept]

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.before.name,
            "speedup": self.speedup,
            "measured_speedup": self.measured_speedup,
            "limit": self.limit.value,
            "counters": [each.key for each in self.counters],
            "waste": [each.kind for each in self.waste],
        }


def differences(versions: list[Version]) -> list[Difference | None]:
    """Of each from the one before it."""
    return [None, *map(Difference, versions, versions[1:])][: len(versions)]


def limits_among(versions: list[Version]) -> list[Limit]:
    """Those that take any time in any of them."""
    return [
        limit for limit in Limit if any(each.kernel.cost.limits.get(limit) for each in versions)
    ]


def counters_among(kernels: list[KernelCost]) -> list[Counter]:
    return [each for each in COUNTERS if any(kernel.counters[each.key] for kernel in kernels)]
