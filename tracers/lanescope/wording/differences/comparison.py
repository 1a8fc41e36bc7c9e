"""A comparison as a whole, and the findings and problems that it cites."""

from lanescope.evidence.differences import Cited, Coverage, Outcome
from lanescope.wording.dialects import DIALECTS, Dialect
from lanescope.wording.renderer import Words, render, words
from lanescope.wording.units import counted


@words.register
def _cited(cited: Cited, dialect: Dialect) -> Words:
    return render(cited.evidence, cited.caveats, DIALECTS.get(cited.dialect, dialect))


@words.register
def _outcome(outcome: Outcome, dialect: Dialect) -> Words:
    title = "No difference that matters"
    if outcome.mattering:
        title = counted(outcome.mattering, "difference matters", "differences matter")
    elif outcome.noted:
        title = f"B passes, with {counted(outcome.noted, 'difference')} noted"
    return Words(f"{title}.", title)


@words.register
def _coverage(coverage: Coverage, dialect: Dialect) -> Words:
    matched = f"{counted(coverage.matched, 'command')} matched"
    if coverage.only_in_a or coverage.only_in_b:
        matched += f", with {coverage.only_in_a:,} only in A and {coverage.only_in_b:,} only in B"
    return Words(f"{matched}.")
