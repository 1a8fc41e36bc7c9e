"""Runs one sort of damage for a while, under a cap on memory and time, and lists what escaped.

python -m tests.sturdy TRIAL SECONDS [FIRST_SEED] [LOGS]
"""

import random
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from itertools import count
from pathlib import Path

from lanescope.trace.errors import InputError
from tests.sturdy import damage, damage_v2

MEMORY_BYTES = 4 << 30
TRIAL_SECONDS = 8  # of CPU


class TooSlow(BaseException):
    pass


def too_slow(*_):
    raise TooSlow


def main(name, seconds, first=0, *logs):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, too_slow)
    trial = (vars(damage) | vars(damage_v2))[name]
    outcomes, end = Counter(), time.monotonic() + float(seconds)

    def escaped(kind, error, stack):
        frames = [f for f in traceback.extract_tb(stack) if "lanescope/" in f.filename][-3:]
        place = " < ".join(f"{f.filename.split('lanescope/')[-1]}:{f.lineno}" for f in frames[::-1])
        key = place or str(error)[-40:]
        outcomes[key] += 1
        if outcomes[key] == 1:
            print(
                f"seed {seed}: {kind.__name__}: {str(error)[:170]}\n  {place}", file=sys.__stdout__
            )

    sys.excepthook = escaped  # Qt reports a failure to paint here
    for seed in count(int(first)):
        if time.monotonic() > end:
            break
        signal.setitimer(signal.ITIMER_PROF, TRIAL_SECONDS)
        try:
            with tempfile.TemporaryDirectory() as folder:
                trial(random.Random(seed), Path(folder), *map(Path, logs))
            outcomes["read"] += 1
        except InputError:
            outcomes["refused"] += 1
        except (Exception, TooSlow):
            escaped(*sys.exc_info())
    signal.setitimer(signal.ITIMER_PROF, 0)
    read, refused = outcomes.pop("read", 0), outcomes.pop("refused", 0)
    print(f"{name}, to seed {seed}: {read} read, {refused} refused, {outcomes.total()} escaped")
    return bool(outcomes)


sys.exit(main(*sys.argv[1:]))
