"""Talvos's tests: its values, its kernel errors as findings, and its script errors as refusals."""

import re

from tests.conformance.outcome import outcome_of

_DUMP_LINE = re.compile(r"Buffer ['\"]|\s*\S+\[\d+\] =")


def tests(checkout):
    paths = sorted((checkout / "test").glob("*/*.tcf"))
    return [path for path in paths if path.parent.name not in ("interactive", "plugins")]


def failure(path, build_options):
    text = path.read_text()
    checks = re.findall(r"^# CHECK: (.*)", text, re.MULTILINE)
    outcome = outcome_of(path)
    if re.search(r"^# (EXIT [1-9]|ABORT)", text, re.MULTILINE):
        wanted = checks[0].replace("ERROR: ", "")
        return "" if wanted in outcome.refusal else f"gave {outcome.refusal!r}, not {wanted!r}"
    if outcome.refusal:
        return f"refused: {outcome.refusal}"

    # Talvos has no checks but for bad addresses, so only those are compared.
    found = [each for each in outcome.errors if each.kind == "out-of-bounds"]
    if bool(found) != any(check.startswith("Invalid") for check in checks):
        return f"found {sorted(outcome.kinds)}"
    for item in re.findall(r"Invocation: Global\((\d+),(\d+),(\d+)\)", "\n".join(checks)):
        if not any(tuple(map(int, item)) in each.work_items for each in found):
            return f"no finding names the work-item {item}"

    # Talvos looks for each check inside any later line. A whole line is a stronger test.
    lines = (line.strip() for line in outcome.lines)
    for check in (each.strip().replace('"', "'") for each in checks if _DUMP_LINE.match(each)):
        if not any(
            line == check or (check[-1] in "=," and line.startswith(check)) for line in lines
        ):
            return f"did not print {check!r}"
    return ""
