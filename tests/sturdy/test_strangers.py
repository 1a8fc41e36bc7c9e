"""A stranger's trace stays text, and reaches no file of this machine."""

import csv
import re
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from lanescope.cli.main import main
from lanescope.sim.captured.jobs import JobMaker
from lanescope.sim.captured.options import ReplayOptions
from lanescope.trace.api_trace import Program
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, save_trace
from tests.sturdy.damage import FIXTURES
from tests.sturdy.hostile import HOSTILE, MARKUP, hostile_trace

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
