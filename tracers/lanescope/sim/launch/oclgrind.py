"""Reads Oclgrind's simulator files (.sim): one kernel, its sizes, and each of its arguments."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from lanescope.sim.job import LocalMemory
from lanescope.sim.launch import model
from lanescope.sim.launch.binding import parameter_element
from lanescope.sim.launch.buffers import make_buffer
from lanescope.sim.launch.elements import SCALAR_NAMES
from lanescope.sim.launch.sizes import format_sizes
from lanescope.sim.launch.tokens import Tokens
from lanescope.spirv.compilers import language_of
from lanescope.spirv.module import Module, Parameter
from lanescope.trace.errors import did_you_mean
from lanescope.trace.scalars import SCALARS

_FOR_BUFFERS = ("noinit", "null", "dump", "ro", "wo")
_WORDS = ("size", "fill", "range", "hex", *_FOR_BUFFERS, *SCALARS)
_OPTIONS = re.compile(r"#\s*ARGS:.*--build-options\s+(\S+)")  # How Oclgrind's tests give them.


def parse_sim(text: str, path: Path, build_options: str | None) -> model.Launch:
    if build_options is None:
        build_options = found[1] if (found := _OPTIONS.match(text)) else ""
    tokens = Tokens(text, path, comment="#.*", word=r"<.*>|\S+")
    spec = model.DispatchSpec(tokens.program(), tokens.take("the kernel's name"))
    spec.global_size = tuple(tokens.count("the global size") for _ in range(3))
    spec.local_size = tuple(tokens.count("the local size") for _ in range(3))
    if (
        any(m and n % m for n, m in zip(spec.global_size, spec.local_size, strict=True))
        and language_of(spec.program.content, spec.program.name) == "opencl"
        and not re.search(r"(?i)-cl-std=CL[23C]", build_options)
    ):
        tokens.refuse(
            f"the local size {format_sizes(spec.local_size)} must divide the global size "
            f"{format_sizes(spec.global_size)}, unless the kernel is built with -cl-std=CL2.0"
        )
    launch = model.Launch([spec], folder=path.parent, build_options=build_options)
    module = launch.module_of(spec)
    for parameter in module.entry_point(spec.kernel).parameters:
        spec.arguments[parameter.name] = _argument(tokens, launch, module, parameter)
    if tokens:
        tokens.refuse(f"{tokens.take('')[:40]!r} comes after the last argument of {spec.kernel}")
    return launch


def _descriptor(tokens: Tokens, name: str) -> dict[str, str]:
    """The words between an argument's < and >, each with what follows its =."""
    text = tokens.take(f"the argument {name}")
    if text[0] + text[-1] != "<>":
        tokens.refuse(f"the argument {name} must start with <size=...>, not {text[:40]!r}")
    words = {}
    for word in text[1:-1].split():
        key, _, value = word.partition("=")
        words[key] = value
        if key not in _WORDS:
            tokens.refuse(f"{name}: {key!r} is not known{did_you_mean(key, _WORDS)}")
    for group in ({"fill", "range", "noinit", "null"}, {"ro", "wo"}, set(SCALARS)):
        if len(clash := sorted(group & words.keys())) > 1:
            tokens.refuse(f"{name}: {clash[0]} and {clash[1]} cannot go together")
    return words


def _argument(
    tokens: Tokens, launch: model.Launch, module: Module, parameter: Parameter
) -> model.ArgumentSpec:
    name, of = parameter.name, parameter.type
    if of.is_image:
        tokens.refuse(f"{name}: a .sim file has no images or samplers; a .toml launch has")
    words = _descriptor(tokens, name)
    is_buffer = of.storage in ("CrossWorkgroup", "UniformConstant")
    if not is_buffer and (misplaced := [word for word in words if word in _FOR_BUFFERS]):
        tokens.refuse(f"{name}: {misplaced[0]} is only for global and constant buffers")
    if "null" in words:
        if words.keys() & {"size", "dump"}:
            tokens.refuse(f"{name}: a null pointer has no size and cannot be dumped")
        return None
    if not re.fullmatch("[0-9]{1,19}", words.get("size", "")):
        tokens.refuse(f"{name}: give its bytes as a whole number, as in <size=4>")
    size = int(words["size"])
    if of.storage == "Workgroup":
        return LocalMemory(size)

    natural = parameter_element(module, parameter).dtype
    dtype = next((np.dtype(SCALARS[word]) for word in words if word in SCALARS), natural)
    type_name = SCALAR_NAMES[dtype.name]
    if size % dtype.itemsize:
        tokens.refuse(f"{name}: {size} bytes are not a whole number of {type_name}s")
    if not is_buffer and size != (of.pointee or of).size:
        tokens.refuse(f"{name} takes {(of.pointee or of).size} bytes, not {size}")
    contents = _contents(tokens, name, words, dtype, size // dtype.itemsize)
    buffer = model.BufferSpec(type_name, size_bytes=size, contents=contents)
    buffer.readable, buffer.writable = "wo" not in words, "ro" not in words
    if is_buffer:
        launch.buffers[name] = buffer
        if "dump" in words:
            launch.dumps.append(model.Dump(name, hexadecimal="hex" in words))
        return name
    data = make_buffer(name, buffer, None).data
    if of.kind in ("int", "float"):
        value: model.Number = data.view(natural).item()
        return value
    return data.tobytes()


def _contents(
    tokens: Tokens, name: str, words: dict[str, str], dtype: np.dtype[Any], count: int
) -> model.Contents:
    def number(word: str) -> model.Number:
        return tokens.number(word, dtype, f"a value of {name}", 16 if "hex" in words else 10)

    if "noinit" in words:
        return None
    if "fill" in words:
        return model.Fill(number(words["fill"]))
    if "range" not in words:
        what = f"the {count:,} values of {name}"
        return model.Values(tuple(number(tokens.take(what)) for _ in range(count)))
    if words["range"].count(":") != 2:
        tokens.refuse(f"{name}: a range is written START:STEP:END")
    start, step, end = map(number, words["range"].split(":"))
    given = 1 + (end - start) / step if step else math.inf
    if not abs(given - count) < 0.01:
        tokens.refuse(f"{name}: the range gives {given:,.10g} values, and its size holds {count:,}")
    return model.Series(start, step, accumulate=dtype.kind == "f")
