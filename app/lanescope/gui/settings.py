"""What the window remembers between runs. A damaged or unwritable file is no error."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import msgspec
from platformdirs import user_config_path

from lanescope.trace.errors import InputError
from lanescope.trace.output import replacing

_RECENT_FILES = 8
Pixels = Annotated[int, msgspec.Meta(ge=0, le=100_000)]


@dataclass
class Settings:
    theme: str = ""  # none: the desktop's
    cuda_words: bool = False  # for every trace, and not for CUDA's alone
    geometry: str = ""  # Qt's own record, in hexadecimal
    side_width: Pixels = 0
    tiled: bool | None = None
    shares: dict[str, list[Pixels]] = field(default_factory=dict)  # see `Workspace.shares`
    recent: list[str] = field(default_factory=list)
    record: dict[str, str] = field(default_factory=dict)  # the Record dialog's fields

    @property
    def last_folder(self) -> Path:
        """Where file dialogs start."""
        return Path(self.recent[0]).parent if self.recent else Path.cwd()

    def remember(self, path: Path) -> None:
        name = str(path.resolve())
        self.recent = [name, *(other for other in self.recent if other != name)][:_RECENT_FILES]

    def save(self) -> None:
        with suppress(OSError, InputError, UnicodeEncodeError):
            _path().parent.mkdir(parents=True, exist_ok=True)
            with replacing(_path()) as stream:
                stream.write(msgspec.json.format(msgspec.json.encode(self)))


def load_settings() -> Settings:
    try:
        return msgspec.json.decode(_path().read_bytes(), type=Settings)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError):
        return Settings()


def _path() -> Path:
    return user_config_path("lanescope") / "window.json"
