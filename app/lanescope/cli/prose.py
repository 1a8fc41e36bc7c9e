"""Wrapped and coloured text, with no terminal library: importing one doubles a short run."""

import os
import shutil
import sys
import textwrap

from lanescope.cli.terminal import printable, verbatim

BOLD, DIM, RED, GREEN, CYAN = "1", "2", "1;31", "1;32", "1;36"


def paragraph(lead: str, text: str, *, is_ours: bool = True) -> None:
    """Wraps text under its own first word. Empty text prints nothing."""
    width = max(40, min(shutil.get_terminal_size((100, 24)).columns, 100))
    wrapper = textwrap.TextWrapper(
        width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False
    )
    for line in wrapper.wrap(printable(text) if is_ours else verbatim(text)):
        print(line)


def styled(text: str, style: str) -> str:
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.getenv("TERM") == "dumb"
    return text if plain else f"\x1b[{style}m{text}\x1b[0m"
