"""Runs a compiler's programs, and reads their logs."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Timer

from lanescope.trace.errors import InputError
from lanescope.wording.units import size

Finished = subprocess.CompletedProcess[bytes]

TIMEOUT_S = 120
# A few lines of macros can expand without end. Only Linux can set these for another process.
MEMORY_BYTES, OUTPUT_BYTES = 4 << 30, 256 << 20
_OUT_OF_MEMORY = re.compile(rb"(?m)^LLVM ERROR: out of memory|^terminate .*bad_alloc")


@contextmanager
def started(command: Sequence[str], folder: Path | None) -> Iterator[Callable[[bytes], Finished]]:
    """Starts a tool, and gives the function that hands it its input and waits for it."""
    name = Path(command[0]).name

    def finish(given: bytes) -> Finished:
        # Python's own timeout polls, and may notice the end 50 ms late.
        deadline, timer = time.monotonic() + TIMEOUT_S, Timer(TIMEOUT_S, process.kill)
        timer.daemon = True
        timer.start()
        try:
            process.communicate(given)
        finally:
            timer.cancel()
        if time.monotonic() >= deadline:
            raise InputError(f"{name} did not finish in {TIMEOUT_S} s")
        if any(each.seek(0, os.SEEK_END) >= OUTPUT_BYTES for each in (output, log)):
            raise InputError(f"{name} wrote more than {size(OUTPUT_BYTES)}")
        output.seek(0)
        log.seek(0)
        done = subprocess.CompletedProcess(command, process.returncode, output.read(), log.read())
        if done.returncode and _OUT_OF_MEMORY.search(done.stderr):
            raise InputError(f"{name} ran out of memory; it may have {size(MEMORY_BYTES)}")
        return done

    with ExitStack() as stack:
        try:
            output, log = (stack.enter_context(TemporaryFile()) for _ in range(2))
            process = stack.enter_context(
                subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=output, stderr=log, cwd=folder
                )
            )
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
        stack.callback(process.kill)
        _limit(process.pid)
        yield finish


def _limit(pid: int) -> None:
    if sys.platform == "linux":
        import resource

        limits = {resource.RLIMIT_AS: MEMORY_BYTES, resource.RLIMIT_FSIZE: OUTPUT_BYTES}
        for kind, most in (limits | {resource.RLIMIT_CORE: 0}).items():
            with suppress(OSError):  # It has ended.
                if not 0 <= resource.prlimit(pid, kind)[0] <= most:
                    resource.prlimit(pid, kind, (most, most))


def run(command: Sequence[str], given: bytes = b"", folder: Path | None = None) -> Finished:
    with started(command, folder) as finish:
        return finish(given)


def errors_in(log: bytes) -> str:
    """The start of a compiler's log, from its first error."""
    lines = log.decode(errors="replace").strip().splitlines()
    first = next((at for at, line in enumerate(lines) if "error" in line.lower()), 0)
    return "\n".join(line[:200] for line in lines[first : first + 16])
