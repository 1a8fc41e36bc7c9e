"""The check for owners of a GPU passes on a good driver, and fails on a bad one or on none."""

import sys

from tests.level_zero.support import ROOT, run

CHECK = [sys.executable, "-m", "tests.level_zero.check_hardware"]


def test_it_passes_on_a_good_driver(tmp_path):
    done = run([*CHECK, "pile-up", "capture"], tmp_path, PYTHONPATH=ROOT)
    assert done.output.count("| passed |") == 2


def test_it_fails_when_stamps_are_wrong(tmp_path):
    quirk = {"ZE_TEST_QUIRKS": "early-stamps"}
    done = run([*CHECK, "pipeline"], tmp_path, status=1, PYTHONPATH=ROOT, **quirk)
    assert "| pipeline | FAILED | Commands have impossible timestamps" in done.output


def test_it_says_when_there_is_no_gpu(tmp_path):
    nothing = {"ZE_ENABLE_ALT_DRIVERS": tmp_path / "none.so"}
    done = run(CHECK, tmp_path, status=2, driver=nothing, PYTHONPATH=ROOT)
    assert "No Level Zero GPU works here" in done.output
