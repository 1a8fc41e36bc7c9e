"""`lanescope [FILE]` and `lanescope shot`, as processes."""

import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from tests.support import SAMPLES, lanescope

REDUCTION = SAMPLES / "reduction.lanescope"


def without_display(**more):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return {name: value for name, value in os.environ.items() if name not in hidden} | more


def test_shot_draws_a_view_at_a_step_without_a_display(tmp_path):
    images = []
    for step in (5, 150):
        options = f"--view lanes --step {step} --size 700x400 --scale 2 --theme light".split()
        lanescope("shot", REDUCTION, *options, "-o", tmp_path / "a.png", env=without_display())
        with Image.open(tmp_path / "a.png") as image:
            assert image.size == (1400, 800)
            images.append(image.tobytes())
    assert images[0] != images[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--step 999999999", "no step"),
        ("--view lane", "one of window"),
        ("--view cost --steps 0:5", "name the output .gif"),
        ("--view runs", "being edited"),
    ],
)
def test_shot_names_what_is_wrong(tmp_path, options, cause):
    done = lanescope("shot", REDUCTION, *options.split(), "-o", tmp_path / "a.png", status=2)
    assert cause in done.stderr
    assert not list(tmp_path.iterdir())


def test_without_a_display_it_says_what_to_do():
    assert "lanescope shot" in lanescope(status=2, env=without_display()).stderr


def test_without_qts_libraries_it_says_what_to_install(tmp_path):
    (tmp_path / "libEGL.so.1").write_text("not a library")
    broken = without_display(LD_LIBRARY_PATH=str(tmp_path))
    done = lanescope("shot", REDUCTION, "-o", tmp_path / "a.png", status=2, env=broken)
    assert "apt install libegl1" in done.stderr


@pytest.mark.skipif(not (shutil.which("xvfb-run") and shutil.which("xdotool")), reason="needs Xvfb")
def test_the_window_opens_a_file_on_a_real_display_and_closes_cleanly(tmp_path):
    script = """
        "$0" -m lanescope.cli "$1" &
        timeout 100 xdotool search --sync --name 'Sum.*Lanescope' && kill -TERM $! || kill -KILL $!
        wait $!
    """
    done = subprocess.run(
        ["xvfb-run", "-a", "sh", "-c", script, sys.executable, REDUCTION],
        env=without_display(XDG_CONFIG_HOME=str(tmp_path), XDG_RUNTIME_DIR=str(tmp_path)),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "lanescope" / "window.json").exists()
