"""Makes kernels.ptx again, on NVIDIA's driver: `python -m tests.rerunning.ptx.remake`."""

from pathlib import Path

import pyopencl as cl

if __name__ == "__main__":
    source = Path(__file__).with_name("kernels.cl")
    platform = next(each for each in cl.get_platforms() if "NVIDIA" in each.name)
    program = cl.Program(cl.Context(platform.get_devices()[:1]), source.read_text())
    text = program.build("-nv-line-info", cache_dir=False).binaries[0].rstrip(b"\0").decode()
    source.with_suffix(".ptx").write_text(text.replace(f"{Path.cwd()}/", ""))
