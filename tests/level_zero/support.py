"""Builds the Level Zero test programs, and runs them on the test driver, traced or not."""

import hashlib
import io
import json
import os
import re
import subprocess
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import SkipTest, mock

import numpy as np

from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import Recording
from lanescope.cli.main import main
from lanescope.spirv.compilers import compile_opencl
from lanescope.trace.api_trace import CommandFlag, CommandKind
from lanescope.trace.file import load_trace
from lanescope.trace.model import Trace

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
WITH_DRIVER = HERE / "with-driver"
PROGRAMS = HERE / "programs"
SOURCES = ROOT / "sample_traces" / "sources"
TRACER = ROOT / "tracers" / "lanescope" / "capture" / "level_zero"
BUILT = ROOT / "build" / "level-zero-programs"
STRICT = ["-Wall", "-Wextra", "-Werror"]
TIMEOUT_S = 120

ORDINARY = [
    "pipeline",
    "shapes",
    "repeat",
    "pile-up",
    "reset-first",
    "immediate",
    "later-fence",
    "synchronous",
    "wait-first",
    "indirect",
    "cooperative",
    "own-timing",
    "copy-engine",
    "native",
    "halves",
    "no-value",
    "virtual-memory",
]
NEWEST = [
    "in-order",
    "counters",
    "counters-in-list",
    "polled",
    "profiled",
    "intel-calls",
    "offloaded",
    "launches",
    "nested",
    "graph",
]


def built(name, inputs, make):
    """Made once for each content of the inputs, even when several processes ask at once."""
    key = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()[:16]
    target = BUILT / key / name
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(f".{os.getpid()}")
        make(partial)
        partial.replace(target)
    return target


@cache
def has_headers():
    command = ["cc", "-E", "-include", "level_zero/ze_api.h", "-x", "c", os.devnull]
    return not subprocess.run(command, capture_output=True, timeout=TIMEOUT_S).returncode


@cache
def program(source, *flags):
    if not has_headers():
        raise SkipTest("Level Zero's headers are not installed")
    headers = [PROGRAMS / "scenario.h", SOURCES / "level_zero.h", TRACER / "newer.h"]
    compiler = ["cc", "-std=gnu2x", "-D_GNU_SOURCE", "-g", *STRICT, f"-I{SOURCES}", f"-I{TRACER}"]

    def make(path):
        command = [*compiler, *flags, source, "-o", path, "-lze_loader", "-ldl", "-pthread"]
        subprocess.run(command, check=True, timeout=TIMEOUT_S)

    return built(re.sub(r"\W+", "-", source.stem + "".join(flags)), [source, *headers], make)


@cache
def module(source, options=""):
    def make(path):
        if source.suffix == ".spvasm":
            command = ["spirv-as", "--target-env", "spv1.0", source, "-o", path]
            subprocess.run(command, check=True, timeout=TIMEOUT_S)
        else:
            path.write_bytes(compile_opencl(source.read_text(), source.name, options))

    return built(f"{source.stem}.spv", [source], make)


def scenario(name, number=5, flags=()):
    """The command that runs one of the scenarios in programs/."""
    file = "newest" if name in NEWEST else "ordinary" if name in ORDINARY else "awkward"
    kernels = "kernels.cl"
    if name == "specialised":
        file, kernels = "ordinary", "specialised.spvasm"
    return [program(PROGRAMS / f"{file}.c", *flags), module(PROGRAMS / kernels), name, str(number)]


def with_modules(name, *sources, number=0, options="", flags=()):
    """The command that runs one of the scenarios in modules.c, which take one module or two."""
    first, *others = (module(PROGRAMS / source, options) for source in sources)
    return [program(PROGRAMS / "modules.c", *flags), first, name, str(number), *others]


def with_images(name, number=0, flags=()):
    """The command that runs one of the scenarios in images.c, on the OpenCL tests' kernels."""
    kernels = module(ROOT / "tests/capture/programs/images.cl")
    return [program(PROGRAMS / "images.c", *flags), kernels, name, str(number)]


def engines(form):
    return [program(SOURCES / "engines.c"), module(SOURCES / "engines.cl"), form]


@cache
def on_test_driver():
    """The variable that `with-driver` sets; asking once spares each run the script."""
    asking = [WITH_DRIVER, "printenv", "ZE_ENABLE_ALT_DRIVERS"]
    done = subprocess.run(asking, stdout=subprocess.PIPE, text=True, check=True, timeout=TIMEOUT_S)
    return {"ZE_ENABLE_ALT_DRIVERS": done.stdout.strip()}


@dataclass
class Run:
    status: int
    output: str  # stdout and stderr together
    log: list[dict]  # the test driver's own
    path: Path | None = None
    trace: Trace | None = None

    @property
    def kernels_run(self):
        return sum(map(int, re.findall(r"^kernels: (\d+)$", self.output, re.M)))

    def logged(self, *ops):
        return [line for line in self.log if line["op"] in ops]

    def rows(self, *kinds):
        """Commands of some kinds, by start time."""
        rows = np.flatnonzero(np.isin(self.trace.commands.kind, kinds))
        return rows[np.argsort(self.trace.commands.start_ns[rows], kind="stable")]

    @property
    def most_kept(self):
        """The peak of the allocations that copies of timestamps made the driver keep."""
        return max((line["count"] for line in self.logged("kept")), default=0)

    @property
    def kernels(self):
        return self.rows(CommandKind.KERNEL)

    def names(self, rows):
        return [self.trace.name(name) for name in self.trace.commands.name[rows]]

    def flagged(self, flag: CommandFlag):
        return np.flatnonzero(self.trace.commands.has(flag)).tolist()

    @property
    def problems(self):
        return {problem.message: problem.count for problem in self.trace.problems}


@contextmanager
def _environment(folder, driver, variables):
    """Gives a list, which holds the test driver's log afterwards."""
    path, log = folder / f"driver-{os.urandom(4).hex()}.jsonl", []
    chosen = {"ZE_TEST_LOG": path, **(on_test_driver() if driver is None else driver), **variables}
    with mock.patch.dict(os.environ, {name: str(value) for name, value in chosen.items()}):
        yield log
    if path.exists():
        log += map(json.loads, path.read_text().splitlines())


def run(command, folder, status=0, driver=None, **variables):
    """Untraced. `driver` holds the variables that choose another than the test driver."""
    with _environment(folder, driver, variables) as log:
        done = subprocess.run(
            list(map(str, command)),
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TIMEOUT_S,
        )
    assert status is None or done.returncode == status, done.stdout
    return Run(done.returncode, done.stdout, log)


def record(command, folder, options=None, status=0, driver=None, **variables):
    """`options` are those of RecordOptions."""
    path = folder / f"{os.urandom(4).hex()}.lanescope"
    words = list(map(str, command))
    with _environment(folder, driver, variables) as log:
        chosen = RecordOptions(words, path, directory=folder, timeout_s=TIMEOUT_S, **options or {})
        recording = Recording(chosen, piped=True)
        output = b"".join(iter(recording.read_output, None))
        recording.finish()
    if recording.timed_out:
        raise subprocess.TimeoutExpired(words, TIMEOUT_S)
    assert status is None or recording.status == status, output.decode()
    return Run(recording.status, output.decode(), log, path, load_trace(path))


def ask(*words):
    """A command's JSON, if it prints any. It runs in this process, which spares its start-up."""
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as stream:
        assert main(list(map(str, words))) == 0
    return json.loads(stream.buffer.getvalue()) if "--json" in words else None


def assert_kernels_match_the_drivers_log(done, tick_ns=1e9 / 19.2e6, bits=32):
    """Each kernel that the driver ran is there once, on its engine, with its exact duration."""
    truth = sorted(done.logged("kernel"), key=lambda line: line["start_ns"])
    commands, rows = done.trace.commands, done.kernels
    assert len(rows) == len(truth) > 0
    assert commands.timed()[rows].all()
    queues = [done.trace.queues[queue] for queue in commands.queue[rows]]
    durations = commands.end_ns[rows] - commands.start_ns[rows]
    errors = [done.trace.devices[queue.device].clock_error_ns for queue in queues]
    for engine in {(line["pid"], line["ordinal"], line["index"]) for line in truth}:
        own = [line for line in truth if (line["pid"], line["ordinal"], line["index"]) == engine]
        mine = [(q.process, q.engine_ordinal, q.engine_index) == engine for q in queues]
        ticks = np.array([(line["end_ticks"] - line["start_ticks"]) % 2**bits for line in own])
        assert np.abs(durations[mine] - ticks * tick_ns).max() <= 1
        late = commands.start_ns[rows][mine] - [line["start_ns"] for line in own]
        assert np.ptp(late) <= 2 * max(errors) + 100_000
