"""Small pieces of English that many sentences use."""

from collections.abc import Iterable


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the names in the rest of the text as they are."""
    return text[:1].upper() + text[1:]


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def format_lines(lines: Iterable[int]) -> str:
    """Such as 'line 4' or 'lines 4, 6 and 9'."""
    *others, last = sorted(set(lines))
    return f"lines {', '.join(map(str, others))} and {last}" if others else f"line {last}"


def first_of(names: list[str], total: int) -> str:
    """Such as 'a, b and 3 more'."""
    return ", ".join(names) + (f" and {total - len(names):,} more" if total > len(names) else "")


def sentence(text: str) -> str:
    """With one full stop at its end."""
    return f"{text.rstrip('.')}."


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def dimensions(sizes: Iterable[int]) -> str:
    """Such as '512 × 8'."""
    return " × ".join(f"{size:,}" for size in sizes)
