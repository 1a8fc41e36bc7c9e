from itertools import product

import pytest

from lanescope.spirv.compilers import compile_program
from lanescope.spirv.includes import includes_a_file, inline_includes
from lanescope.trace.errors import InputError

SOURCE = """\
#include "outer.h"
#include "outer.h" // again
#ifdef NEVER
#include "missing.h"
#endif
/*
#include "outer.h"
*/
kernel void k(global int *out) { *out = twice(N); }
"""


def test_errors_come_with_their_file_and_line():
    with pytest.raises(InputError, match=r"bad\.cl:2:\d+: error: .*'y'"):
        compile_program("kernel void k(global int *x) {\n  *x = y;\n}", "bad.cl")
    with pytest.raises(InputError, match=r"bad\.comp:3: error: 'y'"):
        compile_program("#version 450\nvoid main() {\n  int x = y;\n}", "bad.comp")


@pytest.mark.parametrize("options", ["-Xclang -load", "-o out", "@more", "-include x.h", "-D", "'"])
def test_only_listed_build_options_reach_the_compiler(options):
    with pytest.raises(InputError, match="build option"):
        compile_program("kernel void k() {}", "k.cl", options)


def test_source_with_its_includes_inlined_compiles_alone_with_the_same_lines(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/outer.h").write_text('#pragma once\n#include "inner.h"\n')
    (tmp_path / "lib/inner.h").write_text("\n\nint twice(int x) { return 2 * x; }\n")
    options = "-I lib -D N=4"
    alone = compile_program(inline_includes(SOURCE, options, tmp_path, "k.cl"), "k.cl", options)
    for module in (alone, compile_program(SOURCE, "k.cl", options, tmp_path)):
        for op, line, text in (("OpIMul", 3, "2 * x"), ("OpFunctionCall", 9, "twice(N)")):
            found = next(each for each in module.instructions if each.op == op)
            assert found.line == line
            assert text in module.sources[found.file].split("\n")[line - 1]


@pytest.mark.parametrize(
    "directive",
    [
        "#include",
        " # /* \n */ include_next",
        "%:include",
        "??=include",
        "#inc\\\nlude",
        "/**/#import",
    ],
)
def test_stored_source_may_not_include_a_file(directive, tmp_path):
    (tmp_path / "own.h").write_text("")
    with pytest.raises(InputError, match="includes another file"):
        compile_program(f'\n{directive} "{tmp_path}/own.h"\nkernel void k() {{}}', "k.cl")


def test_a_comment_about_an_include_is_not_one():
    assert not includes_a_file('// #include "old.h"\n#define include 1')


SHADER = """\
#version 450 // It may include without asking.
#include "lib/twice.glsl"
layout(binding = 0) buffer O { uint o[]; };
void main() { o[0] = twice(o[1]); }
"""


def test_a_shader_includes_files_and_keeps_their_lines(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/twice.glsl").write_text(
        "#include <two.h>\nuint twice(uint x) { return N * x; }"
    )
    (tmp_path / "lib/two.h").write_text("const uint N = 2u;")
    module = compile_program(SHADER, "k.comp", "-I lib", tmp_path)
    for op, place, text in (
        ("OpIMul", "lib/twice.glsl:2", "N * x"),
        ("OpFunctionCall", "k.comp:4", "twice(o[1])"),
    ):
        found = next(each for each in module.instructions if each.op == op)
        assert found.place == place
        assert text in module.sources[found.file].split("\n")[found.line - 1]
    with pytest.raises(InputError, match=r"twice.glsl:1: error: .* was not found"):
        compile_program(SHADER, "k.comp", "", tmp_path)


@pytest.mark.parametrize("before", ["", "// \\ \n", "// ??/\n"])
@pytest.mark.parametrize("word", ["include", "inc\\\nlude"])
def test_a_stored_shader_reads_no_file(before, word, tmp_path):
    (tmp_path / "own.h").write_text("#error private words")
    head = "#version 450\n#extension GL_GOOGLE_include_directive : enable\n"
    with pytest.raises(InputError) as refusal:
        compile_program(f'{head}{before}#{word} "{"../" * 12}{tmp_path}/own.h"\n', "k.comp")
    assert "private" not in str(refusal.value)


PROBES = [
    '#if __has_include("FILE")\n#error private\n#endif',
    "#undef __has_include\n#if __has_include_next(<FILE>)\n#error private\n#endif",
    '#ifdef __has_embed\n#if __has_embed("FILE")\n#error private\n#endif\n#endif',
    'constant char words[] = {\n#embed "FILE"\n};',
    '#pragma GCC dependency "FILE"',
    '_Pragma("clang dependency \\"FILE\\"")',
    '#define NAME "FILE"\n// \\ \n\n#include NAME',
    '#pragma clang module build m\nmodule m { header "FILE" }\n#pragma clang module endbuild',
    '__asm__(".incbin \\"FILE\\"");',
    'void f() { __asm__(".include \\"FILE\\""); }',
    '#line 1 "FILE"\nint wrong = ;',
    '#line 1 "FILE"\nkernel void other(global int *p) { *p = 1; }',
]


@pytest.mark.parametrize(
    ("probe", "name"), [*product(PROBES, ["k.cl"]), *product(PROBES[0:5:2], ["k.cu"])]
)
def test_stored_source_cannot_tell_whether_a_file_exists(probe, name, tmp_path):
    def outcome():
        source = probe.replace("FILE", str(tmp_path / "own.h")) + "\nkernel void k() {}"
        if name == "k.cu":
            source = f"#define kernel __global__\n#define global\n#define constant const\n{source}"
        try:
            module = compile_program(source, name)
        except InputError as error:
            return str(error)
        return module.content, module.sources

    without = outcome()
    (tmp_path / "own.h").write_text("#error private\n")
    assert outcome() == without


def test_cpp_is_chosen_by_an_option_or_the_files_name():
    source = "template <int N> int f() { return N; } kernel void k(global int *o) { *o = f<7>(); }"
    for name, options in (
        ("k.clcpp", ""),
        ("k.cl", "-cl-std=clc++"),
        ("k.cl", "-cl-std=CLC++2021"),
    ):
        assert compile_program(source, name, options).entry_point().name == "k"
    with pytest.raises(InputError, match="constructor must run before the kernel"):
        compile_program("struct A { int n; A() : n(3) {} } a; kernel void k() {}", "k.clcpp")


def test_two_headers_of_one_name_are_each_read_once(tmp_path):
    for library in "ab":
        (folder := tmp_path / library / "include").mkdir(parents=True)
        (folder / "config.h").write_text(f"#pragma once\nconstant int {library} = 1;\n")
    source = '#include "a/include/config.h"\n#include "b/include/config.h"\n' * 2
    source += "kernel void k(global int *out) { *out = a + b; }"
    assert compile_program(inline_includes(source, "", tmp_path), "k.cl").entry_point("k")
