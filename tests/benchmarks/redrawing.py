"""Times the real window, all its views in sight, from a move of the cursor to the painted frame.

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
from tests.benchmarks.replaying import traces
from tests.support import SAMPLES

SIZE, TRIALS = (1600, 1000), 40


def frame(window, clock, **move):
    context, start = window.context, clock()
    context.cursor.move(**move)
    for view in window.workspace.views.values():
        view.flush()
    context.tasks.wait()
    QCoreApplication.processEvents()
    return (clock() - start) * 1000


def measure(trace, clock):
    start = clock()
    window = headless_window(SIZE, "dark")
    window.context.session.show(trace)
    window.context.flush()
    count, draw = trace.steps.count, random.Random(1)
    window.workspace.show_view("values")
    for step in (count // 2 - 2, count // 2 - 1):
        frame(window, clock, step=step)
    yield "Opening: indexes, findings and values, once", (clock() - start) * 1000

    onwards = range(count // 2, count // 2 + TRIALS)
    jumps = [draw.randrange(count) for _ in range(TRIALS // 2)]
    for name, steps in (
        ("A step on (target 33)", onwards),
        ("A step back (target 33)", onwards[-2::-1]),
        ("A jump (target 100)", jumps),
    ):
        yield name, mean(frame(window, clock, step=step) for step in steps)
    layout = next(each for each in regions_of(trace) if each.name.lower() == "c")
    addresses = [layout.address(draw.randrange(layout.element_count)) for _ in jumps]
    yield (
        "An element's writes (target 100)",
        mean(frame(window, clock, address=address) for address in addresses),
    )
    window.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accesses", type=float, default=50, metavar="MILLIONS")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    args = parser.parse_args()
    clock = time.process_time if args.cpu else time.perf_counter
    application(offscreen=True)
    sample = load(SAMPLES / "matmul.lanescope", lambda share: None)
    columns = {"the small sample": dict(measure(sample, clock))}
    for trace in traces(args.accesses):
        (dispatch,) = trace.dispatches
        sizes = f"{len(dispatch.accesses) / 1e6:.0f}M accesses, {dispatch.step_count:,} steps"
        columns[f"{dispatch.kernel}: {sizes}"] = dict(measure(trace, clock))
    print("| Mean, in ms |", " | ".join(columns), "|\n|---" + "|---" * len(columns) + "|")
    for name in next(iter(columns.values())):
        print(f"| {name} |", " | ".join(f"{each[name]:,.1f}" for each in columns.values()), "|")


if __name__ == "__main__":
    main()
