"""The child process that loads a driver. Its arguments are an API, and a socket to its parent.

It sends its `DeviceFacts`. For each launch and number of repeats that it is sent, it answers with
the number of runs that it will make, and then each `Run`. Any answer may be a `DriverError`.
"""

import ctypes
import pickle
import resource
import signal
import socket
import sys
from collections.abc import Callable

from lanescope.rerunning.launch import LEVEL_ZERO, Device, DriverError, Launch

_SET_PARENT_DEATH_SIGNAL = 1


def _open(api: str) -> Device:
    if api == LEVEL_ZERO:
        from lanescope.rerunning.level_zero import LevelZeroDevice

        return LevelZeroDevice()
    from lanescope.rerunning.opencl import OpenCLDevice

    return OpenCLDevice()


def _run(device: Device, launch: Launch, repeats: int, send: Callable[[object], None]) -> None:
    try:
        kernel = device.build(launch)
        send(runs := 1 if kernel.keeps_state else repeats)
        for _ in range(runs):
            send(kernel.run())
    except DriverError as error:
        send(error)


def main(api: str, descriptor: str) -> None:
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
        device = _open(api)
    except DriverError as error:
        send(error)
        return
    send(device.facts)
    while requests.peek(1):
        launch, repeats = pickle.load(requests)
        _run(device, launch, repeats, send)


if __name__ == "__main__":
    main(*sys.argv[1:])
