"""Runs a launch file's text."""

from pathlib import Path

import numpy as np

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.findings import all_findings
from lanescope.replay.address import Address
from lanescope.replay.history import bytes_at
from lanescope.replay.regions import find_layout
from lanescope.sim.launch.simulate import simulate
from lanescope.sim.launch.toml_reader import parse_launch
from tests.sim.core.parity import engines_compared


def launch_of(source, text, folder=Path()):
    return parse_launch(f"source = '''{source}'''\ndevice = 'classroom'\n{text}", folder)


def traced(source, text, folder=Path()):
    """The two engines must agree on it."""
    with engines_compared():
        return simulate(launch_of(source, text, folder))


def numbers(trace, name):
    layout = find_layout(trace, name)
    data = bytes_at(trace, Address(layout.region, 0, layout.size_bytes), None)
    return np.frombuffer(data, layout.dtype)


def errors(trace):
    found = (each for each in all_findings(trace) if each.severity == Severity.ERROR)
    return {each.lines[0]: each for each in found}
