"""Opens a launch file of any format that we read."""

import re
from pathlib import Path

from lanescope.sim.launch.model import Launch
from lanescope.sim.suffixes import LAUNCH_FILES, PROGRAMS
from lanescope.trace.errors import InputError
from lanescope.trace.input import read_text


def read_launch(path: str | Path, build_options: str | None = None) -> Launch:
    """`build_options` take the place of the file's. A `.sim` file's kernel is compiled here."""
    path = Path(path)
    if path.suffix.lower() in PROGRAMS:
        raise InputError(
            f"{path} is a program, and a launch file must say how to run it. The shortest is a "
            f'.toml file with: program = "{path.name}", global = 64, and a [buffers] table'
        )
    text = read_text(path)
    suffix = path.suffix.lower() if path.suffix.lower() in LAUNCH_FILES else _guess_suffix(text)
    if suffix == ".sim":
        from lanescope.sim.launch.oclgrind import parse_sim

        launch = parse_sim(text, path, build_options)
    elif suffix == ".tcf":
        from lanescope.sim.launch.talvos import parse_tcf

        launch = parse_tcf(text, path, build_options or "")
    else:
        from lanescope.sim.launch.toml_reader import parse_launch

        launch = parse_launch(text, path.parent, str(path))
        if build_options is not None:
            launch.build_options = build_options
    launch.title = launch.title or path.stem
    return launch


def _guess_suffix(text: str) -> str:
    if re.search(r"^\s*(MODULE|BUFFER|DISPATCH)\s", text, re.MULTILINE):
        return ".tcf"
    return ".sim" if re.search(r"^\s*<.*(size=|null).*>", text, re.MULTILINE) else ".toml"
