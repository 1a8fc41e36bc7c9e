"""The words of a `.sim` or `.tcf` file, each with its line."""

import os
import re
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from lanescope.sim.launch.elements import SCALAR_NAMES
from lanescope.sim.launch.model import KernelSource, Number
from lanescope.trace.errors import InputError
from lanescope.trace.input import read_bytes

_MOST_SPACES = 16  # in the name of a file


class Tokens:
    def __init__(self, text: str, path: Path, comment: str, word: str) -> None:
        """`comment` and `word` are patterns, matched within a line."""
        self.path = path
        self.words = [
            (number, found)
            for number, line in enumerate(text.split("\n"), 1)
            for found in re.findall(word, re.sub(comment, "", line))
        ]
        self.at = 0

    def __bool__(self) -> bool:
        return self.at < len(self.words)

    def refuse(self, message: str) -> NoReturn:
        line = self.words[max(self.at - 1, 0)][0] if self.words else 1
        raise InputError(f"{self.path}: line {line}: {message}")

    def take(self, what: str) -> str:
        if not self:
            self.refuse(f"Unexpected EOF while parsing {what}")
        self.at += 1
        word: str = self.words[self.at - 1][1]
        return word

    def count(self, what: str) -> int:
        word = self.take(what)
        if not re.fullmatch(r"\+?[0-9]{1,19}", word):
            self.refuse(f"Failed to parse {what}: {word[:40]!r} is not a whole number from 0 up")
        return int(word)

    def number(self, word: str, dtype: np.dtype[Any], what: str, base: int = 10) -> Number:
        try:
            value = float(word) if dtype.kind == "f" else int(word, base)
        except ValueError:
            name = SCALAR_NAMES[dtype.name]
            self.refuse(f"Failed to parse {what}: {word[:40]!r} is not a number of type {name}")
        bits = 8 * dtype.itemsize
        if dtype.kind != "f" and not -(1 << bits - 1) <= value < 1 << bits:
            self.refuse(f"Failed to parse {what}: {word[:40]} does not fit in {bits} bits")
        return value

    def file(self, what: str) -> Path:
        """Beside the launch file, or else in the working directory, as the other tools have it."""
        words, line = [self.take(what)], self.words[self.at - 1][0]
        following = self.words[self.at : self.at + _MOST_SPACES]
        words += [word for number, word in following if number == line]
        for spaces in range(len(words)):
            name = " ".join(words[: spaces + 1])
            if found := next(filter(os.path.isfile, (self.path.parent / name, Path(name))), None):
                self.at += spaces
                return found
        return self.refuse(f"unable to open file {words[0][:200]}")

    def program(self) -> KernelSource:
        path = self.file("the program's file name")
        return KernelSource(path.name, read_bytes(path), path)
