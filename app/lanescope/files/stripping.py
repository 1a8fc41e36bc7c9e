"""Takes out of a trace what its owner may not want to share."""

import re
from dataclasses import replace
from typing import Any

from lanescope.trace.model import Trace
from lanescope.trace.run import Program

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
    return replace(
        trace,
        title=title.rpartition("/")[2],
        details={},
        made_by=without_folders(trace.made_by),
        problems=_without_paths(trace.problems),
        names=[without_folders(name) for name in trace.names],
        devices=_without_paths(trace.devices),
        queues=_without_paths(trace.queues),
        threads=_without_paths(trace.threads),
        programs=[Program(p.digest, is_vendor_binary=p.is_vendor_binary) for p in trace.programs],
        captures=[],
        payloads=[],
        dispatches=[],
    )


def _without_paths(records: list[Any]) -> list[Any]:
    """In every text of each record."""
    return [
        replace(one, **{k: without_folders(v) for k, v in vars(one).items() if isinstance(v, str)})
        for one in records
    ]


def without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)
