"""Records that a trace keeps. Each is saved with its words, for readers that lack its kind."""

from abc import ABC
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from lanescope.evidence import Caveat, Evidence

Family = TypeVar("Family", bound=Struct)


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


def tag_of(kind: type[Struct]) -> str:
    return str(kind.__struct_config__.tag)


def saved_kind(record: SavedEvidence) -> str:
    """Its tag, or the one that a sentence stands for."""
    return (isinstance(record, Sentence) and record.stands_for) or tag_of(type(record))


def _leaves(family: type[Family]) -> Iterator[type[Family]]:
    for kind in family.__subclasses__():
        yield from _leaves(kind) if kind.__subclasses__() else [kind]


def kinds_of(family: type[Family]) -> dict[str, type[Family]]:
    """By tag. Importing `lanescope.wording` defines them all."""
    return {tag_of(kind): kind for kind in _leaves(family)}
