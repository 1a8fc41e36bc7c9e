"""The last line of `lanescope check`."""

from lanescope.evidence.checks import CheckOutcome
from lanescope.evidence.problems import EndedBySignal, TimedOut
from lanescope.wording.dialects import Dialect
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted


def _launches(count: int, one: str = "was", many: str = "were") -> str:
    return counted(count, f"launch {one}", f"launches {many}")


@words.register
def _outcome(found: CheckOutcome, dialect: Dialect) -> Words:
    kinds = {type(each) for each in found.gaps}
    stopped = TimedOut in kinds
    ending = "was stopped at its timeout" if stopped else f"ended with status {found.exit_status}"
    transfers = counted(found.unchecked_transfers, "transfer was", "transfers were")
    parts = [
        (found.errors, counted(found.errors, "error")),
        (found.differing, f"{_launches(found.differing, 'differs', 'differ')} from the device"),
        (found.exit_status or stopped, f"the program {ending}"),
        (kinds - {TimedOut, EndedBySignal}, "the run is incomplete, as its problems say"),
        (found.unchecked, f"{_launches(found.unchecked)} not checked in full"),
        (
            found.unbounded,
            f"{_launches(found.unbounded, 'has', 'have')} values that could not be compared",
        ),
        (found.checked, f"{_launches(found.checked)} checked"),
        (not found.checked and not found.unchecked, "no launch was checked"),
        (
            found.partly_compared,
            f"in {found.partly_compared:,}, bytes that another command wrote were not compared",
        ),
        (found.ignored, f"in {found.ignored:,}, values that differ were ignored, as you asked"),
        (found.left_out, f"{found.left_out:,} left out, as you asked"),
        (found.accepted, f"{counted(found.accepted, 'finding')} accepted"),
        (
            found.unchecked_transfers,
            f"{transfers} not checked, as only `diff` does that",
        ),
    ]
    return Words(
        "; ".join(text for on, text in parts if on) + ".", "Passed" if found.passed else "Failed"
    )
