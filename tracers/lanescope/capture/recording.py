"""Runs a program under the tracers, and turns what they logged into a trace."""

import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lanescope.capture import library_caches
from lanescope.capture.description import describe_run, explain_gaps, name_abrupt_children
from lanescope.capture.device_compiler import DeviceCompilers
from lanescope.capture.drivers import find_driver
from lanescope.capture.options import RecordOptions, capture_environment
from lanescope.capture.reader.folder import read_logs
from lanescope.capture.tracers import add_tracers, choose_driver
from lanescope.evidence.problems import BlobNotWritten, LogFull, TimedOut
from lanescope.trace.api_trace import Problem
from lanescope.trace.errors import InputError
from lanescope.trace.file import save_trace
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress

_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGKILL")  # by name, so that Windows can import this
_GRACE_S = 2  # between those, at a timeout


class LogsKept(InputError):
    """A run could not be saved. The message says where its logs are."""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """For traces that nobody asked to keep. It stays if the user is told that logs are in it."""
    folder = Path(tempfile.mkdtemp(prefix="lanescope-"))
    with ExitStack() as removal:
        removal.callback(shutil.rmtree, folder, ignore_errors=True)
        try:
            yield folder
        except LogsKept:
            removal.pop_all()
            raise


class Recording:
    """A program that is running, or has run, under the tracers. Making one starts it.

    That can take seconds the first time, while the tracers compile. With `piped`, the program
    gets no input, and its output comes from `read_output`. With that or a timeout, it has a
    session of its own, so that signals reach its children too.
    """

    def __init__(
        self, options: RecordOptions, *, piped: bool = False, stdout: int | None = None
    ) -> None:
        if sys.platform != "linux":
            raise InputError("recording needs Linux; traces open on any system")
        if not options.command or not options.command[0]:
            raise InputError("name the program to record")
        if options.directory and not Path(options.directory).is_dir():
            raise InputError(f"the working directory {options.directory} does not exist")
        if options.timeout_s is not None and not options.timeout_s > 0:
            raise InputError("the timeout must be more than 0 seconds")
        self.options = options
        self.output = Path(options.output)  # where `finish` saves the trace
        self.timed_out = False
        self._piped, self._stdout = piped, stdout
        self._own_session = piped or options.timeout_s is not None
        self._stops = 0
        self._environment = _own_environment() | capture_environment(options)
        driver = find_driver(options.driver) if options.driver else None
        self.logs = _make_log_folder(self.output)
        self._environment["LANESCOPE_LOG_DIR"] = str(self.logs)
        with ExitStack() as unless_started:
            unless_started.callback(shutil.rmtree, self.logs, ignore_errors=True)
            try:
                self._missing_apis = add_tracers(self._environment, self._program(), self.logs)
                if options.capture:
                    library_caches.switch_off(self._environment, self.logs)
                    # SYCL would cut its allocations from slabs, and a snapshot of a slab shows
                    # other commands' work, and no allocation's bounds.
                    self._environment.setdefault("UR_L0_DISABLE_USM_ALLOCATOR", "1")
                if driver:
                    choose_driver(self._environment, driver, self.logs / "vendors")
                self.process = self._start()
            except (OSError, ValueError) as error:
                raise InputError(_why_not_started(options.command[0], error)) from None
            unless_started.pop_all()
        if options.timeout_s is not None:
            threading.Thread(target=self._keep_time, args=[options.timeout_s], daemon=True).start()

    def _program(self) -> str:
        name = self.options.command[0]
        if "/" in name:
            return str(Path(self.options.directory or ".", name).absolute())
        return shutil.which(name) or ""

    def _start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self.options.command,
            cwd=self.options.directory,
            env=self._environment,
            stdin=subprocess.DEVNULL if self._piped else None,
            stdout=subprocess.PIPE if self._piped else self._stdout,
            stderr=subprocess.STDOUT if self._piped else None,
            start_new_session=self._own_session,
            close_fds=self._piped,  # MPI launchers and make hand descriptors down
        )

    def _keep_time(self, wait_s: float) -> None:
        while not self._ends_within(wait_s):
            self.timed_out = True
            self.stop()
            wait_s = _GRACE_S

    def _ends_within(self, seconds: float) -> bool:
        try:
            self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            return False
        return True

    @property
    def status(self) -> int | None:
        """The exit status as a shell gives it, or None while the program runs."""
        code = self.process.poll()
        return code if code is None or code >= 0 else 128 - code

    def read_output(self, timeout_s: float = 0.1) -> bytes | None:
        """What the program has printed since the last call; None once it has ended and no more is
        there. A piped program stalls unless this is called."""
        ended, pipe = self.status is not None, self.process.stdout
        if pipe and not pipe.closed:
            if not select.select([pipe], [], [], 0 if ended else timeout_s)[0]:
                return None if ended else b""
            if chunk := os.read(pipe.fileno(), 1 << 16):
                return chunk
            pipe.close()
        self._ends_within(timeout_s)
        return None if ended else b""

    def send_signal(self, number: int) -> None:
        if self.status is None:
            with suppress(ProcessLookupError):
                (os.killpg if self._own_session else os.kill)(self.process.pid, number)

    def stop(self) -> None:
        """Interrupts the program as Ctrl-C does. A second call terminates it; a third kills it."""
        self._stops += 1
        self.send_signal(signal.Signals[_STOP_SIGNALS[min(self._stops, len(_STOP_SIGNALS)) - 1]])

    def discard(self) -> None:
        """Kills the program, and leaves nothing behind."""
        self.send_signal(signal.SIGKILL)
        self._wait()
        shutil.rmtree(self.logs, ignore_errors=True)

    def finish(self, progress: Progress = ignore_progress) -> Trace:
        """Waits for the program, and saves its trace. If that fails, the logs are kept.

        A run that fails before it submits anything is saved beside an earlier trace, not over it.
        """
        self._wait()
        if self._own_session and self._stops:  # Its children may have ignored what ended it.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        try:
            trace = read_logs(self.logs, progress, DeviceCompilers(_own_environment()))
        except OSError as error:  # Reading them starts compilers.
            raise LogsKept(
                f"cannot write a temporary file: {error.strerror}. Set TMPDIR to a folder with "
                f"room. {_how_to_merge(self.logs)} It will say if any of the run was lost."
            ) from None
        describe_run(trace, self.options, self.logs, self.status)
        explain_gaps(trace, self.options, self.logs, self.process.returncode, self._missing_apis)
        name_abrupt_children(trace, self.logs, self.process.pid)
        if self.timed_out and self.options.timeout_s is not None:
            trace.problems.append(Problem.of(TimedOut(self.options.timeout_s)))
        holds_earlier = self.output.is_file() and self.output.stat().st_size > 0
        if self.status and not len(trace.commands) and holds_earlier:
            self.output = self.output.with_stem(f"{self.output.stem}-failed")
        try:
            save_trace(trace, self.output, compress=self.options.compress)
        except InputError as error:
            raise LogsKept(f"{error}. {_what_is_left(trace, self.logs)}") from None
        shutil.rmtree(self.logs, ignore_errors=True)
        return trace

    def _wait(self) -> None:
        while self._piped and self.read_output() is not None:
            pass
        self.process.wait()
        if self.process.stdout:
            self.process.stdout.close()


def _what_is_left(trace: Trace, logs: Path) -> str:
    if not trace.made_by:
        return "Nothing was logged either, so record again."
    if any(each.is_of(LogFull, BlobNotWritten) for each in trace.problems):
        return f"Some of the run could not be logged either, and is lost. {_how_to_merge(logs)}"
    return _how_to_merge(logs)


def _how_to_merge(logs: Path) -> str:
    return f"The logs are kept: lanescope merge {logs} -o OUT makes a trace of them."


def _own_environment() -> dict[str, str]:
    """Without the locale that Python sets for itself where it was started with none."""
    environment = dict(os.environ)
    with suppress(OSError):
        given = b"\0" + Path("/proc/self/environ").read_bytes()
        if environment.get("LC_CTYPE") == "C.UTF-8" and b"\0LC_CTYPE=" not in given:
            del environment["LC_CTYPE"]
    return environment


def _make_log_folder(output: Path) -> Path:
    """Beside the trace, where ranks on other hosts can reach it, and a user can find it if the
    recorder itself is killed. This also shows, before a long run, that the trace can be written."""
    try:
        if output.is_dir():
            raise InputError(f"cannot write {output}: it is a folder")
        is_device = output.exists() and not output.is_file()
        parent = None if is_device else output.absolute().parent
        return Path(tempfile.mkdtemp(prefix=f"{output.name[:100]}.logs-", dir=parent))
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None


def _why_not_started(program: str, error: OSError | ValueError) -> str:
    reason = error.strerror if isinstance(error, OSError) else str(error)
    if isinstance(error, FileNotFoundError) and "/" not in program and Path(program).is_file():
        reason = f"it is not on the PATH; write ./{program}"
    return f"cannot run {program}: {reason}"
