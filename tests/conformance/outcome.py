"""What Lanescope makes of one of a suite's launch files."""

from dataclasses import dataclass, field

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.findings import all_findings
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.errors import InputError


@dataclass
class Outcome:
    lines: list = field(default_factory=list)  # of stdout, without the blank ones
    errors: list = field(default_factory=list)  # findings
    refusal: str = ""

    @property
    def kinds(self):
        return {finding.kind for finding in self.errors}


def outcome_of(path, build_options=""):
    printed = []
    try:
        launch = read_launch(path)
        launch.build_options += f" {build_options}" * bool(build_options)
        launch.max_steps = 5_000_000
        trace = simulate(launch, output=printed.append)
    except InputError as error:
        return Outcome(refusal=str(error))
    if trace.problems:
        return Outcome(refusal=trace.problems[0].message)
    errors = [each for each in all_findings(trace) if each.severity == Severity.ERROR]
    return Outcome([line for line in "".join(printed).splitlines() if line], errors)
