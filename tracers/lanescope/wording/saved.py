"""Records that a trace keeps: those known only by their words, and those worded by a template."""

import shlex
from collections.abc import Callable
from string import Formatter
from typing import Any

from msgspec.structs import asdict

from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.saved import CaveatSentence, SavedEvidence, Sentence
from lanescope.wording.dialects import GENERIC, Dialect
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted, duration, size

Templates = dict[type[Evidence | Caveat], str]
"""Format strings over a record's fields. A field that is a record gives its own words.
`{count:#line}` gives "3 lines", `{count:#copy/copies}` has its own plural, and `_FORMATS` has more.
"""

_FORMATS: dict[str, Callable[[Any], str]] = {
    "duration": duration,
    "size": size,
    "sizes": lambda sizes: " x ".join(f"{each:,}" for each in sizes),
    "line": lambda line: f"line {line}" if line else "the kernel",
    "list": ", ".join,
    "shell": shlex.quote,
    "a": lambda noun: f"{'an' if noun.startswith(tuple('aeiou')) else 'a'} {noun}",
}


class _Formatter(Formatter):
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Evidence):
            return words(value, self._dialect).message
        if format_spec.startswith("#"):
            return counted(value, *format_spec[1:].split("/"))
        if format_spec in _FORMATS:
            return _FORMATS[format_spec](value)
        return format(value, format_spec)


def register_templates(templates: Templates) -> None:
    def fill(record: Evidence | Caveat, dialect: Dialect) -> Words:
        return Words(_Formatter(dialect).format(templates[type(record)], **asdict(record)))

    for kind in templates:
        words.register(kind, fill)


def both_forms(text: str, record: SavedEvidence | None) -> tuple[str, SavedEvidence | None]:
    """A reason as words and as a record, given either. The first release saved only the words."""
    if record is None:
        return text, Sentence(text) if text else None
    return text or words(record, GENERIC).message, record


@words.register
def _sentence(record: Sentence | CaveatSentence, dialect: Dialect) -> Words:
    return Words(record.text)
