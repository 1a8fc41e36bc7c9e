"""How two runs differ. A is the baseline and B is judged; a `side` is "A" or "B".

`structure`, `timing` and `outputs` hold the records of each kind of difference, and `causes` those
that explain a differing output. Here are the records about a comparison as a whole.
"""

from lanescope.evidence import Caveat, Evidence


class Note(Caveat, frozen=True):
    """Something that the reader should know, and that casts no doubt."""

    is_doubt = False


class Cited(Evidence, frozen=True, tag="cited"):
    """A finding or a problem of one side, which a difference rests on."""

    evidence: Evidence
    caveats: tuple[Caveat, ...] = ()
    dialect: str = ""  # its own, which may be its kernel's language


class Outcome(Evidence, frozen=True, tag="outcome"):
    """How many differences fail the comparison, and how many are only noted."""

    mattering: int
    noted: int


class Coverage(Evidence, frozen=True, tag="coverage"):
    """Counts of commands. Its caveats say what was compared, and what could not be."""

    matched: int
    only_in_a: int
    only_in_b: int
