"""The manual's commands print what it shows, its links lead somewhere, and it stays short."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support import ROOT, SAMPLES

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MOST_WORDS = 22_921  # as the first release had


class Example(NamedTuple):
    command: str
    status: int
    shown: list[str]


def examples_in(text):
    """Each `$ ` line of the console blocks. Its status is 0, unless it ends with `# status N`."""
    blocks = re.findall(r"^```console\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    found = re.findall(r"^\$ (.*?)(?: +# status (\d+))?\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)
    return [Example(line, int(status or 0), shown.splitlines()) for line, status, shown in found]


def first_missing(shown, printed):
    """The first line that was not printed in its turn. Spacing is free, and `…` is any text."""
    rest = " ".join(printed.split())
    for line in shown:
        pattern = ".*?".join(map(re.escape, " ".join(line.split()).split("…")))
        if not (found := re.search(rf"(?<!\S){pattern}(?!\S)", rest)):
            return line
        rest = rest[found.end() :]
    return None


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links_in(page):
    return re.findall(r"\]\(([^)\s]+)\)", prose_of(page))


def leads_somewhere(folder, link):
    name, _, anchor = link.partition("#")
    if not (folder / name).is_file():
        return False
    if not anchor:
        return True
    headings = re.findall(r"^#+ (.*)", prose_of(folder / name), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


EXAMPLES = {page.name: found for page in MANUAL if (found := examples_in(page.read_text()))}


def test_only_the_commands_of_console_blocks_are_found():
    text = "```sh\n$ no\n```\n```console\n$ yes\noutput\n$ false  # status 1\n```\n$ nor this\n"
    assert examples_in(text) == [("yes", 0, ["output"]), ("false", 1, [])]
    assert {"README.md", "developer.md", "tester.md"} <= EXAMPLES.keys()


def test_shown_lines_must_be_printed_whole_and_in_order():
    printed = "Passed: 13 launches\n  on  pocl\nin 2 ms\n"
    assert first_missing(["Passed: … launches on pocl", "in 2 ms"], printed) is None
    assert first_missing(["3 launches"], printed) == "3 launches"
    assert first_missing(["in 2 ms", "on pocl"], printed) == "on pocl"


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_commands_print_what_is_shown(page, tmp_path):
    shutil.copytree(SAMPLES, tmp_path / SAMPLES.name)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, status, shown in EXAMPLES[page]:
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        said = f"$ {command}\n{done.stdout}"
        assert "Traceback" not in done.stdout, said
        assert done.returncode == status, said
        assert first_missing(shown, done.stdout) is None, said


def test_a_link_needs_its_file_and_its_heading():
    assert leads_somewhere(ROOT, "docs/tested.md#other-peoples-libraries")
    assert not leads_somewhere(ROOT, "docs/tested.md#nowhere")
    assert not leads_somewhere(ROOT, "docs/nowhere.md")


def test_the_manual_s_links_lead_somewhere():
    broken = [
        (page.name, link)
        for page in MANUAL
        for link in links_in(page)
        if not leads_somewhere(page.parent, page.name + link if link[0] == "#" else link)
    ]
    assert broken == []


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    listed = {ROOT / link for link in links_in(MANUAL[0])}
    assert set(MANUAL[1:]) - listed == set()
    linked = {page.parent / link for page in MANUAL for link in links_in(page)}
    assert set((ROOT / "docs" / "pictures").iterdir()) - linked == set()


def test_the_pages_that_the_code_names_exist():
    named = {
        (str(file.relative_to(ROOT)), link)
        for folder in ("app", "tracers", "tests", "scripts")
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".py", ".c", ".h", ".toml", "") and file.is_file()
        if file != Path(__file__)
        for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", file.read_text("latin-1"))
    }
    assert named
    assert [(file, link) for file, link in named if not leads_somewhere(ROOT, link)] == []


def test_the_manual_stays_short():
    words = {page.name: len(page.read_text().split()) for page in MANUAL}
    assert sum(words.values()) <= MOST_WORDS
    assert words["comparing.md"] < 1350
