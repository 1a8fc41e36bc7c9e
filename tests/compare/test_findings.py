"""Findings that only one side has."""

import numpy as np
import pytest

import lanescope
from lanescope.compare.host_data import steady_host_data
from lanescope.trace.api_trace import CallKind, ChangedSources, CommandKind
from lanescope.trace.captures import Payload
from lanescope.trace.errors import InputError
from lanescope.trace.table import NONE
from tests.diagnose.script import Script


def refusing(*functions, status=-30):
    script = Script()
    script.kernel(script.queue(), 1, 2)
    for function in functions:
        script.call(function, CallKind.ENQUEUE, status=status)
    return script.trace()


def test_a_refusal_in_the_baseline_hides_no_other():
    baseline = refusing("clEnqueueReadBuffer")
    assert not lanescope.diff(baseline, refusing("clEnqueueReadBuffer")).matters
    comparison = lanescope.diff(baseline, refusing("clEnqueueReadBuffer", "clEnqueueFillBuffer"))
    (new,) = [each for each in comparison.differences if each.matters]
    assert "clEnqueueFillBuffer" in new.message


def test_another_error_code_is_another_refusal():
    sides = (refusing("clEnqueueReadBuffer", status=each) for each in (-30, -5))
    comparison = lanescope.diff(*sides)
    (new,) = [each for each in comparison.differences if each.matters]
    assert "OUT_OF_RESOURCES" in new.message and "On both sides" not in comparison.coverage
    (noted,) = [each for each in comparison.differences if each.kind == "structure"]
    assert "(CL_OUT_OF_RESOURCES). In A:" in noted.message and "INVALID_VALUE" in noted.message


def test_transfers_and_maps_that_were_not_checked_are_counted():
    script = Script()
    for at, kind in enumerate((CommandKind.WRITE, CommandKind.MAP, CommandKind.UNMAP)):
        script.add(kind, script.queue(), 2 * at + 1, 2 * at + 2)
    comparison = lanescope.diff(script.trace(), script.trace())
    assert "Of the two sides' 4 transfers, 4 were not checked" in comparison.coverage


def test_exact_allows_no_tolerance():
    with pytest.raises(InputError, match="diff: exact allows no ulps"):
        lanescope.diff(refusing(), refusing(), exact=True, ulps=4)


def racing(*unordered):
    """Two pairs of kernels on two queues. Those that are not named are ordered by an event."""
    script = Script()
    one, other = script.queue(), script.queue()
    for at, name in enumerate(("blur", "sum")):
        first = script.kernel(one, 4 * at + 1, 4 * at + 2, name=name, writes=[name], must=True)
        reader = {"name": f"after_{name}", "reads": [name], "must": True}
        script.kernel(
            other, 4 * at + 3, 4 * at + 4, after=[first] * (name not in unordered), **reader
        )
    return script.trace()


def test_an_unordered_access_in_the_baseline_hides_no_other():
    assert not lanescope.diff(racing("blur"), racing("blur")).matters
    differences = lanescope.diff(racing("blur"), racing("blur", "sum")).differences
    (new,) = [each for each in differences if each.kind == "findings" and each.matters]
    assert "after_sum" in new.message


def test_a_run_that_fails_half_way_is_one_difference_with_its_cause():
    def run(names, status):
        script = Script()
        queue = script.queue()
        for at, name in enumerate(names):
            script.kernel(queue, 2 * at + 1, 2 * at + 2, name=name)
        if status:
            script.call("clEnqueueNDRangeKernel", CallKind.ENQUEUE, status=-5)
        return script.trace(details={"exit_status": status})

    def failures(*b):
        found = lanescope.diff(run("abcd", 0), run(*b)).differences
        return {each.title: each.message for each in found if each.kind == "structure"}

    early = failures("ab", 1)
    assert "last 2 commands" in early["B ends before c"]
    assert "OUT_OF_RESOURCES" in early["B ends before c"] and "missing" not in "".join(early)
    for other in (failures("ab", 0), failures("ad", 1)):
        assert "1 launch of c missing from B" in other


@pytest.mark.parametrize(("noticed_by", "checked"), [(0, False), (1, True)])
def test_a_source_may_be_filled_again_once_its_upload_is_awaited(noticed_by, checked):
    script = Script()
    queue = script.queue()
    script.add(CommandKind.WRITE, queue, 1, 2, writes=[("a", 0, 4)])
    waits = [script.call("clFinish", CallKind.FINISH, queue=queue) for _ in range(2)]
    trace = script.trace(
        host_data=[Payload(0, NONE, 0, 4, np.zeros(4, np.uint8))],
        changed_sources=ChangedSources(command=[0], call=[waits[noticed_by]]),
    )
    assert bool(list(steady_host_data(trace))) == checked
