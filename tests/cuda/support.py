"""Simulates CUDA that a test spells out."""

from lanescope.api.moment import at
from lanescope.diagnose.kernel.findings import kernel_findings
from lanescope.sim.launch.simulate import simulate
from lanescope.sim.launch.toml_reader import launch_from_table
from tests.support import ROOT

__all__ = ["errors_of", "final", "run", "simulate"]
_programs = {}  # So that each is compiled once.


def run(source, folder=ROOT, **launch):
    """Keywords are a launch file's keys. By default 64 threads have `out`, of 64 zeros."""
    table = {"program": "k.cu", "source": source, "grid": 1, "block": 64}
    table["buffers"] = {"out": {"count": 64, "fill": 0}}
    read = launch_from_table(table | launch, folder, "the test")
    for each in read.dispatches:
        each.program = _programs.setdefault(each.program, each.program)
    return simulate(read)


def final(trace, buffer="out"):
    return at(trace).memory(buffer).values


def errors_of(trace):
    return [each for each in kernel_findings(trace) if each.severity == "error"]
