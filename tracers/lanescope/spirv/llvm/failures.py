"""What the translator says of LLVM's text that it cannot follow."""

from collections.abc import Iterator
from contextlib import contextmanager

from lanescope.trace.errors import InputError


@contextmanager
def refusing_odd_text() -> Iterator[None]:
    """Any release of clang may write the text, from any source. One kernel that the translator
    did not expect must not end the work on a whole trace."""
    try:
        yield
    except RecursionError:
        raise InputError("the program's types or constants are nested too deeply") from None
    except (LookupError, ValueError, StopIteration) as error:
        raise InputError(
            f"clang wrote something that Lanescope cannot translate ({repr(error)[:100]}); "
            "please report it, with the source"
        ) from error
