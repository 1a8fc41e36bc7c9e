"""The drivers and OpenCL loaders of this machine, found without loading any."""

import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from lanescope.capture.libraries import find_libraries, is_native, linked_libraries, locate
from lanescope.trace.errors import InputError

_SYSTEM_VENDORS = "/etc/OpenCL/vendors"
_LOADER = "libOpenCL.so.1"
# Where CUDA keeps loaders that a program may open by path.
_LOADERS_ASIDE = {"/usr/local": "cuda*/lib64", sys.prefix: "lib/*/*/nvidia/*/lib"}
# Drivers that are often installed with no .icd file.
_UNREGISTERED = {
    "nvidia": "libnvidia-opencl.so.1",
    "oclgrind": "liboclgrind-rt-icd.so",
    "intel-cpu": "libintelocl.so",
}
_LEVEL_ZERO = ("libze_intel_gpu.so.1", "libze_intel_npu.so.1", "libze_intel_vpu.so.1")


@dataclass(frozen=True)
class Driver:
    name: str
    library: str
    registered: bool = True  # programs see it without --driver
    api: str = "OpenCL"


def list_drivers() -> list[Driver]:
    """Those of every vendors folder, then well-known ones that are in none."""
    active = _active_vendors()
    prefixes = filter(None, ("/", sys.prefix, os.environ.get("CONDA_PREFIX")))
    found: list[Driver] = []
    for place in (active, *(Path(prefix, "etc/OpenCL/vendors") for prefix in prefixes)):
        for file in sorted(place.glob("*.icd")) if place.is_dir() else [place]:
            if file.suffix == ".icd" and (library := _read_icd(file)):
                found.append(Driver(file.stem.lower(), library, place == active))
    found += [Driver(_name_of(library), library) for library in _named_libraries()]
    for name, file_name in _UNREGISTERED.items():
        found += [Driver(name, str(path), False) for path in find_libraries(file_name)[:1]]
    return _distinct(found)


def _distinct(found: list[Driver]) -> list[Driver]:
    """The first driver of each library, with a number after a name that is taken."""
    drivers: dict[str, Driver] = {}
    seen: set[Path] = set()
    for driver in found:
        path = locate(driver.library)
        if path in seen:
            continue
        seen.add(path)
        name, number = driver.name, 1
        while name in drivers:
            number += 1
            name = f"{driver.name}-{number}"
        drivers[name] = replace(driver, name=name)
    return list(drivers.values())


def registered_libraries() -> list[str]:
    """Those that a loader made from Khronos's source loads, in its order."""
    folder = _active_vendors()
    files = [file for file in folder.iterdir() if file.suffix == ".icd"] if folder.is_dir() else []
    libraries = filter(None, [*_named_libraries(), *map(_read_icd, files)])
    return list({locate(library): library for library in libraries}.values())


def _active_vendors() -> Path:
    chosen = os.environ.get("OCL_ICD_VENDORS") or os.environ.get("OPENCL_VENDOR_PATH")
    return Path(chosen or _SYSTEM_VENDORS)


def _named_libraries() -> list[str]:
    return [each for each in os.environ.get("OCL_ICD_FILENAMES", "").split(":") if each]


def level_zero_drivers() -> list[Driver]:
    """Those that the environment gives the loader, then Intel's. Their names start with `ze_`."""
    named = filter(None, os.environ.get("ZE_ENABLE_ALT_DRIVERS", "").split(","))
    installed = (str(path) for name in _LEVEL_ZERO for path in find_libraries(name)[:1])
    return _distinct([_level_zero(library) for library in (*named, *installed)])


def _level_zero(library: str) -> Driver:
    return Driver(f"ze_{_name_of(library).removeprefix('ze_')}", library, api="Level Zero")


def find_driver(name: str) -> Driver:
    """By its name, by a part that only one name has, or by the path of an .icd file or library.
    A part is sought among OpenCL's drivers first."""
    opencl, level_zero = list_drivers(), level_zero_drivers()
    exact = [each for each in opencl + level_zero if each.name == name.lower()]
    if not exact and (driver := _driver_at(name)):
        return driver
    partly = ([d for d in some if name and name.lower() in d.name] for some in (opencl, level_zero))
    matches = exact[:1] or next(filter(None, partly), [])
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"'{name}' fits several drivers: {_listed(matches)}")
    raise InputError(
        f"there is no OpenCL driver called '{name}'; this machine has: {_listed(opencl)}; "
        f"and of Level Zero: {_listed(level_zero)}"
    )


def _driver_at(name: str) -> Driver | None:
    """None if it is the path of neither an .icd file nor a library."""
    path = Path(name)
    if is_native(path) and b"\0zeGetGlobalProcAddrTable\0" in path.read_bytes():
        return _level_zero(str(path.absolute()))
    if not path.is_file() or not (path.suffix == ".icd" or ".so" in path.suffixes):
        return None
    library = _read_icd(path) if path.suffix == ".icd" else str(path.absolute())
    if not library:
        raise InputError(f"{name} names no library")
    return Driver(_name_of(name), library, False)


def _listed(drivers: list[Driver]) -> str:
    return ", ".join(each.name for each in drivers) or "none"


def opencl_loaders(program: str = "") -> dict[Path, bool]:
    """Each libOpenCL, in the order that the linker tries them, and whether it takes layers."""
    found = [*linked_libraries(program, "libOpenCL"), *find_libraries(_LOADER)]
    for prefix, pattern in _LOADERS_ASIDE.items():
        found += [path for path in Path(prefix).glob(f"{pattern}/{_LOADER}") if is_native(path)]
    paths = dict.fromkeys(path.resolve() for path in found)
    return {path: b"OPENCL_LAYERS" in path.read_bytes() for path in paths}


def _read_icd(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", errors="replace").strip().partition("\n")[0].strip()
    except OSError:
        return ""


def _name_of(path: str) -> str:
    known = (name for name, file_name in _UNREGISTERED.items() if Path(path).name == file_name)
    return next(known, Path(path).name.removeprefix("lib").partition(".")[0].lower())
