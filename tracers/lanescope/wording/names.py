"""Kernels' and functions' names, fit to be shown. Files and JSON keep the raw ones."""

import re
from functools import lru_cache

from lanescope.wording.phrases import shortened

LONGEST_NAME = 60
_MANGLED = re.compile(r"_Z[\w.$]{1,4096}", re.ASCII)
_WRAPPER = re.compile(r"(?:RoundedRangeKernel\w*<item<[^>]*>, \d, |__pf_kernel_wrapper<)(.*)>")
_NOISE = re.compile(r"^typeinfo name for |^void |\(anonymous namespace\)::| \[clone [^]]*\]")
_RETURN_TYPE = re.compile(r"^(?!typeinfo )[\w:*& ]+ (?=[\w:]+<)")  # Only a template's name has it.
_SCOPE = re.compile(r"\b\w+::(?=[A-Za-z_~])")
_CALL_OPERATOR = re.compile(r"::operator\(\)(\([^()]*\))?( const)?")
_PARAMETERS = re.compile(r"(?<=[\w>])\([^()]*\)( const)?")


@lru_cache(4096)
def short(name: str) -> str:
    """Demangled, without namespaces or parameters, and with as much of a template as fits."""
    if _MANGLED.fullmatch(name):
        name = _RETURN_TYPE.sub("", _demangled(name)[:8192])
    elif len(name) <= LONGEST_NAME:
        return name
    name = _SCOPE.sub("", _CALL_OPERATOR.sub("", _NOISE.sub("", name[:8192])))
    name = _PARAMETERS.sub("", _PARAMETERS.sub("", name)).replace(" >", ">")
    while wrapped := _WRAPPER.fullmatch(name):  # SYCL's own, around a kernel over a plain range
        name = wrapped[1]
    fitting = (
        each for depth in (9, 2, 1, 0) if len(each := _to_depth(name, depth)) <= LONGEST_NAME
    )
    return next(fitting, shortened(_to_depth(name, 0), LONGEST_NAME))


def _demangled(name: str) -> str:
    """In a process of its own: the name may be a stranger's, and can expand without bound."""
    import subprocess

    try:
        return subprocess.check_output(["c++filt", name], text=True, timeout=1).strip()
    except (OSError, subprocess.SubprocessError):
        return name


def _to_depth(name: str, most: int) -> str:
    """Template arguments that are nested deeper become an ellipsis."""
    depth, kept = 0, []
    for character in name:
        depth -= character == ">" and depth > 0
        if depth <= most:
            kept.append("<…" if character == "<" and depth == most else character)
        depth += character == "<"
    return "".join(kept)
