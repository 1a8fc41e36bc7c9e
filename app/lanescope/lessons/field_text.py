"""Sizes, numbers and a buffer's contents as they are typed. Reading raises FieldError."""

import re

from lanescope.sim.launch import model


class FieldError(Exception):
    """Why a field's text is invalid. Whoever knows the field adds its title."""


def sizes_text(sizes: tuple[int, ...]) -> str:
    return "x".join(map(str, sizes))


def read_integer(text: str, least: int) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text) or int(text) < least:
        raise FieldError(f"{text[:20]!r} is not a whole number from {least} up")
    return int(text)


def read_integers(text: str, least: int, *, required: bool = False) -> tuple[int, ...]:
    parts = re.split(r"\s*[x×X*,]\s*|\s+", text) if text or required else []
    if len(parts) > 3:
        raise FieldError("there are three dimensions at most: x, y and z")
    return tuple(read_integer(part, least) for part in parts)


def read_numbers(text: str) -> tuple[model.Number, ...]:
    try:
        parts = re.split(r"[,\s]+", text.strip(", "))
        return tuple(
            int(each) if re.fullmatch(r"[-+]?\d+", each) else float(each) for each in parts
        )
    except ValueError:
        raise FieldError(f"{text[:20]!r} is not a number or a list of numbers") from None


def numbers_text(value: model.Number | tuple[model.Number, ...]) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def read_contents(text: str) -> model.Contents:
    if not text:
        return None
    if text.startswith("random"):
        limits = read_numbers(text.removeprefix("random").strip() or "0 100")
        if len(limits) != 2:
            raise FieldError("'random' takes the lowest value and the one above the highest")
        return model.Random(limits[0], limits[1])
    numbers = read_numbers(text.removesuffix("...").removesuffix("…"))
    if not text.endswith(("...", "…")):
        return model.Fill(numbers[0]) if len(numbers) == 1 else model.Values(numbers)
    return model.Series(numbers[0], numbers[1] - numbers[0] if len(numbers) > 1 else 1)


def contents_text(contents: model.Contents) -> str | None:
    """None for contents that do not fit in a field."""
    match contents:
        case model.Fill(value):
            return str(value)
        case model.Series(start, step):
            return f"{start}, {start + step}, ..."
        case model.Random(low, high):
            return f"random {low} {high}"
        case model.Values(values) if len(values) <= 64:
            return numbers_text(values)
    return "" if contents is None else None
