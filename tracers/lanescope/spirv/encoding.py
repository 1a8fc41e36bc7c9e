"""Program text, however an editor saved it."""

import re

from lanescope.trace.input import decode_text


def decode_source(content: bytes) -> str:
    """Bytes that are not UTF-8 are replaced: they can only be in comments and strings."""
    return re.sub(r"\r\n?", "\n", decode_text(content, errors="replace"))
