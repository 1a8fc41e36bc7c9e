"""Files as people type and save them."""

import shutil
from functools import partial

import pytest

from lanescope.compare.suite import files as suite
from lanescope.devices.model import load_device
from lanescope.diagnose.baseline import add_to_baseline, read_baseline
from lanescope.lessons.progress import read_hand_in
from lanescope.sim.comparer.tolerances import rules_from
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.errors import InputError
from tests.sturdy.damage import FOREIGN_LAUNCHES
from tests.sturdy.damage_v2 import V2
from tests.support import SAMPLES

read_rules = partial(rules_from, ())

TEXTS = {
    ".toml": 'program = "fill é.spvasm"\nglobal = 16\ndump = ["buf0"]\nbuffers.buf0.count = 16\n',
    ".sim": FOREIGN_LAUNCHES["a.sim"].replace("fill.spvasm", "fill é.spvasm"),
}


@pytest.mark.parametrize("suffix", TEXTS)
@pytest.mark.parametrize(
    ("end", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\r\n", "utf-16")]
)
def test_line_ends_marks_capitals_spaces_and_accents(tmp_path, suffix, end, encoding):
    (folder := tmp_path / "mes leçons").mkdir()
    shutil.copy(SAMPLES / "sources" / "fill_idx.spvasm", folder / "fill é.spvasm")
    path = folder / f"À moi{suffix.upper()}"
    path.write_bytes(TEXTS[suffix].strip().replace("\n", end).encode(encoding))
    printed = []
    simulate(read_launch(path), output=printed.append)
    assert "buf0[15] = 15" in "".join(printed)


FOR_CI = [
    ("baseline.txt", read_baseline),
    ("tolerances.toml", read_rules),
    ("suite.toml", suite.read_cases),
    ("known.toml", suite.read_baseline),
]


@pytest.mark.parametrize(
    ("name", "read"), [*FOR_CI, ("answers.toml", read_hand_in), ("device.toml", load_device)]
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_other_files_as_windows_saves_them(tmp_path, name, read, encoding):
    (tmp_path / name).write_text((V2 / name).read_text().strip(), encoding, newline="\r\n")
    assert read(tmp_path / name) == read(V2 / name)


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_rules, "[k]\nulp = 1", "did you mean 'ulps'"),
        (read_rules, "[k]\nulps = '4'", "a whole number from 0 up, not '4' in quotes"),
        (read_rules, "[k]\natol = -1", "atol must be a number from 0 up, not -1"),
        (read_rules, "ulps = 4", r"\[ulps\] must be a table"),
        (suite.read_cases, "[a]\nprogram = './a in.png'", "program must be a list of one or more"),
        (suite.read_cases, "[a]\ntrace = ''", "trace must be a file's name, not ''"),
        (suite.read_baseline, "[a]\npocl = 'Crash'", r"\[a\]: pocl must be a list"),
        (load_device, "issues_per_tick = 0", "a number from 1e-06 to 1,073,741,824, not 0"),
        (load_device, "blanket = 1", r"the choices are base, .* and \d+ more$"),
    ],
)
def test_a_slip_is_named(tmp_path, read, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.toml")


@pytest.mark.parametrize(("name", "read"), FOR_CI)
def test_a_file_may_give_its_version_and_a_newer_one_is_refused(tmp_path, name, read):
    (path := tmp_path / name).write_text(f"format = 1  # ours\n{(V2 / name).read_text()}")
    assert read(path) == read(V2 / name)
    path.write_text(f"format = 2\nnew = true\n{(V2 / name).read_text()}")
    with pytest.raises(InputError, match=f"{name} is of a newer format"):
        read(path)


def test_baselines_are_written_with_their_version(tmp_path):
    add_to_baseline(path := tmp_path / "accepted.txt", [])
    assert "\nformat = 1\n" in path.read_text() and not read_baseline(path)
    for case in ("blur", "format"):
        suite.write_baseline(path, known := {case: {"pocl": ["Crash"]}})
        assert suite.read_baseline(path) == known
        assert ("\nformat = 1\n" in path.read_text()) == (case != "format")
