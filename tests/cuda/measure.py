"""Remakes gpu.npz, which holds what a real GPU gives for kernels/: python -m tests.cuda.measure

It needs nvcc and a GPU of compute capability 8.0 or more. The results in the repository are an
NVIDIA H200's, by nvcc 13.0.
"""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

KERNELS, RESULTS = Path(__file__).parent / "kernels", Path(__file__).parent / "gpu.npz"
NVCC = "nvcc -arch=native -std=c++17 --extended-lambda --expt-relaxed-constexpr"


def run(scratch, source):
    program = Path(scratch, source.stem)
    subprocess.run([*NVCC.split(), source, "-o", program], check=True, timeout=300)
    subprocess.run([program], cwd=scratch, check=True, timeout=60)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        list(pool.map(partial(run, scratch), KERNELS.glob("*.cu")))
        found = {each.stem: np.fromfile(each, np.int64) for each in Path(scratch).glob("*.bin")}
    np.savez_compressed(RESULTS, **dict(sorted(found.items())))
