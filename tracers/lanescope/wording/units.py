"""Figures as people read them, the same in the terminal, the window and findings."""

from collections.abc import Sequence


def duration(ns: float) -> str:
    return _scaled(ns, 1000, ("ns", "µs", "ms", "s"))


def size(size_bytes: float) -> str:
    return _scaled(size_bytes, 1024, ("B", "KiB", "MiB", "GiB", "TiB"))


def amount(number: float) -> str:
    """To three figures or so, such as '0.25', '4,096' or '16.8 M'."""
    if abs(number) < 100:
        return f"{number:.3g}"
    return (
        f"{number:,.0f}" if abs(number) < 1e5 else _scaled(number, 1000, ("", "k", "M", "G", "T"))
    )


def percentage(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def counted(number: int, noun: str, plural: str = "") -> str:
    """Such as '1 kernel' or '1,024 kernels'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _scaled(value: float, factor: int, units: Sequence[str]) -> str:
    index = 0
    while abs(value) >= factor - 0.5 and index < len(units) - 1:
        value /= factor
        index += 1
    digits = f"{value:,.0f}" if abs(value) >= 100 or index == 0 else f"{value:.3g}"
    return f"{digits} {units[index]}"
