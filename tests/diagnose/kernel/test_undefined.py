"""A result that the language leaves open is an error only where it comes to something."""

import pytest

from lanescope.diagnose.kernel.findings import kernel_findings
from tests.replay.kernels import run, zeros


def undefined(body, x=0.0, n=0):
    source = f"kernel void k(global long *b, float x, int n) {{ int i = get_global_id(0); {body} }}"
    trace = run(source, 4, 4, buffers=zeros(4, "b"), args={"x": x, "n": n})
    return [each for each in kernel_findings(trace) if each.kind == "undefined-result"]


@pytest.mark.parametrize(
    ("conversion", "fitting", "beyond"),
    [
        ("(uint)", [-0.99, 2.0**32 - 256], [-1.0, 2.0**32, float("nan")]),
        ("(int)", [-(2.0**31)], [-(2.0**31) - 256, 2.0**31]),
        ("convert_uchar_rte", [-0.5, 255.49], [-0.51, 255.5]),
        ("convert_char_rtn", [-128.0, 127.9], [-128.1]),
        ("convert_ulong_rtp", [-0.9, 2.0**63], [2.0**64]),
        ("convert_uint_sat", [-5.0, 1e30], []),
    ],
)
def test_the_edges_of_a_conversion(conversion, fitting, beyond):
    assert [x for x in fitting + beyond if undefined(f"b[i] = {conversion}(x);", x)] == beyond


@pytest.mark.parametrize(
    ("body", "n", "use", "count"),
    [
        ("b[i] = 7 / (i - n);", 2, "ends up in b", 1),
        ("if (7u % n) b[i] = 1;", 0, "decides a branch", 4),
        ("b[(i + 7 / n) & 3] = 1;", 0, "goes into an address", 4),
        ("b[i] = (INT_MIN + i) / n;", -1, "ends up in b", 1),
        ("b[i] = ((int2)(8) / (int2)(1, n)).y;", 0, "ends up in b", 4),
    ],
)
def test_a_division_is_followed_to_its_use(body, n, use, count):
    [finding] = undefined(body, n=n)
    assert use in finding.message
    assert (finding.severity, finding.confidence, finding.count) == ("error", "proven", count)


@pytest.mark.parametrize(
    "body",
    [
        "int q = 7 / i; if (i) b[i] = q;",
        "b[i] = select(7 / i, 0, i == 0);",
        "b[i] = ((int2)(8) / (int2)(1, n)).x;",
        "b[i] = 7 / n; b[i] += 1; b[i] = 3;",
        "b[i] = (INT_MIN + 1 + i) / -1;",
    ],
)
def test_a_result_that_is_thrown_away_is_no_error(body):
    assert not undefined(body)
