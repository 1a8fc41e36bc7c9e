"""What llvm-spirv guesses, drops or crashes on. `make test` runs these under LLVM 15 and 19."""

import os
import subprocess

import numpy as np
import pytest

from lanescope.spirv.compilers import compile_opencl, compile_program, find_opencl_compiler
from lanescope.spirv.element_types import struct_of
from lanescope.spirv.programs import module_of
from lanescope.trace.api_trace import Program
from lanescope.trace.errors import InputError
from tests.sim.interpreter.support import faults, run, zeros
from tests.support import lanescope

DECLARED = """
typedef struct { char tag; float2 at; short grid[2][3]; union { int i; float f; } u; } Body;
typedef struct __attribute__((packed)) { char tag; int count; } Packed;
typedef double real;
enum Colour { RED };
kernel void k(global int *bytes, global float *unused, global const real *aliased,
              global uchar *cast, local float3 *padded, global enum Colour *colour,
              global int (*rows)[4], global Packed *packed, global Body *bodies) {
    ((global float *)cast)[0] = *(global int *)((global char *)bytes + 4);
}
"""


@pytest.mark.parametrize("options", ["-O0", "-O2"])
def test_a_parameter_points_to_what_the_source_declares(options):
    module = compile_program(DECLARED, "k.cl", options)
    *plain, packed, body = (each.type.pointee for each in module.entry_point().parameters)
    assert " ".join(map(str, plain)) == "uint float double uchar float3 uint uint[4]"
    assert (packed.size, packed.offsets) == (5, [0, 1])
    members = struct_of(module, body).members
    assert body.size == 32
    assert [(each.name, each.offset_bytes, each.dtype) for each in members[:4] + members[-1:]] == [
        (".tag", 0, "int8"),
        (".at.x", 8, "float32"),
        (".at.y", 12, "float32"),
        (".grid[0][0]", 16, "int16"),
        (".u.i", 28, "int32"),
    ]


@pytest.mark.parametrize("options", ["-O0", "-O2"])
def test_constant_offsets_count_in_the_right_unit(options):
    source = """
    constant int table[2][2] = {{10, 20}, {30, 40}};
    constant struct { int n; constant int *at; } held = {1, &table[1][0]};
    constant int *constant second = &table[0][1];
    kernel void k(global int *o) {
        o[0] = *(global int *)((global char *)o + 28);
        o[1] = o[4] + o[get_global_id(0) + 5];
        o[2] = *second;
        o[3] = held.at[held.n];
    }"""
    values = np.arange(8, dtype=np.int32)
    assert not faults(run(source, 1, 1, values, options=options))
    assert values[:4].tolist() == [7, 9, 20, 40]


@pytest.mark.parametrize(
    "call",
    ["barrier(flags)", "work_group_barrier(flags, scope)", "work_group_barrier(flags & 3)"],
)
@pytest.mark.parametrize("flags", [1, 2, 3], ids=["local", "global", "both"])
def test_a_barrier_keeps_flags_that_come_from_a_variable(call, flags, tmp_path):
    (tmp_path / "k.toml").write_text(f"""
        build_options = "-cl-std=CL2.0"
        source = '''kernel void k(global int *o, uint flags) {{
            local int t[8]; int i = get_local_id(0); memory_scope scope = memory_scope_work_group;
            t[i] = i; {call}; o[i] = t[7 - i];
        }}'''
        global = 8
        local = 8
        args = {{ flags = {flags} }}
        buffers.o = {{ count = 8 }}""")
    lanescope("sim", tmp_path / "k.toml", "-o", tmp_path / "k.lanescope")
    assert ("data-race" in lanescope("report", tmp_path / "k.lanescope").stdout) == (flags == 2)


def test_fences_with_variable_arguments_stay_on_their_line():
    source = """kernel void k(int x) {
        atomic_work_item_fence(x, x, x);
        mem_fence(x);
        if (get_local_id(0)) barrier(x);
    }"""
    assert faults(run(source, 2, 2, np.int32(0), options="-cl-std=CL2.0")) == [
        ("barrier-divergence", 4)
    ]


@pytest.mark.parametrize("options", ["-O0", "-O2"])
def test_a_constant_is_reinterpreted_as_a_vector(options):
    source = """kernel void k(global int *o) {
        vstore4(convert_int4(as_char4(0x81020304u)), 0, o);
        vstore2(convert_int2(as_ushort2(1.1f)), 2, o);
        vstore2(convert_int2(as_float2(0x4040000040000000l)), 3, o);
        vstore2(as_int2(2.0), 4, o);
    }"""
    run(source, 1, 1, values := zeros(10), options=options)
    assert values.tolist() == [4, 3, 2, -127, 0xCCCD, 0x3F8C, 2, 3, 0, 1 << 30]


def test_bit_instructions():
    source = "kernel void k(global uint *o) { *o = bitfield_insert(bit_reverse(*o), 5u, 4, 4); }"
    run(source, 1, 1, values := np.array([1], np.uint32), options="-cl-std=CL3.0")
    assert values[0] == 0x80000050


def test_where_llvm_spirv_crashes_our_own_translator_does_its_job(tmp_path, monkeypatch):
    monkeypatch.delenv("LANESCOPE_LLVM", raising=False)
    (tmp_path / "clang-99").symlink_to(find_opencl_compiler().clang[0])
    (tmp_path / "llvm-spirv-99").write_text("#!/bin/sh\necho 'Assertion failed' >&2\nkill -ABRT $$")
    (tmp_path / "llvm-spirv-99").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("LANESCOPE_LLVM", "99")
    run("kernel void k(global int *o) { *o = 99; }", 1, 1, values := zeros(1))
    assert values[0] == 99


@pytest.mark.parametrize("chosen", ["3", "/no/such/folder"])
def test_a_chosen_release_that_is_missing_is_not_replaced_by_another(chosen, monkeypatch):
    monkeypatch.setenv("LANESCOPE_LLVM", chosen)
    with pytest.raises(InputError, match=f"LANESCOPE_LLVM is '{chosen}'"):
        compile_opencl("kernel void k() {}", "k.cl")


def test_old_c_that_a_driver_took_is_compiled():
    implicit = "twice(x) { return 2 * x; } kernel void k(global int *o) { *o = twice(4); }"
    run(implicit, 1, 1, values := zeros(1))
    assert values[0] == 8
    lax = "int f() { return; } kernel void k(global int *o) { long address = o; }"
    assert module_of(Program(source=lax)).entry_point().name == "k"


def test_the_headers_are_those_that_clang_would_take(monkeypatch):
    if os.environ.get("LANESCOPE_LLVM") == "pip":
        monkeypatch.delenv("LANESCOPE_LLVM")
    toolchain = find_opencl_compiler()
    told = subprocess.check_output([toolchain.clang[0], "-print-resource-dir"], timeout=60).decode()
    assert toolchain.own_headers[0].samefile(f"{told.strip()}/include")
