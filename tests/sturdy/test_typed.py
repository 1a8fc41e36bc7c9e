"""Launch files as people type and save them."""

import shutil

import pytest

from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from tests.sturdy.damage import FOREIGN_LAUNCHES
from tests.support import SAMPLES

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
