"""The errors that Lanescope shows to a user as a message, with no traceback."""

from collections.abc import Sequence

_MOST_LISTED = 30


class InputError(Exception):
    """Bad input or use, or output that cannot be written. The message names the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def did_you_mean(word: str, choices: Sequence[str]) -> str:
    """The end of a message: the nearest choice, or else a list of them."""
    import difflib

    near = difflib.get_close_matches(word, choices, n=1, cutoff=0.75)  # A wrong guess misleads.
    if near:
        return f"; did you mean {near[0]!r}?"
    more = f" and {len(choices) - _MOST_LISTED:,} more" if len(choices) > _MOST_LISTED else ""
    return f"; the choices are {', '.join(choices[:_MOST_LISTED])}{more}" if choices else ""
