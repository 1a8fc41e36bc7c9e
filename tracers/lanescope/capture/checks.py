"""Tries what recording needs on this machine."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lanescope.capture.build import library
from lanescope.capture.drivers import Driver, level_zero_drivers, list_drivers, opencl_loaders
from lanescope.capture.libraries import find_libraries
from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import Recording
from lanescope.capture.tracers import APIS
from lanescope.native import find_compiler
from lanescope.system import how_to_install
from lanescope.trace.errors import InputError
from lanescope.wording import units

_PROBE_TIMEOUT_S = 60


@dataclass
class Check:
    subject: str
    works: bool
    detail: str
    remedy: str = ""


def recording_checks() -> Iterator[Check]:
    """Compiles the tracers, and records one kernel on each OpenCL driver."""
    if sys.platform != "linux":
        yield Check("Recording", False, "needs Linux; traces open on any system")
        return
    compiler = find_compiler()
    if compiler is None:
        yield Check("C compiler", False, "none found", how_to_install("a C compiler"))
    else:
        yield Check("C compiler", True, " ".join(compiler))
    tracers = {name: _tracer(name) for name in APIS}
    yield tracers["opencl"]
    yield _opencl_loader()
    drivers = list_drivers()
    if not drivers:
        yield Check("OpenCL drivers", False, "none found", how_to_install("PoCL"))
    for driver in drivers:
        yield _try_driver(driver)
    yield tracers["level_zero"]
    yield _library(
        "Level Zero loader", ["libze_loader.so.1"], how_to_install("Level Zero's loader")
    )
    if not (drivers := level_zero_drivers()):
        yield Check("Level Zero driver", False, "none found", "needs an Intel GPU and its driver")
    for driver in drivers:
        yield Check("Level Zero driver", True, f"{driver.library}; rerun --driver {driver.name}")


def _tracer(name: str) -> Check:
    try:
        library(name)
    except InputError as error:
        return Check(f"{APIS[name]} tracer", False, str(error))
    return Check(f"{APIS[name]} tracer", True, "compiled")


def _opencl_loader() -> Check:
    loaders = opencl_loaders()
    capable = [path for path, takes_layers in loaders.items() if takes_layers]
    if not capable:
        detail = f"{next(iter(loaders))} ignores layers" if loaders else "none found"
        return Check("OpenCL loader", False, detail, how_to_install("the ocl-icd loader"))
    default = next(iter(loaders))
    swapped = "" if loaders[default] else f", in place of {default}, which ignores layers"
    return Check("OpenCL loader", True, f"{capable[0]}{swapped}")


def _library(subject: str, names: Sequence[str], remedy: str) -> Check:
    found = [path for name in names for path in find_libraries(name)]
    if not found:
        return Check(subject, False, "none found", remedy)
    return Check(subject, True, str(found[0]))


def _try_driver(driver: Driver) -> Check:
    subject = f"--driver {driver.name}"
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "lanescope.capture.probe"]
        try:
            path = Path(scratch, "probe.lanescope")
            options = RecordOptions(command, path, driver.name, timeout_s=_PROBE_TIMEOUT_S)
            recording = Recording(options, piped=True)
        except InputError:
            return Check(subject, False, f"{driver.library} is there, but cannot be recorded yet")
        output = b"".join(iter(recording.read_output, None))
        trace = recording.finish()
    if recording.timed_out:
        return Check(subject, False, f"one kernel took more than {_PROBE_TIMEOUT_S} s")
    if recording.status and (lines := output.decode(errors="replace").strip().splitlines()):
        return Check(subject, False, f"{driver.library}: {lines[-1]}")
    if trace.problems or not trace.devices:
        return Check(subject, False, "; ".join(problem.message for problem in trace.problems))
    device = trace.devices[0]
    detail = f"{device.name}, {units.counted(device.units, 'unit')} ({device.driver})"
    if not driver.registered:
        detail += "; programs see it only with --driver"
    return Check(subject, True, detail)
