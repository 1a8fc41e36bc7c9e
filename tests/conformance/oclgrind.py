"""Oclgrind's kernel tests: its values, its kinds of error, and no error where it has none.

The number and order of its errors, and the values that a race leaves, follow from its running one
work-item at a time. So only the set of kinds is compared, and a racy kernel's values are not.
"""

from tests.conformance.outcome import outcome_of

KINDS = {
    "data race": "data-race",
    "exceeds static array size": "out-of-bounds",
    "Invalid read of size": "out-of-bounds",
    "Invalid write of size": "out-of-bounds",
    "read-only buffer": "access-violation",
    "write-only buffer": "access-violation",
    "not aligned": "misaligned",
    "Uninitialized": "uninitialised-read",
    "Work-group divergence": "barrier-divergence",
    "without waiting for events": "event-misuse",
    "Invalid wait event": "event-misuse",
}


def tests(checkout):
    paths = sorted((checkout / "tests/kernels").glob("*/*.sim"))
    return [path for path in paths if path.parent.name != "interactive"]


def failure(path, build_options):
    outcome = outcome_of(path, build_options)
    if outcome.refusal:
        return f"refused: {outcome.refusal}"
    reference = path.with_suffix(".ref")
    if not reference.exists():
        return f"found {sorted(outcome.kinds)}, and there is no error" if outcome.kinds else ""
    rules = [(line[:5], line[6:]) for line in reference.read_text().splitlines() if line]
    errors = [text for tag, text in rules if tag == "ERROR"]
    kinds = {
        next((kind for words, kind in KINDS.items() if words in text), text) for text in errors
    }
    if kinds != outcome.kinds:
        return f"found {sorted(outcome.kinds)}, not {sorted(kinds)}"
    expected = [(tag, text) for tag, text in rules if tag != "ERROR"]
    for (tag, text), line in zip(expected, outcome.lines, strict=False):
        if "data-race" in kinds:
            text, line = text.partition("=")[0], line.partition("=")[0]
        if not (text == line if tag == "EXACT" else text in line):
            return f"printed {line!r}, not {text!r}"
    if len(expected) != len(outcome.lines):
        return f"printed {len(outcome.lines)} lines, not {len(expected)}"
    return ""
