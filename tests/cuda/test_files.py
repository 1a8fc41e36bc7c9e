"""Files as people write them: host code, headers, templates, mistakes, and what we leave out."""

import pytest

from lanescope.api.moment import at
from lanescope.sim.launch.toml_reader import launch_from_table, parse_launch
from lanescope.sim.launch.toml_writer import launch_to_toml
from lanescope.spirv.compilers import compile_program
from lanescope.spirv.cuda.host_code import File
from lanescope.trace.errors import InputError
from tests.cuda.support import errors_of, final, run

FILL = "template <class T, int N = 3> __global__ void fill(T *out) { out[threadIdx.x] = N; }\n"
PLAIN = "__global__ void k(int *out) { %s }\n"


def kernels_in(source, options=""):
    return {each.name for each in compile_program(source, "k.cu", options).entry_points}


@pytest.mark.parametrize(
    ("host", "instances"),
    [
        ("int main() { float *d; cudaMalloc(&d, 9); fill<<<1, 2>>>(d); }", {"float, 3"}),
        ("void f(std::vector<int> &v, int *d) { fill << <v.size(), 2 >> >(d); }", {"int, 3"}),
        ("void f() { int *d = (int *)unknown(), n = atoi(s); fill<<<n, n>>>(d); }", {"int, 3"}),
        ("void f(Matrix m) { fill<double, 2 * 4><<<1, 2>>>(m.data()); }", {"double, 8"}),
        (
            "template <class T> void f(T *d) { switch (size()) { case Big: fill<T, 9><<<1, 2>>>(d);"
            "break; default: if (argc) fill<T, 1><<<1, 2>>>(d); else throw Error(); } }"
            "int main() { char *d; std::cout << time([&] { f(d); }); }",
            {"char, 9", "char, 1"},
        ),
        ("struct S { std::string s; }; template __global__ void fill<int, 5>(int *);", {"int, 5"}),
    ],
)
def test_the_hosts_launches_instantiate_templates(host, instances):
    assert kernels_in(FILL + host) == {f"fill<{each}>" for each in instances}


def test_a_launch_file_names_a_template_or_is_told_to():
    assert final(run("#define TEN 10\n" + FILL, kernel="fill<short, TEN>"))[63] == 10
    with pytest.raises(InputError, match="fill is a template, and no launch"):
        run(FILL)
    with pytest.raises(InputError, match=r"the launch's kernel: error: .*'Float'"):
        run(FILL, kernel="fill<Float>")


def test_overloads_and_namespaces_are_told_apart():
    source = PLAIN % "" + "__global__ void k(float *out) { *out = 2; }\n"
    source += "namespace a { __global__ void own(int *out) { *out = 7; } }"
    assert kernels_in(source) == {"k(int*)", "k(float*)", "a::own"}
    assert final(run(source, kernel="k(float *)", block=1))[0] == 2
    assert final(run(source, kernel="own", block=1))[0] == 7
    with pytest.raises(InputError, match=r"name one of: k\(int\*\); k\(float\*\)$"):
        run(source, kernel="k")


def test_lines_and_names_are_those_of_the_file_and_its_headers(tmp_path):
    (tmp_path / "iostream").write_text("__global__ no header, but a program of that name")
    (tmp_path / "twice.cuh").write_text(
        "#pragma once\n#include <iostream>\n__device__ int twice(int x) {\n  return 2 * x;\n}"
    )
    source = """#if 0
#include <gone.h>
#endif
#include "twice.cuh"
#include "twice.cuh"
void host() {
    puts("{");
}
__global__ void k(int *out) {
    int é = -threadIdx.x;
    out[threadIdx.x] = twice(é);
}"""
    trace = run(source, tmp_path)
    (dispatch,) = trace.dispatches
    places = zip(dispatch.code.file.tolist(), dispatch.code.line.tolist(), strict=True)
    lines = {(dispatch.sources[file].name, line) for file, line in places}
    assert lines == {*(("k.cu", n) for n in (9, 10, 11, 12)), ("twice.cuh", 3), ("twice.cuh", 4)}
    assert dispatch.sources[0].text == source and dispatch.functions == ["k", "twice"]
    values = {each.name: each.text for each in at(trace, trace.steps.count - 1).values(3).variables}
    assert values == {"out": "&out[0]", "é": "-3"}


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (PLAIN % "\nout[i] = 1;", "k.cu:2:5: error: use of undeclared identifier 'i'\nout"),
        (PLAIN % "\n__syncthread();", "k.cu:2:.*did you mean '__syncthreads'"),
        ("int one() { return 1; }\n" + PLAIN % "*out = one();", "k.cu:2:.*no matching|__host__"),
        ("struct P { flaot x; };\n" + PLAIN % "P p;", "k.cu:1:.*'flaot'"),
        (PLAIN % "if (out) {" + "int main() {}", "k.cu:[23]:.*error"),
        ('#include "sizes.h"\n' + PLAIN % "*out = N;", "(?s)'N'.*not found.*sizes.h"),
    ],
)
def test_an_error_in_device_code_is_given_at_its_line(source, said):
    with pytest.raises(InputError, match=said):
        run(source)


NOT_COVERED = {
    "*out = tex2D<float>(0, 1, 2);": "textures",
    "cub::BlockScan<int, 64> scan;": "CUB",
    "__nv_fp8_e4m3 x;": "fp8",
    "*out = *new int;": "allocation",
    "other<<<1, 1>>>(out);": "launches in a kernel",
    'asm("bar.sync 1;");': r"inline PTX \(bar.sync 1;\)",
    "cooperative_groups::this_grid().sync();": "barriers across a grid",
    "int (*f)(int) = [](int x) { return x; }; *out = f(1);": "pointers",
    "*out = __shfl(1, 2);": "without _sync",
    "std::sort(out, out + 2);": "std::sort",
}


def test_what_is_not_covered_is_refused_by_name_and_spares_the_rest():
    source = "__global__ void other(int *out) { out[threadIdx.x] = 4; }\n"
    for line, body in enumerate(NOT_COVERED, 2):
        source += f"__global__ void k{line}(int *out) {{ {body} }}\n"
    for line, what in enumerate(NOT_COVERED.values(), 2):
        with pytest.raises(
            InputError, match=f"cu:{line}: Lanescope's CUDA does not cover .*{what}"
        ):
            run(source, kernel=f"k{line}")
    assert final(run(source, kernel="other"))[63] == 4


def test_another_language_is_told_which_we_take():
    with pytest.raises(InputError, match=r"k.metal is Metal. Lanescope takes CUDA \(.cu\), OpenCL"):
        compile_program("kernel void k() {}", "k.metal")


@pytest.mark.parametrize(
    "attempt",
    [
        '#include "{}"',
        '#define FILE "{}"\n#include FILE',
        '#define HASH #\nHASH include "{}"',
        '#if __has_include("{}")\n#define SECRET 1\n#endif',
    ],
)
def test_source_without_a_folder_reads_no_file(tmp_path, attempt):
    (secret := tmp_path / "secret.h").write_text("enum { SECRET = 31337 };")
    with pytest.raises(InputError) as refusal:
        compile_program(f"{attempt.format(secret)}\n{PLAIN % '*out = SECRET;'}", "k.cu")
    assert "31337" not in str(refusal.value)


def test_variables_take_the_buffers_of_their_names_and_outlast_a_launch():
    source = """__constant__ float scale[4]; __device__ int sum = 100; __device__ int calls;
    template <int N> __global__ void add(int *out) { sum += N * scale[N]; *out = ++calls; }"""
    buffers = {"out": {"count": 1}, "scale": {"values": [1, 2, 4]}, "sum": {"fill": 1}}
    launches = [{"kernel": "add<1>"}, {"kernel": "add<2>"}, {"kernel": "add<3>"}]
    trace = run(source, block=1, buffers=buffers, dispatch=launches)
    assert (final(trace, "sum")[0], final(trace)[0]) == (11, 3)
    with pytest.raises(InputError, match="scale: it has 20 B, and the variable only 16 B"):
        run(source, kernel="add<1>", buffers={"out": {"count": 1}, "scale": {"count": 5}})


def test_a_parameter_hides_a_variable_of_its_name():
    source = "__constant__ int out[2]; __global__ void first(int *to) { *to = out[0]; }"
    assert final(run(source + PLAIN % "out[63] = 5;", kernel="k", block=1))[63] == 5


def test_a_shared_variable_does_without_its_constructor():
    body = """struct V { int x; __device__ V() : x(9) {} };
    __shared__ V cells[2][32], last;
    cells[threadIdx.x / 32][threadIdx.x % 32].x = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = cells[1][3].x;"""
    trace = run(PLAIN % body)
    assert final(trace)[0] == 35 and trace.dispatches[0].local_bytes == 260
    assert "cells" in [each.name for each in trace.dispatches[0].allocations]


def test_printf_takes_any_number():
    body = 'printf("%d %s %.1f %lld %c\\n", (short)-2, "is", 0.5f, 1LL << 40, 65);'
    assert run(PLAIN % body, block=1).dispatches[0].printed == f"-2 is 0.5 {1 << 40} A\n"


def test_a_launch_is_saved_in_cudas_keys(tmp_path):
    table = {"program": "k.cu", "source": PLAIN % "", "grid": [2, 3], "block": 8, "shared": 64}
    launch = launch_from_table(table | {"args": {"m": {"width": 4}}}, tmp_path, "the test")
    text = launch_to_toml(launch)
    assert "grid = [2, 3]\nblock = [8]\nshared = 64" in text
    assert parse_launch(text, tmp_path).dispatches == launch.dispatches


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"block": 2048}, "a block of 2,048 x 1 x 1 has 2,048 threads"),
        ({"shared": 1 << 20}, "shared memory"),
        ({"block": []}, "give grid and block"),
        ({"local": 4}, "only one of local and block"),
        ({"build_options": "-O2"}, "'-O2' is not for CUDA"),
        ({"device": "mi250"}, "__syncwarp takes a mask of 32 lanes"),
    ],
)
def test_a_launch_that_cannot_be_is_refused_in_cudas_words(keys, said):
    with pytest.raises(InputError, match=said):
        run(PLAIN % "extern __shared__ int s[]; s[0] = 1; __syncwarp();", **keys)


def test_bfloat16_rounds_to_the_nearest_even():
    body = """__nv_bfloat16 x = 256 + threadIdx.x;
    out[threadIdx.x] = __bfloat162float(__hadd2(make_bfloat162(x, x), {0.0f, 0.0f}).y);"""
    assert final(run(PLAIN % body))[:6].tolist() == [256, 256, 258, 260, 260, 260]


def test_bit_fields_in_words_of_odd_sizes_and_in_arrays():
    source = """struct Three { unsigned a : 12, b : 12; char c; };
    struct __attribute__((packed)) Five { long a : 21, b : 19; };
    struct Outer { struct { unsigned a : 4, b : 4; } inner[2]; };
    __global__ void k(int *out) {
        __shared__ Three all[64];
        int i = threadIdx.x;
        Three own; own.c = 5; own.a = 60 * i; own.b = 4000;
        all[i] = own;
        all[i].b += i;
        Five five; five.a = 1; five.b = -1000 * i;
        Outer outer; outer.inner[1].a = 9;
        out[i] = all[i].a + all[i].b + all[i].c + five.a + five.b + outer.inner[1].a;
    }"""
    trace = run(source)
    assert final(trace).tolist() == [4015 - 939 * i for i in range(64)]
    assert not errors_of(trace)


def test_unmatched_brackets_move_no_line():
    source = FILL + "int main() {\n time([{&](int q) {\n fill<float><<<1, 2>>>(p);\n });\n}\n"
    assert File(source, keep_launches=True).text().count("\n") == source.count("\n")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("*out = twice(1);", "'twice' .*mark it __device__"),
        ("cout << *out;", "'cout' .*only host code"),
        ("__shared__ int s[12289]; s[1] = 1;", "49,156 bytes .* nvcc allows 49,152"),
    ],
)
def test_what_nvcc_would_refuse_is_told_with_its_cause(body, said):
    with pytest.raises(InputError, match=said):
        run("int twice(int x) { return 2 * x; }\n" + PLAIN % body)


def test_a_missing_return_is_no_failed_assertion():
    source = "__device__ int f(int i) { if (i) return i; }\n" + PLAIN % "f(threadIdx.x);"
    (error,) = errors_of(run(source))
    assert error.title.startswith("Missing return") and error.work_items == [(0, 0, 0)]
