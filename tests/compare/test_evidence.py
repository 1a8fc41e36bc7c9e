"""A comparison is data first: typed records, worded last and in the programs' own dialect."""

import inspect
import json
from dataclasses import replace

import pytest

from lanescope.compare.comparing import compare
from lanescope.compare.model import Options
from lanescope.evidence import Caveat, Evidence, differences
from lanescope.evidence.differences import causes, outputs, structure, timing
from lanescope.files import open_trace
from lanescope.wording.dialects import OPENCL
from lanescope.wording.renderer import words
from tests.compare.test_causes import first_difference
from tests.compare.test_recorded import sample_pair
from tests.compare.test_reports import HOSTILE, Page
from tests.compare.test_runs import serial, together


@pytest.fixture(scope="module")
def warp_sum():
    return [open_trace(path) for path in sample_pair("warp_sum")]


def test_every_record_has_a_wording_and_a_kind_of_its_own():
    records = {
        record
        for module in (differences, causes, outputs, structure, timing)
        for _, record in inspect.getmembers(module, inspect.isclass)
        if issubclass(record, Evidence | Caveat)
    } - {Evidence, Caveat, differences.Note}
    assert records <= set(words.registry)
    assert len({record.__struct_config__.tag for record in records}) == len(records)


def test_the_json_gives_the_evidence_beside_the_words(warp_sum):
    result = json.loads(json.dumps(compare(*warp_sum).to_json()))
    evidence = result["differences"][0]["evidence"]
    assert (evidence["first"]["element"], evidence["first"]["a"]) == ("totals[0]", "7")
    assert evidence["causes"] == result["first_difference"]["causes"]
    assert evidence["causes"][0]["site"] == {"kind": "data-race", "lines": [8]}
    assert result["outcome"]["mattering"] == 1
    assert len(result["caveats"]) == len(result["notes"])
    assert "outputs-compared" in [each["kind"] for each in result["caveats"]]


def test_causes_are_ranked_and_what_was_ruled_out_comes_last():
    first = first_difference("aside[0] = i; out[i] = BIAS;")
    race = causes.ErrorSite("data-race", (2,))
    assert first.causes[-2:] == [causes.NoErrorReaches(), causes.ErrorsElsewhere((race,))]


def test_a_kernel_that_was_not_replayed_is_a_doubt(warp_sum):
    difference = compare(*warp_sum, Options(replay=False)).differences[0]
    assert difference.caveats == [causes.ReplayOff()]
    assert difference.caveats[0].is_doubt
    assert difference.message == f"{difference.first.observation} {difference.first.explanation}"


def test_lost_concurrency_that_chance_explains_names_its_doubt():
    a, b = together(True, on_cpu=True), together(False, on_cpu=True)
    difference = compare(a, b).differences[0]
    assert (difference.evidence.more.most, difference.evidence.less.side) == (4, "B")
    assert difference.caveats == [timing.MayBeBusyMachine()]


def test_the_dialect_is_the_one_that_both_sides_share():
    def on(api, trace):
        return replace(trace, devices=[replace(device, api=api) for device in trace.devices])

    a, b = serial("k", groups=4, group=64), serial("k", groups=2, group=128)
    [in_cuda] = compare(on("CUDA", a), on("CUDA", b)).differences
    [mixed] = compare(on("CUDA", a), on("OpenCL", b)).differences
    assert in_cuda.title == "k has another block size"
    assert in_cuda.words(OPENCL).title == mixed.title == "k has another work-group size"
    assert in_cuda.evidence == mixed.evidence


def test_a_comparison_shows_itself(warp_sum):
    comparison = compare(*warp_sum)
    difference = comparison.differences[0]
    for text in (repr(comparison), Page(comparison._repr_html_()).text):
        assert comparison.verdict in text and comparison.coverage in text
        assert difference.title in text
    assert difference.first.cause.fix in Page(comparison._repr_html_()).text


def test_names_stay_text_in_a_notebook_and_no_style_leaks():
    a = replace(serial([HOSTILE] * 2), title=HOSTILE)
    shown = Page(compare(a, serial([HOSTILE]))._repr_html_())
    assert '<script>alert("&")' in shown.text
    assert not shown.tags & {"script", "style", "link"}
