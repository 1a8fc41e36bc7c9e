"""Diffing two traces of 1M commands each, as a whole process, beside reporting on one."""

import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from lanescope.files import open_trace
from lanescope.trace.file import save_trace
from tests.benchmarks._tables import print_table
from tests.benchmarks.importing import write_intercept
from tests.support import lanescope

COMMANDS = 10**6


def timed(*words):
    started = time.perf_counter()
    done = lanescope(*words, "--json", status=None, timeout=900)
    return time.perf_counter() - started, json.loads(done.stdout)


def differences():
    random = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as name:
        text, a, b = (Path(name) / file for file in ("a.json", "a.lanescope", "b.lanescope"))
        write_intercept(text, COMMANDS, with_calls=True)
        trace = open_trace(text)
        save_trace(trace, a)
        every = np.arange(COMMANDS)
        cases = {
            "The same commands": every,
            "10,000 missing": np.delete(every, random.choice(COMMANDS, 10_000, replace=False)),
            "Them shuffled": random.permutation(COMMANDS),
        }
        report_s, _ = timed("report", a)
        for case, rows in cases.items():
            commands = trace.commands.take(np.sort(rows))
            commands = commands.replace(
                name=trace.commands.name[rows],
                end_ns=commands.end_ns + random.integers(0, 500, len(rows)),
            )
            save_trace(replace(trace, commands=commands), b)
            seconds, result = timed("diff", a, b)
            assert result["matched"] == len(rows)
            yield case, f"{seconds:.1f} s", f"{seconds / report_s:.1f}×"


if __name__ == "__main__":
    print_table(["The second has", "Time", "Of one `report`"], differences())
