"""Records that are known only by their words."""

from lanescope.evidence.saved import CaveatSentence, Sentence
from lanescope.wording.dialects import Dialect
from lanescope.wording.renderer import Words, words


@words.register
def _sentence(record: Sentence | CaveatSentence, dialect: Dialect) -> Words:
    return Words(record.text)
