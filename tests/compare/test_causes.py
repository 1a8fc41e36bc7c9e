"""Which cause a differing element is given."""

from dataclasses import replace

import pytest

from lanescope.compare.comparing import compare
from lanescope.files import open_trace
from tests.replay.kernels import run, zeros
from tests.support import SAMPLES

SIZE = 16


def first_difference(body):
    """The kernel with BIAS 0 against BIAS 1. Only the last work-item's `in[i + 1]` is outside."""
    head = "kernel void k(global int *in, global int *out, global int *aside)"
    a, b = (
        run(
            f"{head} {{ local int seen[1]; int i = get_global_id(0), BIAS = {bias};\n{body} }}",
            SIZE,
            SIZE,
            buffers=zeros(SIZE, "in", "out", "aside"),
        )
        for bias in (0, 1)
    )
    return compare(a, b).first_difference


@pytest.mark.parametrize(
    "body",
    [
        "out[i] = in[i + 1] + (i == 15) * BIAS;",
        "if (i == 15) seen[0] = in[i + 1]; barrier(CLK_LOCAL_MEM_FENCE); out[i] = seen[0] + BIAS;",
        "aside[i + 1] = 1; out[i] = BIAS;",
        "out[i] = in[i + 16] + BIAS;",
    ],
    ids=["its own read", "through local memory", "a store", "every lane"],
)
def test_a_bad_access_that_can_reach_the_element_is_its_cause(body):
    assert first_difference(body).cause.kind == "out-of-bounds"


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("out[i] = in[i + 1] + BIAS;", "an access out of bounds"),
        ("out[i] = (i == 15 ? seen[0] : 0) + BIAS;", "an uninitialised read"),
        ("aside[0] = i; out[i] = BIAS;", "a data race"),
    ],
)
def test_an_error_that_cannot_reach_the_element_is_only_mentioned(body, error):
    first = first_difference(body)
    assert (first.index, first.cause) == (0, None)
    assert f"The kernel has {error} on line 2, but" in first.explanation


def test_two_errors_that_can_reach_the_element_are_both_named():
    told = first_difference("out[0] += in[i + 1] + BIAS;").explanation
    assert "may explain it, and so may" in told
    assert "data race on line 2" in told and "out of bounds on line 2" in told


def test_one_source_is_one_kernel_whichever_machine_compiled_it():
    a, b = (open_trace(SAMPLES / f"warp_sum_{each}.lanescope") for each in ("pocl", "nvidia"))
    b = replace(b, programs=[replace(each, spirv=b"") for each in b.programs])
    assert "A data race on line 8 explains it." in compare(a, b).first_difference.explanation
