"""Reads the TOML that users write, with errors that name the file and the key."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from lanescope.trace.errors import InputError, did_you_mean


class TomlTable:
    """Each getter checks one key. `finish` then refuses the keys that nobody asked for."""

    def __init__(self, values: object, where: str) -> None:
        if not isinstance(values, Mapping):
            raise InputError(f"{where} must be a table of keys and values, not {values!r}")
        self.values: Mapping[str, Any] = values
        self.where = where
        self.asked: list[str] = []

    def __contains__(self, key: str) -> bool:
        self.asked.append(key)
        return key in self.values

    def get(self, key: str, default: Any = None) -> Any:
        """With no default, the key must be there."""
        if key not in self and default is None:
            stray = [each for each in self.values if each not in self.asked]
            hint = f" (it has {', '.join(stray)})" if stray else ""
            raise InputError(f"{self.where} needs {key!r}{hint}")
        return self.values.get(key, default)

    def refuse(self, key: str, wanted: str) -> NoReturn:
        value = self.values.get(key)
        shown = repr(value)[:80]
        if isinstance(value, str) and re.fullmatch(r"-?[0-9.]+|true|false", value):
            shown += " in quotes"
        raise InputError(f"{self.where}: {key} must be {wanted}, not {shown}")

    def text(self, key: str, default: str | None = None) -> str:
        value = self.get(key, default)
        return value if isinstance(value, str) else self.refuse(key, "text in quotes")

    def choice(self, key: str, choices: Sequence[str], default: str) -> str:
        value = self.text(key, default)
        if value != default and value not in choices:
            raise InputError(f"{self.where}: {value!r} is no {key}{did_you_mean(value, choices)}")
        return value

    def flag(self, key: str, default: bool) -> bool:
        value = self.get(key, default)
        return value if isinstance(value, bool) else self.refuse(key, "true or false")

    def integer(
        self, key: str, default: int | None = None, least: int = 0, most: int = (1 << 63) - 1
    ) -> int:
        value = self.get(key, default)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not int or not least <= value <= most:
            limit = f"to {most:,}" if most < (1 << 63) - 1 else "up"
            self.refuse(key, f"a whole number from {least} {limit}")
        return value

    def positive(self, key: str, default: float) -> float:
        value = self.get(key, default)
        if type(value) not in (int, float) or not 1e-6 <= value < math.ldexp(1, 63):
            self.refuse(key, "a number above 0")
        return float(value)

    def finish(self, meanings: Mapping[str, str] | None = None) -> None:
        """`meanings` has words that people may write, and the key that each stands for."""
        for key in self.values:
            if key not in self.asked:
                meant = (meanings or {}).get(key, key)
                hint = did_you_mean(meant, list(dict.fromkeys(self.asked)))
                raise InputError(f"{self.where}: the key {key!r} is not known{hint}")
