"""Puts our own prose, which is written in OpenCL's terms, into CUDA's.

Findings are worded in a dialect from the start, with that language's code. The many small labels
of the window and the commands are not: they pass through `spoken` on their way out. Text that is
known to be the user's should not pass through at all.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from lanescope.wording.dialects import CUDA, GENERIC

_TERMS = {
    GENERIC.work_item: CUDA.work_item,
    GENERIC.subgroup: CUDA.subgroup,
    GENERIC.work_group: CUDA.work_group,
    GENERIC.compute_unit: CUDA.compute_unit,
    GENERIC.local_memory: CUDA.local_memory,
    GENERIC.queue: CUDA.queue,
    "group": CUDA.work_group,
    "unit": CUDA.compute_unit,
    "dispatch": "launch",
    "private memory": "thread-local memory",
    "private variable": "local variable",
    "local array": "shared array",
    "local latency": "shared latency",
    "local to": "shared in",
    "local, group": "shared, block",
    "if local": "if shared",
}
# Not within a name, an option or a key, nor `queue` as a verb or a unit of measurement.
_TERM = re.compile(
    r"(?<![\w.%\-/])(?<!atomics )(?<!they )(?:(an?) )?"
    rf"({'|'.join(sorted(_TERMS, key=len, reverse=True))})((?:(?<=h)e)?s)?"
    r"(?![\w(\[/]|\]\]|\.\w| ?=| in the last place| on a| up\b)",
    re.IGNORECASE,
)
_IN_QUOTES = r"""`[^`\n]*`|(?<!\w)(?:'[^'\n]*'|"[^"\n]*")(?!\w)"""
_IDENTIFIER = re.compile(r'(?s)/\*.*?\*/|//[^\n]*|"[^"\n]*"|(\w+)')
_IN_COMMENT = re.compile(r"[\w\s-]*$")  # Such a line could pass for a label of ours.


def words_of_source(text: str) -> Iterator[str]:
    """Its lines and its identifiers."""
    yield from (line for line in text.split("\n") if not _IN_COMMENT.match(line))
    yield from _IDENTIFIER.findall(text)


class Speech:
    """It changes nothing within quotation marks or backticks, nor any of `quoted`, which are the
    user's own words. If one of those is a term of ours, our own uses of it stay as they are too."""

    def __init__(self, *, is_cuda: bool = False, quoted: Iterable[str] = ()) -> None:
        self.is_cuda = is_cuda
        self._quoted = {each.strip() for each in quoted if _TERM.search(each)} if is_cuda else set()
        phrases = sorted((each for each in self._quoted if not each.isalpha()), key=len)[::-1]
        spaced = (r"\s+".join(map(re.escape, each.split())) for each in phrases)
        self._kept = re.compile(f"({'|'.join([*spaced, _IN_QUOTES])})")
        self._reworded = lru_cache(4096)(self._reword)

    def __call__(self, text: str) -> str:
        return self._reworded(text) if self.is_cuda else text

    def _reword(self, text: str) -> str:
        parts = self._kept.split(text)
        parts[::2] = [_TERM.sub(self._in_cuda, each) for each in parts[::2]]
        return "".join(parts)

    def _in_cuda(self, found: re.Match[str]) -> str:
        article, term, plural = found.groups("")
        if term + plural in self._quoted:
            return found[0]
        word = _TERMS[term.lower()]
        word = word[0].upper() + word[1:] if term[0].isupper() else word
        word += ("es" if word.endswith("h") else "s") * bool(plural)
        return f"{article[0]}{'n' * word.startswith('SM')} {word}" if article else word


_current = Speech()


def speak(speech: Speech) -> bool:
    """From now on, as a theme is chosen. Says whether the words are others."""
    global _current
    was, _current = _current, speech
    return speech.is_cuda != was.is_cuda


@contextmanager
def as_written() -> Iterator[None]:
    """For text that is not ours to reword, or is not about the open kernel."""
    was = _current
    speak(Speech())
    try:
        yield
    finally:
        speak(was)


def spoken(text: str) -> str:
    return _current(text)
