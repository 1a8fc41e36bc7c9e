"""What a dispatch, a source line or an instruction cost. All of it is simulated."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass, fields
from typing import Any, TypeVar

import numpy as np

from lanescope.devices.sites import sites_of
from lanescope.replay.counts import code_counts
from lanescope.trace.arrays import Ints, totals
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch, Space
from lanescope.trace.record import is_write

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Metrics:
    """A request is one subgroup's part in one access. Atomics that write count as stores."""

    issued: int  # instructions, counted once for each subgroup
    lanes: int  # the same, counted for each active lane
    lane_slots: int  # the same, counted for each lane of the subgroup
    flops: int
    global_bytes: int  # that lanes asked for, of global and constant memory
    global_load_requests: int
    global_load_sectors: int
    global_store_requests: int
    global_store_sectors: int
    fewest_sectors: int  # that could have held the bytes of each of those requests
    local_bytes: int
    local_requests: int
    bank_conflicts: int

    @property
    def simt_efficiency(self) -> float:
        """Active lanes over the subgroup's width, averaged over the instructions issued."""
        return self.lanes / self.lane_slots if self.lane_slots else 1.0

    @property
    def sectors_per_request(self) -> float | None:
        requests = self.global_load_requests + self.global_store_requests
        return (
            (self.global_load_sectors + self.global_store_sectors) / requests if requests else None
        )

    @property
    def intensity(self) -> float | None:
        """Floating-point operations for each byte of global memory: a roofline's x axis."""
        return self.flops / self.global_bytes if self.global_bytes else None

    def to_json(self) -> dict[str, Any]:
        ratios = ("simt_efficiency", "sectors_per_request", "intensity")
        return {name: getattr(self, name) for name in ratios} | asdict(self)


def lane_metrics(dispatch: Dispatch) -> Metrics:
    return Metrics(*_by_code(dispatch).sum(axis=0).tolist())


@derived()
def line_metrics(dispatch: Dispatch) -> dict[tuple[int, int], Metrics]:
    """By row of `Dispatch.sources` and line, for the lines that ran."""
    code = dispatch.code
    return _grouped(dispatch, list(zip(code.file.tolist(), code.line.tolist(), strict=True)))


@derived()
def listing_metrics(dispatch: Dispatch) -> dict[int, Metrics]:
    """By line of `Dispatch.listing`, for the instructions that ran."""
    return _grouped(dispatch, dispatch.code.listing_line.tolist())


def _grouped(dispatch: Dispatch, keys: list[Key]) -> dict[Key, Metrics]:
    sums: dict[Key, Ints] = {}
    for key, row in zip(keys, _by_code(dispatch), strict=True):
        if row.any():
            sums[key] = sums.get(key, 0) + row
    return {key: Metrics(*row.tolist()) for key, row in sums.items()}


@derived()
def _by_code(dispatch: Dispatch) -> Ints:
    """A row for each row of code, and a column for each field of `Metrics`."""
    counts, sites = code_counts(dispatch), sites_of(dispatch)
    space = np.array([each.space.value for each in dispatch.allocations], str)[sites.allocation]
    local, is_global = space == Space.LOCAL.value, space == Space.GLOBAL.value
    loads, stores = is_global & ~is_write(sites.kind), is_global & is_write(sites.kind)

    def summed(column: Ints) -> Ints:
        return totals(sites.code, column, len(dispatch.code))

    columns = {
        "issued": counts.issued,
        "lanes": counts.lanes,
        "lane_slots": counts.issued * dispatch.geometry.width,
        "flops": counts.lanes * dispatch.code.flops,
        "global_bytes": summed(sites.size_bytes * ~local),
        "global_load_requests": summed(sites.requests * loads),
        "global_load_sectors": summed(sites.sectors * loads),
        "global_store_requests": summed(sites.requests * stores),
        "global_store_sectors": summed(sites.sectors * stores),
        "fewest_sectors": summed(sites.fewest_sectors * is_global),
        "local_bytes": summed(sites.size_bytes * local),
        "local_requests": summed(sites.requests * local),
        "bank_conflicts": summed(sites.conflicts),
    }
    return np.stack([columns[field.name] for field in fields(Metrics)], axis=1)
