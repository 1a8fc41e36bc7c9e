"""What tests in several folders need."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests import forked

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_traces"


def lanescope(*words, status=0, timeout=120, **options):
    """Runs the real command, and checks its exit status (unless that is None)."""
    words = list(map(str, words))
    if words and words[0] in forked.COMMANDS and options.keys() <= {"cwd"}:
        done = forked.run(words, timeout, **options)
    else:
        command = [sys.executable, "-m", "lanescope.cli", *words]
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stderr
    return done


def lanescope_json(*words, **options):
    return json.loads(lanescope(*words, "--json", **options).stdout)


def shared_file(relative):
    """A file that belongs to another project, and so is kept outside this one."""
    folder = os.environ.get("LANESCOPE_SHARED")
    if not folder or not (Path(folder) / relative).exists():
        pytest.skip(f"{relative} is not in the folder that LANESCOPE_SHARED names")
    return Path(folder) / relative
