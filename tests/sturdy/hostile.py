"""Traces in which every text tries to be markup, a formula, a terminal's code and a path."""

from dataclasses import fields, is_dataclass, replace

from lanescope.trace.api_trace import Problem
from lanescope.trace.file import load_trace
from tests.sturdy.damage import FIXTURES

MARKUP = "<img src=x>"
HOSTILE = f'=1+1{MARKUP}[bold]"]]>\x1b]0;x\x07\x9b\u202e /home/secret/folder/'
_NEEDED_AS_THEY_ARE = ("dtype", "schedule", "kernel", "digest")


def hostile_trace(name):
    trace = load_trace(FIXTURES / f"{name}.lanescope")
    return _hostile(replace(trace, problems=[Problem("a problem")], details={"key": "value"}))


def _hostile(value):
    if type(value) is str:
        return HOSTILE + value
    if isinstance(value, list):
        return [_hostile(each) for each in value]
    if isinstance(value, dict):
        return {key: _hostile(each) for key, each in value.items()}
    if is_dataclass(value):
        names = (part.name for part in fields(value) if part.name not in _NEEDED_AS_THEY_ARE)
        return replace(value, **{name: _hostile(getattr(value, name)) for name in names})
    return value
