"""Runs a compiler's programs, and reads their logs."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lanescope.trace.errors import InputError

Finished = subprocess.CompletedProcess[bytes]

TIMEOUT_S = 120


@contextmanager
def started(command: Sequence[str], folder: Path | None) -> Iterator[Callable[[bytes], Finished]]:
    """Starts a tool, and gives the function that hands it its input and waits for it."""
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder)
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None

    def finish(given: bytes) -> Finished:
        try:
            output, log = process.communicate(given, TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise InputError(f"{Path(command[0]).name} did not finish in {TIMEOUT_S} s") from None
        return subprocess.CompletedProcess(command, process.returncode, output, log)

    with process:
        try:
            yield finish
        finally:
            process.kill()


def run(command: Sequence[str], given: bytes = b"", folder: Path | None = None) -> Finished:
    with started(command, folder) as finish:
        return finish(given)


def errors_in(log: bytes) -> str:
    """The start of a compiler's log, from its first error."""
    lines = log.decode(errors="replace").strip().splitlines()
    first = next((at for at, line in enumerate(lines) if "error" in line.lower()), 0)
    return "\n".join(line[:200] for line in lines[first : first + 16])
