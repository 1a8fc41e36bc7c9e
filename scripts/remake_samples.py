"""Remakes the samples that need no GPU, or those that are named, by their own `remake` commands."""

import os
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

from lanescope.files.stripping import without_folders
from lanescope.trace.file import load_trace, save_trace

SAMPLES = Path(__file__).resolve().parent.parent / "sample_traces"


def main(names: list[str]) -> None:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for description in sorted(SAMPLES.glob("*.toml")):
        sample = tomllib.loads(description.read_text("utf-8"))
        if description.stem in names if names else not sample["needs_gpu"]:
            print(sample["remake"], flush=True)
            environment = os.environ | {"PATH": path}
            subprocess.run(sample["remake"], shell=True, check=True, cwd=SAMPLES, env=environment)
            finish(description.with_suffix(".lanescope"))


def finish(path: Path) -> None:
    """Deflates a sample, and leaves its stacks with no folder but those inside this one."""
    trace = load_trace(path)
    names = [without_folders(name.removeprefix(f"{SAMPLES}/")) for name in trace.names]
    save_trace(replace(trace, names=names), path, compress=True)


if __name__ == "__main__":
    main(sys.argv[1:])
