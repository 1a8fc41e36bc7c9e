"""The CPU time of the replay queries on large traces, beside a scan that answers without an index.

python -m tests.benchmarks.replaying [--accesses MILLIONS]

A frame is all that the views ask for after a move; drawing it is not included.
"""

import argparse
import random
import time
from statistics import median

import numpy as np

from lanescope.replay import machine
from lanescope.replay.accesses import requests_at, store_slot
from lanescope.replay.clock import time_at
from lanescope.replay.cursor import Breakpoint
from lanescope.replay.history import history
from lanescope.replay.lanes import lane_raster, subgroup_count
from lanescope.replay.memory import memory_at
from lanescope.replay.regions import find_layout
from lanescope.replay.stepping import Stride, step_to
from lanescope.trace.record import accesses_through
from tests.benchmarks._tables import print_columns
from tests.replay.kernels import run, zeros

PRODUCT = """kernel void product(global float *a, global float *b, global float *c, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    for (int k = 0; k < n; k++)
        c[y * n + x] += a[y * n + k] * b[k * n + x];
}"""
COPY = """kernel void copy(global const uchar *a, global uchar *c, int n) {
    for (int i = 0; i < n; i++)
        c[i] = a[i];
}"""
SHOWN_ELEMENTS, SHOWN_SUBGROUPS, COLUMNS, TRIALS = 256 * 256, 16, 1000, 15


def traces(millions):
    n = 16 * int(np.ceil((millions * 1e6 / 4) ** (1 / 3) / 16))
    options = {"device": "h100", "max_bytes": 1 << 33}
    yield run(PRODUCT, [n, n], [16, 16], buffers=zeros(n * n, *"abc"), args={"n": n}, **options)
    yield run(COPY, 1, 1, buffers=zeros(1 << 20, *"ac"), args={"n": 1 << 20}, **options)


def title_of(trace):
    (dispatch,) = trace.dispatches
    return f"{dispatch.kernel}, {len(dispatch.accesses) / 1e6:.0f}M accesses"


def frame(trace, step):
    (dispatch,), region = trace.dispatches, find_layout(trace, "c").region
    subgroups = range(min(SHOWN_SUBGROUPS, subgroup_count(dispatch)))
    lane_raster(dispatch, subgroups, step - COLUMNS // 2, step + COLUMNS // 2, COLUMNS)
    machine.machine_at(dispatch, step)
    machine.explain_choice(dispatch, step, 0)
    memory = memory_at(trace, region, step, range(SHOWN_ELEMENTS))
    requests_at(dispatch, step, 0)
    store_slot(trace, step, 0)
    time_at(trace, step)
    return memory.values, memory.status, memory.write_counts, memory.writers


def scan(trace, step):
    """The accesses to one offset so far, found by looking at every one."""
    (dispatch,) = trace.dispatches
    return np.flatnonzero(dispatch.accesses.offset[: accesses_through(dispatch, step)] == 4000)


def milliseconds(work, *args, **options):
    start = time.process_time()
    work(*args, **options)
    return (time.process_time() - start) * 1000


def measure(trace):
    count, layout, draw = trace.steps.count, find_layout(trace, "c"), random.Random(1)
    stops = {"breakpoints": [Breakpoint("kernel.cl", 1)], "watches": [layout.address(1000)]}

    def strides(step):
        for stride in Stride:
            for back in (False, True):
                yield milliseconds(step_to, trace, step, stride, back=back, subgroup=0, **stops)

    def writes(step):
        return history(trace, layout.address(draw.randrange(layout.element_count)), step)[-50:]

    middle, anywhere = count // 2, [draw.randrange(count) for _ in range(TRIALS)]
    yield "Indexing, once", milliseconds(frame, trace, middle) + sum(strides(middle))
    for name, work, steps in (
        ("A step on", frame, range(middle, middle + TRIALS)),
        ("A step back", frame, range(middle, middle - TRIALS, -1)),
        ("A jump", frame, anywhere),
        ("An address's history", lambda _, step: writes(step), anywhere),
        ("The same, with no index", scan, [count] * TRIALS),
    ):
        yield name, median(milliseconds(work, trace, step) for step in steps)
    yield "The slowest kind of step", median(max(strides(step)) for step in anywhere)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accesses", type=float, default=50, metavar="MILLIONS")
    columns = {}
    for trace in traces(parser.parse_args().accesses):
        columns[title_of(trace)] = dict(measure(trace))
    print_columns("Full records, not drawn", columns)


if __name__ == "__main__":
    main()
