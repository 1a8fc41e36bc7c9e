"""The Python stacks that PyTorch's and XLA's profilers record."""

import re
import sys
from collections.abc import Callable
from functools import cache

import numpy as np

from lanescope.importers.draft import Draft
from lanescope.trace import ownership
from lanescope.trace.api_trace import NO_TIME, CallKind
from lanescope.trace.arrays import Ints
from lanescope.trace.joins import follow, latest
from lanescope.trace.stacks import Frame, FrameTree, HostLine
from lanescope.trace.table import NONE

CALL_STACK = "Call stack"
"""Kineto's argument of an operator: its frames from the innermost, each ended by a semicolon."""

_KINETO = re.compile(r"([^\n]{1,1024}?)\((\d{1,9})\): (\S+)")
_XLA = re.compile(r"\$([^\s:]+):(\d{1,9}) (\S+)")
# Kineto cuts the folders of sys.path off a file, so only its package can show that it is installed.
_PACKAGES = sys.stdlib_module_names | {
    *("torch", "torchvision", "torchaudio", "triton", "numpy", "transformers", "diffusers"),
    *("accelerate", "deepspeed", "lightning", "pytorch_lightning", "vllm", "apex", "tqdm"),
    "intel_extension_for_pytorch",
}


def frame_in(text: str) -> Frame | None:
    """XLA gives a file's name without its folders, so none of its frames is known as the user's."""
    if found := _XLA.fullmatch(text):
        return HostLine(found[1], int(found[2]), found[3], None), False
    if found := _KINETO.fullmatch(text):
        file = found[1]
        installed = ownership.is_installed(file) or re.split("[/.]", file)[0] in _PACKAGES
        return HostLine(file, int(found[2]), found[3], None), not installed
    return None


def add_stacks(draft: Draft) -> None:
    """Gives each call of the API the stack of the innermost slice around it that has one."""
    calls, names = draft.trace.calls, list(draft.names)
    functions = [frame_in(name) for name in names]
    stated = draft.events.argument(CALL_STACK, draft.call_rows)
    is_function = follow(calls.name, np.array([each is not None for each in functions]), 0) != 0
    rows = np.flatnonzero(is_function | (stated != NONE))
    if not len(rows):
        return
    tree = FrameTree(draft.names)
    rows = rows[np.argsort(calls.thread[rows], kind="stable")]
    holders = calls.take(rows)
    ends_ns = np.where(holders.end_ns == NO_TIME, np.iinfo(np.int64).max, holders.end_ns)
    outer = _enclosing(holders.thread.tolist(), holders.start_ns.tolist(), ends_ns.tolist())

    @cache
    def whole_stack(text: int) -> int:
        return tree.add(list(filter(None, map(frame_in, draft.events.texts[text].split(";")))))

    frames: list[int] = []
    for name, text, around in zip(holders.name.tolist(), stated[rows].tolist(), outer, strict=True):
        frame = NONE if around == NONE else frames[around]
        if function := functions[name]:
            frame = tree.add([function], frame)
        elif whole_stack(text) != NONE:
            frame = whole_stack(text)
        frames.append(frame)

    holder = latest(holders.thread, holders.start_ns, calls.thread, calls.start_ns)
    holder[np.isin(calls.kind, (CallKind.OTHER, CallKind.RANGE))] = NONE
    _climb(holder, np.array(outer), lambda at: ends_ns[holder[at]] <= calls.start_ns[at])
    draft.trace.frames = tree.table()
    draft.trace.calls = calls.replace(frame=follow(holder, np.array(frames)))


def _enclosing(threads: list[int], starts_ns: list[int], ends_ns: list[int]) -> list[int]:
    """For slices in order of thread and start, the row of the innermost around each."""
    outer: list[int] = []
    for row, (thread, start_ns) in enumerate(zip(threads, starts_ns, strict=True)):
        around = row - 1 if row and threads[row - 1] == thread else NONE
        while around != NONE and ends_ns[around] <= start_ns:
            around = outer[around]
        outer.append(around)
    return outer


def _climb(rows: Ints, outer: Ints, has_ended: Callable[[Ints], np.ndarray]) -> None:
    """Moves each of `rows` outwards, until its slice has not ended."""
    moving = np.flatnonzero(rows != NONE)
    while len(moving := moving[has_ended(moving)]):
        rows[moving] = outer[rows[moving]]
        moving = moving[rows[moving] != NONE]
