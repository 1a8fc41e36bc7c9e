"""Any view as a picture, which shows itself in a notebook."""

import os
import subprocess
import sys
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from lanescope.api.traces import AnyPath
from lanescope.trace.errors import InputError
from lanescope.trace.file import save_trace
from lanescope.trace.model import Trace
from lanescope.trace.output import replacing

Format = Literal["png", "svg", "gif"]
_TYPES = {"png": "image/png", "svg": "image/svg+xml", "gif": "image/gif"}


@dataclass(frozen=True)
class Picture:
    format: Format
    data: bytes = field(repr=False)

    def save(self, path: AnyPath) -> None:
        if Path(path).suffix.lower() != f".{self.format}":
            raise InputError(f"{path} would hold a {self.format.upper()}: name it .{self.format}")
        with replacing(Path(path)) as stream:
            stream.write(self.data)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """Not every notebook shows a GIF by itself, and SVGs in one page would share their ids."""
        kind, encoded = _TYPES[self.format], b64encode(self.data).decode()
        if self.format == "png":
            return {kind: encoded}
        image = {"text/html": f'<img src="data:{kind};base64,{encoded}">'}
        return image | ({kind: self.data.decode()} if self.format == "svg" else {})


def picture(
    trace: Trace | AnyPath | Sequence[Trace | AnyPath] | Mapping[str, Trace | AnyPath],
    view: str = "",
    *,
    format: Format | None = None,
    show: str | Sequence[str] = (),
    step: int | None = None,
    go: str | Sequence[str] = (),
    steps: tuple[int, int] | None = None,
    frames: int | None = None,
    rate_hz: float | None = None,
    size: tuple[int, int] | None = None,
    scale: int = 1,
    theme: Literal["light", "dark"] = "light",
    device: AnyPath | None = None,
) -> Picture:
    """What `lanescope shot` draws. Several traces, which a mapping names, are set side by side.

    It is a PNG, or with `steps` a GIF. Qt runs in a process of its own, so that it meets no other
    event loop, and needs no display.
    """
    kind: Format = format or ("gif" if steps else "png")
    if kind not in _TYPES:
        raise InputError(f"there is no format called {kind!r}; give one of {', '.join(_TYPES)}")
    options = {
        "view": view or ("versions" if isinstance(trace, Mapping) else None),
        "step": step,
        "steps": steps and "{}:{}".format(*steps),
        "frames": frames,
        "rate": rate_hz,
        "size": size and "{}x{}".format(*size),
        "scale": scale,
        "theme": theme,
        "device": device and os.fspath(device),
    }
    words = [f"--{name}={value}" for name, value in options.items() if value is not None]
    for name, given in (("show", show), ("go", go)):
        words += [f"--{name}={each}" for each in ([given] if isinstance(given, str) else given)]
    with TemporaryDirectory() as folder:
        output = Path(folder, f"picture.{kind}")
        files = [
            f"{name}=" * bool(name) + _file_of(each, Path(folder, f"{place}.lanescope"))
            for place, (name, each) in enumerate(named(trace), 1)
        ]
        command = [
            sys.executable,
            "-P",
            "-m",
            "lanescope.cli",
            "shot",
            *words,
            f"--output={output}",
        ]
        done = subprocess.run(
            [*command, "--", *files], capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode == 2:
            raise InputError(
                done.stderr.rpartition("error: argument ")[2].removeprefix("lanescope: ").strip()
            )
        if done.returncode:
            raise RuntimeError(f"drawing ended with status {done.returncode}\n{done.stderr}")
        return Picture(kind, output.read_bytes())


def named(
    given: Trace | AnyPath | Sequence[Trace | AnyPath] | Mapping[str, Trace | AnyPath],
) -> list[tuple[str, Trace | AnyPath]]:
    if isinstance(given, Trace | str | os.PathLike):
        return [("", given)]
    return list(given.items()) if isinstance(given, Mapping) else [("", each) for each in given]


def _file_of(trace: Trace | AnyPath, spare: Path) -> str:
    if not isinstance(trace, Trace):
        return os.fspath(trace)
    save_trace(trace, spare)
    return str(spare)
