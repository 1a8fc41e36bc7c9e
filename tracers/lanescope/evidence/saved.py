"""Records that a trace keeps. Each is saved with its words, for readers that lack its kind."""

from abc import ABC
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from lanescope.evidence import Caveat, Evidence


class SavedEvidence(Evidence, frozen=True):
    """Its tag and its fields are part of the file format. No two subclasses share a tag."""


class SavedCaveat(Caveat, frozen=True):
    """Likewise."""


class Sentence(SavedEvidence, frozen=True, tag="sentence"):
    """A record that is known only by its words: an earlier release's, or a later one's."""

    text: str
    stands_for: str = ""  # its kind, where that is known
    count: int = 1  # the count that the text states


class CaveatSentence(SavedCaveat, frozen=True, tag="sentence"):
    text: str
    stands_for: str = ""


# Annotate a trace's fields with these. msgspec calls a hook only for a class that is new to it.
if TYPE_CHECKING:
    AnyEvidence = SavedEvidence
    AnyCaveat = SavedCaveat
else:

    class AnyEvidence(ABC): ...  # noqa: B024

    class AnyCaveat(ABC): ...  # noqa: B024

    AnyEvidence.register(SavedEvidence)
    AnyCaveat.register(SavedCaveat)


def tag_of(kind: type[Evidence | Caveat]) -> str:
    return str(kind.__struct_config__.tag)


def subclasses(family: type[Evidence | Caveat]) -> Iterator[type[Evidence | Caveat]]:
    for kind in family.__subclasses__():
        yield kind
        yield from subclasses(kind)


@cache
def kinds_of(family: type[Evidence | Caveat]) -> dict[str, type[Evidence | Caveat]]:
    """By tag. Importing `lanescope.wording` defines them all."""
    return {tag_of(kind): kind for kind in subclasses(family)}
