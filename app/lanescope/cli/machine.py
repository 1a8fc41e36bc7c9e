"""What `sim` and `replay` share: the options that set up the simulated machine."""

import argparse

from lanescope.cli.options import at_least
from lanescope.devices.model import device_names
from lanescope.sim.job import SCHEDULES

MACHINE_OPTIONS = ("schedule", "seed", "registers", "max_steps", "max_bytes")
"""Those that a launch and a replay take as they are, under the same names."""


def add_machine_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", metavar="NAME", help=f"{', '.join(device_names())} or a .toml file")
    add("--schedule", choices=SCHEDULES, metavar="NAME", help=", ".join(SCHEDULES))
    add("--seed", type=at_least(0), metavar="N", help="for the random schedule")
    add("--registers", type=at_least(1), metavar="N", help="for a work-item, if you know it")
    add("--max-steps", type=at_least(1), metavar="N", help="stop after this many steps")
    add("--max-bytes", type=at_least(1), metavar="N", help="stop when the record is this large")
