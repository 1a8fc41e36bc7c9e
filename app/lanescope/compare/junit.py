"""Comparisons as JUnit XML: a suite for each, and a test for each kind of difference."""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from lanescope.compare.model import Comparison, Difference, Kind

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit(comparisons: Sequence[Comparison]) -> bytes:
    return document([_suite(each) for each in comparisons])


def junit_of_error(message: str) -> bytes:
    """For a job that could compare nothing."""
    suite = ElementTree.Element("testsuite", name="lanescope")
    case = ElementTree.SubElement(suite, "testcase", classname="lanescope", name="comparing")
    ElementTree.SubElement(case, "error", message=as_xml(message))
    return document([suite])


def document(parts: list[ElementTree.Element]) -> bytes:
    suites = ElementTree.Element("testsuites", name="lanescope")
    suites.extend(parts)
    for total, tag in _TOTALS.items():
        for part in (suites, *parts):
            part.set(total, str(len(part.findall(f".//{tag}"))))
    ElementTree.indent(suites)
    text: bytes = ElementTree.tostring(suites, "utf-8", xml_declaration=True)
    return text + b"\n"


def _suite(comparison: Comparison) -> ElementTree.Element:
    a, b = comparison.a.name, comparison.b.name
    name = as_xml(f"{a} against {b}")
    suite = ElementTree.Element("testsuite", name=name)
    for kind in Kind:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=kind.value)
        found = [each for each in comparison.differences if each.kind == kind]
        if failing := [each for each in found if each.matters]:
            title = as_xml("; ".join(each.title for each in failing))
            failure = ElementTree.SubElement(case, "failure", message=title, type=kind.value)
            told = [text for each in failing for text in paragraphs(each)]
            failure.text = as_xml("\n\n".join([*told, f"A is {a}, and B is {b}."]))
        elif why := _why_skipped(comparison, kind):
            ElementTree.SubElement(case, "skipped", message=why)
        if notes := [each.message for each in found if not each.matters]:
            ElementTree.SubElement(case, "system-out").text = as_xml("\n\n".join(notes))
    ElementTree.SubElement(suite, "system-out").text = as_xml(comparison.coverage)
    return suite


def paragraphs(difference: Difference) -> Iterator[str]:
    yield difference.message
    if difference.command:
        yield difference.command
    if (first := difference.first) and first.written_at:
        yield f"Written: {first.written_at}"
    if first and first.cause:
        yield f"Fix: {first.cause.fix}"


def _why_skipped(comparison: Comparison, kind: Kind) -> str:
    """A test that had nothing to judge must not pass."""
    if kind == Kind.OUTPUT and not comparison.outputs_compared:
        return "no dispatch's outputs are known on both sides"
    if kind == Kind.TIMING and not comparison.timings_judged:
        return "too few launches to judge durations"
    return ""


def as_xml(text: str) -> str:
    """XML cannot hold most control characters, even as references."""
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], text)
