"""Questions about summaries, which make their own detail, in the queries and in the real window.

python -m tests.benchmarks.on_demand

Times are CPU time, of all threads. The peer is simulating the whole dispatch once.
"""

import random
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import lanescope
from lanescope.gui.application import application
from lanescope.gui.headless import headless_window
from lanescope.replay.history import history
from lanescope.replay.origin import origin_of_element
from lanescope.replay.regions import find_element
from lanescope.replay.stepping import Stride, step_to
from lanescope.replay.values import values_at
from tests.benchmarks._tables import print_columns
from tests.benchmarks.redrawing import SIZE, frame

LARGE = Path(__file__).parent / "kernels" / "large"
OUTPUTS = {"gemm1024": ("C", 1 << 20), "copy1": ("dst", 10 << 20)}
TRIALS, STEPS = 7, 200


def milliseconds(work, *args):
    start = time.process_time()
    work(*args)
    return (time.process_time() - start) * 1000


def first_answers(path, buffer, count):
    """Each is the first question about a trace that has just been opened."""
    draw = random.Random(1)

    def who(trace):
        element = find_element(trace, f"{buffer}[{draw.randrange(count)}]")
        return history(trace, element.address)[-1]

    def origin(trace):
        element = find_element(trace, f"{buffer}[{draw.randrange(count)}]")
        return [each.sources for each in origin_of_element(trace, element).sources]

    def values(trace):
        (dispatch,), step = trace.dispatches, draw.randrange(trace.steps.count)
        lane = dispatch.summary.group_at(step) * dispatch.geometry.lanes_per_group
        return values_at(dispatch, step, lane)

    for question in (who, origin, values):
        times = [milliseconds(question, lanescope.open(path)) for _ in range(TRIALS)]
        yield f"The first `{question.__name__}`", median(times)


def in_the_window(path):
    trace, draw = lanescope.open(path), random.Random(2)
    window = headless_window(SIZE, "dark")
    window.context.session.show(trace, path)
    window.context.flush()
    for name in ("lanes", "values"):
        window.workspace.show_view(name)
    window.context.flush()
    jumps = [draw.randrange(trace.steps.count) for _ in range(TRIALS)]
    yield (
        "A jump",
        median(frame(window, step=n) for n in jumps),
    )
    for name, stride, back in (
        ("A step on", Stride.INSTRUCTION, False),
        ("A step back", Stride.INSTRUCTION, True),
        ("A line on", Stride.LINE, False),
        ("A line back", Stride.LINE, True),
    ):

        def step(stride=stride, back=back):
            frame(window, step=step_to(trace, window.context.cursor.step, stride, back=back))

        yield name, mean(milliseconds(step) for _ in range(STEPS))
    window.close()


def main():
    application(offscreen=True)
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, output in OUTPUTS.items():
            path = Path(folder, f"{name}.lanescope")
            whole = milliseconds(lanescope.simulate, LARGE / f"{name}.toml", path)
            columns[name] = {"Simulating it whole": whole}
            columns[name] |= dict(first_answers(path, *output)) | dict(in_the_window(path))
    print_columns("Summaries, drawn", columns)


if __name__ == "__main__":
    main()
