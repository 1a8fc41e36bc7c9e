"""How a replayed dispatch compares with what the real device wrote."""

from dataclasses import dataclass, field
from enum import StrEnum

from lanescope.evidence.saved import AnyCaveat, AnyEvidence
from lanescope.evidence.verdicts import Bounded
from lanescope.trace.table import NONE

NOT_COMPARED = "not compared"


class Agreement(StrEnum):
    IDENTICAL = "identical"
    WITHIN_TOLERANCE = "within tolerance"
    DIFFERENT = "different"


@dataclass
class Coverage:
    """How much of what the device left in the captured buffers was compared."""

    compared_bytes: int
    captured_bytes: int


@dataclass
class Verdict:
    """One that the first release saved has no evidence or coverage: its message says it all."""

    agreement: Agreement
    message: str  # the evidence, the reason and the caveats in words
    max_ulps: int = 0
    differing_elements: int = 0
    allocation: int = NONE  # of the first difference
    element: int = NONE
    evidence: AnyEvidence | None = None
    reason: AnyCaveat | None = None  # the likely one, where they differ
    caveats: list[AnyCaveat] = field(default_factory=list)
    coverage: Coverage | None = None

    @property
    def is_open(self) -> bool:
        """No value was found wrong, but some differ and no bound tells whether they may."""
        return self.agreement is Agreement.WITHIN_TOLERANCE and any(
            isinstance(each, Bounded) and each.unbounded for each in self.caveats
        )

    @property
    def outcome(self) -> str:
        """The agreement, as it is shown."""
        return NOT_COMPARED if self.is_open else self.agreement.value
