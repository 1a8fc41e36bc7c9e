"""The errors that Lanescope shows to a user as a message, with no traceback."""


class InputError(Exception):
    """Bad input or use, or output that cannot be written. The message names the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
