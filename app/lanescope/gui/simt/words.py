"""Names for work-items, lines and values, the same in every view."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from lanescope.replay.derived import derived
from lanescope.trace.geometry import Geometry
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE

Rows = list[tuple[str, str]]


def coordinates(item: Sequence[int]) -> str:
    return "({}, {}, {})".format(*item)


@lru_cache(maxsize=4096)
def short_item(geometry: Geometry, lane: int) -> str:
    """A global id, without the dimensions that the launch does not use."""
    return ",".join(map(str, geometry.item(lane)[: used_dimensions(geometry)]))


def used_dimensions(geometry: Geometry) -> int:
    ends = (
        size + offset for size, offset in zip(geometry.global_size, geometry.offset, strict=True)
    )
    return max((axis + 1 for axis, end in enumerate(ends) if end > 1), default=1)


@lru_cache(maxsize=4096)
def holds_item(geometry: Geometry, lane: int) -> bool:
    group, index = divmod(lane, geometry.lanes_per_group)
    return 0 <= group < geometry.group_count and index < int(geometry.items_in_group(group))


def neighbour(geometry: Geometry, lane: int, way: int) -> int:
    """The next lane that holds a work-item, upwards or downwards; at the end, `lane` itself."""
    lanes = range(lane + way, lane + way * (geometry.lanes_per_group + 1), way)
    return next((other for other in lanes if holds_item(geometry, other)), lane)


@lru_cache(maxsize=1024)
def lane_title(geometry: Geometry, lane: int) -> str:
    if not holds_item(geometry, lane):
        return "A lane with no work-item"
    return f"Work-item {coordinates(geometry.item(lane))}"


def lane_rows(geometry: Geometry, lane: int) -> Rows:
    subgroup, index = divmod(lane, geometry.width)
    return [
        ("Work-group", f"{lane // geometry.lanes_per_group:,}"),
        ("Lane", f"{index} of subgroup {subgroup:,}"),
    ]


@derived()
def text_lines(dispatch: Dispatch, file: int) -> list[str]:
    """Of a source file, or with NONE, of the SPIR-V listing."""
    text = dispatch.listing if file == NONE else dispatch.sources[file].text
    return text.removesuffix("\n").replace("\r", "").expandtabs(4).split("\n")


def line_text(dispatch: Dispatch, file: int, line: int) -> str:
    lines = text_lines(dispatch, file)
    return " ".join(lines[line - 1][:400].split()) if 0 < line <= len(lines) else ""


def instruction(dispatch: Dispatch, code: int) -> str:
    return line_text(dispatch, NONE, int(dispatch.code.listing_line[code]))


def opcode(dispatch: Dispatch, code: int) -> str:
    return next((word for word in instruction(dispatch, code).split() if word[:2] == "Op"), "")


def place_of(dispatch: Dispatch, code: int) -> tuple[int, int]:
    """The file and line of a row of code; in the listing, where it has no source."""
    file, line = int(dispatch.code.file[code]), int(dispatch.code.line[code])
    return (file, line) if line and file != NONE else (NONE, int(dispatch.code.listing_line[code]))


def code_rows(dispatch: Dispatch, code: int) -> Rows:
    if code == NONE:
        return []
    file, line = place_of(dispatch, code)
    source, spirv = line_text(dispatch, file, line), instruction(dispatch, code)
    return [(f"Line {line}", source), *[("SPIR-V", spirv)] * (source != spirv)]


def spellings(value: float) -> list[str]:
    """Ever shorter ways to write a number, for a cell that may be narrow."""
    if not isinstance(value, float):
        return [str(value)] if abs(value) < 10_000 else [str(value), brief(value)]
    found = [f"{value:.5g}", f"{value:.4g}", f"{value:.3g}"]
    if abs(value) < 0.995:
        return [*found, f"{value:.2f}", f"{value:.2f}".replace("0.", ".")]
    return [*found, f"{value:.0f}" if 10 <= abs(value) < 10_000 else f"{value:.2g}"]


def short_value(value: object, text: str) -> str:
    """`text`, with fewer digits where the value is floating-point."""
    if isinstance(value, list) and all(isinstance(each, float) for each in value):
        return "(" + ", ".join(f"{each:.3g}" for each in value) + ")"
    return f"{value:.7g}" if isinstance(value, float) and len(text) > 12 else text


def limits(resources: Sequence[str]) -> str:
    """What stops a unit from holding more work-groups."""
    names = {"groups": "work-group slots", "subgroups": "subgroup slots"}
    return " and ".join(names.get(each, each.replace("-", " ")) for each in resources)


def brief(count: float) -> str:
    """Four characters or so, such as 576, 4.6k or 12M."""
    power = min(int(math.log10(abs(count) * 1.0005) // 3), 6) if abs(count) >= 1000 else 0
    scaled = count / 1000**power
    return f"{scaled:.{int(power > 0 and abs(scaled) < 9.95)}f}{' kMGTPE'[power]}".strip()


def data_text(data: bytes | None, dtype: np.dtype[Any]) -> str:
    """Some elements; or, where the bytes are not whole elements, those in hexadecimal."""
    if data is None:
        return "?"
    if len(data) % dtype.itemsize:
        return f"0x{data[::-1].hex()}"
    values = np.frombuffer(data, dtype)
    text = ", ".join(map(str, values[:4])) + ", …" * (len(values) > 4)
    return text if len(values) == 1 else f"({text})"
