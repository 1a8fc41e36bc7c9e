"""Runs commands of this checkout, and of the first release, which it takes from git's history."""

import os
import subprocess
import sys
from typing import NamedTuple

from tests.support import ROOT

RELEASE = "9237925"
_MAIN = "import sys; from lanescope.cli.main import main; sys.exit(main())"


class Cost(NamedTuple):
    seconds: float  # of CPU time, with that of child processes
    peak_mb: float


def cost_of(command, **options):
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, **options) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def in_all(*costs):
    return Cost(sum(each.seconds for each in costs), max(each.peak_mb for each in costs))


class Version:
    """It keeps its bytecode, as an installed one does. Run a command once before timing any."""

    def __init__(self, root, scratch):
        # Without `site`, which would put this checkout's editable install on the path.
        packages = [each for each in sys.path if each.endswith("-packages")]
        paths = os.pathsep.join([str(root / "app"), str(root / "tracers"), *packages])
        self.environment = os.environ | {"PYTHONPATH": paths, "PYTHONPYCACHEPREFIX": str(scratch)}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def __call__(self, *words):
        return cost_of([sys.executable, "-PS", "-c", _MAIN, *words], env=self.environment)


def both_versions(scratch):
    """The release, and this checkout."""
    folder = scratch / "release"
    folder.mkdir()
    files = subprocess.check_output(["git", "archive", RELEASE, "app", "tracers"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=files, cwd=folder, check=True)
    return Version(folder, scratch / "bytecode"), Version(ROOT, scratch / "bytecode")
