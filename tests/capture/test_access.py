"""What kernels read and write, from their text and from their SPIR-V."""

import pytest

from lanescope.capture.access.kernel import kernel_parameters, spirv_of
from lanescope.capture.access.source import source_parameters
from lanescope.trace.api_trace import Program

PRELUDE = """
#define SET(place) place = 1
typedef struct { int cells[2]; int plain; } Pair;
void put(global int *p, int v) { p[1] = v; }
int get(global int *p) { return *p; }
global int *pick(global int *p, global int *q, int n) { return n ? p : q; }
"""
# The body, the truth for a and b, and what the text alone shows: r, w, both, nothing or unknown.
CASES = [
    ("a[n] = b[n];", "w r", "w r"),
    ("a[b[n]] += 1;", "rw r", "rw r"),
    ("if (a[n] == 1) ++b[0];", "r rw", "r rw"),
    ("*a = n * *b;", "w r", "w ?"),
    ("(a[n])--; /* b[0] = 1; */", "rw -", "rw -"),
    ("a[n] = n & b[0];", "w r", "w r"),
    ("if (n) (a[0]) = 2; else (b[0]) = 3;", "w w", "w w"),
    ("put(a, get(b));", "w r", "? ?"),
    ("global int *p = &a[n]; p += 2; *p = b[0];", "w r", "? r"),
    ("*pick(a, b, n) = 1;", "w w", "? ?"),
    ("atomic_add(a, b[0]);", "rw r", "? r"),
    ("vstore2(vload2(0, b), 0, a);", "w r", "? ?"),
    ("SET(a[b[0]]);", "w r", "? ?"),
    ("*(global int *)((ulong)a + 4) = 1;", "w -", "? -"),
    ("((global Pair *)a)[0] = ((global Pair *)b)[1];", "w r", "? ?"),
    ("local int t[4]; event_t e = async_work_group_copy(t, b, 4, 0); *a = t[0];", "w r", "w ?"),
    ("*(global ulong *)a = (ulong)b;", "w ?", "? ?"),
]


def spelled(parameters):
    return " ".join(
        "?" if p.access is None else ("-", "r", "w", "rw")[p.access] for p in parameters
    )


@pytest.fixture(scope="module")
def program():
    kernels = (
        f"kernel void k{number}(global int *a, global int *b, int n) {{ {body} }}"
        for number, (body, _, _) in enumerate(CASES)
    )
    return Program(source=PRELUDE + "\n".join(kernels))


@pytest.mark.parametrize("number", range(len(CASES)), ids=[case[0] for case in CASES])
def test_each_way_of_using_a_pointer(program, number):
    _, truth, from_text = CASES[number]
    name = f"k{number}"
    assert spelled(source_parameters(program.source, "", name)[:2]) == from_text
    assert spelled(kernel_parameters(Program(spirv=spirv_of(program)), name)[:2]) == truth
    both = kernel_parameters(program, name)
    assert spelled(both[:2]) == truth and [each.name for each in both] == ["a", "b", "n"]


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ("kernel void k(global const int *a, constant int *b) { f(a, b); }", "", "r r"),
        ("kernel void k(global int *const a) { f(a); }", "", "?"),
        ("kernel void k(global const int *a) { *(global int *)a = 1; }", "", "?"),
        ("kernel void k(global float4 *a, global S *b) { a[0].x = f(b[0].cells); }", "", "w ?"),
        ("kernel void k(global int *a) { STEP; }", "-D STEP=a[0]++", "?"),
        ("kernel void k(write_only image2d_t a, image2d_t b) {}", "", "w r"),
        ("kernel void k(global int *a EXTRA) {}", "-D EXTRA=,int", ""),
        ("#if A\nkernel void k(global int *a) {}\n#else\nkernel void k(int a) {}\n#endif", "", ""),
        ("kernel void k(global int *a) { a[0 = 1; }", "", ""),
    ],
)
def test_the_text_never_claims_more_than_it_shows(source, options, expected):
    assert spelled(source_parameters(source, options, "k")) == expected


def test_why_a_module_cannot_be_read_is_noted():
    noted = []
    assert kernel_parameters(Program(spirv=b"%a = OpTypeVector %b 2"), "k", noted.append) == []
    assert noted == ["module.spv:1: %b is not a type that is declared above this line"]
