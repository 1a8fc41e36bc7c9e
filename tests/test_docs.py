"""Runs each `$ ` line of the docs' console blocks, page by page, beside a copy of the samples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, SAMPLES


def commands_in(text):
    """Each with the status that it should give: 0, unless it ends with `# status N`."""
    blocks = re.findall(r"^ *```console\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL)
    lines = re.findall(r"^ *\$ (.*?)(?: +# status (\d+))? *$", "".join(blocks), re.MULTILINE)
    return [(command, int(status or 0)) for command, status in lines]


PAGES = {
    page.name: commands
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (commands := commands_in(page.read_text()))
}


def test_only_the_commands_of_console_blocks_are_found():
    text = "```sh\n$ no\n```\n```console\n$ yes\noutput\n$ false  # status 1\n```\n$ nor this\n"
    assert commands_in(text) == [("yes", 0), ("false", 1)]
    assert {"developer.md", "tester.md"} <= PAGES.keys()


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_run_as_written(page, tmp_path):
    shutil.copytree(SAMPLES, tmp_path / SAMPLES.name)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, status in PAGES[page]:
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        said = f"$ {command}\n{done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr, said
        assert done.returncode == status, said
