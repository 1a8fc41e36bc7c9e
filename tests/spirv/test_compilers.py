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
