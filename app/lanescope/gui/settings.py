"""What the window remembers between runs. A damaged or unwritable file is no error."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NoReturn

import orjson
from platformdirs import user_config_path

from lanescope.trace.errors import InputError
from lanescope.trace.manifest import decode
from lanescope.trace.output import replacing

_RECENT_FILES = 8


@dataclass
class Settings:
    theme: str = ""  # none: the desktop's
    geometry: str = ""  # Qt's own record, in hexadecimal
    side_width: int = 0
    tiled: bool | None = None
    shares: dict[str, list[int]] = field(default_factory=dict)
    recent: list[str] = field(default_factory=list)
    record: dict[str, str] = field(default_factory=dict)  # the Record dialog's fields

    def remember(self, path: Path) -> None:
        name = str(path.resolve())
        self.recent = [name, *(other for other in self.recent if other != name)][:_RECENT_FILES]

    def save(self) -> None:
        with suppress(OSError, InputError, orjson.JSONEncodeError):
            _path().parent.mkdir(parents=True, exist_ok=True)
            with replacing(_path()) as stream:
                stream.write(orjson.dumps(asdict(self), option=orjson.OPT_INDENT_2))


def load_settings() -> Settings:
    try:
        loaded: Settings = decode(
            orjson.loads(_path().read_bytes()), Settings, _no_array, "settings"
        )
    except (OSError, ValueError):
        return Settings()
    return loaded


def _no_array(name: str) -> NoReturn:
    raise ValueError("settings hold no arrays")


def _path() -> Path:
    return user_config_path("lanescope") / "window.json"
