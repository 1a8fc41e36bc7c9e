"""Takes out of a trace what its owner may not want to share."""

import re
from dataclasses import replace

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
        problems=[replace(one, message=without_folders(one.message)) for one in trace.problems],
        names=[without_folders(name) for name in trace.names],
        devices=[replace(one, driver=without_folders(one.driver)) for one in trace.devices],
        queues=[replace(one, name=without_folders(one.name)) for one in trace.queues],
        threads=[replace(one, name=without_folders(one.name)) for one in trace.threads],
        programs=[Program(p.digest, is_vendor_binary=p.is_vendor_binary) for p in trace.programs],
        captures=[],
        payloads=[],
        dispatches=[],
    )


def without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)
