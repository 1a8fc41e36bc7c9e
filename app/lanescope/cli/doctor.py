"""`lanescope doctor`: what works on this machine, and how to get the rest."""

import argparse
import os
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import asdict

from lanescope.capture.checks import Check, recording_checks
from lanescope.cli.display import how_to_mend_qt
from lanescope.cli.options import add_json
from lanescope.cli.terminal import print_json, printable
from lanescope.sim.simulator import why_no_core
from lanescope.spirv.compilers import compile_program, find_opencl_compiler
from lanescope.spirv.glsl import find_glsl_compiler
from lanescope.system import how_to_install
from lanescope.trace.errors import InputError

EXAMPLES = """\
lanescope doctor
lanescope doctor --json"""

_KERNELS = {
    "OpenCL C": ("a.cl", "kernel void k(global int *p) { *p = 1; }"),
    "CUDA": ("a.cu", "__global__ void k(int *p) { *p = 1; }"),
}
_SHOW_A_WINDOW = (
    "from PySide6 import QtCore, QtWidgets; app = QtWidgets.QApplication([]); "
    "print('Qt', QtCore.qVersion(), 'on', app.platformName())"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    sections = {
        "Recording": recording_checks(),
        "Simulating": _simulator_checks(),
        "The window": _window_checks(),
    }
    if args.json:
        print_json(
            [{"section": name, **asdict(c)} for name, part in sections.items() for c in part]
        )
        return 0
    width = max(shutil.get_terminal_size((120, 24)).columns, 60)
    for name, checks in sections.items():
        print(name, flush=True)
        for check in checks:
            head = f"  {'ok' if check.works else 'NO':<3} {printable(check.subject):<20} "
            text = check.detail + (f" ({check.remedy})" if check.remedy else "")
            lines = textwrap.wrap(printable(text), width - 28, break_long_words=False)
            print(head + f"\n{' ' * len(head)}".join(lines), flush=True)
    return 0


def _simulator_checks() -> Iterator[Check]:
    yield Check("SPIR-V", True, "needs no tools")
    if problem := why_no_core():
        yield Check("Compiled core", False, f"large launches run slowly, in numpy: {problem}")
    else:
        yield Check("Compiled core", True, "compiled")
    for language, (name, source) in _KERNELS.items():
        try:
            compile_program(source, name)
            yield Check(language, True, str(find_opencl_compiler()))
        except InputError as error:
            yield Check(language, False, str(error))
    if glsl := find_glsl_compiler():
        yield Check("GLSL", True, glsl)
    else:
        yield Check("GLSL", False, "no compiler found", how_to_install("glslang"))


def _window_checks() -> Iterator[Check]:
    """In a process of its own: Qt aborts where it cannot reach a display."""
    headless = sys.platform == "linux" and not any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY")
    )
    environment = dict(os.environ) | ({"QT_QPA_PLATFORM": "offscreen"} if headless else {})
    try:
        done = subprocess.run(
            [sys.executable, "-c", _SHOW_A_WINDOW],
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=60,
        )
    except subprocess.TimeoutExpired:
        yield Check("Qt", False, "it did not start in 60 s")
        return
    if done.returncode:
        lines = [line for line in done.stderr.splitlines() if "Error" in line or "qt." in line]
        cause = lines[0] if lines else "it does not start"
        yield Check("Qt", False, cause, how_to_mend_qt())
    else:
        yield Check("Qt", True, done.stdout.strip().removesuffix(" on offscreen"))
    if headless:
        yield Check("Display", False, "there is none", "lanescope shot draws views without one")
