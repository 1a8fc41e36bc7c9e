"""The child process that loads a driver. It is given an API, a device and a socket to its parent.

It sends its `DeviceFacts`. For each launch and number of repeats that it is sent, it answers with
the number of runs that it will make, and then each `Run`; for a list of `Queued`, each is a list.
Any answer may be a `DriverError`.
"""

import ctypes
import pickle
import resource
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any

from lanescope.rerunning.launch import LEVEL_ZERO, Device, DriverError, Launch, Queued
from lanescope.trace.errors import InputError

_SET_PARENT_DEATH_SIGNAL = 1


def _open(api: str, wanted: str) -> Device:
    if api == LEVEL_ZERO:
        from lanescope.rerunning.level_zero import LevelZeroDevice

        return LevelZeroDevice(wanted)
    from lanescope.rerunning.probes.nvidia import ProbingDevice

    return ProbingDevice(wanted)


def _run(
    device: Any, work: Launch | list[Queued], repeats: int, send: Callable[[object], None]
) -> None:
    try:
        kernel = device.build(work) if isinstance(work, Launch) else device.build_together(work)
        send(runs := 1 if kernel.keeps_state else repeats)
        for _ in range(runs):
            send(kernel.run())
    except DriverError as error:
        send(error)
    except InputError as error:  # The API has no such image or sampler.
        send(DriverError(str(error)))


def main(api: str, wanted: str, descriptor: str) -> None:
    # A kernel that hangs must not outlive a parent that was killed, nor a crash leave a core.
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    parent = socket.socket(fileno=int(descriptor))
    parent.set_inheritable(False)
    requests = parent.makefile("rb")

    def send(answer: object) -> None:
        parent.sendall(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
        requests.read(1)  # The parent has taken it.

    try:
        device = _open(api, wanted)
    except DriverError as error:
        send(error)
        return
    send(device.facts)
    while requests.peek(1):
        work, repeats = pickle.load(requests)
        _run(device, work, repeats, send)


if __name__ == "__main__":
    main(*sys.argv[1:])
