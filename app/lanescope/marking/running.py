"""Marks submissions in worker processes, each under limits of time and memory."""

import multiprocessing
import os
import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

import psutil

from lanescope.evidence import Evidence, marks
from lanescope.marking.binding import check_is_plain_file
from lanescope.marking.markers import marker_for
from lanescope.marking.model import MarkOptions, Result
from lanescope.trace.errors import InputError
from lanescope.trace.progress import Progress, ignore_progress

_POLL_S = 0.05


def mark_all(
    task: Path,
    submissions: Sequence[Path],
    options: MarkOptions,
    progress: Progress = ignore_progress,
) -> list[Result]:
    """In the order of the submissions. Raises InputError if the task is at fault."""
    waiting, results = list(enumerate(submissions))[::-1], dict[int, Result]()
    with ExitStack() as stack:
        count = min(options.jobs or os.cpu_count() or 1, len(submissions))
        workers = [_Worker(task, options) for _ in range(count)]
        for worker in workers:
            stack.callback(worker.stop)
        while len(results) < len(submissions):
            for worker in workers:
                if done := worker.poll():
                    results[done[0]] = done[1]
                if waiting:
                    worker.offer(waiting)
            progress(len(results) / len(submissions))
            wait([each.pipe for each in workers if each.pipe], _POLL_S)
    for row, path in enumerate(submissions):
        results[row].submission = str(path)
    return [results[row] for row in range(len(submissions))]


class _Worker:
    """It runs the reference once, which is not counted against a submission."""

    def __init__(self, task: Path, options: MarkOptions) -> None:
        self._task, self._options = task, options
        self.pipe: Connection | None = None
        self._is_ready, self._row, self._deadline, self._own_bytes = False, -1, 0.0, 0

    def offer(self, waiting: list[tuple[int, Path]]) -> None:
        if self.pipe is None:
            self._start()
        elif self._is_ready and self._row < 0:
            self._row, path = waiting.pop()
            self._deadline = time.monotonic() + self._options.timeout_s
            self.pipe.send(path)

    def poll(self) -> tuple[int, Result] | None:
        if self.pipe is None:
            return None
        try:
            answer = self.pipe.recv() if self.pipe.poll() else None
        except (EOFError, OSError):
            self._process.join(1)
            answer = marks.MarkerDied(f"its process ended with status {self._process.exitcode}")
        if not self._is_ready:
            self._become_ready(answer)
            return None
        answer = answer or self._over_limit()
        if isinstance(answer, Evidence):
            self.stop()
            answer = Result("", answer)
        if answer is None or self._row < 0:
            return None
        row, self._row = self._row, -1
        return row, answer

    def stop(self) -> None:
        """With any compiler that it has started."""
        if self.pipe is not None:
            for each in self._family():
                with suppress(psutil.Error):
                    each.kill()
            self._process.join()
            self.pipe.close()
        self.pipe, self._is_ready = None, False

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._task, self._options, theirs))
        self._process.start()
        theirs.close()

    def _become_ready(self, answer: object) -> None:
        if isinstance(answer, InputError):
            raise answer
        if isinstance(answer, marks.MarkerDied):
            raise InputError(f"the reference of {self._task} could not be run: {answer.error}")
        self._is_ready = answer is True
        self._own_bytes = self._resident_bytes()

    def _over_limit(self) -> Evidence | None:
        options = self._options
        if self._row < 0:
            return None
        if time.monotonic() > self._deadline:
            return marks.OutOfTime(options.timeout_s)
        if self._resident_bytes() - self._own_bytes > options.memory_bytes:
            return marks.OutOfMemory(options.memory_bytes)
        return None

    def _resident_bytes(self) -> int:
        total = 0
        for each in self._family():
            with suppress(psutil.Error):
                total += each.memory_info().rss
        return total

    def _family(self) -> list[psutil.Process]:
        try:
            own = psutil.Process(self._process.pid)
            return [own, *own.children(recursive=True)]
        except psutil.Error:
            return []


def _serve(task: Path, options: MarkOptions, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends it.
    try:
        marker = marker_for(task, options)
    except InputError as error:
        pipe.send(InputError(str(error)))
        return
    pipe.send(True)
    with suppress(EOFError):
        while path := pipe.recv():
            try:
                check_is_plain_file(path)
                pipe.send(marker.mark(path))
            except InputError as error:
                pipe.send(Result("", marks.NotRun(str(error))))
            except MemoryError:
                pipe.send(marks.OutOfMemory(options.memory_bytes))
            except Exception as error:
                pipe.send(marks.MarkerDied(repr(error)))
