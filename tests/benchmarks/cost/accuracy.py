"""Sets the model's times beside the H200's, and writes the manual's table and plot.

    python -m tests.benchmarks.cost.accuracy [FOLDER]

It needs no GPU. With a folder it keeps the simulations there, and a later run only models them.
"""

import csv
import math
import statistics
import sys
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from lanescope.devices.model import load_device
from lanescope.sim.cost.model import cost_of
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.file import load_trace, save_trace
from tests.benchmarks.cost.launches import FOLDER, SETS, launches_of, measured_us

DOCS = FOLDER.parents[2] / "docs"
APART = 1.3  # times, from which a pair has an order
COLOURS = dict(zip(SETS, ("#1f6fb2", "#8aa9c4", "#e08a1e", "#c2372f"), strict=True))


class Row(NamedTuple):
    set: str
    launch: str
    measured_us: float
    modelled_us: float
    bound_by: str

    @property
    def error(self):
        return max(self.measured_us / self.modelled_us, self.modelled_us / self.measured_us)


def modelled(name, launch, folder):
    launch.device = "h200"
    if folder is None:
        return cost_of(simulate(launch).dispatches[0])
    if not (path := folder / f"{name}.lanescope").exists():
        save_trace(simulate(launch), path)
    return cost_of(load_trace(path).dispatches[0].changed(device=load_device("h200").to_dict()))


def rows_of(name, folder):
    measured = measured_us(name)
    for launch_name, launch in launches_of(name).items():
        cost = modelled(launch_name, launch, folder)
        time_us = round(cost.time_ns / 1000, 1)
        yield Row(name, launch_name, measured[launch_name], time_us, cost.bound_by.value)


def report(name, rows):
    pairs = [(a, b) for a, b in permutations(rows, 2) if a.measured_us >= APART * b.measured_us]
    kin = [(a, b) for a, b in pairs if a.launch.split("-")[0] == b.launch.split("-")[0]]
    wrong = [(a.launch, b.launch) for a, b in kin if a.modelled_us <= b.modelled_us]
    right = statistics.mean(a.modelled_us > b.modelled_us for a, b in pairs)
    errors = [each.error for each in rows]
    print(
        f"| {name} | {len(rows)} | {len(kin) - len(wrong)} of {len(kin)} | {right:.1%} "
        f"| {statistics.median(errors):.2f} | {statistics.mean(n <= 2 for n in errors):.0%} |"
    )
    print("  in the wrong order:", wrong, file=sys.stderr)
    print("  off by over 2 times:", [each[1:4] for each in rows if each.error > 2], file=sys.stderr)


def plot(rows):
    """Both axes go from 2 µs to 10 ms."""

    def along(us):
        return round(math.log(us / 2) / math.log(5000) * 400, 1)

    def line(start, end, style):
        (x1, y1), (x2, y2) = ((along(x), -along(y)) for x, y in (start, end))
        return f'<path d="M{x1} {y1}L{x2} {y2}" {style}/>'

    parts = ['<rect x="-70" y="-415" width="500" height="465" fill="white"/>']
    for us, label in {10: "10 µs", 100: "100 µs", 1000: "1 ms", 10_000: "10 ms"}.items():
        parts += [
            line(*ends, 'stroke="#e4e4e4"') for ends in (((us, 2), (us, 1e4)), ((2, us), (1e4, us)))
        ]
        parts.append(f'<text x="{along(us)}" y="18" text-anchor="middle">{label}</text>')
        parts.append(f'<text x="-6" y="{4 - along(us)}" text-anchor="end">{label}</text>')
    parts.append(line((2, 2), (1e4, 1e4), 'stroke="#555"'))
    dashed = 'stroke="#999" stroke-dasharray="4 4"'
    parts += [line((2, 4), (5e3, 1e4), dashed), line((4, 2), (1e4, 5e3), dashed)]
    for each in rows:
        place = f'cx="{along(each.measured_us)}" cy="{-along(each.modelled_us)}"'
        style = f'r="3" fill="{COLOURS[each.set]}" opacity=".85"'
        parts.append(f"<circle {place} {style}><title>{each.launch}</title></circle>")
    for number, (name, colour) in enumerate(COLOURS.items()):
        parts.append(f'<circle cx="14" cy="{-384 + 18 * number}" r="4" fill="{colour}"/>')
        parts.append(f'<text x="24" y="{-380 + 18 * number}">{name.replace("_", " ")}</text>')
    parts.append(
        '<text x="200" y="40" text-anchor="middle">Measured on an H200 (dashes: 2 times off)</text>'
    )
    parts.append(
        '<text x="200" y="-54" text-anchor="middle" transform="rotate(-90)">Modelled</text>'
    )
    head = 'viewBox="-70 -415 500 465" width="500" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {head}>', *parts, "</svg>\n"])


def main(folder):
    rows = []
    for name in SETS:
        rows += (own := list(rows_of(name, folder)))
        report(name, own)
    with (DOCS / "cost-model.csv").open("w") as file:
        csv.writer(file, lineterminator="\n").writerows([Row._fields, *rows])
    (DOCS / "pictures" / "cost-model.svg").write_text(plot(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
