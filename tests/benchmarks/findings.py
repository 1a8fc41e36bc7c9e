"""How the time to diagnose a run grows with its commands, beside one sort of as many numbers.

The traces are generated. Each shape of program leans on another part of the analysis.
"""

import argparse
import gc
import time

import numpy as np

from lanescope.diagnose.findings import all_findings
from lanescope.trace.api_trace import (
    Access,
    Buffers,
    CallKind,
    Calls,
    CommandFlag,
    Commands,
    Device,
    Queue,
    Shapes,
    Thread,
    Uses,
    Waits,
)
from lanescope.trace.model import Source, Trace
from tests.benchmarks._tables import print_table

STEP_NS = 100_000
QUEUES = 8


def generate(count, shape):
    """Kernels that run one after another: each reads one buffer and writes one."""
    ids = np.arange(count)
    start = (ids + 100) * STEP_NS + np.random.default_rng(0).integers(0, 2000, count)
    calls = {"kind": np.full(count, CallKind.ENQUEUE), "start_ns": ids * STEP_NS}
    queue, waits = np.zeros(count), Waits()
    read, written = np.zeros(count), ids % 64 + 1
    if shape == "a pipeline of events":
        queue, waits = ids % QUEUES, Waits(command=ids[1:], on=ids[:-1])
        read = (ids - 1) % 64 + 1
    elif shape == "a finish after each":
        queue = ids % QUEUES
        calls = {
            "kind": np.repeat([CallKind.ENQUEUE, CallKind.FINISH], count),
            "start_ns": np.append(start - 4000, start - 2000),
            "end_ns": np.append(start - 3000, start + 91_000),
            "queue": np.tile(queue, 2),
        }
    calls.setdefault("end_ns", calls["start_ns"] + 1000)
    zeros = np.zeros(count, np.int32)
    commands = Commands(
        name=zeros,
        shape=zeros,
        queue=queue,
        call=ids,
        start_ns=start,
        end_ns=start + 90_000,
        flags=np.full(count, CommandFlag.USES_KNOWN | CommandFlag.ANALYSED),
    )
    uses = Uses(
        command=ids.repeat(2),
        buffer=np.column_stack([read, written]).ravel(),
        size_bytes=np.full(2 * count, 4096),
        access=np.tile([Access.READ, Access.WRITE], count),
        certain=np.ones(2 * count),
    )
    imported = shape == "imported, in order"
    return Trace(
        Source.IMPORTED if imported else Source.RECORDED,
        names=["kernel"],
        devices=[Device("Generated", "OpenCL", units=132)],
        queues=[Queue(f"Queue {row}", in_order=True) for row in range(QUEUES)],
        threads=[Thread("main")],
        calls=Calls(**calls),
        commands=commands,
        shapes=Shapes(global_x=[512], local_x=[512]),
        waits=waits,
        buffers=Buffers(size_bytes=np.full(65, 4096)),
        uses=Uses() if imported else uses,
    )


def timed(work, *arguments):
    started = time.process_time()
    result = work(*arguments)
    return time.process_time() - started, result


def cell(count, shape):
    sort_s, _ = timed(np.argsort, np.random.default_rng(0).integers(0, 1 << 60, count))
    gc.collect()
    findings_s, _ = timed(all_findings, generate(count, shape))
    return f"{findings_s:.2f} s; {findings_s / sort_s:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[10**5, 10**6, 10**7])
    counts = parser.parse_args().counts
    shapes = ("imported, in order", "in order", "a finish after each", "a pipeline of events")
    cell(1000, "in order")  # It imports the rules.
    print_table(
        ["Commands", *(f"{count:,}" for count in counts)],
        ([shape.capitalize(), *(cell(count, shape) for count in counts)] for shape in shapes),
    )


if __name__ == "__main__":
    main()
