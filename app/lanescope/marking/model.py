"""What marking is asked, and what it answers."""

from dataclasses import dataclass
from typing import Any

import msgspec

from lanescope.evidence import Evidence
from lanescope.lessons.fairness import USUAL, Standard
from lanescope.wording import Words, render


@dataclass(frozen=True)
class MarkOptions:
    timeout_s: float = 60.0  # for each submission, as is the memory
    memory_bytes: int = 2 << 30
    jobs: int | None = None  # by default one for each processor
    max_cost: float | None = None  # modelled time, as a multiple of the reference's
    standard: Standard = USUAL
    step: int | None = None  # of a lesson, from 1; by default the last that has goals


@dataclass
class Result:
    submission: str
    objection: Evidence | None = None
    modelled_ns: float | None = None  # these two are of a run that ended
    cost: float | None = None  # that time, as a multiple of the reference's
    right: int | None = None  # of a lesson that was handed in: steps that were right, and asked
    asked: int | None = None

    @property
    def passed(self) -> bool:
        return self.objection is None

    @property
    def words(self) -> Words:
        return render(self.objection) if self.objection else Words("", "passed")

    def to_json(self) -> dict[str, Any]:
        return {
            "submission": self.submission,
            "passed": self.passed,
            "reason": self.words.message,
            "evidence": msgspec.to_builtins(self.objection),
            "modelled_ns": self.modelled_ns,
            "cost": self.cost,
            "right": self.right,
            "asked": self.asked,
        }
