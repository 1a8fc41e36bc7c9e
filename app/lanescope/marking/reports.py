"""Marks as CSV and as JUnit XML."""

import csv
import io
from collections.abc import Sequence
from xml.etree import ElementTree

from lanescope.compare.junit import as_xml, document
from lanescope.files.spreadsheet import as_text
from lanescope.marking.model import Result

_HEADER = ("submission", "passed", "outcome", "reason", "modelled_ns", "cost", "right", "asked")


def marks_csv(results: Sequence[Result]) -> bytes:
    text = io.StringIO(newline="")
    csv.writer(text).writerow(_HEADER)
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for each in results:
        said = map(as_text, (each.words.title, each.words.message))
        figures = each.modelled_ns, each.cost, each.right, each.asked
        writer.writerow([as_text(each.submission), int(each.passed), *said, *figures])
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    return text.getvalue().encode("utf-8-sig", "replace")


def marks_junit(task: str, results: Sequence[Result]) -> bytes:
    suite = ElementTree.Element("testsuite", name=as_xml(task))
    for each in results:
        names = {"classname": as_xml(task), "name": as_xml(each.submission)}
        case = ElementTree.SubElement(suite, "testcase", names)
        if not each.passed:
            failure = ElementTree.SubElement(case, "failure", message=each.words.title)
            failure.text = as_xml(each.words.message)
    return document([suite])
