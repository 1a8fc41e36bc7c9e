"""Record, simulate and question GPU compute traces. See docs/python-api.md.

Importing this loads neither numpy nor Qt: each name's module is loaded when it is first used.
"""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

__path__ = extend_path(__path__, __name__)  # In a checkout, tracers/ holds the rest.

__all__ = [
    "Finding",
    "InputError",
    "Trace",
    "at",
    "diff",
    "dump",
    "findings",
    "open",
    "picture",
    "record",
    "replay_kernels",
    "rerun",
    "simulate",
    "versions",
]

if TYPE_CHECKING:
    from lanescope.api.analysis import diff, findings
    from lanescope.api.dumps import dump
    from lanescope.api.moment import at
    from lanescope.api.pictures import picture
    from lanescope.api.reruns import rerun
    from lanescope.api.traces import open, record, replay_kernels, simulate
    from lanescope.api.versions import versions
    from lanescope.diagnose.finding import Finding
    from lanescope.trace.errors import InputError
    from lanescope.trace.model import Trace
else:
    _MODULES = {
        "api.analysis": ("diff", "findings"),
        "api.dumps": ("dump",),
        "api.moment": ("at",),
        "api.pictures": ("picture",),
        "api.versions": ("versions",),
        "api.reruns": ("rerun",),
        "api.traces": ("open", "record", "replay_kernels", "simulate"),
        "diagnose.finding": ("Finding",),
        "trace.errors": ("InputError",),
        "trace.model": ("Trace",),
    }

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
