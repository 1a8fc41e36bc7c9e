"""Runs a suite's cases: programs as `drivers` does, and traces as `rerun` does."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from lanescope.capture.drivers import find_driver
from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import scratch_folder
from lanescope.compare.describing import facts_of
from lanescope.compare.driver_runs import compare_drivers, run_on_drivers
from lanescope.compare.model import Difference, Kind, Options
from lanescope.compare.suite.files import Baseline, Case
from lanescope.diagnose.replaying import chosen_captures
from lanescope.evidence import Evidence
from lanescope.evidence.differences.outputs import CaseNotRun, LaunchesRerun, LaunchFailed
from lanescope.rerunning.opening import open_captured
from lanescope.rerunning.reruns import RerunOptions, rerun_trace
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.errors import InputError


@dataclass
class Cell:
    """One case on one driver."""

    case: str
    driver: str
    failures: list[Difference]
    coverage: str = ""
    known: list[str] = field(default_factory=list)  # the baseline's titles

    @property
    def new(self) -> list[Difference]:
        return [each for each in self.failures if each.title not in self.known]

    @property
    def gone(self) -> list[str]:
        titles = {each.title for each in self.failures}
        return [title for title in self.known if title not in titles]

    @property
    def outcome(self) -> str:
        if self.failures:
            return "failed" if self.new else "known"
        return "fixed" if self.known else "passed"


@dataclass
class Suite:
    cases: dict[str, Case]
    folder: Path
    drivers: dict[str, str]  # by label; programs are compared with the first
    options: Options
    runs: int
    timeout_s: float | None

    def run(self, baseline: Baseline, announce: Callable[[str], None]) -> Iterator[Cell]:
        """A case that cannot be run fails, and the rest go on."""
        for name, case in self.cases.items():
            announce(name)
            for driver in list(self.drivers)[bool(case.program) :]:
                try:
                    failures, coverage = (self._program if case.program else self._trace)(
                        case, driver
                    )
                except InputError as error:
                    failures, coverage = [_failure(CaseNotRun(str(error)))], ""
                yield Cell(name, driver, failures, coverage, baseline.get(name, {}).get(driver, []))

    def _program(self, case: Case, driver: str) -> tuple[list[Difference], str]:
        drivers = {label: self.drivers[label] for label in (next(iter(self.drivers)), driver)}
        options = replace(self.options, any_size=self.options.any_size or case.any_size)
        with scratch_folder() as scratch:
            template = RecordOptions(
                case.program or (),
                scratch,
                capture=case.capture,
                occurrences=case.occurrence,
                directory=self.folder,
                timeout_s=self.timeout_s,
            )
            results = run_on_drivers(template, drivers, self.runs, lambda _: None)
            [comparison] = compare_drivers(results, options, self.timeout_s)
        return [each for each in comparison.differences if each.matters], comparison.coverage

    def _trace(self, case: Case, driver: str) -> tuple[list[Difference], str]:
        trace, options = open_captured(self.folder / (case.trace or "")), self.options
        timeout_s = self.timeout_s or RerunOptions.timeout_s
        chosen = RerunOptions(
            chosen_captures(trace), self.runs, timeout_s, options.tolerance, options.rules
        )
        launches = rerun_trace(trace, find_driver(self.drivers[driver]), chosen).launches
        firsts = {(n.kernel, n.outcome): n for n in reversed(launches) if not n.passed}
        failures = [
            _failure(LaunchFailed(facts_of(trace, n.command, "The trace"), n.outcome, n.message))
            for n in sorted(firsts.values(), key=lambda each: each.command)
        ]
        outcomes = tuple(Counter(each.outcome for each in launches).items())
        launched = int((trace.commands.kind == CommandKind.KERNEL).sum())
        transfers = int(trace.commands.transfers().sum())
        rerun = Difference(Kind.OUTPUT, LaunchesRerun(launched, outcomes, transfers), False)
        return failures, rerun.message


def _failure(evidence: Evidence) -> Difference:
    return Difference(Kind.OUTPUT, evidence, True)


def failures_of(cells: list[Cell]) -> Baseline:
    found: Baseline = {}
    for cell in cells:
        if titles := list(dict.fromkeys(each.title for each in cell.failures)):
            found.setdefault(cell.case, {})[cell.driver] = titles
    return found
