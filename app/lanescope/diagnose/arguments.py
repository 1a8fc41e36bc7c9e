"""A launch's arguments by their parameters' names, as JSON values."""

import re
from typing import Any

import numpy as np

from lanescope.trace.kernels import ArgumentKind, KernelParameter, LaunchArgument, sampler_in
from lanescope.trace.model import Trace
from lanescope.trace.scalars import SCALARS
from lanescope.trace.table import NONE
from lanescope.wording.phrases import dimensions, shortened
from lanescope.wording.units import size

_LISTS_KEPT = 4096
_LONGEST_VALUE = 40


class NamedArguments:
    """Most launches repeat an earlier one's arguments, so recent lists are kept."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._recent: dict[tuple[int, int], dict[str, Any] | None] = {}

    def of(self, command: int) -> dict[str, Any] | None:
        """None if they were not recorded, or the command is no launch."""
        commands = self._trace.commands
        key = int(commands.shape[command]), int(commands.first_argument[command])
        if key not in self._recent:
            if len(self._recent) == _LISTS_KEPT:
                self._recent.clear()
            self._recent[key] = self._named(command)
        return self._recent[key]

    def _named(self, command: int) -> dict[str, Any] | None:
        kernel, given = self._trace.kernel_of(command), self._trace.arguments_of(command)
        if kernel is None or given is None:
            return None
        named: dict[str, Any] = {}
        for index, (parameter, argument) in enumerate(zip(kernel.parameters, given, strict=True)):
            # A SYCL compiler gives one name to all the parts of an accessor.
            is_free = parameter.name and parameter.name not in named
            name = parameter.name if is_free else f"{parameter.name or 'arg'}{index}"
            named[name] = self._value(parameter, argument)
        return named

    def _value(self, parameter: KernelParameter, argument: LaunchArgument) -> Any:
        if argument.kind == ArgumentKind.MEMORY:
            offset = f"+{argument.offset_bytes}" if argument.offset_bytes else ""
            return self._trace.buffer_name(argument.buffer) + offset
        if argument.kind == ArgumentKind.LOCAL:
            return {"local_bytes": argument.size_bytes}
        if argument.kind == ArgumentKind.UNKNOWN:
            return {}
        if argument.kind == ArgumentKind.POINTER or parameter.space in ("global", "constant"):
            address = int.from_bytes(argument.value, "little")
            return {"address": hex(address)} if address else None
        if parameter.type_name == "sampler_t" and (sampler := sampler_in(argument.value)):
            return {"sampler": str(sampler)}
        return _numbers(parameter, argument.value)


def _numbers(parameter: KernelParameter, value: bytes) -> Any:
    """A number, or a vector's list of them. The bytes of anything else, in hexadecimal."""
    if parameter.dtype not in SCALARS.values() or len(value) % np.dtype(parameter.dtype).itemsize:
        return {"bytes": value.hex()}
    held = np.frombuffer(value, parameter.dtype)
    if len(held) == 4 and re.fullmatch(r"[a-z]+3", parameter.type_name):
        held = held[:3]
    numbers = held.tolist()
    if held.dtype.kind == "f":  # With the fewest digits that give it. JSON has no NaN or infinity.
        numbers = [float(str(each)) if np.isfinite(each) else str(each) for each in held]
    return numbers[0] if len(numbers) == 1 else numbers


def format_argument(value: Any) -> str:
    """A value that `NamedArguments` gave."""
    match value:
        case None:
            return "null"
        case {"local_bytes": size_bytes}:
            return f"{size(size_bytes)} of local memory"
        case {"address": text} | {"bytes": text}:
            return shortened(text, _LONGEST_VALUE)
        case {"sampler": text}:
            return f"({text})"
        case {}:
            return "unknown"
    return shortened(str(value), _LONGEST_VALUE)


def format_launch(trace: Trace, command: int) -> str:
    """Such as '1,024 work-items in groups of 64; n=1000, out=buffer3', as far as that is known."""
    shapes, row, parts = trace.shapes, trace.commands.shape[command], []
    if row != NONE and shapes.global_x[row]:
        axes = "xyz"[: max(shapes.dimensions[row], 1)]
        whole, group = (
            dimensions(int(getattr(shapes, f"{of}_{axis}")[row]) for axis in axes)
            for of in ("global", "local")
        )
        parts.append(f"{whole} work-items{f' in groups of {group}' if shapes.local_x[row] else ''}")
    if named := NamedArguments(trace).of(command):
        values = (f"{name}={format_argument(each)}" for name, each in named.items())
        parts.append(", ".join(values))
    return "; ".join(parts)
