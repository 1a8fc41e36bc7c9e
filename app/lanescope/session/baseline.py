"""The baseline that is open. Its file is the truth, and is read afresh for every change."""

from collections.abc import Sequence
from pathlib import Path

from lanescope.diagnose.baseline import add_to_baseline, read_baseline, remove_from_baseline
from lanescope.diagnose.finding import Finding
from lanescope.session.analysis import Analysis


class Baseline:
    """It outlasts a trace, as it does a run. A method that raises `InputError` changes nothing."""

    def __init__(self, analysis: Analysis) -> None:
        self.path: Path | None = None
        self._analysis = analysis

    def open(self, path: Path | None) -> None:
        ids = read_baseline(path) if path else set()
        self.path = path
        self._analysis.accept(ids)

    def accept(self, findings: Sequence[Finding], path: Path) -> None:
        add_to_baseline(path, findings)
        self.open(path)

    def undo(self, findings: Sequence[Finding]) -> None:
        if self.path is not None:
            remove_from_baseline(self.path, findings)
            self.open(self.path)
