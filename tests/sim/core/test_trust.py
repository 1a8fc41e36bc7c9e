"""The core under the sanitizers, and on damaged programs. LANESCOPE_DAMAGE=200000 tries more."""

import ast
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from lanescope.sim.core.encoding import encoded
from lanescope.sim.core.running import Core
from lanescope.trace.errors import InputError
from tests.sim.core.kernels import SOUND, work_with
from tests.support import ROOT

TRIES = int(os.environ.get("LANESCOPE_DAMAGE", 3000))


def sanitized(sanitizers, library, *words):
    preload = subprocess.check_output(["gcc", f"-print-file-name={library}"], text=True, timeout=60)
    environment = os.environ | {
        "CC": "gcc",
        "LANESCOPE_CORE_CFLAGS": f"-Og -fsanitize={sanitizers} -fno-sanitize-recover=all",
        "LD_PRELOAD": preload.strip(),
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    # The thread sanitizer cannot work among addresses as random as recent kernels make them.
    command = ["setarch", "-R", sys.executable, "-m", "tests.sim.core.damage", *words]
    done = subprocess.run(
        command,
        env=environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=170 + TRIES / 100,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr[:4000]
    return done.stdout


@pytest.mark.timeout(180 + TRIES / 100)
def test_no_program_leads_the_core_astray():
    ends = ast.literal_eval(
        sanitized("address,undefined,float-cast-overflow", "libasan.so", str(TRIES))
    )
    assert min(ends["REFUSED"], ends["DONE"]) > TRIES / 5


def test_threads_share_nothing():
    assert set(sanitized("thread", "libtsan.so", "threads").split()) == {"True", "False"}


def test_the_validator_names_what_is_wrong():
    work = work_with(SOUND["a sum"])
    code = encoded(work.program)
    with pytest.raises(InputError, match="k cannot be run: a branch leads nowhere"):
        Core(work, code=replace(code, ways=code.ways + 1000))
    work.memory[0].data = work.memory[0].data[:8]
    with pytest.raises(InputError, match="the contents of b0 are not of its size"):
        Core(work)


def test_without_a_compiler_numpy_does_the_same_job(tmp_path):
    (tmp_path / "cc").write_text("#!/bin/sh\necho 'error: out of order' >&2; exit 1\n")
    (tmp_path / "cc").chmod(0o755)
    broken = os.environ | {"CC": str(tmp_path / "cc"), "XDG_CACHE_HOME": str(tmp_path)}

    def output(environment, *words):
        command = [sys.executable, "-m", "lanescope.cli", *words]
        return subprocess.check_output(command, env=environment, text=True, timeout=120)

    reports = []
    for environment in (broken, os.environ):
        launch, trace = ROOT / "tests/benchmarks/kernels/reduce.sim", tmp_path / "a.lanescope"
        output(environment, "sim", launch, "--schedule", "by-group", "-o", trace)
        reports.append(output(environment, "report", "--json", trace))
    assert reports[0] == reports[1]
    assert "out of order" in " ".join(output(broken, "doctor").split())
