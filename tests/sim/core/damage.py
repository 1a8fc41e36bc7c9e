"""Runs the core on sound, faulty and damaged programs, for a sanitizer to watch.

It is run by test_trust.py, with `threads`, or with a count of damaged programs and a seed.
"""

import os
import random
import sys
from collections import Counter
from dataclasses import replace

import pytest

from lanescope.sim.core.encoding import encoded
from lanescope.sim.core.engine import CompiledEngine
from lanescope.sim.core.library import opcodes
from lanescope.sim.core.running import Core
from lanescope.sim.engine import Watch
from lanescope.trace.errors import InputError
from tests.sim.core import parity, test_sharing
from tests.sim.core.kernels import FAULTY, SOUND, SPINNING, work_with

ARRAYS = ("ops", "ops", "ops", "operands", "segments", "ways", "constants", "live")
MODES = (
    {"screens": True},
    {"screens": True},
    {"first_logged": 5, "logs_barriers": True},
    {"watches_only": True},
    {"checkpoint": 90},
)


def damaged(code, chance):
    """Mostly with values that the validator lets pass, since those are what reach the core."""
    arrays = {name: getattr(code, name).copy() for name in ARRAYS}
    for name in chance.choices(ARRAYS, k=chance.randint(1, 4)):
        if not (array := arrays[name]).size:
            continue
        place = tuple(map(chance.randrange, array.shape))
        old, bits = int(array[place]), 8 * array.itemsize
        values = [
            *[int(array[chance.randrange(len(array)), *place[1:]])] * 3,
            *(old + 1, old - 1, old ^ 1 << chance.randrange(bits), chance.randrange(9), -1),
            len(opcodes()) - chance.randrange(20),
        ]
        array[place] = chance.choice(values) % (1 << bits)
    if chance.random() < 0.03:
        name = chance.choice(ARRAYS)
        arrays[name] = arrays[name][:-1]
    return replace(code, **arrays)


def outcome_of_damage(work, chance):
    code, watch = damaged(encoded(work.program), chance), Watch(1, 8, 99, reads=True)
    try:
        with Core(parity.fresh(work), [watch], code, **chance.choice(MODES)) as core:
            core.calls.carry_out = lambda _: core.calls.varies.fill(chance.randrange(2))
            core.run()
            core.sum_up()
            return core.status.name
    except InputError:
        return "REFUSED"


def main(tries, seed=0):
    os.environ.pop("LD_PRELOAD", None)  # The compilers have no need of it.
    bodies = [*SOUND.values(), *(body for _, body in FAULTY.values()), *SPINNING.values()]
    widths = (8, 32, 12, 64)
    works = [work_with(x, width=widths[n % 4], max_steps=3000) for n, x in enumerate(bodies)]
    engine, chance = CompiledEngine(), random.Random(seed)
    for work in works:
        engine.summarise(parity.fresh(work))
        engine.record(parity.fresh(work), range(9, 300))
        engine.checkpoint(parity.fresh(work), 20)
    print(dict(Counter(outcome_of_damage(chance.choice(works), chance) for _ in range(tries))))


def share():
    os.environ.pop("LD_PRELOAD", None)
    for body in (*test_sharing.APART.values(), *test_sharing.NOT_APART.values()):
        with pytest.MonkeyPatch.context() as monkeypatch:
            print(test_sharing.was_shared(work_with(body, 480), monkeypatch))


if __name__ == "__main__":
    share() if sys.argv[1] == "threads" else main(*map(int, sys.argv[1:]))
