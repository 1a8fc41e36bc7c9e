"""A suite's results as JUnit XML, with a test for each cell, and as a page with their matrix."""

from collections.abc import Iterator, Sequence
from html import escape
from xml.etree import ElementTree

from lanescope.compare import junit, page
from lanescope.compare.suite.running import Cell

_STYLES = {"failed": "bad", "known": "muted", "fixed": "good", "passed": "good"}


def verdict(cells: Sequence[Cell]) -> str:
    outcomes = [cell.outcome for cell in cells]
    return ", ".join(f"{outcomes.count(each):,} {each}" for each in _STYLES if each in outcomes)


def suite_junit(cells: Sequence[Cell]) -> bytes:
    """A known failure is skipped, since it did not pass."""
    suites: dict[str, ElementTree.Element] = {}
    for cell in cells:
        driver = junit.as_xml(cell.driver)
        suite = suites.setdefault(driver, ElementTree.Element("testsuite", name=driver))
        case = ElementTree.SubElement(
            suite, "testcase", classname=driver, name=junit.as_xml(cell.case)
        )
        if shown := cell.new or cell.failures:
            titles = junit.as_xml("; ".join(each.title for each in shown))
            result = ElementTree.SubElement(
                case, "failure" if cell.new else "skipped", message=titles
            )
            result.text = junit.as_xml(
                "\n\n".join(n for each in shown for n in junit.paragraphs(each))
            )
        ElementTree.SubElement(case, "system-out").text = junit.as_xml(cell.coverage)
    return junit.document(list(suites.values()))


def suite_page(name: str, cells: Sequence[Cell], drivers: Sequence[str]) -> str:
    return page.document(name, [_article(name, cells, drivers)])


def _article(name: str, cells: Sequence[Cell], drivers: Sequence[str]) -> Iterator[str]:
    yield f'<p class="brand">Lanescope suite · {escape(name)}</p>'
    style = "bad" if any(cell.new for cell in cells) else "good"
    yield f'<h1 class="{style}">{verdict(cells)}</h1>'
    links = {}
    for n, cell in enumerate(cells):
        link = f'<a class="{_STYLES[cell.outcome]}" href="#{n}">{cell.outcome}</a>'
        links[cell.case, cell.driver] = link
    rows = [
        [
            escape(case),
            *(links.get((case, each), '<i class="muted">reference</i>') for each in drivers),
        ]
        for case in dict.fromkeys(cell.case for cell in cells)
    ]
    yield f'<div class="card">{page.table("timings", ["Case", *map(escape, drivers)], rows)}</div>'
    for n, cell in enumerate(cells):
        tag = f'<span class="tag">{cell.outcome}</span>'
        yield f'<h2 id="{n}">{escape(cell.case)} on {escape(cell.driver)}{tag}</h2>'
        yield f'<p class="muted">{escape(cell.coverage)}</p>'
        new = cell.new
        yield from (page.card(each, "" if each in new else "known") for each in cell.failures)
        yield from (f'<p class="good">Gone: {escape(title)}</p>' for title in cell.gone)
