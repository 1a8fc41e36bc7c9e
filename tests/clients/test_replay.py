"""Kernels that we did not write are recorded on PoCL, replayed, and match their device."""

import os
from pathlib import Path

import pytest

from tests.support import lanescope, lanescope_json

CLIENTS = Path(os.environ.get("LANESCOPE_CLIENTS", "")).absolute()
pytestmark = pytest.mark.skipif(
    not os.environ.get("LANESCOPE_CLIENTS"), reason="needs `make test-clients`"
)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("client", ["pyopencl", "opencv"])
def test_every_dispatch_matches_its_device(client, tmp_path):
    script = Path(__file__).parent / "programs" / f"replayed_{client}.py"
    settings = {
        "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
        "OPENCV_OPENCL_DEVICE": ":CPU:",
    }
    record = ["record", "-o", tmp_path / "run", "--capture", "*", "--"]
    lanescope(*record, CLIENTS / "venv/bin/python", script, env=os.environ | settings, timeout=400)
    rows = lanescope_json("replay", tmp_path / "run", "-o", tmp_path / "lanes", timeout=400)
    assert len({row["kernel"] for row in rows}) >= 6
    assert [row for row in rows if row["verdict"] not in ("identical", "within tolerance")] == []
