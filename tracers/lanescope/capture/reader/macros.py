"""Which macros a program asks its compiler about, and what its device's compiler answered."""

import re

from lanescope.capture.device_compiler import DeviceCompilers
from lanescope.capture.reader import metadata
from lanescope.spirv.build_options import BuildOptions, parse_build_options
from lanescope.spirv.includes import without_comments
from lanescope.trace.api_trace import Macros, Program
from lanescope.trace.errors import InputError

_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:if|elif)(?:n?def)?\b(.*)", re.MULTILINE)
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(.*)", re.MULTILINE)
_NAME = re.compile(r"\b[A-Za-z_]\w*", re.ASCII)
_PREDEFINED = re.compile(r"\b__[A-Z][A-Z0-9_]*__\b", re.ASCII)  # which plain code may use too
# The preprocessor's own, and the guards that `inline_includes` makes.
_NO_MACRO = re.compile(
    r"defined|_Pragma|__(has|is)_\w+|LANESCOPE_\w+|"
    r"__(FILE|FILE_NAME|BASE_FILE|LINE|COUNTER|DATE|TIME|TIMESTAMP|VA_ARGS|VA_OPT|INCLUDE_LEVEL|"
    r"FUNCTION|PRETTY_FUNCTION)__"
)
_EXTENSION = re.compile(r"cl(es)?_[a-z0-9]+_\w+")
# The standard sets these by the options alone, and so does our compiler.
_BY_OPTIONS = re.compile(r"__cplusplus|__FAST_RELAXED_MATH__|CL_VERSION_\d_\d")
# Names that a compiler may define without a program's leave.
_RESERVED = re.compile(r"_[A-Z_]|cl_|CL_|CLK_|FP_FAST_")


def learn_macros(
    programs: list[Program], device: metadata.Device, compilers: DeviceCompilers | None
) -> None:
    """Fills in the `macros` and `unknown_macros` of the programs of one device."""
    asked = [
        (program, unit, options, asked_about(unit.source, options))
        for program in programs
        for unit in program.compiled_units
        if (options := _parsed(unit.options))
    ]
    by_flags: dict[tuple[str, ...], set[str]] = {}
    for _, _, options, names in asked:
        by_flags.setdefault(_flags(options), set()).update(names)
    answers = {
        flags: compilers.macros(device, flags, sorted(names)) if compilers and names else None
        for flags, names in by_flags.items()
    }
    for program, unit, options, names in asked:
        if (answer := answers[_flags(options)]) is not None:
            unit.macros.update({name: answer[name] for name in sorted(names)})
            continue
        known = _by_standard(device, options, names)
        unit.macros.update(known)
        by_options = set(filter(_BY_OPTIONS.fullmatch, names))
        unknown = set(filter(_RESERVED.match, names - known.keys() - by_options))
        program.unknown_macros = sorted(unknown.union(program.unknown_macros))


def asked_about(source: str, options: BuildOptions) -> set[str]:
    """Those in conditions, and those that they are defined by; without what the options set."""
    text = without_comments(re.sub(r"\\[ \t]*\n", "", source))
    given = [re.split(r"(?=\W|$)", each[2:], maxsplit=1) for each in options.macros]
    bodies: dict[str, list[str]] = {}
    for name, body in [*_DEFINITION.findall(text), *given]:
        bodies.setdefault(name, []).append(body)
    waiting = _NAME.findall(" ".join(_CONDITION.findall(text)))
    waiting += _PREDEFINED.findall(" ".join([text, *(body for _, body in given)]))
    names: set[str] = set()
    while waiting:
        if (name := waiting.pop()) not in names:
            names.add(name)
            waiting += _NAME.findall(" ".join(bodies.get(name, ())))
    return {name for name in names - {name for name, _ in given} if not _NO_MACRO.fullmatch(name)}


def _parsed(options: str) -> BuildOptions | None:
    try:
        return parse_build_options(options)
    except InputError:  # A replay gives the reason.
        return None


def _flags(options: BuildOptions) -> tuple[str, ...]:
    return tuple(flag for flag in options.flags if flag.startswith("-cl-"))


def _by_standard(device: metadata.Device, options: BuildOptions, names: set[str]) -> Macros:
    """What OpenCL says that they are, given what the device says of itself."""
    version = re.match(r"OpenCL (\d)\.(\d)", device.version)
    if not version:
        return {}
    offered = {*device.extensions.split(), *device.features.split()}
    known: Macros = {"__OPENCL_VERSION__": f"{version[1]}{version[2]}0"}
    if options.standard and "++" not in options.standard:  # Without one, drivers differ.
        known["__OPENCL_C_VERSION__"] = f"{options.version.replace('.', '')}0"
    for name in names:
        is_feature = name.startswith("__opencl_c_") and options.version == "3.0"
        if is_feature or _EXTENSION.fullmatch(name):
            known[name] = "1" if name in offered else None
    return {name: known[name] for name in sorted(names & known.keys())}
