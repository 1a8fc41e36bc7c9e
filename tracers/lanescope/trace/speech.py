"""The words in which a trace is spoken of."""

import re
from collections.abc import Iterator

from lanescope.trace.model import Trace
from lanescope.wording.dialects import CUDA
from lanescope.wording.speech import Speech

_IDENTIFIER = re.compile(r'(?s)/\*.*?\*/|//[^\n]*|"[^"\n]*"|(\w+)')
_IN_COMMENT = re.compile(r"[\w\s-]*$")  # Such a line could pass for a label of ours.


def is_cuda(trace: Trace) -> bool:
    """Whether its kernels were compiled from CUDA, or ran under it."""
    languages = {each.language for each in trace.dispatches} or {d.api for d in trace.devices}
    return languages == {CUDA.name}


def speech_of(*traces: Trace, always_cuda: bool = False) -> Speech:
    chosen = always_cuda or (bool(traces) and all(map(is_cuda, traces)))
    return Speech(is_cuda=chosen, quoted=(text for each in traces for text in _quoted(each)))


def _quoted(trace: Trace) -> Iterator[str]:
    """The user's own words: names, the sources' lines and identifiers, and what was printed."""
    yield from (trace.title, *trace.names)
    for dispatch in {each.kernel: each for each in trace.dispatches}.values():
        yield from (each.name for each in dispatch.arguments)
        yield from (each.name for each in dispatch.allocations)
        for source in dispatch.sources:
            yield from (line for line in source.text.split("\n") if not _IN_COMMENT.match(line))
            yield from _IDENTIFIER.findall(source.text)
        yield from (*dispatch.functions, *dispatch.printed.split("\n"))
