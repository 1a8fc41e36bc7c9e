"""How a replayed dispatch compares with what the real device wrote."""

from dataclasses import dataclass
from enum import StrEnum

from lanescope.trace.table import NONE


class Agreement(StrEnum):
    IDENTICAL = "identical"
    WITHIN_TOLERANCE = "within tolerance"
    DIFFERENT = "different"


@dataclass
class Verdict:
    agreement: Agreement
    message: str  # where they differ, and the likely reason
    max_ulps: int = 0
    differing_elements: int = 0
    allocation: int = NONE  # of the first difference
    element: int = NONE
