"""Runs a command in a process of its own, forked from one that has imported Lanescope already.

Imports are most of a short command's time. The manual's examples, and any call that sets `env` or
`input`, still start Python afresh.
"""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

COMMANDS = (
    *("check", "diff", "drivers", "dump", "export", "list", "merge", "occupancy", "origin"),
    *("replay", "report", "reproducer", "rerun", "sim", "source", "suite", "values", "versions"),
    "who",
)
_IMPORTED_LATE = ("cli.report_cost", "diagnose.kernel.findings", "diagnose.queues.findings")
_STREAMS = ("stdout", "stderr")
_FIRST_ENVIRONMENT = dict(os.environ)  # before any test changed it


def run(words, timeout, cwd="."):
    """As `subprocess.run` with `capture_output` and `text`."""
    server = _server()
    with TemporaryDirectory() as folder:
        request = [words, str(Path(cwd).absolute()), dict(os.environ), folder, timeout]
        try:
            print(json.dumps(request), file=server.stdin, flush=True)
            status = int(server.stdout.readline())
        except BaseException:  # Its late answer must not be taken for the next one.
            _server.cache_clear()
            raise
        if status == -signal.SIGALRM:
            raise subprocess.TimeoutExpired(words, timeout)
        printed = [Path(folder, name).read_text() for name in _STREAMS]
    return subprocess.CompletedProcess(words, status, *printed)


@cache
def _server():
    """It ends when its input does."""
    server = subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=_FIRST_ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "1"},  # A fork keeps only one thread.
    )
    atexit.register(server.communicate)
    return server


def _serve():
    """Returns in each child, which then ends as the command does."""
    gc.disable()
    for name in (*(f"cli.{each}" for each in COMMANDS), *_IMPORTED_LATE, "sim.core.engine"):
        import_module(f"lanescope.{name}")
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        sys.argv[1:], cwd, environment, folder, timeout = json.loads(line)
        signal.setitimer(signal.ITIMER_REAL, timeout)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(environment)
        for number, path in enumerate([os.devnull, *(Path(folder, name) for name in _STREAMS)]):
            os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
        return
    sys.exit()


if __name__ == "__main__":
    _serve()
    import_module("lanescope.cli.__main__")
