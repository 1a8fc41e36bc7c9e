"""What to record, and how the user's words for it are read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lanescope.trace.errors import InputError

DEFAULT_BUDGET_BYTES = 512 << 20
_LARGEST = 2**63 - 1
_PREFIXES = {None: 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}


@dataclass(frozen=True)
class RecordOptions:
    command: Sequence[str]
    output: Path
    driver: str = ""  # see `drivers.find_driver`
    capture: Sequence[str] = ()  # globs of kernel names
    occurrences: str = ""  # which launches of each kernel to capture, such as "1,5-9,20-"
    budget_bytes: int = DEFAULT_BUDGET_BYTES  # of captured contents, for each process
    directory: Path | None = None  # the program's working directory
    compress: bool = False
    timeout_s: float | None = None  # after which the program and its children are stopped
    stacks: bool = True  # whether to record the host's call stacks


def capture_environment(options: RecordOptions) -> dict[str, str]:
    """The settings that shared/capturing.h and shared/stacks.h read."""
    if options.occurrences and not options.capture:
        raise InputError("occurrences choose among captured launches: name kernels to capture too")
    if not all(glob.strip() for glob in options.capture):
        raise InputError("the pattern of kernels to capture is empty; '*' captures them all")
    return {
        "LANESCOPE_CAPTURE": "\n".join(options.capture),
        "LANESCOPE_CAPTURE_OCCURRENCES": ",".join(
            f"{first}-{last}" for first, last in parse_occurrences(options.occurrences)
        ),
        "LANESCOPE_CAPTURE_BUDGET": str(options.budget_bytes),
        "LANESCOPE_STACKS": str(int(options.stacks)),
    }


def parse_occurrences(text: str) -> list[tuple[int, int]]:
    """Inclusive ranges, counted from 1."""
    ranges = []
    for part in text.split(",") if text.strip() else []:
        found = re.fullmatch(r"\s*([0-9]{1,18})\s*(?:(-)\s*([0-9]{1,18})?\s*)?", part)
        first = int(found[1]) if found else 0
        last = int(found[3] or _LARGEST) if found and found[2] else first
        if not 1 <= first <= last:
            raise InputError(
                f"'{part.strip()}' is not an occurrence; count launches from 1, as in 1,5-9,20-"
            )
        ranges.append((first, last))
    return ranges


def parse_size(text: str) -> int:
    """Bytes, from such as 4096, 64K, 1.5GiB or 200 MB. Every prefix is a power of 1024."""
    found = re.fullmatch(r"\s*([0-9]{1,18}(?:\.[0-9]*)?)\s*(?:([kmgt])i?)?b?\s*", text.lower())
    if not found:
        raise InputError(f"'{text}' is not a size; write it as 4096, 64K, 200M or 2G")
    return min(int(float(found[1]) * _PREFIXES[found[2]]), _LARGEST)
