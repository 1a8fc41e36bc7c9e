"""128-bit integers, against Python's."""

import numpy as np
import pytest

from lanescope.spirv.compilers import compile_program
from lanescope.trace.errors import InputError
from tests.sim.interpreter.support import faults, run

EDGES = [1, 7, 64, 2**32 + 5, 2**63 - 1, 2**63, 2**64 - 3, 2**64, 2**100 + 11, 2**127 + 1, -9]


def signed(value):
    return (value + 2**127) % 2**128 - 2**127


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


EXPRESSIONS = {
    "a + b": lambda a, b: a + b,
    "a - b": lambda a, b: a - b,
    "a * b": lambda a, b: a * b,
    "a / b": lambda a, b: a // b,
    "a % b": lambda a, b: a % b,
    "s / t": lambda a, b: quotient(signed(a), signed(b)),
    "s % t": lambda a, b: signed(a) - signed(b) * quotient(signed(a), signed(b)),
    "(a ^ ~b) | 5": lambda a, b: (a ^ ~b) | 5,
    "a << (b & 127)": lambda a, b: a << b % 128,
    "a >> (b & 127)": lambda a, b: a >> b % 128,
    "s >> (b & 127)": lambda a, b: signed(a) >> b % 128,
    "(a < b) + 2 * (s >= t) + 4 * (a == b)": lambda a, b: (
        (a < b) + 2 * (signed(a) >= signed(b)) + 4 * (a == b)
    ),
    "a > b ? 3 : twice(-4)": lambda a, b: 3 if a > b else -8,
    "(int)a * 11400714819323198485": lambda a, _: (
        ((a + 2**31) % 2**32 - 2**31) * 0x9E3779B97F4A7C15
    ),
    "(ulong)a * 6364136223846793005ULL >> 40": lambda a, _: a % 2**64 * 6364136223846793005 >> 40,
    "(long long)((double)(s >> 80) * 0x1p40)": lambda a, _: signed(a) >> 80 << 40,
}


@pytest.mark.parametrize("options", ["-O0", "-O2"])
def test_arithmetic(options):
    pairs = [(a % 2**128, b % 2**128) for a in EDGES for b in EDGES]
    lines = "".join(f"*out++ = {each};" for each in EXPRESSIONS)
    source = f"""long long twice(long long x) {{ return x + x; }}
    kernel void k(global unsigned long long *in, global unsigned long long *out) {{
        int i = get_global_id(0);
        unsigned long long a = in[2 * i], b = in[2 * i + 1];
        long long s = a, t = b;
        out += i * {len(EXPRESSIONS)};
        {lines}
    }}"""
    given = np.array([[divmod(each, 2**64)[::-1] for each in pair] for pair in pairs], np.uint64)
    out = np.zeros((len(pairs), len(EXPRESSIONS), 2), np.uint64)
    assert not faults(run(source, len(pairs), len(EDGES), given, out, options=options))
    for (a, b), words in zip(pairs, out.tolist(), strict=True):
        got = {
            name: low + (high << 64) for name, (low, high) in zip(EXPRESSIONS, words, strict=True)
        }
        assert got == {name: function(a, b) % 2**128 for name, function in EXPRESSIONS.items()}


def test_a_long_double_is_refused_by_its_size():
    with pytest.raises(InputError, match=r"128 bits|cannot translate|crashes"):
        compile_program("kernel void k(global double *o) { *o = *o * 1.1L; }", "k.cl")
