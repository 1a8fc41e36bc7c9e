"""Diffing two traces of 1M commands each, as a whole process, beside reporting on one."""

import json
import resource
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from lanescope.files import open_trace
from lanescope.trace.file import save_trace
from tests.benchmarks.importing import write_intercept
from tests.support import lanescope

COMMANDS = 10**6


def timed(*words):
    started, used = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = lanescope(*words, "--json", status=None, timeout=900)
    now = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = now.ru_utime + now.ru_stime - used.ru_utime - used.ru_stime
    return time.perf_counter() - started, cpu, json.loads(done.stdout)


def main():
    random = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as name:
        text, a, b = (Path(name) / file for file in ("a.json", "a.lanescope", "b.lanescope"))
        write_intercept(text, COMMANDS, with_calls=True)
        trace = open_trace(text)
        save_trace(trace, a)
        every = np.arange(COMMANDS)
        cases = {
            "The same commands": every,
            "100 missing": np.delete(every, random.choice(COMMANDS, 100, replace=False)),
            "10,000 missing": np.delete(every, random.choice(COMMANDS, 10_000, replace=False)),
            "All shuffled": random.permutation(COMMANDS),
        }
        report_s, _, _ = timed("report", a)
        print("| B, against 1M commands | diff | CPU | Times one report | Matched |")
        print("|---|---|---|---|---|")
        for case, rows in cases.items():
            commands = trace.commands.take(np.sort(rows))
            commands = commands.replace(
                name=trace.commands.name[rows],
                end_ns=commands.end_ns + random.integers(0, 500, len(rows)),
            )
            save_trace(replace(trace, commands=commands), b)
            seconds, cpu, result = timed("diff", a, b)
            assert result["matched"] == len(rows)
            ratio = seconds / report_s
            print(f"| {case} | {seconds:.1f} s | {cpu:.1f} s | {ratio:.1f} | {len(rows):,} |")


if __name__ == "__main__":
    main()
