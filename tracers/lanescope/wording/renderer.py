"""The renderer. Each module beside it registers the sentences of one family of records."""

from collections.abc import Iterable
from functools import singledispatch
from typing import NamedTuple

from lanescope.evidence import Caveat, Evidence
from lanescope.wording.dialects import GENERIC, Dialect


class Words(NamedTuple):
    message: str  # what was seen, in sentences with figures
    title: str = ""  # a few words, with no full stop, for a list
    fix: str = ""


@singledispatch
def words(record: Evidence | Caveat, dialect: Dialect) -> Words:
    raise NotImplementedError(f"{type(record).__name__} has no wording")


def render(evidence: Evidence, caveats: Iterable[Caveat] = (), dialect: Dialect = GENERIC) -> Words:
    """A result in words: its evidence, and then each caveat."""
    parts = [words(evidence, dialect), *(words(caveat, dialect) for caveat in caveats)]
    return Words(
        " ".join(part.message for part in parts if part.message),
        parts[0].title,
        " ".join(part.fix for part in parts if part.fix),
    )
