"""Gathers sites by source line, and finds a request to show for them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.devices import traffic
from lanescope.devices.sites import sites_of
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.sim import simulator
from lanescope.trace.arrays import Bools, Ints, is_any
from lanescope.trace.lanes import Dispatch
from lanescope.trace.record import Requests
from lanescope.trace.summary import Sites

_MOST_EXAMPLES = 4096


def by_line(context: KernelContext, wanted: Bools) -> Iterator[Sites]:
    """Some of the sites, gathered by source line and allocation."""
    sites = sites_of(context.dispatch).take(wanted)
    key = context.line_ids[sites.code] * len(context.dispatch.allocations) + sites.allocation
    for each in dict.fromkeys(key.tolist()):
        yield sites.take(key == each)


class Example(NamedTuple):
    """A request that a finding can lead to."""

    step: int
    lanes: list[int]  # its first two
    offset_bytes: int
    stride_bytes: int  # between most neighbours; 0 if there is none such
    lanes_in_row: int  # if most neighbours are adjacent, the most that are in turn; otherwise 0


def first_request(dispatch: Dispatch, sites: Sites) -> Example:
    """Of some sites of one allocation."""
    if dispatch.summary:
        dispatch = simulator.detail_of_step(dispatch, int(sites.first_step.min()))
    return worst_request(dispatch, sites, lambda _, requests: np.zeros(len(requests.batch)))


def worst_request(
    dispatch: Dispatch, sites: Sites, cost: Callable[[Dispatch, Requests], NDArray[Any]]
) -> Example:
    """The costliest among the first requests of some sites of one allocation."""
    if dispatch.summary:
        step = int(sites.wasteful_step[sites.wasteful_step > 0].min(initial=dispatch.step_count))
        dispatch = simulator.detail_of_step(dispatch, step)
    batches, accesses, requests = dispatch.batches, dispatch.accesses, traffic.requests_of(dispatch)
    wanted = is_any(batches.code, sites.code) & (batches.allocation == sites.allocation[0])
    examples = requests.take(np.flatnonzero(wanted[requests.batch])[:_MOST_EXAMPLES])
    if not len(examples.batch):
        raise simulator.does_not_fit(dispatch)
    worst = int(cost(dispatch, examples).argmax())
    first = int(examples.first[worst])
    offsets = accesses.offset[first : first + int(examples.count[worst])].astype(np.int64)
    gaps, batch = np.abs(np.diff(offsets)), examples.batch[worst]
    stride_bytes = _usual_stride(gaps)
    breaks = np.flatnonzero(np.append(gaps != stride_bytes, True))
    are_adjacent = stride_bytes == batches.size_bytes[batch]
    return Example(
        int(batches.step[batch]),
        accesses.lane[first : first + 2].tolist(),
        int(accesses.offset[first]),
        stride_bytes,
        int(np.diff(breaks, prepend=-1).max()) if are_adjacent else 0,
    )


def _usual_stride(gaps: Ints) -> int:
    """The distance in bytes between most neighbours in a request; 0 if there is none such."""
    middle = int(np.sort(gaps)[len(gaps) // 2]) if len(gaps) else 0
    return middle if (gaps == middle).sum() * 2 > len(gaps) else 0
