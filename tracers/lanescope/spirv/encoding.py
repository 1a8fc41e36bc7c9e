"""Program text, however an editor saved it."""

import re


def decode_source(content: bytes) -> str:
    """Bytes that are not UTF-8 are replaced: they can only be in comments and strings."""
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return re.sub(r"\r\n?", "\n", content.decode(encoding, errors="replace"))
