"""A driver in a child process, where a crash or a hang costs only one launch."""

import os
import pickle
import platform
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import numpy as np

from lanescope.capture.drivers import Driver
from lanescope.capture.tracers import choose_driver
from lanescope.evidence import reruns
from lanescope.evidence.saved import SavedEvidence
from lanescope.rerunning.launch import (
    BuildError,
    DeviceFacts,
    DeviceFault,
    DriverError,
    Launch,
    ProbeError,
    Queued,
)
from lanescope.trace.arrays import Bytes
from lanescope.trace.errors import InputError
from lanescope.wording import render

_LEAST_TO_START_S = 60
_POLL_S = 0.2
_KEPT_CHARACTERS = 2000


class Failed(Exception):
    def __init__(self, reason: SavedEvidence) -> None:
        self.reason = reason


class Runs(NamedTuple):
    outputs: list[list[Bytes]]  # the distinct ones, in the order in which they came
    durations_ns: list[int]  # of those that the driver timed
    run_count: int


def is_among(outputs: list[Bytes], seen: list[list[Bytes]]) -> bool:
    return any(all(map(np.array_equal, outputs, each)) for each in seen)


class DriverProcess:
    """`timeout_s` is for each build and each run. `waiting` is called often, and may raise."""

    facts: DeviceFacts

    def __init__(
        self,
        driver: Driver,
        timeout_s: float,
        waiting: Callable[[], object] = lambda: None,
        *,
        device: str = "",
        probing: bool = False,
    ) -> None:
        self.driver, self.timeout_s, self.waiting = driver, timeout_s, waiting
        self._device, self._probing = device, probing
        self._running: ExitStack | None = None

    def __enter__(self) -> Self:
        if platform.system() != "Linux":
            raise InputError("running on a real driver needs Linux")
        try:
            self._start()
        except Failed as failure:
            why = render(failure.reason).message
            raise InputError(f"cannot use the driver {self.driver.name}: {why}") from None
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def run(self, launch: Launch, repeats: int) -> Runs:
        distinct: list[list[Bytes]] = []
        durations_ns = []
        for run in self.each_run(launch, repeats):
            durations_ns.append(run.duration_ns)
            if not is_among(run.outputs, distinct):
                distinct.append(run.outputs)
        return Runs(distinct, [ns for ns in durations_ns if ns is not None], len(durations_ns))

    def each_run(self, work: Launch | list[Queued], repeats: int) -> Iterator[Any]:
        """A `Run` each time, or for launches that run together, a list of them. Take them all.

        Raises `Failed`. The next launch then has a new process, unless only a build failed.
        """
        if not self._running:
            self._start()
        self._printed.truncate(0)
        with suppress(OSError):  # If it has died, that is found next.
            self._socket.sendall(pickle.dumps((work, repeats), pickle.HIGHEST_PROTOCOL))
        for _ in range(self._receive("building", self.timeout_s)):
            yield self._receive("running", self.timeout_s)

    def stop(self) -> None:
        if self._running:
            self._running.close()
        self._running = None

    def _start(self) -> None:
        self._running = stack = ExitStack()
        try:
            scratch = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
            self._printed = stack.enter_context((scratch / "printed").open("a+b", buffering=0))
            self._socket, theirs = map(stack.enter_context, socket.socketpair())
            self._socket.settimeout(max(self.timeout_s, _LEAST_TO_START_S))
            self._answers = stack.enter_context(self._socket.makefile("rb"))
            worker = [sys.executable, "-P", "-m", "lanescope.rerunning.worker"]
            self._child = subprocess.Popen(
                [*worker, self.driver.api, self._device, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._printed,
                stderr=self._printed,
                env=self._environment(scratch),
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            stack.callback(self._kill)
            theirs.close()
            self.facts = self._receive("starting", max(self.timeout_s, _LEAST_TO_START_S))
        except BaseException:
            self.stop()
            raise

    def _environment(self, scratch: Path) -> dict[str, str]:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PYOPENCL_")}
        environment |= {"PYOPENCL_NO_CACHE": "1", "PYTHONWARNINGS": "ignore"}
        environment.setdefault("OPENBLAS_NUM_THREADS", "1")
        if self._probing:  # NVIDIA's driver gives a kernel's registers only as it compiles it.
            environment["CUDA_CACHE_DISABLE"] = "1"
        choose_driver(environment, self.driver, scratch / "vendors")
        return environment

    def _kill(self) -> None:
        """With any compiler that the driver has started."""
        with suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()

    def _receive(self, stage: str, timeout_s: float) -> Any:
        deadline = time.monotonic() + timeout_s
        try:
            while not select.select([self._socket], [], [], min(_POLL_S, timeout_s))[0]:
                self.waiting()
                if time.monotonic() > deadline:
                    raise TimeoutError
            answer = pickle.load(self._answers)
            self._socket.sendall(b".")
        except TimeoutError:
            reason: SavedEvidence = reruns.Hung(stage, timeout_s)
        except (OSError, EOFError, pickle.UnpicklingError):
            reason = self._crash(stage)
        else:
            if isinstance(answer, BuildError):
                raise Failed(reruns.BuildFailed(str(answer)[:_KEPT_CHARACTERS]))
            if isinstance(answer, ProbeError):
                raise Failed(reruns.CannotProbe(str(answer)))
            if not isinstance(answer, DriverError):
                return answer
            reason = reruns.DriverRefused(str(answer))
            if isinstance(answer, DeviceFault):
                reason = reruns.Crashed(stage, str(answer), on_device=True)
        self.stop()
        raise Failed(reason)

    def _crash(self, stage: str) -> reruns.Crashed:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        status = self._child.returncode or 0
        self._printed.seek(max(self._printed.seek(0, os.SEEK_END) - _KEPT_CHARACTERS, 0))
        last = self._printed.read().decode(errors="replace").strip().splitlines()[-3:]
        ending = signal.strsignal(-status) if status < 0 else None
        return reruns.Crashed(stage, ending or f"exit status {status}", tuple(last))
