"""A write that ends early leaves the old file whole."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from lanescope.cli.main import main
from lanescope.trace.file import load_trace, save_trace
from tests.sturdy.damage import FIXTURES
from tests.support import ROOT

TRACE = str(FIXTURES / "simulated.lanescope")
KILLED_WHILE_WRITING = """
import os, sys
from lanescope.trace import file, members
members.MemberWriter._write = lambda *_: os.kill(os.getpid(), 9)
file.save_trace(file.load_trace(sys.argv[1]), sys.argv[2])
"""


@pytest.mark.parametrize(
    "words",
    [
        ["export", TRACE, "-o", "old.lanescope"],
        ["export", TRACE, "-o", "old.json.gz"],
        ["export", TRACE, "-o", "old.csv"],
        ["merge", *[str(FIXTURES / "opencl.lanescope")] * 2, "-o", "old.lanescope"],
        ["sim", str(ROOT / "sample_traces/sources/fill_idx.toml"), "-o", "old.lanescope"],
        ["diff", TRACE, TRACE, "--html", "old.html"],
        ["diff", TRACE, TRACE, "--junit", "old.xml"],
    ],
    ids=lambda words: f"{words[0]} {words[-1]}",
)
def test_a_write_that_runs_out_of_room(tmp_path, words):
    old = tmp_path / words[-1]
    assert main([*words[:-1], str(old)]) == 0  # so that no import writes a .pyc under the limit
    old.write_text("old")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with open(os.devnull, "w") as null, pytest.MonkeyPatch.context() as patch:  # noqa: PTH123
        patch.setattr(sys, "stdout", null)
        patch.setattr(sys, "stderr", null)
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, before[1]))
        try:
            status = main([*words[:-1], str(old)])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert (status, old.read_text(), list(tmp_path.iterdir())) == (2, "old", [old])


def test_a_kill_during_a_write(tmp_path):
    (old := tmp_path / "old").write_text("old")
    done = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, TRACE, old], timeout=60)
    assert (done.returncode, old.read_text()) == (-signal.SIGKILL, "old")


def test_an_open_trace_can_be_saved_over_itself_or_thrown_away(tmp_path):
    save_trace(load_trace(TRACE), path := tmp_path / "t")
    opened = load_trace(path)
    for target in (path, os.devnull):
        save_trace(opened, target, compress=True)
    assert (opened.dispatches[0].values == load_trace(path).dispatches[0].values).all()
