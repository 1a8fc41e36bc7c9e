"""Markdown tables: those that a benchmark prints, and the same ones in docs/benchmarks.md."""

import re

_TABLE = re.compile(r"^(\|.*\n)(?:\|.*\n)+", re.MULTILINE)


def print_table(headings, rows):
    """Each row is printed as soon as it is measured."""
    print(f"\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def print_columns(heading, columns):
    """`columns` has, for each heading, the milliseconds of each row."""
    names = next(iter(columns.values()))
    rows = ([name, *(_three_digits(each[name]) for each in columns.values())] for name in names)
    print_table([heading, *columns], rows)


def _three_digits(number):
    return f"{number:,.{0 if number >= 100 else 1}f}"


def with_tables(page, printed):
    """Each printed table takes the place of the page's that has its headings."""
    new = {found[1]: found[0] for found in _TABLE.finditer(printed)}
    if missing := new.keys() - {found[1] for found in _TABLE.finditer(page)}:
        raise LookupError(f"the page has no table headed {min(missing).strip()}")
    return _TABLE.sub(lambda old: new.get(old[1], old[0]), page)
