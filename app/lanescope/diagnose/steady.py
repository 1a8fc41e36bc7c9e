"""The steady state of a program's main loop."""

from dataclasses import dataclass

import numpy as np

from lanescope.trace.arrays import Ints
from lanescope.trace.joins import distinct_rows
from lanescope.trace.model import Trace
from lanescope.wording.units import counted

_LEAST_PASSES = 3
_PERIODS_TRIED = 32


@dataclass
class SteadyState:
    """The loop's passes but the first, in which programs are built and caches are cold."""

    from_ns: int
    to_ns: int
    passes: int
    commands: int  # in each

    @property
    def time_range(self) -> tuple[int, int]:
        return self.from_ns, self.to_ns

    @property
    def extent(self) -> str:
        return f"{counted(self.passes, 'pass', 'passes')} of {counted(self.commands, 'command')}"


def steady_state(trace: Trace) -> SteadyState | None:
    """Of the longest stretch in which the same commands are submitted again and again."""
    commands = trace.commands
    rows = np.flatnonzero(commands.ran() & commands.timed())
    keys = distinct_rows(commands.kind[rows], commands.name[rows])[1]
    loops = [(*_longest_repeat(keys, period), period) for period in _likely_periods(keys)]
    loops = [(first, length, n) for first, length, n in loops if length >= _LEAST_PASSES * n]
    if not loops:
        return None
    first, length, period = max(loops, key=lambda each: (each[1], -each[2]))
    passes = length // period
    rows = rows[first : first + passes * period]
    ends_ns = np.maximum.accumulate(commands.end_ns[rows])
    if ends_ns[period - 1] > commands.start_ns[rows[-period:]].min():
        return None  # its passes all ran at once
    return SteadyState(int(ends_ns[period - 1]), int(ends_ns[-1]), passes - 1, period)


def _likely_periods(keys: Ints) -> list[int]:
    """A command comes round once a pass, or a few times. The rarest tell the outermost loop."""
    counts = np.bincount(keys)
    recurring = np.flatnonzero(counts >= _LEAST_PASSES)
    periods: dict[int, None] = {}
    for key in recurring[np.argsort(counts[recurring], kind="stable")[:_PERIODS_TRIED]]:
        places = np.flatnonzero(keys == key)
        later = places[(len(places) - 1) // 2 :]
        periods |= dict.fromkeys((later[1:9] - later[0]).tolist())
    return list(periods)[:_PERIODS_TRIED]


def _longest_repeat(keys: Ints, period: int) -> tuple[int, int]:
    """Where it starts, and how many commands it has."""
    breaks = np.flatnonzero(np.r_[True, keys[period:] != keys[:-period], True])
    longest = int(np.diff(breaks).argmax())
    return int(breaks[longest]), int(breaks[longest + 1] - breaks[longest]) - 1 + period
