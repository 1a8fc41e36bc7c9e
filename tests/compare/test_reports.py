import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from lanescope.compare.comparing import compare
from lanescope.compare.page import page
from lanescope.trace.file import save_trace
from lanescope.trace.model import Source, Trace
from tests.compare.test_runs import serial
from tests.support import SAMPLES, lanescope

HOSTILE = '<script>alert("&")</script>\x1b[2J\x00]]>'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_every_report(tmp_path):
    a, b = serial([HOSTILE] * 2), serial([HOSTILE])
    a.title = a.queues[0].name = a.devices[0].name = HOSTILE
    save_trace(a, tmp_path / "a")
    save_trace(b, tmp_path / "b")
    done = lanescope(
        "diff", "a", "b", "--junit", "j.xml", "--html", "p.html", status=1, cwd=tmp_path
    )
    assert "<script>" in done.stdout
    assert "\x1b" not in done.stdout

    suite = ElementTree.parse(tmp_path / "j.xml").find("testsuite")
    assert [suite.get(total) for total in ("tests", "failures", "skipped")] == ["5", "1", "2"]
    assert '<script>alert("&")' in suite.find("testcase[@name='structure']/failure").text

    shown = Page((tmp_path / "p.html").read_text())
    assert '<script>alert("&")' in shown.text
    assert not shown.tags & {"script", "link", "img"}
    assert not shown.attributes & {"src", "href"}


def test_the_page_shows_the_source_and_the_elements(tmp_path):
    traces = [SAMPLES / f"warp_sum_{driver}.lanescope" for driver in ("nvidia", "pocl")]
    lanescope("diff", *traces, "--html", tmp_path / "p.html", status=1)
    text = (tmp_path / "p.html").read_text()
    assert re.search(r'class="cause"><i>8</i><span> *partial\[i\] \+=', text)
    assert text.count('class="differs"') == 4
    assert str(SAMPLES) not in text


def test_the_page_stays_small_for_a_long_run():
    trace = serial("ab" * 10_000)
    assert len(page([compare(trace, trace)])) < 400_000


def test_empty_traces_compare():
    empty = Trace(Source.RECORDED)
    assert "There is nothing to compare" in page([compare(empty, empty)])
    assert "missing from B" in page([compare(serial("a"), empty)])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere"], "cannot read nowhere"),
        ([SAMPLES / "fill_idx.lanescope", "--rtol", "nan"], "not a number"),
        ([SAMPLES / "fill_idx.lanescope", "--junit", "no/j.xml"], "cannot write no/j.xml"),
    ],
)
def test_bad_use_names_its_cause(tmp_path, words, cause):
    done = lanescope("diff", SAMPLES / "fill_idx.lanescope", *words, status=2, cwd=tmp_path)
    assert cause in done.stderr


def test_bad_input_replaces_an_earlier_jobs_junit_report(tmp_path):
    sample, report = SAMPLES / "edges_pocl.lanescope", tmp_path / "results.xml"
    lanescope("diff", sample, sample, "--junit", report)
    lanescope("diff", sample, tmp_path / "gone", "--junit", report, status=2)
    suites = ElementTree.parse(report).getroot()
    assert suites.get("errors") == "1" and "gone" in suites.find(".//error").get("message")
