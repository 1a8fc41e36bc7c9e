"""The real window's CPU time from a move of the cursor to the painted frame of all its views.

python -m tests.benchmarks.redrawing [--accesses MILLIONS]

A frame ends when every view shows the new step, so work that a view hands to a thread counts.
The peer is the same window on the small matrix product among the samples.
"""

import argparse
import random
import time
from statistics import mean

from PySide6.QtCore import QCoreApplication

from lanescope.gui.application import application
from lanescope.gui.headless import headless_window
from lanescope.replay.regions import regions_of
from lanescope.session.loading import load
from tests.benchmarks._tables import print_columns
from tests.benchmarks.replaying import title_of, traces
from tests.support import SAMPLES

SIZE, TRIALS = (1600, 1000), 40


def frame(window, **move):
    context, start = window.context, time.process_time()
    context.cursor.move(**move)
    for view in window.workspace.views.values():
        view.flush()
    context.tasks.wait()
    QCoreApplication.processEvents()
    return (time.process_time() - start) * 1000


def measure(trace):
    start = time.process_time()
    window = headless_window(SIZE, "dark")
    window.context.session.show(trace)
    window.context.flush()
    count, draw = trace.steps.count, random.Random(1)
    window.workspace.show_view("values")
    for step in (count // 2 - 2, count // 2 - 1):
        frame(window, step=step)
    yield "Indexes, findings and values, once", (time.process_time() - start) * 1000

    onwards = range(count // 2, count // 2 + TRIALS)
    jumps = [draw.randrange(count) for _ in range(TRIALS // 2)]
    for name, steps in (
        ("A step on", onwards),
        ("A step back", onwards[-2::-1]),
        ("A jump", jumps),
    ):
        yield name, mean(frame(window, step=step) for step in steps)
    layout = next(each for each in regions_of(trace) if each.name.lower() == "c")
    addresses = [layout.address(draw.randrange(layout.element_count)) for _ in jumps]
    yield (
        "An element's writes",
        mean(frame(window, address=address) for address in addresses),
    )
    window.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accesses", type=float, default=50, metavar="MILLIONS")
    args = parser.parse_args()
    application(offscreen=True)
    sample = load(SAMPLES / "matmul.lanescope", lambda share: None)
    columns = {"A small sample": dict(measure(sample))}
    for trace in traces(args.accesses):
        columns[title_of(trace)] = dict(measure(trace))
    print_columns("Full records, drawn", columns)


if __name__ == "__main__":
    main()
