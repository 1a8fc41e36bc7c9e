"""Lets the recorder outlive the signals that end its program, so that it can save the trace."""

import os
import signal
import subprocess
from contextlib import suppress

from lanescope.capture.recording import Recording

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")  # Windows must import this.


def wait_passing_signals(recording: Recording) -> int:
    """Waits for the program, which gets each signal once, whether that was sent to the recorder
    alone or, as Ctrl-C is, to the whole group. A bystander in the group shows which, by dying.

    The handlers stay afterwards: a second Ctrl-C often follows the first.
    """
    bystander = _start_bystander()
    program = recording.process

    def pass_on(number: int, _: object) -> None:
        nonlocal bystander
        if program.returncode is not None:
            return
        with suppress(subprocess.TimeoutExpired, ProcessLookupError):
            bystander.wait(0.05)
            bystander.communicate()
            bystander = _start_bystander()
            if os.getpgid(program.pid) == os.getpgrp():
                return
        recording.send_signal(number)

    for number in (signal.Signals[name] for name in _PASSED_ON):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    signal.signal(signal.SIGQUIT, lambda *_: None)  # the terminal sends it to the program too
    program.wait()
    bystander.communicate()
    return recording.status or 0


def _start_bystander() -> subprocess.Popen[bytes]:
    """It ends when its input closes, so it never outlives the recorder."""
    return subprocess.Popen(["/bin/sh", "-c", "read line"], stdin=subprocess.PIPE)
