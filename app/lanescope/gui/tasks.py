"""Long work, off the GUI thread, with progress and cancel.

Work runs on a plain Python thread and must touch no widget. Everything else here, its `done` and
`failed` included, runs on the GUI thread.
"""

import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from lanescope.trace.errors import Cancelled, InputError
from lanescope.trace.progress import Progress

Result = TypeVar("Result")
_POLL_MS = 8
_CLOSING_SECONDS = 1.5


def explained(error: BaseException, subject: str) -> str:
    """What the banner says of an exception. `subject` is what met it, such as 'Comparing'."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"{subject}: there is not enough memory for this"
    return (
        f"{subject} met an unexpected error ({type(error).__name__}: {error}). The trace may be "
        "damaged, or this is a bug in Lanescope; the terminal has the details."
    )


@dataclass(eq=False)
class Task:
    label: str
    done: Callable[[Any], object]
    failed: Callable[[str], object]
    key: object
    writes: bool
    started: float = field(default_factory=time.monotonic)
    share: float | None = None  # None until the work reports
    cancelled: bool = False
    result: Any = None
    error: str | None = None

    def cancel(self) -> None:
        """The work stops at its next report, and neither `done` nor `failed` is called."""
        self.cancelled = True

    def report(self, share: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.share = share

    def perform(self, work: Callable[[Progress], object]) -> None:
        try:
            self.result = work(self.report)
        except Cancelled:
            self.cancelled = True
        except (InputError, MemoryError) as error:
            self.error = explained(error, self.label)
        except Exception as error:  # a fault of ours must not take the open trace with it
            traceback.print_exc()
            self.error = explained(error, self.label)


class Tasks(QObject):
    """Starts threads, and polls them from the GUI thread until all have ended."""

    changed = Signal()  # often, while any task runs
    failed = Signal(str)  # for a task with no `failed` of its own

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._threads: dict[Task, threading.Thread] = {}
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self.deliver)

    @property
    def running(self) -> list[Task]:
        return [task for task in self._threads if not task.cancelled]

    def is_running(self, key: object) -> bool:
        return any(task.key == key for task in self.running)

    def start(
        self,
        label: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        *,
        failed: Callable[[str], object] | None = None,
        key: object = None,
        writes: bool = False,
    ) -> Task:
        """Runs `work(progress)`, then `done(result)`. It replaces a task with the same `key`.

        One that `writes` a file outlives its trace, and the window waits for it before closing.
        """
        if key is not None:
            self.cancel(key)
        task = Task(label, done, failed or self.failed.emit, key, writes)
        self._threads[task] = threading.Thread(target=task.perform, args=(work,), daemon=True)
        self._threads[task].start()
        self._timer.start()
        return task

    def deliver(self) -> None:
        """Hands over the results of the tasks that have ended."""
        for task, thread in list(self._threads.items()):
            if thread.is_alive() or self._threads.pop(task, None) is None or task.cancelled:
                continue
            if task.error is None:
                task.done(task.result)
            else:
                task.failed(task.error)
        if not self._threads:
            self._timer.stop()
        self.changed.emit()

    def wait(self, *, writers_only: bool = False) -> None:
        """Blocks until no task is left, those that results start included."""
        while running := [task for task in self.running if task.writes or not writers_only]:
            self._threads[running[0]].join()
            self.deliver()

    def let_others_finish(self) -> None:
        """Work that is in no hurry calls this, on its own thread, to give way to the rest."""
        time.sleep(0.1)  # views start their tasks on their next frame
        while any(
            thread.is_alive() and not task.cancelled and thread is not threading.current_thread()
            for task, thread in list(self._threads.items())
        ):
            time.sleep(0.05)

    def cancel(self, key: object) -> None:
        for task in self._threads:
            if task.key == key:
                task.cancel()

    def cancel_all(self) -> None:
        """All but those that write a file."""
        for task in self._threads:
            if not task.writes:
                task.cancel()

    def close(self) -> None:
        """Gives work a moment to clean up. What never reports is left to end with the process."""
        self.cancel_all()
        self._timer.stop()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))
        self._threads.clear()
