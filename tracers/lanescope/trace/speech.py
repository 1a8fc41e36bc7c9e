"""The words in which a trace is spoken of."""

from collections.abc import Iterable, Iterator
from itertools import chain

from lanescope.trace.model import Trace
from lanescope.wording.dialects import CUDA
from lanescope.wording.speech import Speech, words_of_source


def is_cuda(trace: Trace) -> bool:
    """Whether its kernels were compiled from CUDA, or ran under it."""
    languages = {each.language for each in trace.dispatches} or {d.api for d in trace.devices}
    return languages == {CUDA.name}


def speech_of(*traces: Trace, always_cuda: bool = False, typed: Iterable[str] = ()) -> Speech:
    """`typed` are more of the user's words, such as a command's arguments."""
    chosen = always_cuda or (bool(traces) and all(map(is_cuda, traces)))
    return Speech(is_cuda=chosen, quoted=chain(typed, *map(_quoted, traces)))


def _quoted(trace: Trace) -> Iterator[str]:
    """The user's own words: names, the sources' lines and identifiers, and what was printed."""
    yield from (trace.title, *trace.names)
    for dispatch in {each.kernel: each for each in trace.dispatches}.values():
        yield from (each.name for each in dispatch.arguments)
        yield from (each.name for each in dispatch.allocations)
        for source in dispatch.sources:
            yield from (source.name, *words_of_source(source.text))
        yield from (dispatch.kernel, *dispatch.functions, *dispatch.printed.split("\n"))
