"""Whether an argument chooses a kernel's part of a buffer, from its text and from its SPIR-V."""

import numpy as np
import pytest

from lanescope.capture.access.kernel import spirv_of
from lanescope.capture.access.slices import Slicing, kernel_slicing
from lanescope.trace.api_trace import Program

CASES = [
    ("a[n + i] += b[i];", "a"),
    ("int j = i; j += n; a[j] = b[j];", "a b"),
    ("a[n * get_global_size(0) + i] = 1;", "a"),
    ("a[(i + n) * m + get_global_id(1)] = 1;", "a"),
    ("a += n; a[i]++;", "a"),
    ("global int *p = a + n; p[i] = 1;", "a"),
    ("for (int j = n; j < m; j++) a[j] += 1;", "a"),
    ("a[n] = b[0];", "a"),
    ("a[b[n + i]] = 1;", "a b"),
    ("vstore4(vload4(i, b), n + i, a);", "a"),
    ("if (i < n) a[i] = b[i] + n;", ""),
    ("a[i * n + get_global_id(1)] = 1;", ""),
    ("a[i] = b[i - n] + b[i] + b[i + n];", ""),
    ("for (int k = 0; k < n; k++) a[i] += b[k * n + i];", ""),
    ("for (int k = i; k < m; k += get_global_size(0)) a[k] = 1;", ""),
    ("a[min(i + 1, n - 1)] = 1;", ""),
]


@pytest.fixture(scope="module")
def programs():
    source = "\n".join(
        f"kernel void k{number}(global int *a, global int *b, int n, int m) "
        f"{{ int i = get_global_id(0); {body} }}"
        for number, (body, _) in enumerate(CASES)
    )
    text = Program(source=source + "kernel void bare(global int *a) { a[get_global_id(0)]++; }")
    return text, Program(spirv=spirv_of(text))


@pytest.mark.parametrize("number", range(len(CASES)), ids=[case[0] for case in CASES])
def test_each_way_of_indexing(programs, number):
    expected = Slicing(True, frozenset(CASES[number][1].split()))
    assert [kernel_slicing(program, f"k{number}") for program in programs] == [expected] * 2


@pytest.mark.parametrize("kernel", ["bare", "absent"])
def test_a_kernel_with_no_values_cannot_slice(programs, kernel):
    assert [kernel_slicing(program, kernel) for program in programs] == [Slicing()] * 2


@pytest.mark.parametrize("body", ["a[" + "(" * 5000 + "n" + ")" * 5000 + "] = 1;", "a[mad24()]++;"])
def test_odd_code_is_no_crash(body):
    source = f"kernel void k(global int *a, int n) {{ {body} }}"
    assert not kernel_slicing(Program(source=source), "k").pointers


def test_a_statement_that_is_too_long_to_study_gives_no_guess():
    body = "x = " * 6000 + "a[offset + get_global_id(0)];"
    program = Program(source=f"kernel void k(global int *a, int offset) {{ {body} }}")
    assert not kernel_slicing(program, "k").pointers


def test_a_module_that_stores_through_nothing_is_not_followed():
    source = "kernel void k(global int *a, int n) { a[n] = 1; }"
    module = spirv_of(Program(source=source))
    assert kernel_slicing(Program(spirv=module), "k").pointers == {"a"}
    words = np.frombuffer(module, "<u4").copy()
    words[np.flatnonzero(words == 5 << 16 | 62) + 1] = 0  # OpStore's pointer is never defined
    assert not kernel_slicing(Program(spirv=words.tobytes()), "k").pointers
    assert kernel_slicing(Program(spirv=module), "another") == Slicing()
