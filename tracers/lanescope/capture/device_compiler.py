"""Asks a device's own compiler what the run did not show.

That happens after the run, and in another process, so that the program sees none of it. A
program's own code is only built there, never run.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec

from lanescope.capture.drivers import Driver
from lanescope.capture.reader import metadata
from lanescope.capture.tracers import choose_driver
from lanescope.trace.api_trace import Macros, Program

POCL_PREFIX = "_cl_"  # which its macros put before any name that a built-in function has too
_TIMEOUT_S = 120
_TELLING = """
#define LANESCOPE_QUOTE(x) #x
#define LANESCOPE_TEXT(x) LANESCOPE_QUOTE(x)
constant char lanescope_text[] = ""
%s;
kernel void tell(global char *out, int size) {
    for (int i = 0; i < size && i < (int)sizeof(lanescope_text); i++)
        out[i] = lanescope_text[i];
}
"""


class DeviceCompilers:
    """Only for the logs of a run that has just been made here: they name a library to load."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = {k: v for k, v in environment.items() if k != "LANESCOPE_LOG_DIR"}
        self._answers: dict[tuple[str, ...], Any] = {}
        self._lock = Lock()

    def macros(
        self, device: metadata.Device, flags: Sequence[str], names: Sequence[str]
    ) -> Macros | None:
        """None if the compiler could not be asked."""
        lines = (
            f'#ifdef {name}\n"{number}" LANESCOPE_TEXT(({name})) "\\n"\n#endif\n'
            for number, name in enumerate(names)
        )
        text = self._ask(device, "text", _TELLING % "".join(lines), " ".join(flags))
        if text is None:
            return None
        values = dict(re.findall(r"(?m)^(\d+)\( ?(.*?) ?\)$", text))
        return {name: values.get(str(number)) for number, name in enumerate(names)}

    def parameters(
        self, device: metadata.Device, program: Program, kernel: str
    ) -> list[metadata.Parameter]:
        """Empty if the compiler could not be asked."""
        options = f"{program.options} -cl-kernel-arg-info"
        kernels = self._ask(device, "parameters", program.source, options) or {}
        found = kernels.get(kernel) or kernels.get(POCL_PREFIX + kernel, [])
        return msgspec.convert(found, list[metadata.Parameter])

    def _ask(self, device: metadata.Device, *question: str) -> Any:
        key = (device.library, device.name, *question)
        with self._lock:
            if key not in self._answers:
                self._answers[key] = self._run(device, question) if device.library else None
            return self._answers[key]

    def _run(self, device: metadata.Device, question: Sequence[str]) -> Any:
        environment = dict(self._environment)
        with tempfile.TemporaryDirectory() as scratch:
            choose_driver(environment, Driver("", device.library), Path(scratch, "vendors"))
            answer = Path(scratch, "answer.json")  # Drivers print what they like.
            try:
                subprocess.run(
                    [sys.executable, "-P", Path(__file__).with_name("probe.py"), answer],
                    input=msgspec.json.encode([device.name, *question]),
                    env=environment,
                    capture_output=True,
                    timeout=_TIMEOUT_S,
                )
                return msgspec.json.decode(answer.read_bytes())
            except (OSError, ValueError, subprocess.TimeoutExpired):
                return None
