"""Takes out of a trace what its owner may not want to share."""

import re
from dataclasses import is_dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
from msgspec import Struct, structs

from lanescope.importers.python_stacks import frame_in
from lanescope.trace.api_trace import Calls, Commands, Program
from lanescope.trace.kernels import ArgumentBytes, ArgumentLists, Arguments
from lanescope.trace.model import Trace
from lanescope.trace.stacks import Frames
from lanescope.trace.table import Table

# The folders of a path: absolute, from home, from here, or on Windows. Its last part stays.
_FOLDERS = re.compile(
    r"""(?<![\w/.)\]>])(?:~|\.{1,2})?/(?:[^/\s'"](?:[^/\n'":,]*[^/\s'"])?(?<! \.\.)(?<! [.~])/)+"""
    r"""|(?:\b[A-Za-z]:|\\\\[\w.$-]+)[\\/](?:[^\\/\n'":]+[\\/]+)*"""
)


def strip(trace: Trace) -> Trace:
    """Keeps times, names and the order between commands, and so the run's findings.

    Lanes go whole: they hold the kernel's code, and the values that it read and wrote.
    """
    title = without_folders(trace.title).split(" ")[0]  # a recorded program's arguments follow
    columns = {k: v for k, v in trace.commands.given.items() if k != "first_argument"}
    return replace(
        trace,
        title=title.rpartition("/")[2],
        details={},
        made_by=without_folders(trace.made_by),
        problems=_without_paths(trace.problems),
        names=_names_without_stacks(trace),
        frames=Frames(),
        calls=Calls(**{k: v for k, v in trace.calls.given.items() if k != "frame"}),
        devices=_without_paths(trace.devices),
        queues=_without_paths(trace.queues),
        threads=_without_paths(trace.threads),
        programs=[
            Program(p.digest, is_vendor_binary=p.is_vendor_binary, unknown_macros=p.unknown_macros)
            for p in trace.programs
        ],
        commands=Commands(**columns),
        arguments=Arguments(),
        argument_lists=ArgumentLists(),
        argument_bytes=ArgumentBytes(),
        captures=[],
        payloads=[],
        host_data=[],
        transfer_ends=[],
        dispatches=[],
        measurements=[],
    )


def _names_without_stacks(trace: Trace) -> list[str]:
    """Other profilers draw Python's frames as calls, which stay, but not under their names."""
    used = np.zeros(len(trace.names) + 1, np.bool_)  # The last is for NONE.
    for table in vars(trace).values():
        if isinstance(table, Table) and table is not trace.frames:
            for name, column in table.given.items():
                if table.schema[name].into == "names":
                    used[column] = True
    return [
        "" if not is_used else "Python" if frame_in(name) else without_folders(name)
        for name, is_used in zip(trace.names, used[:-1], strict=True)
    ]


def _without_paths(value: Any) -> Any:
    """In every text of some records, however deep."""
    match value:
        case Enum():
            return value
        case str():
            return without_folders(value)
        case list() | tuple():
            return type(value)(map(_without_paths, value))
        case Struct():
            return type(value)(**{k: _without_paths(v) for k, v in structs.asdict(value).items()})
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{k: _without_paths(v) for k, v in vars(value).items()})
    return value


def without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)
