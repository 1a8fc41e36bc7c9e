"""The build options that may reach the compiler. Launch files and traces come from anywhere."""

import re
import shlex
from dataclasses import dataclass, field

from lanescope.trace.errors import InputError

_PASSED = re.compile(
    r"-cl-std=(CL|cl)(1\.[012]|2\.0|3\.0)|-cl-std=(CLC|clc)\+\+(1\.0|2021)?|-w|-Werror|-cl-("
    r"single-precision-constant|denorms-are-zero|fp32-correctly-rounded-divide-sqrt|mad-enable|"
    r"no-signed-zeros|unsafe-math-optimizations|finite-math-only|fast-relaxed-math|"
    r"uniform-work-group-size|strict-aliasing)"
)
# These speak to a vendor's back end, or ask for what we always do.
_IGNORED = re.compile(r"-g|-cl-kernel-arg-info|-cl-no-subgroup-ifp|-(cl-nv|cl-intel|ze)-[\w=-]+")
_EXTENDED = {"CLC++": "2.0", "CLC++1.0": "2.0", "CLC++2021": "3.0"}
_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?(=[^\n\r\0]*)?")


@dataclass
class BuildOptions:
    flags: list[str] = field(default_factory=list)
    macros: list[str] = field(default_factory=list)
    """Each a whole -D or -U option."""
    include_folders: list[str] = field(default_factory=list)
    optimisation: str = "-O0"
    refused: list[str] = field(default_factory=list)

    @property
    def standard(self) -> str:
        """The last -cl-std, such as CL2.0 or CLC++; empty if there is none."""
        chosen = [flag.partition("=")[2] for flag in self.flags if flag.startswith("-cl-std=")]
        return chosen[-1].upper() if chosen else ""

    @property
    def version(self) -> str:
        """Of OpenCL C, such as 2.0. Each version of C++ for OpenCL extends one."""
        return _EXTENDED.get(self.standard, self.standard[2:] or "1.2")


def parse_build_options(text: str) -> BuildOptions:
    try:
        words = iter(shlex.split(text))
    except ValueError as error:
        raise InputError(f"the build options {text!r} cannot be read: {error}") from None
    options = BuildOptions()
    for word in words:
        if word in ("-D", "-U", "-I"):
            word += next(words, "")
        if word[:2] in ("-D", "-U") and _MACRO.fullmatch(word[2:]):
            options.macros.append(word)
        elif word.startswith("-I") and word[2:] and "\0" not in word:
            options.include_folders.append(word[2:])
        elif re.fullmatch(r"-O[0-3sz]|-cl-opt-disable", word):
            options.optimisation = word if word[1] == "O" else "-O0"
        elif _PASSED.fullmatch(word):
            options.flags.append(word)
        elif not _IGNORED.fullmatch(word):
            options.refused.append(word)
    return options


def options_for_file(name: str, options: str) -> str:
    """A .clcpp file is C++ for OpenCL, unless the options say otherwise."""
    return f"-cl-std=CLC++ {options}" if name.lower().endswith(".clcpp") else options


def checked_build_options(text: str) -> BuildOptions:
    options = parse_build_options(text)
    if options.refused:
        raise InputError(
            f"the build option {options.refused[0]!r} is not allowed; use -D, -U, -I, -O0 to -O3, "
            "-cl-std= and OpenCL's other -cl- options"
        )
    return options
