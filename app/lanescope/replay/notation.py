"""Reads what a user types to choose a part of a kernel to replay."""

import re

from lanescope.trace.errors import InputError
from lanescope.trace.images import Texel

_MOST_IN_A_RANGE = 1 << 24


def parse_numbers(text: str) -> list[int]:
    """Numbers and rising ranges, such as '0, 8-11'. Each comes once, in order."""
    numbers: set[int] = set()
    for part in filter(str.strip, text.split(",")):
        found = re.fullmatch(r"\s*([0-9]{1,10})\s*(?:-\s*([0-9]{1,10})\s*)?", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not 0 < len(span) <= _MOST_IN_A_RANGE:
            raise InputError(f"{part.strip()!r} is not a number or a rising range, such as 8-11")
        numbers.update(span)
    return sorted(numbers)


def parse_group_size(text: str) -> list[int]:
    """One to three sizes, such as '64', '16,16' or '16 x 16'."""
    size = "[1-9][0-9]{0,4}"
    if not re.fullmatch(rf"{size}((\s*[x×,]\s*|\s+){size}){{0,2}}", text.strip()):
        raise InputError(f"{text!r} is not a group size; give one to three sizes, such as 16,16")
    return [int(each) for each in re.findall(size, text)]


def parse_element(text: str) -> tuple[str, int | Texel]:
    """The name and the index in 'out[17]', or the texel in 'frame(3, 5)'."""
    if found := re.fullmatch(
        r"(.+?)\s*\(((?:\s*[0-9]{1,10}\s*,)*\s*[0-9]{1,10}\s*)\)", text.strip()
    ):
        return found[1], Texel(tuple(map(int, found[2].split(","))))
    if not (found := re.fullmatch(r"(.+?)\s*\[\s*([0-9]{1,18})\s*\]", text.strip())):
        raise InputError(f"{text!r} is not an element; give a buffer and an index, such as out[17]")
    return found[1], int(found[2])
