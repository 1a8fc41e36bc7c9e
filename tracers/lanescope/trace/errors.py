"""The errors that Lanescope shows to a user as a message, with no traceback."""

from collections.abc import Sequence


class InputError(Exception):
    """Bad input or use, or output that cannot be written. The message names the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def did_you_mean(word: str, choices: Sequence[str]) -> str:
    """The end of a message: the nearest choice, or else all of them."""
    import difflib

    near = difflib.get_close_matches(word, choices, n=1, cutoff=0.75)  # A wrong guess misleads.
    if near:
        return f"; did you mean {near[0]!r}?"
    return f"; the choices are {', '.join(choices)}" if choices else ""
