"""What this system has of the tools that we use, and how to install the rest on it."""

import platform
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

_INSTALLERS = {"debian": "apt install", "fedora": "dnf install", "arch": "pacman -S"}
# In the order of the installers.
_LINUX_PACKAGES = {
    "a C compiler": ("gcc libc6-dev", "gcc glibc-devel", "gcc"),
    "glslang": ("glslang-tools", "glslang", "glslang"),
    "PoCL": ("pocl-opencl-icd", "pocl", "pocl"),
    "the ocl-icd loader": ("ocl-icd-libopencl1", "ocl-icd", "ocl-icd"),
    "OpenCL's headers": ("opencl-c-headers", "opencl-headers", "opencl-headers"),
    "Level Zero's loader": ("libze1", "oneapi-level-zero", "level-zero-loader"),
    "Level Zero's headers": ("libze-dev", "oneapi-level-zero-devel", "level-zero-headers"),
    "the libraries that Qt needs": (
        "libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 libxcb-cursor0 "
        "libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 fonts-dejavu-core",
        "libglvnd-egl libglvnd-glx glib2 fontconfig dbus-libs libxkbcommon-x11 xcb-util-cursor "
        "xcb-util-wm xcb-util-keysyms dejavu-sans-fonts",
        "libglvnd glib2 fontconfig dbus libxkbcommon-x11 xcb-util-cursor xcb-util-wm "
        "xcb-util-keysyms ttf-dejavu",
    ),
}
_ELSEWHERE = {
    ("Darwin", "glslang"): "brew install glslang",
    ("Windows", "glslang"): "winget install KhronosGroup.VulkanSDK",
}


def how_to_install(need: str) -> str:
    """A command for this system, or where we know of none, the need in words."""
    system = platform.system()
    if system == "Linux":
        commands = dict(zip(_INSTALLERS, _LINUX_PACKAGES[need], strict=True))
        for family in _linux_families():
            if family in commands:
                return f"{_INSTALLERS[family]} {commands[family]}"
    return _ELSEWHERE.get((system, need), f"install {need}")


def _linux_families() -> list[str]:
    """This distribution, and those that it derives from."""
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        return [release["ID"], *release.get("ID_LIKE", "").split()]
    return []


def pip_compiler() -> str | None:
    """The program that the extra `compiler` installs. It holds clang, a linker and C's headers."""
    spec = find_spec("ziglang")
    if spec is None or spec.origin is None:
        return None
    return str(Path(spec.origin).with_name("zig.exe" if sys.platform == "win32" else "zig"))


def how_to_install_compiler() -> str:
    """Names our own Python, since another's pip would not know this package."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f'{python} -m pip install "lanescope[compiler]"'
