"""Remakes the samples that need no GPU, or those that are named, by their own `remake` commands."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from lanescope.trace.file import load_trace, save_trace

SAMPLES = Path(__file__).parent.parent / "sample_traces"


def main(names: list[str]) -> None:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for description in sorted(SAMPLES.glob("*.toml")):
        sample = tomllib.loads(description.read_text("utf-8"))
        if description.stem in names if names else not sample["needs_gpu"]:
            print(sample["remake"], flush=True)
            environment = os.environ | {"PATH": path}
            subprocess.run(sample["remake"], shell=True, check=True, cwd=SAMPLES, env=environment)
            trace = description.with_suffix(".lanescope")
            save_trace(load_trace(trace), trace, compress=True)


if __name__ == "__main__":
    main(sys.argv[1:])
