"""A line of the host's code, in words."""

from pathlib import PurePath

from lanescope.wording.names import short


def format_place(
    file: str | None, line: int | None, function: str | None, module: str | None
) -> str:
    """As `format_host`, but with the function only if there is no file."""
    return format_host(file, line, None if file else function, module)


def format_host(
    file: str | None, line: int | None, function: str | None, module: str | None
) -> str:
    """Such as 'main.c:88 in step'; without debug information, 'step in app'."""
    if file:
        place = PurePath(file).name + (f":{line}" if line else "")
        return f"{place} in {short(function)}" if function else place
    return " in ".join(
        filter(None, [function and short(function), module and PurePath(module).name])
    )
