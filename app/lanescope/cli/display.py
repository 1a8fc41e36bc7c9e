"""Checks that Qt can start, and says what to do if it cannot. Qt itself would abort."""

import ctypes
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from lanescope.system import how_to_install
from lanescope.trace.errors import InputError

_NO_DISPLAY = (
    "Run it on a desktop or over `ssh -X`, or copy the trace to one. Without a display, "
    "`lanescope report TRACE` prints the findings and `lanescope shot TRACE -o OUT.png` draws them."
)


def how_to_mend_qt() -> str:
    if sys.platform == "linux" and find_spec("PySide6"):
        return how_to_install("the libraries that Qt needs")
    return "pip install --force-reinstall PySide6-Essentials"


def _advice() -> str:
    return f"Try: {how_to_mend_qt()}. Commands such as `lanescope report TRACE` do not need Qt."


def require_qt() -> None:
    try:
        import_module("lanescope.gui.application")
    except ImportError as error:
        raise InputError(f"Qt cannot be loaded ({error}). {_advice()}") from error


def require_display() -> None:
    if sys.platform != "linux" or os.environ.get("QT_QPA_PLATFORM", "xcb") not in ("xcb", ""):
        return
    if os.environ.get("WAYLAND_DISPLAY"):
        return
    if not (display := os.environ.get("DISPLAY")):
        raise InputError(f"there is no display to open a window on. {_NO_DISPLAY}")
    spec = find_spec("PySide6")
    plugin = Path((spec and spec.origin) or "").parent / "Qt/plugins/platforms/libqxcb.so"
    try:
        if plugin.exists():
            ctypes.CDLL(str(plugin))
        xcb = ctypes.CDLL("libxcb.so.1")
    except OSError as error:
        raise InputError(f"Qt lacks a library ({error}). {_advice()}") from error
    xcb.xcb_connect.restype = ctypes.c_void_p
    # It stays open: an X server with no other client resets when its last one leaves.
    if xcb.xcb_connection_has_error(ctypes.c_void_p(xcb.xcb_connect(None, None))):
        raise InputError(f"the display {display} does not answer. {_NO_DISPLAY}")
