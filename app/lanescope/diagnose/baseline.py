"""A baseline: the findings that a team has accepted, as text to edit and keep under review.

A line starts with a finding's id. The rest of it, and any line that starts with #, is for people.
The line `format = 1` gives the file's version.
"""

import re
from collections.abc import Iterable, Sequence
from io import StringIO
from pathlib import Path

from lanescope.diagnose.finding import Finding
from lanescope.trace.errors import InputError
from lanescope.trace.input import read_text
from lanescope.trace.output import replacing
from lanescope.trace.validation import check_format
from lanescope.wording.names import short
from lanescope.wording.phrases import shortened

FORMAT = 1
_HEADING = (
    "# Accepted findings, for `lanescope check --baseline` and `lanescope report --baseline`.",
    "# Only the id at the start of a line counts. Delete a line to see its finding again.",
    f"format = {FORMAT}",
)
_FORMAT = re.compile(r"\s*format\s*=\s*([0-9]{1,18})\s*(#.*)?")
_ID = re.compile(r"\s*([0-9a-f]{12})(?!\w)", re.IGNORECASE)


def read_baseline(path: Path) -> set[str]:
    return _ids(_lines(path), path)


def accept(findings: Iterable[Finding], ids: set[str]) -> None:
    for finding in findings:
        finding.accepted = finding.id in ids


def add_to_baseline(path: Path, findings: Iterable[Finding]) -> int:
    """Keeps every line that the file has already. Gives how many it added."""
    lines = _lines(path) if path.exists() else list(_HEADING)
    known = _ids(lines, path)
    new = {each.id: _line(each) for each in reversed(list(findings)) if each.id not in known}
    _write(path, [*lines, *reversed(new.values())])
    return len(new)


def remove_from_baseline(path: Path, findings: Sequence[Finding]) -> None:
    """Deletes a line only if it is as `add_to_baseline` wrote it. Any other becomes a comment."""
    lines, ours = _lines(path), {_line(each) for each in findings}
    ids = _ids(lines, path) & {each.id for each in findings}
    kept = (line for line in lines if line not in ours)
    _write(path, [f"# {line}" if _ids([line], path) & ids else line for line in kept])


def _write(path: Path, lines: list[str]) -> None:
    with replacing(path) as file:
        file.write("".join(f"{line}\n" for line in lines).encode())


def _lines(path: Path) -> list[str]:
    return [line.removesuffix("\n") for line in StringIO(read_text(path))]


def _ids(lines: list[str], path: Path) -> set[str]:
    ids = set()
    for number, line in enumerate(lines, 1):
        if found := _ID.match(line):
            ids.add(found[1].lower())
        elif found := _FORMAT.fullmatch(line):
            check_format({"format": int(found[1])}, FORMAT, str(path))
        elif line.strip() and not line.lstrip().startswith("#"):
            raise InputError(
                f"{path}, line {number}: {shortened(line.strip(), 40)!r} is neither a finding's id "
                "(12 hexadecimal digits) nor a comment (after #)"
            )
    return ids


def _line(finding: Finding) -> str:
    """A trace's text must not begin a line of its own."""
    about = [finding.kind, short(finding.kernel or ""), "#", f"{finding.title}:", finding.place]
    text = " ".join("".join(c if c.isprintable() else " " for c in " ".join(about)).split())
    return f"{finding.id} {text.removesuffix(':')}"
