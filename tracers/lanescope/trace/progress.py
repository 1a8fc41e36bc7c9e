"""How long work reports to whoever waits for it."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called now and then with the share that is done, 0 to 1. It may raise `Cancelled`."""


def ignore_progress(share: float) -> None:
    """The `Progress` of a caller who is not watching."""


def part_of(progress: Progress, turn: int, total: int) -> Progress:
    """The `Progress` of one of `total` equal parts of the work."""
    return lambda share: progress((turn + share) / total)
