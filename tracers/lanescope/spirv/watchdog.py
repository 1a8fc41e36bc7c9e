"""Bounds the time and memory of our own translation, as `tools` bounds a compiler's.

A few lines of macros or templates can expand into any amount of work, in any of its passes. It runs
in this process, on any thread, so a second thread watches and raises an exception in it.
"""

import ctypes
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lanescope.spirv import tools
from lanescope.trace.errors import InputError
from lanescope.wording.units import size

MOST_OBJECTS, _OBJECT_BYTES = 1 << 24, 64  # Only Python's can be counted on every system.
_PERIOD_S = 0.2


class _Stopped(BaseException):
    """No handler for bad input catches it."""


@contextmanager
def bounded() -> Iterator[None]:
    """Raises InputError if the work within passes a limit."""
    worker, done, lock = ctypes.c_ulong(threading.get_ident()), threading.Event(), threading.Lock()
    deadline = time.monotonic() + tools.TIMEOUT_S
    most_objects, passed = sys.getallocatedblocks() + MOST_OBJECTS, list[str]()

    def watch() -> None:
        while not passed and not done.wait(_PERIOD_S):
            if time.monotonic() > deadline:
                passed.append(f"{tools.TIMEOUT_S} s")
            elif sys.getallocatedblocks() > most_objects:
                passed.append(f"about {size(MOST_OBJECTS * _OBJECT_BYTES)} of memory")
        with lock:
            if not done.is_set():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(worker, ctypes.py_object(_Stopped))

    try:
        try:
            threading.Thread(target=watch, name="watchdog", daemon=True).start()
            yield
        finally:
            with lock:
                done.set()
    except _Stopped:
        raise InputError(
            f"the program is too large to translate in {passed[0]}, once its macros, templates "
            "and initialisers are expanded"
        ) from None
