"""A run's main figures, and whether a change helped."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from lanescope.compare.solutions import Solution
from lanescope.lessons.measures import MEASURES, Run
from lanescope.replay.address import Region
from lanescope.replay.machine import device_of
from lanescope.replay.memory import memory_at
from lanescope.trace.model import Trace
from lanescope.wording.phrases import first_of
from lanescope.wording.units import counted, duration


class Figure(NamedTuple):
    measure: str
    title: str
    form: Callable[[float], str]
    better: int  # 1 if more is better, -1 if less is, 0 if it is neither


FIGURES = (
    Figure("items", "work-items", "{:,.0f}".format, 0),
    Figure("time_ns", "time, modelled", duration, -1),
    Figure("cycles", "cycles", "{:,.0f}".format, -1),
    Figure("efficiency", "lanes active", "{:.0f}%".format, 1),
    Figure("occupancy", "occupancy limit", "{:.0f}%".format, 1),
    Figure("sectors", "sectors/request", "{:.3g}".format, -1),
    Figure("conflicts", "bank conflicts", "{:,.0f}".format, -1),
    Figure("errors", "errors", "{:.0f}".format, -1),
)
_MOST_BYTES_COMPARED = 16 << 20


@dataclass(frozen=True)
class Outcome:
    change: str  # what was changed since the run before
    figures: dict[str, float]
    results: dict[str, int]  # a checksum of each buffer at the end
    agreeing: set[str]  # the buffers that differ from the run before by rounding at most
    stopped: bool  # before its end, so that its figures are of a part of it
    clock_mhz: float  # cycles compare only between runs that share it


def outcome_of(trace: Trace, change: str, before: Trace | None = None) -> Outcome:
    run = Run(trace)
    results = {
        trace.buffer_name(row): zlib.crc32(
            memory_at(trace, Region(row), trace.steps.count).values.tobytes()
        )
        for row, size in enumerate(trace.buffers.size_bytes.tolist())
        if size <= _MOST_BYTES_COMPARED
    }
    figures = {each.measure: MEASURES[each.measure](run, "") for each in FIGURES}
    clock_mhz = device_of(run.dispatch).clock_mhz
    comparable = before and not any(each.stopped for each in before.dispatches + trace.dispatches)
    agreeing = Solution(before).agreeing(trace) if before and comparable else set()
    return Outcome(change, figures, results, agreeing, bool(run.dispatch.stopped), clock_mhz)


def judgement(figure: Figure, last: Outcome, this: Outcome) -> int:
    """1 if it got better, -1 if it got worse, and 0 if neither can be said."""
    other_clock = figure.measure == "cycles" and last.clock_mhz != this.clock_mhz
    if last.stopped or this.stopped or other_clock:
        return 0
    before, after = last.figures[figure.measure], this.figures[figure.measure]
    return figure.better * ((after > before) - (after < before))


def did_it_help(last: Outcome, this: Outcome) -> str:
    if last.stopped or this.stopped:
        which = "This" if this.stopped else "The last"
        return f"{which} run was stopped, so the two do not compare."
    before, after = last.figures, this.figures
    ratio = max(after["time_ns"], 1e-9) / max(before["time_ns"], 1e-9)
    if round(ratio, 2) == 1:
        parts = ["As fast as the last run in modelled time"]
    elif ratio > 1:
        parts = [f"{_times(ratio)} slower than the last run in modelled time"]
    else:
        parts = [f"{_times(1 / ratio)} faster than the last run in modelled time"]
    if last.clock_mhz != this.clock_mhz:
        parts[0] += f", at {this.clock_mhz:,g} MHz against {last.clock_mhz:,g}"
    if before["items"] != after["items"]:
        parts[0] += f", with {_times(after['items'] / before['items'])} the work-items"
    for key, what in (("sectors", "sectors per request"), ("conflicts", "bank conflicts")):
        if before[key] != after[key] and (before[key] or key == "conflicts"):
            more = "more" if after[key] > before[key] else "fewer"
            parts.append(f"{more} {what}")
    differing = [
        name for name, sum_ in this.results.items() if last.results.get(name, sum_) != sum_
    ]
    if others := [name for name in differing if name not in this.agreeing]:
        parts.append(f"other values in {_named(others)}")
    elif differing:
        parts.append(f"the same results, but for rounding in {_named(differing)}")
    elif this.results and this.results.keys() == last.results.keys():
        parts.append("the same results")
    return _errors(int(before["errors"]), int(after["errors"])) + "; ".join(parts) + "."


def _named(buffers: list[str]) -> str:
    return first_of([f"“{each}”" for each in buffers[:3]], len(buffers))


def _errors(before: int, after: int) -> str:
    """They come first: the speed of a wrong kernel is beside the point."""
    if after == before:
        return f"Still {counted(after, 'error')}. " if after else ""
    return f"{counted(after, 'error') if after else 'No errors'}, where it had {before}. "


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"
