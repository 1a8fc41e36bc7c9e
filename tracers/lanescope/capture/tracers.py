"""The environment that puts the tracers into a program and all of its children."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lanescope.capture.build import library
from lanescope.capture.drivers import Driver, opencl_loaders, registered_libraries
from lanescope.trace.errors import InputError

APIS = {"opencl": "OpenCL", "level_zero": "Level Zero"}
_RANGE_VARIABLES = ("NVTX_INJECTION64_PATH", "INTEL_LIBITTNOTIFY64")


def add_tracers(environment: dict[str, str], program: str, scratch: Path) -> dict[str, str]:
    """Changes `environment`, and returns the APIs that cannot be traced, each with the reason."""
    with ThreadPoolExecutor() as pool:
        builds = {name: pool.submit(library, name) for name in (*APIS, "ranges")}
    missing = {api: str(error) for name, api in APIS.items() if (error := builds[name].exception())}
    if len(missing) == len(APIS):
        raise InputError("; ".join(dict.fromkeys(missing.values())))

    if "OpenCL" not in missing:
        # The layer named last is nearest to the program, and so sees its calls as it made them.
        _append(environment, "OPENCL_LAYERS", builds["opencl"].result())
        _swap_loaders(environment, program, scratch)
    if "Level Zero" not in missing:
        _append(environment, "LD_PRELOAD", builds["level_zero"].result())
        # A program built with the address sanitizer would refuse to start behind a preload.
        options = environment.get("ASAN_OPTIONS", "")
        environment["ASAN_OPTIONS"] = f"verify_asan_link_order=0:{options}".rstrip(":")
    for variable in _RANGE_VARIABLES:
        if not builds["ranges"].exception():  # A tool that the user has named stays.
            environment.setdefault(variable, str(builds["ranges"].result()))
    return missing


def choose_driver(environment: dict[str, str], driver: Driver, folder: Path) -> None:
    """Makes `driver` the only one of its API that loaders find. OpenCL's need a new `folder`."""
    if driver.api == APIS["level_zero"]:
        environment["ZE_ENABLE_ALT_DRIVERS"] = driver.library
    else:
        _register(environment, [driver.library], folder)
        environment.pop("OCL_ICD_FILENAMES", None)


def _register(environment: dict[str, str], libraries: list[str], folder: Path) -> None:
    """Points loaders to a new vendors folder. They read it unsorted, so the files are made first,
    and then filled in the order that the folder lists them."""
    folder.mkdir()
    for number in range(len(libraries)):
        (folder / f"{number}.icd").touch()
    for file, name in zip(folder.iterdir(), libraries, strict=True):
        file.write_bytes(os.fsencode(name) + b"\n")
    environment["OCL_ICD_VENDORS"] = environment["OPENCL_VENDOR_PATH"] = f"{folder}/"


def _swap_loaders(environment: dict[str, str], program: str, scratch: Path) -> None:
    """Only where a loader that ignores layers is in sight, or the user names the one to use:
    under an auditor, a library with much thread-local storage may fail to load."""
    loaders = opencl_loaders(program)
    chosen = environment.get("LANESCOPE_OPENCL_LOADER")
    capable = [str(path) for path, takes_layers in loaders.items() if takes_layers]
    if not chosen and (not capable or all(loaders.values())):
        return
    environment["LANESCOPE_OPENCL_LOADER"] = chosen or capable[0]
    _append(environment, "LD_AUDIT", library("loader_swap"))
    tunables = f"glibc.rtld.optional_static_tls=32768:{environment.get('GLIBC_TUNABLES', '')}"
    environment["GLIBC_TUNABLES"] = tunables.rstrip(":")
    if not next(iter(loaders.values()), True):
        # The program must find the drivers that its own loader would, in the same order. The
        # system's loader sorts them, and may not read OCL_ICD_FILENAMES.
        environment.setdefault("OCL_ICD_PLATFORM_SORT", "none")
        if environment.get("OCL_ICD_FILENAMES"):
            _register(environment, registered_libraries(), scratch / "all-vendors")


def _append(environment: dict[str, str], variable: str, path: Path) -> None:
    """A recording inside a recording must not load a tracer twice."""
    ours = path.name.partition("-")[0]
    others = [each for each in environment.get(variable, "").split(":") if each]
    environment[variable] = ":".join([*(each for each in others if ours not in each), str(path)])
