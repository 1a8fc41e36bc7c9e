"""The outcome of checking a whole program."""

from lanescope.evidence import Evidence
from lanescope.evidence.saved import AnyEvidence


class CheckOutcome(Evidence, frozen=True, kw_only=True, tag="check"):
    errors: int  # findings, less those that were accepted
    accepted: int
    differing: int  # launches whose output is not the device's, for no accepted reason
    checked: int
    unchecked: int
    left_out: int  # by the user
    partly_compared: int  # launches, of whose buffers another command wrote a part meanwhile
    unbounded: int  # launches with values that differ, and whose rounding has no useful bound
    ignored: int  # launches that differ in values which the user left out
    unchecked_transfers: int  # all of them: only a comparison of two runs looks at those
    exit_status: int  # the program's
    gaps: tuple[AnyEvidence, ...] = ()  # each a `problems.Gap`

    @property
    def passed(self) -> bool:
        failed = self.errors or self.differing or self.unchecked or self.unbounded or self.gaps
        return self.checked > 0 and not failed and not self.exit_status
