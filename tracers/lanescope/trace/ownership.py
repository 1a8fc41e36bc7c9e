"""Tells the user's own code from that of libraries, by where it is installed."""

import re
from pathlib import PurePosixPath

_INSTALLED = re.compile(
    r"(?:^|/)(?:site|dist)-packages/|/lib(?:64)?/python\d\.\d+t?/"
    r"|/usr/(?:local/)?(?:lib|lib64|libexec|include|share|cuda[^/]*)/|^/lib(?:64)?/"
    r"|^/opt/(?:intel|rocm[^/]*|nvidia|amdgpu[^/]*)/|^/nix/store/|/\.cargo/registry/|^/rustc/"
    r"|^<(?!stdin|i?python-input)"  # Python that is frozen or generated, and was not typed
)
# Headers that are compiled into the user's binary, and that projects keep copies of.
_HEADERS = re.compile(
    r"/(?:CL|OpenCL)/(?:cl|cl2|opencl)\.hpp$|/boost/.*\.hpp$|/include/(?:sycl|CL|c\+\+|oneapi)/"
)
# The same, where there is only a symbol: of namespace std, cl, sycl or boost.
_NAMESPACES = re.compile(r"_ZZ?N?[KR]*(?:St|2cl|4sycl|5boost|9__gnu_cxx)")
_RUNTIMES = re.compile(r"lib(?:OpenCL|ze_\w+|sycl|ur_\w+)[-.]")
_LOADERS = re.compile(r"lib(?:OpenCL|ze_loader|ze_\w+_layer|ffi|c)[-.]|(?:cl|cl2|opencl)\.hpp$")
# The last are for a path from which a profiler has cut sys.path, and for a library of headers.
_PACKAGE = re.compile(r"(?:(?:site|dist)-packages/|^(?=\w+/)|/include/(?=boost/|sycl/))(\w+)")
_PASSES_ON = re.compile(r"/lib(?:64)?/python\d|/include/c\+\+/|^<")
_INTERPRETER = re.compile(r"(?:lib)?python[\d.]*[dt]?(?:\.so[\d.]*)?")


def is_installed(path: str) -> bool:
    """Whether the path alone shows that a source file or a shared library is not the user's."""
    name = PurePosixPath(path).name
    return bool(_INSTALLED.search(path) or _HEADERS.search(path) or _RUNTIMES.match(name))


def is_library_symbol(function: str) -> bool:
    return bool(_NAMESPACES.match(function))


def is_interpreter(module: str) -> bool:
    return bool(_INTERPRETER.fullmatch(PurePosixPath(module).name))


def library_of(file: str | None, module: str | None) -> str | None:
    """A frame's package, shared library or header. None for what only passes a call on: the API's
    loader and its C++ bindings, Python and its standard library."""
    path = file or module or ""
    name = PurePosixPath(path).name
    if _LOADERS.match(name):
        return None
    if package := _PACKAGE.search(path):
        return package[1]
    if _PASSES_ON.search(path) or is_interpreter(path):
        return None
    return name.partition(".so")[0] or None
