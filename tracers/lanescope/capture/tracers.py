"""The environment that puts the tracers into a program and all of its children."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lanescope.capture.build import library
from lanescope.capture.drivers import Driver, opencl_loaders
from lanescope.trace.errors import InputError

APIS = {"opencl": "OpenCL", "level_zero": "Level Zero"}
# Before this release, auditing slowed every call from one library into another.
_CHEAP_AUDIT_GLIBC = (2, 35)


def add_tracers(environment: dict[str, str]) -> dict[str, str]:
    """Changes `environment`, and returns the APIs that cannot be traced, each with the reason."""
    with ThreadPoolExecutor() as pool:
        builds = {name: pool.submit(library, name) for name in (*APIS, "loader_swap")}
    missing = {api: str(error) for name, api in APIS.items() if (error := builds[name].exception())}
    if len(missing) == len(APIS):
        raise InputError("; ".join(dict.fromkeys(missing.values())))

    if "OpenCL" not in missing:
        # The layer named first is nearest to the driver, and so sees what it is really asked.
        _prepend(environment, "OPENCL_LAYERS", builds["opencl"].result())
        _swap_loaders(environment, builds["loader_swap"].result())
    if "Level Zero" not in missing:
        _prepend(environment, "LD_PRELOAD", builds["level_zero"].result())
        environment["ZE_ENABLE_TRACING_LAYER"] = "1"
        # A program built with the address sanitizer would refuse to start behind a preload.
        options = environment.get("ASAN_OPTIONS", "")
        environment["ASAN_OPTIONS"] = f"verify_asan_link_order=0:{options}".rstrip(":")
    return missing


def choose_driver(environment: dict[str, str], driver: Driver, folder: Path) -> None:
    """Makes `driver` the only OpenCL driver that loaders find, through a new `folder`."""
    folder.mkdir()
    (folder / "chosen.icd").write_bytes(os.fsencode(driver.library) + b"\n")
    environment["OCL_ICD_VENDORS"] = environment["OPENCL_VENDOR_PATH"] = f"{folder}/"
    environment.pop("OCL_ICD_FILENAMES", None)


def _swap_loaders(environment: dict[str, str], auditor: Path) -> None:
    loaders = opencl_loaders()
    capable = [path for path, takes_layers in loaders.items() if takes_layers]
    release = tuple(int(part) for part in platform.libc_ver()[1].split(".") if part.isdigit())
    if not capable or (release < _CHEAP_AUDIT_GLIBC and all(loaders.values())):
        return
    environment["LANESCOPE_OPENCL_LOADER"] = str(capable[0])
    _prepend(environment, "LD_AUDIT", auditor)
    if not next(iter(loaders.values())):
        # Keep the platforms in the order in which the program's own loader lists them.
        environment.setdefault("OCL_ICD_PLATFORM_SORT", "none")


def _prepend(environment: dict[str, str], variable: str, path: Path) -> None:
    """A recording inside a recording must not load a tracer twice."""
    ours = path.name.partition("-")[0]
    others = [each for each in environment.get(variable, "").split(":") if each]
    environment[variable] = ":".join([str(path), *(each for each in others if ours not in each)])
