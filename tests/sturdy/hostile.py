"""Traces in which every text tries to be markup, a formula, a terminal's code and a path."""

from dataclasses import fields, is_dataclass, replace

import numpy as np

from lanescope.trace.api_trace import Problem
from lanescope.trace.file import load_trace
from tests.sturdy.damage import FIXTURES
from tests.sturdy.damage_v2 import V2

MARKUP = "<img src=x>"
HOSTILE = f'=1+1{MARKUP}[bold]"]]>\x1b]0;x\x07\x9b\u202e /home/secret/folder/'
_NEEDED_AS_THEY_ARE = ("dtype", "schedule", "digest", "language", "limited_by")
_TEXT_OPERANDS = {5: 2, 7: 2, 15: 3}  # of OpName, OpString and OpEntryPoint


def path_of(sort):
    """A sort is `captured`, or `v2/summary`."""
    return (V2.parent if "/" in sort else FIXTURES) / f"{sort}.lanescope"


def hostile_trace(sort, text=HOSTILE):
    """`text` comes before every name, in the SPIR-V too, so that its kernels are still found."""
    trace = load_trace(path_of(sort))
    trace = _hostile(
        replace(trace, problems=[Problem("a problem")], details={"key": "value"}), text
    )
    for dispatch in trace.dispatches:
        dispatch.module = _hostile_module(dispatch.module, text)
    return trace


def _hostile(value, text):
    if type(value) is str:
        return value and text + value
    if isinstance(value, list):
        return [_hostile(each, text) for each in value]
    if isinstance(value, dict):
        return {key: _hostile(each, text) for key, each in value.items()}
    if is_dataclass(value):
        names = (part.name for part in fields(value) if part.name not in _NEEDED_AS_THEY_ARE)
        held = (name for name in names if name in vars(value))
        return replace(value, **{name: _hostile(getattr(value, name), text) for name in held})
    return value


def _hostile_module(module, text):
    words, at = np.frombuffer(module, "<u4"), 5
    parts = [words[:at].tobytes()]
    while at < len(words):
        count, opcode = divmod(int(words[at]), 1 << 16)
        whole, at = words[at : at + count].tobytes(), at + count
        is_export = opcode == 71 and whole[8] == 41 and not whole[-4]  # LinkageAttributes
        if start := 4 * (3 if is_export else _TEXT_OPERANDS.get(opcode, 0)):
            end = whole.index(0, start)
            name = whole[start:end]
            name = name if name.startswith(b"_") else text.encode() + name  # a built-in
            rest = whole[4:start] + name + bytes(4 - len(name) % 4) + whole[end // 4 * 4 + 4 :]
            whole = ((len(rest) // 4 + 1) << 16 | opcode).to_bytes(4, "little") + rest
        parts.append(whole)
    return b"".join(parts)
