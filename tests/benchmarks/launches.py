"""Commands on a recording of many small captured launches, in CPU time beside the first release.

python -m tests.benchmarks.launches [--launches COUNT]

Each version records the program on PoCL, and then works on its own files.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks._tables import print_table
from tests.benchmarks._versions import both_versions

SOURCE = Path(__file__).parent / "programs" / "diffusion.c"


def measure(version, program, launches, repeats):
    captured, replayed = (program.with_name(f"{name}.lanescope") for name in ("run", "lanes"))
    commands = {
        "replay": ["replay", captured, "-o", replayed],
        "report": ["report", replayed],
        "origin": ["origin", replayed, "to[7]"],
        "who": ["who", replayed, "to[7]"],
    }
    for count, times in ((2, 1), (launches, repeats)):  # The first leaves its bytecode.
        rounds = str(count // 2)
        version(
            "record", "--driver", "pocl", "--capture", "*", "-o", captured, "--", program, rounds
        )
        seconds = {
            name: median(version(*words).seconds for _ in range(times))
            for name, words in commands.items()
        }
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "diffusion")
        subprocess.run(["cc", "-O2", SOURCE, "-lOpenCL", "-o", program], check=True, timeout=60)
        theirs, ours = (
            measure(version, program, args.launches, args.repeats)
            for version in both_versions(Path(folder))
        )
    print_table(
        [f"On {args.launches:,} launches", "Time", "Against the release"],
        ([f"`{name}`", f"{s:.2f} s", f"{theirs[name] / s:.1f}×"] for name, s in ours.items()),
    )


if __name__ == "__main__":
    main()
