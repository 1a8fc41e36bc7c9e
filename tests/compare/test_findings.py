"""Findings that only one side has."""

import pytest

import lanescope
from lanescope.trace.api_trace import CallKind
from lanescope.trace.errors import InputError
from tests.diagnose.script import Script


def refusing(*functions):
    script = Script()
    script.kernel(script.queue(), 1, 2)
    for function in functions:
        script.call(function, CallKind.ENQUEUE, status=-30)
    return script.trace()


def test_a_refusal_in_the_baseline_hides_no_other():
    baseline = refusing("clEnqueueReadBuffer")
    assert not lanescope.diff(baseline, refusing("clEnqueueReadBuffer")).matters
    comparison = lanescope.diff(baseline, refusing("clEnqueueReadBuffer", "clEnqueueFillBuffer"))
    (new,) = [each for each in comparison.differences if each.matters]
    assert "clEnqueueFillBuffer" in new.message


def test_exact_allows_no_tolerance():
    with pytest.raises(InputError, match="diff: exact allows no ulps"):
        lanescope.diff(refusing(), refusing(), exact=True, ulps=4)
