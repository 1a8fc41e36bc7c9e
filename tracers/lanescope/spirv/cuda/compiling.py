"""Compiles the kernels of a CUDA file. docs/cuda.md says what is covered."""

import re
from pathlib import Path

from lanescope.spirv.build_options import parse_build_options
from lanescope.spirv.cuda.building import LAUNCH_FILE, TEXT_NAME, Build
from lanescope.spirv.cuda.host_code import File
from lanescope.spirv.cuda.translating import NAMED_KERNEL, translate
from lanescope.spirv.includes import inline_includes, split_sources
from lanescope.spirv.llvm.debug import Place
from lanescope.spirv.module import Module, bare_name
from lanescope.spirv.reader import read_module
from lanescope.spirv.toolchain import Toolchain, Unit
from lanescope.spirv.tools import Finished
from lanescope.spirv.watchdog import bounded
from lanescope.trace.errors import InputError

_INCLUDE = Path(__file__).parent / "include"
_FLAGS = (
    "--target=x86_64-linux-gnu "  # The host decides the sizes of types, and their names.
    "-x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib -nostdinc -std=c++20 "
    # clang would otherwise take the version of PTX from any toolkit that it finds.
    "--cuda-path=none --cuda-feature=+ptx70 "
    "-O0 -g -fstandalone-debug -ffp-contract=on -fno-builtin -fno-threadsafe-statics -w "
    "-fno-caret-diagnostics -ferror-limit=0 "
    # nvcc only warns of these.
    "-Wno-c++11-narrowing -Wno-register -Wno-reserved-user-defined-literal"
)
# Each of these headers is read only if the source has the words, as they take a while.
_HEADERS = {
    "cuda.cuh": "",
    "math.cuh": "",
    "std.cuh": "",
    "half.cuh": r"fp16|bf16|cublas|\bmma\.h|__half|2half|half2",
    "bfloat16.cuh": r"cuda_bf16|bfloat16",
    "cooperative_groups.cuh": "cooperative_groups",
}
_MARKER = re.compile(r'# (\d+) "((?:[^"\\]|\\.)*)"')
# No declaration can make a plain name a call. A source that has a variable so named keeps it.
_WARP_SIZE = re.compile(r"(?<![\w.])(?<!->)(::)?warpSize\b")
_OWN_WARP_SIZE = re.compile(r"\b(int|unsigned|size_t|auto|u?int32_t)\s+warpSize\b")
_STANDARD_HEADER = re.compile(r"(cuda(_\w+)?|device_\w+|cooperative_groups|std\w+|math)\.h$")
# What nvcc lets pass and clang does not, and how clang wants it.
_LENIENCIES = {
    r"(__shared__\s+)alignas\(((?:[^()\n]|\([^()\n]*\))*)\)": r"\1__attribute__((aligned(\2)))",
    r"(?<!%)%laneid": "%%laneid",
}


@bounded()
def compile_cuda(
    toolchain: Toolchain, source: str, name: str, options: str, folder: Path | None, instance: str
) -> Module:
    """`instance` names a template with its arguments, to compile that kernel alone.

    Only we read the included files, and only from `folder`. clang can see our headers and no more.
    """
    missing: list[str] = []

    def leave_out(header: str, is_quoted: bool) -> str:
        missing.extend([header] * (is_quoted and not _STANDARD_HEADER.match(header)))
        return f"// {header}"

    whole = inline_includes(source, options, folder, name, leave_out)
    sources = split_sources(whole, name) | ({} if "#line" in source else {name: source})
    if instance:
        whole += f'\n#line 1 "{LAUNCH_FILE}"\n__device__ auto *{NAMED_KERNEL} = &{instance};'
    text, places = _preprocessed(toolchain, whole, name, options)
    arguments = _FLAGS.split()
    for header in (each for each, words in _HEADERS.items() if re.search(words, whole)):
        arguments += ["-include", str(_INCLUDE / header)]

    def compile_text(given: str) -> Finished:
        return toolchain.run_front_end(Unit(given, TEXT_NAME, arguments, None, [_INCLUDE]), "-S")

    build = Build(compile_text, File(text, keep_launches=not instance), places, sources)
    try:
        ir = build.device_code()
    except InputError as error:
        note = f"\nThese headers were not found, and were left out: {', '.join(missing)}"
        raise InputError(f"{name} does not compile:\n{error}{note if missing else ''}") from None
    spirv = translate(ir, places, text, instance)
    module = read_module(spirv, name, sources)
    module.refused_kernels = build.kernels_left_out(
        {bare_name(e.name) for e in module.entry_points}
    )
    shown = {name, *(each.file for each in module.instructions)}
    module.sources = {file: text for file, text in sources.items() if file in shown}
    return module


def _preprocessed(
    toolchain: Toolchain, source: str, name: str, options: str
) -> tuple[str, list[Place]]:
    """The text, a character to a byte as clang counts columns, and where each line is from."""
    parsed = parse_build_options(options)
    if others := [*parsed.flags, *parsed.refused, *{parsed.optimisation} - {"-O0"}]:
        raise InputError(
            f"the build option {others[0]!r} is not for CUDA, which takes -D, -U and -I, and is "
            "compiled without optimisation"
        )
    arguments = [*_FLAGS.split(), "-include", str(_INCLUDE / "macros.cuh"), *parsed.macros]
    output = toolchain.front_end(Unit(source, name, arguments, None, [_INCLUDE]), "-E")
    lines, places, file, number = [], [], name, 1
    for line in output.decode("latin-1").split("\n"):
        if marker := _MARKER.match(line):
            octal = marker[2].encode("latin-1").decode("unicode_escape")
            number, file = int(marker[1]), octal.encode("latin-1").decode(errors="replace")
            continue
        if not line.lstrip().startswith("#") or line.lstrip().startswith("#pragma pack"):
            lines.append(line)
            places.append((file.removeprefix("./"), number))
        number += 1
    text = "\n".join(lines)
    for pattern, replacement in _LENIENCIES.items():
        text = re.sub(pattern, replacement, text)
    if not _OWN_WARP_SIZE.search(text):
        text = _WARP_SIZE.sub("__lanes()", text)
    return text, places
