import subprocess
import sys
import zipfile

from tests.support import ROOT


def test_the_wheel_holds_every_file_of_the_product_and_is_pure_python(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True, timeout=120)
    (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    roots = {"app": "", "tracers": "", "sample_traces": "lanescope/sample_traces/"}
    wanted = {
        inside + path.relative_to(ROOT / root).as_posix()
        for root, inside in roots.items()
        for path in (ROOT / root).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    assert {"lanescope/__init__.py", "lanescope/py.typed"} <= wanted
    assert wanted - set(zipfile.ZipFile(wheel).namelist()) == set()
