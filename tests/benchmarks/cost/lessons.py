"""Writes the lessons' [times]: their own kernels at full size, measured and modelled.

python -m tests.benchmarks.cost.lessons measure    on an NVIDIA H200
python -m tests.benchmarks.cost.lessons model      anywhere
"""

import sys

import tomlkit

from lanescope.lessons.lesson import Change
from lanescope.lessons.reading import LIBRARY, read_lesson
from lanescope.sim.cost.model import cost_of
from lanescope.sim.launch.simulate import simulate

N = 1 << 24


def change(replacements=(), **fields):
    named = {key.replace("_", "."): str(text) for key, text in fields.items()}
    return Change(named, list(replacements))


def square(n, *buffers):
    sizes = {f"size_{name}": f"{n}x{n}" for name in buffers}
    return change([("T 8", "T 32")], **{"global": f"{n}x{n}"}, local="32x32", args_n=n, **sizes)


def sums(items):
    sizes = {"global": items, "size_in": N, "size_out": items // 256}
    return change([("SIZE 32", "SIZE 256")], local=256, args_n=N, data_in="random 0 100", **sizes)


def counts(data):
    sizes = {"global": 1 << 18, "size_in": N, "size_bins": 256}
    return change([("BINS 8", "BINS 256")], local=256, args_n=N, data_in=data, **sizes)


def scans(*more):
    sizes = {"global": N, "size_in": N, "size_out": N}
    return change([("SIZE 32", "SIZE 256"), *more], local=256, data_in="random 0 1", **sizes)


BANKS = ("BANKS 8", "BANKS 32")
# Each version is the kernel that a step ends with, and the change that takes it to full size.
VERSIONS = {
    "10_reduction": {
        "Modulo": (2, sums(N)),
        "Strided": (3, sums(N)),
        "Folded": (5, sums(N)),
        "64 each": (6, sums(N // 64)),
    },
    "11_transpose": {
        name: (step, square(4096, "in", "out"))
        for name, step in {"Direct": 1, "Tiled": 3, "Padded": 5}.items()
    },
    "12_matrix_product": {
        name: (step, square(1024, "a", "b", "c"))
        for name, step in {"Down columns": 1, "Along rows": 2, "Tiled": 4}.items()
    },
    "13_histogram": {
        "Global atomics": (2, counts("random 0 256")),
        "Global atomics, all alike": (2, counts(0)),
        "Local atomics": (4, counts("random 0 256")),
    },
    "14_scan": {
        "Every element": (2, scans()),
        "Tree": (4, scans(BANKS)),
        "Padded tree": (5, scans(BANKS)),
    },
}


def at_full_size(lesson, step, larger):
    launch = Change({"device": "h200"}).applied(larger.applied(lesson.steps[step - 1].end))
    launch.schedule = "by-group"
    return launch


def timer(way):
    if way == "model":
        return "modelled_us", lambda launch: cost_of(simulate(launch).dispatches[0]).time_ns
    from tests.benchmarks.cost.gpu import Gpu
    from tests.benchmarks.cost.measure import measure

    gpu = Gpu()
    print(gpu.device.name)
    return "measured_us", lambda launch: measure(gpu, launch, launch.dispatches[0])[0]


def main(way, *only):
    key, time_ns = timer(way)
    for stem in only or VERSIONS:
        lesson = read_lesson(LIBRARY / f"{stem}.toml")
        document = tomlkit.parse(lesson.path.read_text())
        for name, (step, larger) in VERSIONS[stem].items():
            time_us = round(time_ns(at_full_size(lesson, step, larger)) / 1000, 1)
            document["times"][name][key] = time_us
            print(stem, name, time_us, flush=True)
        lesson.path.write_text(tomlkit.dumps(document))


if __name__ == "__main__":
    main(*sys.argv[1:])
