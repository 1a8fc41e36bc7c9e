"""How long work reports to whoever waits for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")

Progress = Callable[[float], None]
"""Called now and then with the share that is done, 0 to 1. It may raise `Cancelled`."""


def ignore_progress(share: float) -> None:
    """The `Progress` of a caller who is not watching."""


def part_of(progress: Progress, turn: int, total: int) -> Progress:
    """The `Progress` of one of `total` equal parts of the work."""
    return lambda share: progress((turn + share) / total)


_watcher: ContextVar[Progress] = ContextVar("watcher", default=ignore_progress)


@contextmanager
def watching(progress: Progress) -> Iterator[None]:
    """Hears, on this thread, from long work that any query may set off and none can foresee."""
    earlier = _watcher.set(progress)
    try:
        yield
    finally:
        _watcher.reset(earlier)


def watched(work: Callable[[], Result]) -> Callable[[Progress], Result]:
    """As work that is given its `Progress`."""

    def run(progress: Progress) -> Result:
        with watching(progress):
            return work()

    return run


def watcher() -> Progress:
    return _watcher.get()


def tell_watcher(share: float) -> None:
    """The `Progress` of whoever is `watching`."""
    _watcher.get()(share)
