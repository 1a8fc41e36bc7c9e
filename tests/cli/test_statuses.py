import os
import subprocess
import sys
import zipfile

import pytest

from lanescope.cli import occupancy
from lanescope.cli.main import main
from tests.support import SAMPLES, lanescope

RACE = SAMPLES / "local_fence.lanescope"


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    ("words", "passes"), [(["report", RACE, "--fail-on", "error"], False), (["list", RACE], True)]
)
def test_a_closed_pipe_is_quiet_and_hides_no_failure(words, passes, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "lanescope.cli", *words],
        stdout=writer,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        timeout=120,
    )
    os.close(writer)
    assert (done.returncode == 0, done.stderr) == (passes, b"")


def test_our_own_fault_is_neither_a_difference_nor_bad_input(monkeypatch, capsys):
    monkeypatch.setattr(occupancy, "run", lambda args: 1 // 0)
    assert main(["occupancy", "--group-size", "64"]) == 3
    said = capsys.readouterr().err
    assert "ZeroDivisionError" in said and "a fault in Lanescope itself" in said


def test_samples_are_copied_but_never_over_a_folder(tmp_path):
    lanescope("samples", cwd=tmp_path)
    (kernel := tmp_path / "sample_traces" / "sources" / "edges.c").write_text("mine")
    assert "exists already" in lanescope("samples", cwd=tmp_path, status=2).stderr
    assert kernel.read_text() == "mine"
    assert (tmp_path / "sample_traces" / RACE.name).read_bytes() == RACE.read_bytes()


@pytest.mark.parametrize(
    "words",
    [
        ["record", "-o", "mine", "--", "./mine"],
        ["sim", SAMPLES / "sources" / "fill_idx.toml", "-o", "mine"],
        ["replay", RACE, "-o", "mine"],
        ["merge", RACE, "-o", "mine"],
    ],
    ids=lambda words: words[0],
)
def test_a_trace_never_replaces_another_sort_of_file(words, tmp_path):
    (mine := tmp_path / "mine").write_text("#!/bin/sh\n")
    mine.chmod(0o755)
    assert "mine exists and is not a trace" in lanescope(*words, cwd=tmp_path, status=2).stderr
    assert mine.read_text() == "#!/bin/sh\n"


@pytest.mark.parametrize("member", ["word/document.xml", "manifest.json"])
def test_a_trace_never_replaces_another_zip_file(member, tmp_path):
    with zipfile.ZipFile(mine := tmp_path / "mine.zip", "w") as archive:
        archive.writestr(member, "{}")
    assert "exists and is not a trace" in lanescope("merge", RACE, "-o", mine, status=2).stderr
    with zipfile.ZipFile(mine) as archive:
        assert archive.namelist() == [member]


def test_a_trace_of_any_name_is_replaced_by_a_trace_but_not_by_a_picture(tmp_path):
    for _ in range(2):
        lanescope("merge", SAMPLES / "edges_pocl.lanescope", "-o", old := tmp_path / "old")
    assert "is a trace" in lanescope("shot", RACE, "-o", old, status=2).stderr
    assert "export" in lanescope("merge", RACE, "-o", tmp_path / "a.json", status=2).stderr
