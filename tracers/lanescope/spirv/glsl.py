"""Compiles GLSL compute shaders with glslang."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from lanescope.spirv import tools
from lanescope.spirv.build_options import checked_build_options
from lanescope.spirv.includes import includes_a_file, without_comments
from lanescope.system import how_to_install
from lanescope.trace.errors import InputError

_VERSION = re.compile(r"(?m)^[ \t]*#[ \t]*version\b")
# The word, even if backslashes spread it over lines.
_INCLUDE = re.compile(r"(?<!\w)i(?=" + "".join(rf"[\\\r\n]*{x}" for x in "nclude") + r"\b)")


def find_glsl_compiler() -> str | None:
    return shutil.which("glslangValidator") or shutil.which("glslang")


def compile_glsl(source: str, name: str, options: str = "") -> bytes:
    """It reads no other file: `inline_includes` must have been there."""
    parsed = checked_build_options(options)
    if includes_a_file(source):
        raise InputError(
            f"{name} includes another file, and source from a trace or a submission may not read "
            "this machine's files"
        )
    compiler = find_glsl_compiler()
    if compiler is None:
        raise InputError(
            f"compiling {name} needs glslang, which pip cannot bring ({how_to_install('glslang')})"
        )
    command = [compiler, "-V", "--target-env", "vulkan1.1", "-g", "-S", "comp", *parsed.macros]
    # glslang cannot be kept from files, so it is never shown the one directive that opens any.
    source = _INCLUDE.sub("I", _with_named_lines(source))
    with TemporaryDirectory() as scratch:
        # The module names its source as the command line does, so give it no folder.
        file = Path(name).name.lstrip("-")
        Path(scratch, file).write_text(source, "utf-8", newline="")
        compiled = tools.run([*command, file, "-o", f"{file}.spv"], folder=Path(scratch))
        if compiled.returncode:
            log = re.sub(rb"(?m)^ERROR: (.+?:\d+): ", rb"\1: error: ", compiled.stdout)
            log = log.removeprefix(file.encode())
            raise InputError(f"{name} does not compile:\n{tools.errors_in(log + compiled.stderr)}")
        return Path(scratch, f"{file}.spv").read_bytes()


def _with_named_lines(source: str) -> str:
    """Lets #line name a file. That must be asked for after the #version."""
    version = _VERSION.search(code := without_comments(source))
    if version is None or not re.search(r'(?m)^#line \d+ "', code):
        return source
    at = version.start()
    line = source.count("\n", 0, at) + 1
    directive = code[at:].partition("\n")[0].rstrip()
    at += len(directive)
    enable = f"\n#extension GL_GOOGLE_cpp_style_line_directive : enable\n#line {line}\n"
    return source[:at] + enable + source[at:]
