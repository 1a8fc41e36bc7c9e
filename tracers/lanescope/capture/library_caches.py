"""Libraries that keep their kernels' binaries between runs. A binary cannot be replayed."""

import re
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class LibraryCache:
    library: str
    module: str  # a pattern for the path of the code that loads its binaries
    folder: str  # the usual place of its cache
    # The environment that switches it off: None unsets a variable, and {empty} is an empty folder.
    off: dict[str, str | None] = field(default_factory=dict)


CACHES = (
    LibraryCache(
        "pyclesperanto", "clesperanto", "~/.cache/clesperanto", {"CLESPERANTO_NO_CACHE": "1"}
    ),
    LibraryCache("PyOpenCL", r"pyopencl/_cl\.", "~/.cache/pyopencl", {"PYOPENCL_NO_CACHE": "1"}),
    LibraryCache(
        "OpenCV", r"/cv2\.|libopencv_core", "~/.cache/opencv", {"OPENCV_OPENCL_CACHE_ENABLE": "0"}
    ),
    LibraryCache("SYCL", r"libsycl\.", "~/.cache/libsycl_cache", {"SYCL_CACHE_PERSISTENT": "0"}),
    # It calls through ctypes, so nothing on the stack is its own. Older ones read the second.
    LibraryCache(
        "tinygrad", "", "~/.cache/tinygrad", {"CCACHE": "0", "DISABLE_COMPILER_CACHE": "1"}
    ),
    LibraryCache(
        "ArrayFire", "libafopencl", "~/.arrayfire", {"AF_JIT_KERNEL_CACHE_DIRECTORY": "{empty}"}
    ),
    LibraryCache("clFFT", "libclFFT", "$CLFFT_CACHE_PATH", {"CLFFT_CACHE_PATH": None}),
    LibraryCache("clBLAS", "libclBLAS", "$CLBLAS_CACHE_PATH", {"CLBLAS_CACHE_PATH": None}),
    LibraryCache("ViennaCL", "", "$VIENNACL_CACHE_PATH", {"VIENNACL_CACHE_PATH": None}),
)
"""CLBlast and pyvkfft keep binaries only within a run, where their sources are known."""


def switch_off(environment: dict[str, str], scratch: Path) -> None:
    """Changes `environment`. The caches themselves are left as they are."""
    empty = scratch / "library-cache"
    empty.mkdir()
    for name, value in (setting for cache in CACHES for setting in cache.off.items()):
        if value is None:
            environment.pop(name, None)
        else:
            environment[name] = value.format(empty=empty)


def cache_behind(modules: str) -> LibraryCache | None:
    """Given the paths of the code that was on the stack when a binary was loaded."""
    return next((each for each in CACHES if each.module and re.search(each.module, modules)), None)
