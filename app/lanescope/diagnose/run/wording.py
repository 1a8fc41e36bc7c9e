"""Phrases that the rules share."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.diagnose.run.analysis import Analysis
from lanescope.replay.arrays import Ints
from lanescope.trace.run import CommandKind
from lanescope.trace.table import NONE
from lanescope.wording.units import counted, size

_LONGEST_NAME = 60
_NOUNS = {
    CommandKind.WRITE: "upload",
    CommandKind.READ: "read-back",
    CommandKind.COPY: "copy",
    CommandKind.FILL: "fill",
    CommandKind.MAP: "map",
    CommandKind.UNMAP: "unmap",
    CommandKind.MARKER: "marker",
    CommandKind.BARRIER: "barrier",
    CommandKind.HOST_EVENT: "host event",
    CommandKind.OTHER: "command",
}


def short(name: str) -> str:
    """A C++ kernel's name can fill a screen: drop its template and arguments, then cut it."""
    if len(name) > _LONGEST_NAME:
        name = re.sub(r"^void |(?<=\w)[<(].*", "", name)
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def named(run: Analysis, command: int) -> str:
    """Such as 'kernel blur (#4)' or 'the fill (#2)'."""
    if run.is_kernel[command]:
        return f"kernel {short(run.trace.command_name(command))} (#{command})"
    return f"the {_NOUNS[CommandKind(run.commands.kind[command])]} (#{command})"


def queue_name(run: Analysis, command: int) -> str:
    queue = run.commands.queue[command]
    return "its queue" if queue == NONE else short(run.trace.queues[queue].name) or f"queue {queue}"


def commonest(run: Analysis, names: NDArray[Any], weights: NDArray[Any] | None = None) -> str:
    """The two values of a `name` column that weigh most, as 'a', 'a and b' or 'a, b and 3 more'."""
    totals = np.bincount(names + 1, weights)
    order = np.argsort(-totals, kind="stable")[: max(np.count_nonzero(totals), 1)]
    top = [short(run.trace.name(index - 1)) or "unnamed" for index in order[:2]]
    return f"{', '.join(top)} and {len(order) - 2:,} more" if len(order) > 2 else " and ".join(top)


def in_its_terms(run: Analysis, command: int, texts: Mapping[str, str]) -> str:
    """The text for the API of a command's device. See `for_api`."""
    return for_api(run.device_of(command).api, texts)


def for_api(api: str, texts: Mapping[str, str]) -> str:
    """HIP's text is CUDA's with its own prefix. Other APIs get the text under ''."""
    if api == "HIP" and api not in texts and "CUDA" in texts:
        return texts["CUDA"].replace("cuda", "hip").replace("CUDA", "HIP")
    return texts.get(api, texts[""])


def spelled_transfers(run: Analysis, transfers: Ints) -> str:
    """Such as '4 transfers of 8 MiB in all'."""
    moved_bytes = run.commands.size_bytes[transfers].sum()
    in_all = f" of {size(moved_bytes)} in all" if moved_bytes else ""
    return counted(len(transfers), "transfer") + in_all
