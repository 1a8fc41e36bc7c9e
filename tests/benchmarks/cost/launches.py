"""The measured launches. A set has a table for each family, whose program is in `kernels`.

A family's keys are a launch file's. Each of its `launches` adds its own, and by default runs the
kernel of its name.
"""

import csv
import tomllib
from pathlib import Path

from lanescope.sim.launch.toml_reader import launch_from_table

FOLDER = Path(__file__).parent
SETS = ("lectures", "development", "held_out", "second_held_out")


def launches_of(name):
    """By names such as `transpose-padded`."""
    found = {}
    for family, shared in tomllib.loads((FOLDER / f"{name}.toml").read_text()).items():
        for variant, own in shared.pop("launches").items():
            table = {"program": f"{family}.cl", "kernel": variant} | shared | own
            table["buffers"] = shared.get("buffers", {}) | own.get("buffers", {})
            found[f"{family}-{variant}"] = launch_from_table(table, FOLDER / "kernels", variant)
    return found


def measured_us(name):
    """What `measure` gave for a set on an H200, by launch."""
    rows = csv.DictReader((FOLDER / "measured" / f"{name}.csv").read_text().splitlines())
    return {row["launch"]: float(row["time_us"]) for row in rows}
