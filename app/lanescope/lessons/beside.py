"""Finds the launch file that lies beside a program and runs it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.suffixes import LAUNCH_FILES
from lanescope.trace.errors import InputError
from lanescope.trace.input import read_bytes

_LARGEST = 1 << 24  # bytes


class Beside(NamedTuple):
    launch: Launch | None = None
    dispatch: int = 0  # the first of the program
    note: str = ""  # which file it is, or why the program's own is of no use


def launch_beside(program: Path) -> Beside:
    """The one of the program's own name, or else the first by name. It must name the program."""
    note, files = "", list[Path]()
    with suppress(OSError):
        files = [each for each in program.parent.iterdir() if each.suffix.lower() in LAUNCH_FILES]
    for path in sorted(files, key=lambda each: (each.stem != program.stem, each.name)):
        try:
            if not path.is_file() or os.fsencode(program.name) not in read_bytes(path, _LARGEST):
                continue
            launch = read_launch(path)
        except InputError as error:
            if path.stem == program.stem:
                note = f"{path.name} could not be used: {error}"
            continue
        for index, spec in enumerate(launch.dispatches):
            if spec.program.path and spec.program.path.resolve() == program.resolve():
                return Beside(launch, index, f"The launch is that of {path.name}.")
    return Beside(note=note)
