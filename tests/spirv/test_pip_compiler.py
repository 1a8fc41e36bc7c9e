"""What is particular to the compiler from pip. `make test` runs some other files under it too."""

import os
import platform
import re
import subprocess
import sys

import numpy as np
import pytest

from lanescope import system
from lanescope.spirv.compilers import compile_program, opencl_unit, toolchain_for
from lanescope.spirv.opencl.header import header
from lanescope.trace.errors import InputError
from tests.sim.interpreter.support import run, zeros
from tests.support import ROOT, lanescope, lanescope_json


@pytest.fixture
def from_pip(monkeypatch):
    monkeypatch.setenv("LANESCOPE_LLVM", "pip")


def test_with_nothing_on_the_path_kernels_and_the_core_compile(tmp_path):
    bare = {"PATH": "", "HOME": str(tmp_path)}
    checks = {each["subject"]: each for each in lanescope_json("doctor", env=bare)}
    assert all(checks[each]["works"] for each in ("OpenCL C", "CUDA", "Compiled core"))
    assert "from pip" in checks["CUDA"]["detail"]
    assert not checks["GLSL"]["works"]
    launch = ROOT / "tests/benchmarks/kernels/reduce.sim"
    words = ["sim", launch, "--schedule", "by-group", "-o", tmp_path / "a.lanescope"]
    figures = []
    for environment in (bare, bare | {"LANESCOPE_ENGINE": "numpy"}):
        printed = lanescope(*words, env=environment).stdout
        figures.append((printed, lanescope_json("report", words[-1], env=environment)))
    assert figures[0] == figures[1]


def test_lines_variables_and_parameters_are_those_that_llvm_spirv_gives(monkeypatch):
    source = """typedef struct { short tag; float3 at; } Body;
    static uint twice(uint x) { return 2 * x; }
    kernel __attribute__((reqd_work_group_size(4, 2, 1)))
    void k(global const Body *restrict bodies, local volatile char *bytes, Body one, uint4 scale) {
        local float tile[4][2];
        for (size_t i = 0; i < 2; i++) {
            uchar2 pair = twice(scale.x);
            tile[i][1] = bodies[i].at.y + one.tag + pair.x + bytes[i];
        }
    }"""

    def described():
        module = compile_program(source, "k.cl")
        kernel = module.entry_point()
        return (
            kernel.local_size,
            [(p.name, p.type_name, p.qualifiers, p.by_value) for p in kernel.parameters],
            {
                (v.name, v.line, v.scope, v.signed, v.type_name)
                for v in module.source_variables.values()
            },
            set(module.member_names.values()),
            [(each.op, each.place) for each in module.code_of(kernel) if "Mul" in each.op],
        )

    installed = described()
    monkeypatch.setenv("LANESCOPE_LLVM", "pip")
    assert described() == installed


def test_our_header_has_the_values_and_types_of_clangs(monkeypatch):
    names = re.findall(r"#define ((?:M|FLT|DBL|HALF|FP|CLK)_\w+|\w+_M(?:IN|AX)) ", header())
    names.remove("CLK_UNORM_INT_101010_2")  # which clang 15 lacks
    functions = "".join(f"__typeof__({each}) f{each}() {{ return {each}; }}\n" for each in names)
    source = f"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{functions}"

    def returned():
        toolchain, unit = toolchain_for("k.cl"), opencl_unit(source, "k.cl", "-cl-std=CL3.0")
        text = toolchain.front_end(toolchain.with_opencl_header(unit), "-S").decode()
        return re.findall(r" ret (.*?),", text)

    installed = returned()
    monkeypatch.setenv("LANESCOPE_LLVM", "pip")
    assert returned() == installed
    assert len(installed) == len(names) > 100


# Each with the intrinsic that LLVM makes of it.
IDIOMS = {
    "a << 7 | b >> 25": "fshl",
    "(b & 31) ? a >> (b & 31) | c << (32 - (b & 31)) : a": "fshr",
    "a << 24 | (a & 0xFF00) << 8 | a >> 8 & 0xFF00 | a >> 24": "bswap",
    "(int)a < (int)b ? a : b": "smin",
    "a > b ? a - b : 0": "usub.sat",
    "((int)a > (int)b) - ((int)a < (int)b)": "scmp",
    "b && a * b / b != a": "umul.with.overflow",
    "(int)a < 0 ? -(int)a : (int)a": "abs",
    "(a & 0x7F800000) == 0x7F800000": "",
    "(x.x < y.x) | (x.y < y.y) | (x.z < y.z) | (x.w < y.w)": "",
}
# And those that only a source can ask for, with what each should give.
ASKED = {
    "__builtin_smul_overflow(a, b, &i)": "(long)(int)a * (int)b != (int)(a * b)",
    "__builtin_sadd_overflow(a, b, &i)": "(long)(int)a + (int)b != (int)(a + b)",
    "__builtin_reduce_xor(x)": "x.x ^ x.y ^ x.z ^ x.w",
    "__builtin_reduce_add(x > c)": "-(a > c) - (b > c) - (a + 1 > c)",
    "__builtin_reduce_or(x > c)": "-(a > c || b > c || a + 1 > c)",
    "__builtin_isfpclass(as_float(a), 0x93)": "a << 1 > 0xFF000000 || (a << 1) - 1 < 0xFFFFFF",
    "__builtin_isfpclass(as_float(a), 0x16C)": "isnormal(as_float(a)) | a == -1 << 23 | !(a << 1)",
}


def test_optimised_code_gives_what_plain_code_does(from_pip):
    def kernel(expressions):
        return f"""kernel void k(global uint *in, global uint *out) {{
            int i = get_global_id(0);
            out += i * {len(expressions)};
            {"".join(f"{{ {inputs} *out++ = {each}; }}" for each in expressions)}
        }}"""

    inputs = """volatile global uint *p = in + 3 * get_global_id(0);
        uint a = p[0], b = p[1], c = p[2]; uint4 x = {a, b, c, a + 1}, y = x.wzyx;"""
    edges = [0, 1, 5, 0xFFFF, 0x10001, 0x7F800000, 0x7F800001, 0x7FFFFFFF, 1 << 31, 0x80000001]
    edges += [0xFF800000, 0xFFFFFFFF]
    given = np.array([(a, b, a ^ 77 * b % 2**32) for a in edges for b in edges], np.uint32)
    sources = {"-O2": kernel([*IDIOMS, *ASKED]), "-O0": kernel([*IDIOMS, *ASKED.values()])}
    results = {level: zeros(len(given) * (len(IDIOMS) + len(ASKED))) for level in sources}
    for level, source in sources.items():
        run(source, len(given), len(edges), given, results[level], options=level)
    assert results["-O2"].tolist() == results["-O0"].tolist()

    toolchain, unit = toolchain_for("k.cl"), opencl_unit(sources["-O2"], "k.cl", "-O2")
    text = toolchain.front_end(toolchain.with_opencl_header(unit), "-S").decode()
    assert "bitcast <4 x i1>" in text
    assert [each for each in IDIOMS.values() if f"@llvm.{each}" not in text] == []


@pytest.mark.parametrize("compiler", ["", "pip"])
@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("enqueue_kernel(get_default_queue(), 0, ndrange_1D(4), ^{ *o = 1; })", "device-side enq"),
        ("reserve_id_t id; *o = is_valid_reserve_id(id)", "pipes"),
    ],
)
def test_what_is_not_simulated_is_named(compiler, statement, name, monkeypatch):
    monkeypatch.setenv("LANESCOPE_LLVM", compiler)
    source = f"kernel void k(global int *o) {{ {statement}; }} // {compiler}"
    with pytest.raises(InputError, match=f"k.cl:1: .*{name}"):
        run(source, 1, 1, zeros(1), options="-cl-std=CL2.0")


@pytest.mark.parametrize(
    ("name", "release", "advice"),
    [
        ("Linux", {"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}, "apt install glslang-tools"),
        ("Linux", {"ID": "fedora"}, "dnf install glslang"),
        ("Linux", {"ID": "nixos"}, "install glslang"),
        ("Darwin", None, "brew install glslang"),
        ("Windows", None, "winget install KhronosGroup.VulkanSDK"),
    ],
)
def test_advice_is_for_the_system_at_hand(name, release, advice, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: name)
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: release)
    assert system.how_to_install("glslang") == advice


def test_every_command_loads_without_what_windows_lacks():
    script = """
import importlib, os, signal, sys
import numpy, psutil, rich.console, asyncio
for name in "SIGKILL SIGHUP SIGUSR1 SIGUSR2 SIGQUIT SIGPIPE SIGALRM".split(): delattr(signal, name)
for name in "fork getuid killpg getpgid sched_getaffinity".split(): delattr(os, name)
sys.modules.update(dict.fromkeys(("fcntl", "resource", "pwd", "termios")))
from lanescope.cli.main import COMMANDS
for name in COMMANDS: importlib.import_module(f"lanescope.cli.{name}")
import lanescope.gui.application
"""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=120)
