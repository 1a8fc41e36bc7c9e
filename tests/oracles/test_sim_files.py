"""`lanescope sim` prints what oclgrind-kernel prints, to the byte."""

import shutil
import subprocess

import pytest

from tests.support import ROOT, lanescope

FORMATS = """\
kernel void formats(global char *c, global ushort *h, global long *l, global float2 *f,
                    global double *d, global int *x) {
  int i = get_global_id(0);
  c[i] *= 3; h[i] -= 2; l[i] <<= 40; f[i] /= i; d[i] *= 1e-7; x[i] = ~x[i];
}
"""
SMALL = {
    "vecadd": "200 1 1\n40 1 1\n<size=800 range=0:1:199>\n<size=800 fill=0.1>\n"
    "<size=800 fill=0 dump>\n<size=4> 190",
    "matmul": "32 32 1\n16 16 1\n<size=4096 range=0:1:1023>\n<size=4096 fill=0.5>\n"
    "<size=4096 fill=0 dump>\n<size=4> 32",
    "reduce": "512 1 1\n128 1 1\n<size=2048 range=0:1:511>\n<size=16 fill=0 dump>\n<size=512>",
    "collatz": "128 1 1\n64 1 1\n<size=512 fill=0 dump>",
    "copy1": "1 1 1\n1 1 1\n<size=200 range=0:1:199>\n<size=200 fill=0 dump>\n<size=4> 150",
    "formats": "2 1 1\n1 1 1\n<size=2 dump> -5 100\n<size=4 hex dump> 1 abc\n"
    "<size=16 range=-1:3:2 dump>\n<size=16 dump> -1 1e30 1234567.8 0.00001\n"
    "<size=16 fill=2.5 dump>\n<size=8 hex fill=7 dump>",
}


@pytest.mark.parametrize("name", SMALL)
def test_the_dump_equals_oclgrinds(name, tmp_path):
    shutil.copytree(ROOT / "tests/benchmarks/kernels", tmp_path, dirs_exist_ok=True)
    (tmp_path / "formats.cl").write_text(FORMATS)
    (tmp_path / "small.sim").write_text(f"{name}.cl\n{name}\n{SMALL[name]}\n")
    theirs = subprocess.check_output(
        ["oclgrind-kernel", "small.sim"], cwd=tmp_path, text=True, timeout=60
    )
    assert "[1] = " in theirs
    assert lanescope("sim", tmp_path / "small.sim", "-o", tmp_path / "out").stdout == theirs
