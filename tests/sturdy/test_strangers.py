"""A stranger's trace stays text, and reaches no file of this machine."""

import csv
import os
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from shutil import which
from xml.etree import ElementTree

import pytest
import tomlkit

import lanescope
from lanescope.cli.main import main
from lanescope.sim.captured.jobs import JobMaker
from lanescope.sim.captured.options import ReplayOptions
from lanescope.system import pip_compiler
from lanescope.trace.api_trace import Program
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, save_trace
from tests.capture.support import DRIVER
from tests.sturdy.damage import FIXTURES
from tests.sturdy.damage_v2 import SORTS, V2
from tests.sturdy.hostile import HOSTILE, MARKUP, hostile_trace
from tests.support import ROOT

OBEYED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.mark.parametrize("name", ["opencl", "captured", "simulated"])
def test_its_text_stays_text_in_every_output(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_trace(hostile_trace(name), "t")
    element = HOSTILE + ("totals[0]" if name == "captured" else "out[3]")
    for words in (
        ["report", "t"],
        ["list", "t", "--why"],
        ["who", "t", element],
        ["origin", "t", element, "--depth", "2"],
        ["values", "t", "--item", "3"],
        ["replay", "t", "-o", "replayed"],
        ["diff", "t", str(FIXTURES / f"{name}.lanescope"), "--html", "h", "--junit", "j"],
        ["export", "t", "-o", "c.csv"],
        ["export", "t", "--strip", "-o", "s.lanescope"],
    ):
        assert main(words) in (0, 1, 2), words
        assert not OBEYED.findall("".join(capsys.readouterr())), words
    page = (tmp_path / "h").read_text()
    assert MARKUP not in page and "&lt;img src=x&gt;" in page
    assert ElementTree.parse("j").find(".//img") is None
    cells = [
        cell for row in csv.reader((tmp_path / "c.csv").read_text().split("\n")) for cell in row
    ]
    assert any(MARKUP in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)
    with zipfile.ZipFile("s.lanescope") as stripped:
        assert b"secret" not in stripped.read("manifest.json")


@pytest.mark.parametrize("sort", ["replayed", "summary", "cuda", "rerun"])
def test_nor_do_stacks_images_costs_or_measurements_speak(sort, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_trace(trace := hostile_trace(f"v2/{sort}"), "t")
    buffer, element, launch = SORTS[sort]
    asked = [["report", "t", "--all"], ["source", "t", "--command", str(launch)]]
    if trace.dispatches:
        asked += [["report", "t", "--kernel", "*"], ["versions", "t", "t"]]
        asked += [["origin", "t", HOSTILE + element], ["dump", "t", "unknown", "-o", "a.npy"]]
    for words in asked:
        assert main(words) == (2 if "unknown" in words else 0), words
        said = "".join(capsys.readouterr())
        assert MARKUP in " ".join(said.split()) and not OBEYED.findall(said), words

    assert main(["report", "t", "--write-baseline", "baseline"]) == 0
    assert not OBEYED.findall((tmp_path / "baseline").read_text())
    shown = [trace, lanescope.findings(trace), lanescope.diff(trace, V2 / f"{sort}.lanescope")]
    if trace.dispatches:
        shown.append(lanescope.versions({HOSTILE: trace, "other": trace}))
        assert lanescope.dump(trace, HOSTILE + buffer).size
    pages = "".join(each._repr_html_() for each in shown)
    assert MARKUP not in pages and "&lt;img src=x&gt;" in pages


def test_a_submissions_name_and_errors_stay_text(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    name = HOSTILE.partition("/")[0] + ".cl"
    (tmp_path / name).write_text(f"#error {HOSTILE}\n")
    (tmp_path / "a.toml").write_text(tomlkit.dumps({"lesson": HOSTILE}))
    words = ["mark", str(V2 / "lesson.toml"), name, "a.toml", "--csv", "c", "--junit", "j", "-j1"]
    assert main(words) == 1
    said = "".join(capsys.readouterr())
    assert said.count("<img") >= 3 and not OBEYED.findall(said)
    assert ElementTree.parse("j").find(".//img") is None
    with (tmp_path / "c").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert sum(MARKUP in cell for cell in cells) == 3
    assert not any(cell.startswith("=") for cell in cells)


def test_a_suites_names_stay_text(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s").write_text(tomlkit.dumps({HOSTILE: {"trace": HOSTILE}}))
    (tmp_path / "k").write_text(tomlkit.dumps({HOSTILE: {DRIVER: [HOSTILE]}}))
    words = ["suite", "s", "--driver", DRIVER, "--html", "h", "--junit", "j", "--baseline", "k"]
    assert main([*words, "--write-baseline", "k"]) == 1
    assert not OBEYED.findall("".join(capsys.readouterr()))
    page = (tmp_path / "h").read_text()
    assert MARKUP not in page and "Gone: =1+1&lt;img src=x&gt;" in page
    assert ElementTree.parse("j").find(".//img") is None
    assert main(words) == 0


def compiled(source, options=""):
    trace = load_trace(FIXTURES / "captured.lanescope")
    program = Program(source=f"{source}\nkernel void k() {{}}", options=options)
    return JobMaker(replace(trace, programs=[program]), ReplayOptions()).module(0)


def test_its_build_options_load_read_and_write_nothing(tmp_path):
    (tmp_path / "local.h").write_text("#error a local file was read\n")
    (tmp_path / "options").write_text(f"-include {tmp_path}/local.h")
    options = (
        "-fplugin=@/p.so -fpass-plugin=@/p.so -Xclang -load -Xclang @/p.so -include @/local.h "
        "-imacros @/local.h --config @/options -I @ -MD -MF @/written -o @/written -save-temps"
    ).replace("@", str(tmp_path))
    assert compiled("", f"{options} @{tmp_path}/options").entry_point("k")
    assert len(list(tmp_path.iterdir())) == 2


def test_its_source_neither_reads_nor_looks_for_a_file(tmp_path):
    (header := tmp_path / "local.h").write_text("private words\n")
    assert compiled(f'#if __has_include("{header}")\n#error found\n#endif').entry_point("k")
    assert "private" not in str(compiled(f'#line 1 "{header}"').sources)
    with pytest.raises(InputError, match="may not read this machine's files"):
        compiled(f'#include "{header}"')


@pytest.mark.parametrize(
    ("part", "llvm", "said"),
    [("names", "", "rerun"), ("programs", "", "identical"), ("programs", "pip", "identical")],
)
def test_no_system_call_names_a_file_that_it_names(tmp_path, part, llvm, said):
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=%file", "-o", tmp_path / "calls"]
    if not which("strace") or subprocess.run([*strace, "true"], timeout=60).returncode:
        pytest.skip("strace is missing, or may not trace here")
    if llvm and not pip_compiler():
        pytest.skip("the compiler from pip is missing")
    (private := tmp_path / "private").mkdir()
    paths = os.pathsep.join([str(ROOT), *sys.path])
    chosen = {"PRIVATE": str(private), "PYTHONPATH": paths} | (
        {"LANESCOPE_LLVM": llvm} if llvm else {}
    )
    asking = [*strace, sys.executable, "-m", "tests.sturdy.local_files", part]
    printed = subprocess.check_output(asking, cwd=tmp_path, env=os.environ | chosen, timeout=300)
    assert printed.decode().strip() == said
    calls = (tmp_path / "calls").read_text()
    assert "t.lanescope" in calls and str(private) not in calls and "/etc/OpenCL" not in calls
    started = {Path(each).name for each in re.findall(r'execve\("(.*?)"', calls)}
    assert all(each.startswith(("python", "clang", "llvm-spirv", "zig")) for each in started)
