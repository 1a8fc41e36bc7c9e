"""The toolchain that pip brings: the clang within Zig's compiler, and our own translator.

LLVM's SPIR-V back end is in there too, but it keeps neither lines nor variables.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lanescope.spirv.toolchain import Toolchain, Unit

_WITHOUT_HEADER = (
    "-cl-no-stdinc -Xclang -fdeclare-opencl-builtins "
    # Older releases do not offer these, and a source must take the same branches under each.
    "-Xclang -cl-ext=-cl_intel_bfloat16_conversions,-cl_intel_required_subgroup_size,"
    "-cl_intel_subgroup_buffer_prefetch,-cl_intel_subgroup_local_block_io,"
    "-cl_khr_subgroup_named_barrier"
)


class PipClang(Toolchain):
    def __init__(self, zig: str) -> None:
        self.clang = [zig, "clang"]

    def __str__(self) -> str:
        return f"the clang from pip, in {self.clang[0]}"

    @property
    def own_headers(self) -> Sequence[Path]:
        return ()

    def compile(self, unit: Unit) -> bytes:
        return self.compile_alone(unit)

    def with_opencl_header(self, unit: Unit) -> Unit:
        from lanescope.spirv.opencl.header import header

        return replace(
            unit, arguments=[*unit.arguments, *_WITHOUT_HEADER.split()], prelude=header()
        )
