"""The launches behind the editor's runs. They are small, and can be simulated again."""

from typing import TYPE_CHECKING, NamedTuple

from lanescope.session.editor import EditorSession
from lanescope.sim.launch.model import Launch

if TYPE_CHECKING:
    from lanescope.lessons.outcomes import Outcome


class Run(NamedTuple):
    name: str
    launch: Launch
    outcome: "Outcome"


class Runs:
    def __init__(self, editor: EditorSession) -> None:
        self.kept: list[Run] = []  # the latest last
        self._editor, self._count = editor, 0
        editor.changed.connect(self._follow)

    def _follow(self) -> None:
        outcomes, launch = self._editor.outcomes, self._editor.launch
        self.kept = [run for run in self.kept if any(run.outcome is each for each in outcomes)]
        if launch and outcomes and not (self.kept and self.kept[-1].outcome is outcomes[-1]):
            self._count = self._count + 1 if self.kept else 1
            change = outcomes[-1].change
            name = f"run {self._count}" + f": {change}" * bool(change)
            self.kept.append(Run(name, launch, outcomes[-1]))
