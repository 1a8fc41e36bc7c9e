"""Reads Talvos's command files (.tcf). Loops are unrolled. Errors begin with Talvos's own words."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from lanescope.sim.job import Binding
from lanescope.sim.launch import model
from lanescope.sim.launch.elements import SCALAR_NAMES, to_array
from lanescope.sim.launch.tokens import Tokens
from lanescope.spirv.module import Module
from lanescope.trace.errors import did_you_mean

_TYPES = {
    **{
        f"{sign}INT{bits}": f"{sign}int{bits}".lower()
        for bits in (8, 16, 32, 64)
        for sign in ("", "U")
    },
    "FLOAT": "float32",
    "DOUBLE": "float64",
}
_MAX_COMMANDS = 100_000


def parse_tcf(text: str, path: Path, build_options: str) -> model.Launch:
    launch = model.Launch(folder=path.parent, build_options=build_options)
    _Script(Tokens(text, path, comment=r"(?<!\S)#.*", word=r"\S+"), launch).read()
    return launch


class _Script:
    def __init__(self, tokens: Tokens, launch: model.Launch) -> None:
        self.tokens = tokens
        self.launch = launch
        self.program: model.KernelSource | None = None
        self.entry_name = ""
        self.descriptors: dict[Binding, str] = {}
        self.constants: dict[int, bytes] = {}
        self.loops: list[tuple[int, int]] = []  # where each body starts, and its turns left

    def read(self) -> None:
        commands = {
            "MODULE": self.module,
            "ENTRY": self.entry,
            "BUFFER": self.buffer,
            "DESCRIPTOR_SET": self.descriptor_set,
            "SPECIALIZE": self.specialise,
            "DISPATCH": self.dispatch,
            "DUMP": self.dump,
            "LOOP": self.loop,
            "ENDLOOP": self.end_loop,
        }
        for _ in range(_MAX_COMMANDS):
            if not self.tokens:
                break
            word = self.tokens.take("a command")
            if word not in commands:
                hint = did_you_mean(word.upper(), list(commands))
                self.tokens.refuse(f"Unrecognized command {word[:40]!r}{hint}")
            commands[word]()
        else:
            self.tokens.refuse(f"the loops run more than {_MAX_COMMANDS:,} commands")
        if self.loops:
            self.tokens.refuse("Unterminated LOOP")

    def loaded(self, command: str) -> tuple[model.KernelSource, Module]:
        if self.program is None:
            self.tokens.refuse(f"{command} reached with no prior MODULE command")
        return self.program, self.program.module(self.launch.build_options, self.launch.folder)

    def dtype(self, word: str) -> np.dtype[Any]:
        if word not in _TYPES:
            self.tokens.refuse(f"unrecognized type {word[:40]!r}{did_you_mean(word, list(_TYPES))}")
        return np.dtype(_TYPES[word])

    def number(self, dtype: np.dtype[Any], what: str) -> model.Number:
        return self.tokens.number(self.tokens.take(what), dtype, what)

    def buffer_name(self) -> str:
        name = self.tokens.take("resource name")
        if name not in self.launch.buffers:
            hint = did_you_mean(name, list(self.launch.buffers))
            self.tokens.refuse(f"invalid resource identifier {name[:40]!r}{hint}")
        return name

    def module(self) -> None:
        self.program, self.entry_name = self.tokens.program(), ""
        self.loaded("MODULE")

    def entry(self) -> None:
        self.entry_name = self.tokens.take("entry name")
        names = [each.name for each in self.loaded("ENTRY")[1].entry_points]
        if self.entry_name not in names:
            hint = did_you_mean(self.entry_name, names)
            self.tokens.refuse(f"invalid entry point {self.entry_name[:40]!r}{hint}")

    def buffer(self) -> None:
        tokens = self.tokens
        name = tokens.take("buffer name")
        if name in self.launch.buffers:
            tokens.refuse(f"duplicate buffer name {name!r}")
        size = tokens.count("buffer size")
        spec = self.launch.buffers[name] = model.BufferSpec(size_bytes=size)
        how = tokens.take("buffer initializer")
        if how == "BINFILE":
            spec.contents = model.FromFile(tokens.file("binary data file name"))
            if (held := spec.contents.path.stat().st_size) < size:
                tokens.refuse(f"failed to read binary data: the file has {held} of {size} bytes")
        elif how in ("DATA", "FILL", "SERIES"):
            dtype = self.dtype(tokens.take("data type"))
            spec.type = SCALAR_NAMES[dtype.name]
            if how == "DATA":
                count = -(-size // dtype.itemsize)
                values = tuple(self.number(dtype, "data value") for _ in range(count))
                spec.contents = model.Values(values)
            elif how == "FILL":
                spec.contents = model.Fill(self.number(dtype, "fill value"))
            else:
                start, step = self.number(dtype, "series start"), self.number(dtype, "series step")
                spec.contents = model.Series(start, step, accumulate=dtype.kind == "f")
        elif how != "UNINIT":
            tokens.refuse(f"unrecognized buffer initializer {how[:40]!r}")

    def descriptor_set(self) -> None:
        count = self.tokens.count
        place = count("descriptor set"), count("binding"), count("array element")
        self.descriptors[place] = self.buffer_name()

    def specialise(self) -> None:
        _, module = self.loaded("SPECIALIZE")
        spec_id = self.tokens.count("specialization constant ID")
        if spec_id not in module.spec_constants:
            self.tokens.refuse(f"invalid specialization constant ID {spec_id}")
        word = self.tokens.take("specialization constant type")
        dtype = self.dtype("UINT8" if word == "BOOL" else word)
        if dtype.itemsize != (of := module.type_of(module.spec_constants[spec_id])).size:
            self.tokens.refuse(f"wrong type size for specialization constant {spec_id}, a {of}")
        value = self.number(dtype, "specialization constant value")
        self.constants[spec_id] = to_array([value], dtype).tobytes()

    def dispatch(self) -> None:
        program, module = self.loaded("DISPATCH")
        if not self.entry_name and len(module.entry_points) != 1:
            self.tokens.refuse("DISPATCH reached with no prior ENTRY command")
        groups = tuple(self.tokens.count(f"group count {axis}") for axis in "XYZ")
        if 0 in groups:  # Vulkan allows it, and runs nothing.
            return
        self.launch.dispatches.append(
            model.DispatchSpec(
                program,
                self.entry_name,
                groups=groups,
                descriptors=dict(self.descriptors),
                constants={k: v for k, v in self.constants.items() if k in module.spec_constants},
            )
        )

    def dump(self) -> None:
        word = self.tokens.take("dump type")
        after = len(self.launch.dispatches)
        if word in ("ALL", "RAW"):
            names = list(self.launch.buffers) if word == "ALL" else [self.buffer_name()]
            self.launch.dumps += [model.Dump(name, after, style="raw") for name in names]
            return
        scalar, vector, width = word.partition("v")
        if vector and not re.fullmatch("1|2|3|4|8|16", width):
            self.tokens.refuse(f"invalid vector suffix {word[:40]!r}")
        type_name = SCALAR_NAMES[self.dtype(scalar).name]
        if width not in ("", "1"):
            type_name += f"x{width}"
        self.launch.dumps.append(model.Dump(self.buffer_name(), after, type_name, "talvos"))

    def loop(self) -> None:
        turns = self.tokens.count("loop count")
        if not turns:
            self.tokens.refuse("loop count must be > 0")
        self.loops.append((self.tokens.at, turns))

    def end_loop(self) -> None:
        if not self.loops:
            self.tokens.refuse("ENDLOOP without matching LOOP")
        start, turns = self.loops.pop()
        if turns > 1:
            self.loops.append((start, turns - 1))
            self.tokens.at = start
