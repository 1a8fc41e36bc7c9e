"""Which builds were not needed."""

from collections import defaultdict

import numpy as np

from lanescope.replay.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.run import NO_TIME, CallKind, Program
from lanescope.trace.table import NONE


def repeated_builds(trace: Trace) -> Ints:
    """The calls that built what their process had built before, for each device that it uses."""
    calls = trace.calls
    builds = (calls.kind == int(CallKind.BUILD)) & (calls.program != NONE)
    rows = np.flatnonzero(builds & (calls.status == 0) & (calls.end_ns != NO_TIME))
    rows = rows[np.argsort(calls.start_ns[rows], kind="stable")]
    processes = follow(calls.thread[rows], np.array([thread.process for thread in trace.threads]))
    devices: dict[int, set[int]] = defaultdict(set)
    for queue in trace.queues:
        devices[queue.process].add(queue.device)

    seen: dict[tuple[int, int, str], int] = defaultdict(int)
    repeats = []
    for row, process in zip(rows.tolist(), processes.tolist(), strict=True):
        program = trace.programs[calls.program[row]]
        key = (process, int(calls.name[row]), identity(program))
        seen[key] += 1
        if program.digest and seen[key] > max(len(devices[process]), 1):
            repeats.append(row)
    return np.array(repeats, np.int64)


def identity(program: Program) -> str:
    return repr((program.digest, program.options, program.constants))
