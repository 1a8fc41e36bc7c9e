"""Names for work-items, lines and values, the same in every view."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from lanescope.replay.lanes import holds_item, id_limits
from lanescope.replay.listing import file_and_line, instruction, line_text
from lanescope.trace.geometry import Geometry
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE

Rows = list[tuple[str, str]]
"""The names and values in a tooltip."""


def coordinates(item: Sequence[int]) -> str:
    return "({}, {}, {})".format(*item)


@lru_cache(maxsize=4096)
def short_item(geometry: Geometry, lane: int) -> str:
    """A global id, without the dimensions that the launch does not use."""
    return ",".join(map(str, geometry.item(lane)[: len(id_limits(geometry))]))


@lru_cache(maxsize=1024)
def lane_title(geometry: Geometry, lane: int) -> str:
    if not holds_item(geometry, lane):
        return "A lane with no work-item"
    return f"Work-item {coordinates(geometry.item(lane))}"


def sizes(triple: Sequence[int]) -> str:
    """Such as '16 × 16', without the last dimensions if they are 1."""
    count = max((axis + 1 for axis, size in enumerate(triple) if size > 1), default=1)
    return " × ".join(f"{size:,}" for size in triple[:count])


def group_title(geometry: Geometry, group: int) -> str:
    """With its id, unless that is its number."""
    if geometry.group_count == geometry.groups[0]:
        return f"Work-group {group:,}"
    place = geometry.group_id(group)[: 3 if geometry.groups[2] > 1 else 2]
    return f"Work-group {group:,} ({', '.join(map(str, place))})"


def lane_rows(geometry: Geometry, lane: int) -> Rows:
    subgroup, index = divmod(lane, geometry.width)
    return [
        ("Work-group", f"{lane // geometry.lanes_per_group:,}"),
        ("Lane", f"{index} of subgroup {subgroup:,}"),
    ]


def code_rows(dispatch: Dispatch, code: int) -> Rows:
    if code == NONE:
        return []
    file, line = file_and_line(dispatch, code)
    source, spirv = line_text(dispatch, file, line), instruction(dispatch, code)
    rows = [(f"Line {line}", source)]
    return rows if source == spirv else [*rows, ("SPIR-V", spirv)]


def formats(value: float) -> list[str]:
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


def brief(count: float) -> str:
    """Four characters or so, such as 576, 4.6k or 12M."""
    power = 0
    if abs(count) >= 1000:
        power = min(int(math.log10(abs(count) * 1.0005) // 3), 6)  # 999,600 is 1.0M, not 1000k
    scaled = count / 1000**power
    decimals = 1 if power and abs(scaled) < 9.95 else 0
    return f"{scaled:.{decimals}f}{' kMGTPE'[power]}".strip()


def data_formats(data: bytes, dtype: np.dtype[Any]) -> list[str]:
    """As `formats`, for some bytes."""
    if len(data) == dtype.itemsize and not dtype.names:
        return formats(np.frombuffer(data, dtype)[0].item())
    if len(data) % dtype.itemsize:
        return [data_text(data, dtype)]
    values = np.frombuffer(data, dtype).tolist()
    numbers = [formats(each) for each in (values[0] if dtype.names else values)]
    return [" ".join(each[at] for each in numbers) for at in (0, -1)]


def data_text(data: bytes | None, dtype: np.dtype[Any]) -> str:
    """Some elements; or, where the bytes are not whole elements, those in hexadecimal."""
    if data is None:
        return "?"
    if len(data) % dtype.itemsize:
        return f"0x{data[::-1].hex()}"
    values = np.frombuffer(data, dtype)
    text = ", ".join(map(str, values[:4])) + ", …" * (len(values) > 4)
    return text if len(values) == 1 else f"({text})"


def without_middle(name: str, length: int) -> str:
    """For a name that ends in an index or a line's number."""
    return name if len(name) <= length else f"{name[: length // 2 - 1]}…{name[-(length // 2) :]}"
