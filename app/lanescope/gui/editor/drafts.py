"""Copies of unsaved launches, which outlive a kill or a crash.

Each is a file that its window keeps locked. One that can be locked has lost its window.
"""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from platformdirs import user_state_path
from PySide6.QtCore import QLockFile

from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.toml_reader import parse_launch
from lanescope.trace.errors import InputError
from lanescope.trace.output import replacing


@dataclass(frozen=True)
class Draft:
    title: str
    written: Annotated[float, msgspec.Meta(ge=0, le=1e11)]  # in seconds since 1970
    folder: str  # from which the launch names its files
    text: str  # of a launch file

    def launch(self) -> Launch:
        return parse_launch(self.text, Path(self.folder), f"the draft of {self.title}")


class Drafts:
    """The drafts of one window."""

    def __init__(self) -> None:
        self._locks: dict[Path, QLockFile] = {}
        self._kept: list[Launch] | None = []  # None: its files may hold anything

    def keep(self, launches: list[Launch]) -> None:
        """These take the place of all that it kept before. Raises InputError if they cannot."""
        if launches == self._kept:
            return
        try:
            while len(self._locks) < len(launches):
                _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
                if not self.claim(_folder() / f"{os.urandom(8).hex()}.json"):
                    raise InputError(f"cannot write in {_folder()}")
            for path, launch in zip(self._locks, launches, strict=False):
                with replacing(path) as stream:
                    stream.write(msgspec.json.encode(_draft_of(launch)))
        except (OSError, UnicodeError) as error:
            raise InputError(f"cannot write in {_folder()}: {error}") from error
        for path in list(self._locks)[len(launches) :]:
            self.remove(path)
        self._kept = launches

    def claim(self, path: Path) -> bool:
        """Makes a draft this window's, unless it is another's."""
        if (lock := _lock(path)) is not None:
            self._locks[path], self._kept = lock, None
        return lock is not None

    def remove(self, path: Path) -> None:
        """Deletes a draft that this window has claimed."""
        with suppress(OSError):
            path.unlink()
        self._locks.pop(path).unlock()


def abandoned_drafts() -> dict[Path, Draft]:
    """The latest first. One that cannot be read is left where it is."""
    found = {}
    for path in _folder().glob("*.json"):
        if (lock := _lock(path)) is not None:
            with suppress(OSError, UnicodeError, msgspec.DecodeError):
                found[path] = msgspec.json.decode(path.read_bytes(), type=Draft)
            lock.unlock()
    return dict(sorted(found.items(), key=lambda each: -each[1].written))


def _draft_of(launch: Launch) -> Draft:
    from lanescope.sim.launch.toml_writer import launch_to_toml

    program = launch.dispatches[0].program
    folder = (program.folder or launch.folder).resolve()  # where an edited kernel's includes are
    text = launch_to_toml(launch, folder)
    return Draft(launch.title or program.name, time.time(), str(folder), text)


def _lock(path: Path) -> QLockFile | None:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # it goes stale with its process, and never with age
    return lock if lock.tryLock(0) else None


def _folder() -> Path:
    return user_state_path("lanescope") / "drafts"
