"""`--driver` chooses a Level Zero driver, for a program that would find none by itself."""

import shutil

from tests.level_zero.support import on_test_driver, scenario
from tests.support import lanescope


def test_drivers_compares_a_programs_outputs_on_two(tmp_path, monkeypatch):
    library = on_test_driver()["ZE_ENABLE_ALT_DRIVERS"]
    other = shutil.copy(library, tmp_path / "libze_other.so")
    monkeypatch.delenv("ZE_ENABLE_ALT_DRIVERS", raising=False)
    words = ["--driver", library, "--driver", other, "--runs", 1, "--", *scenario("shapes", 1)]
    told = " ".join(lanescope("drivers", *words).stdout.split())
    assert "B ze_other Lanescope test driver" in told
    assert "The outputs of 1 dispatch were compared, and agree." in told
