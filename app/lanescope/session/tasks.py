"""Long work on threads of its own, with progress and cancel.

Only a task's `work` runs on its thread, and must touch no widget. Everything else, its `done` and
`failed` included, runs on the thread that owns the `Tasks`.
"""

import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from lanescope.session.signals import Signal
from lanescope.trace.errors import Cancelled, InputError
from lanescope.trace.progress import Progress

Result = TypeVar("Result")
_REPORT_SECONDS = 0.03  # progress is passed on no more often than this
_CLOSING_SECONDS = 1.5


def explained(error: BaseException, subject: str) -> str:
    """What the user is told of an exception. `subject` is what met it, such as 'Comparing'."""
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
    stopped: Callable[[], object] | None
    key: object
    writes: bool
    wake: Callable[[], None]
    started: float = field(default_factory=time.monotonic)
    share: float | None = None  # None until the work reports
    reported: float = 0.0  # when progress was last passed on
    cancelled: bool = False
    ended: bool = False
    result: Any = None
    error: str | None = None

    def cancel(self) -> None:
        """The work stops at its next report, and neither `done` nor `failed` is called."""
        if not self.cancelled:
            self.cancelled = True
            self.wake()

    def stop(self) -> None:
        """As the user cancels it. Its owner did not, and so is told."""
        if not self.cancelled:
            self.cancel()
            if self.stopped is not None:
                self.stopped()

    def report(self, share: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.share = share
        if (now := time.monotonic()) - self.reported >= _REPORT_SECONDS:
            self.reported = now
            self.wake()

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


class Tasks:
    """A task that starts, reports, is cancelled or ends calls `wake`, from any thread.

    `wake` should have the owning thread call `deliver` soon. With none, the owner calls `wait`.
    """

    def __init__(self, wake: Callable[[], object] | None = None) -> None:
        self.changed: Signal[()] = Signal()  # after each delivery
        self.failed: Signal[str] = Signal()  # for a task with no `failed` of its own
        self._wake = wake
        self._threads: dict[Task, threading.Thread] = {}
        self._news = threading.Condition()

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
        stopped: Callable[[], object] | None = None,
        key: object = None,
        writes: bool = False,
    ) -> Task:
        """Runs `work(progress)`, then `done(result)`. It replaces a task with the same `key`.

        `stopped` is called if the user stops it, or if it fails with no `failed` of its own. One
        that `writes` a file outlives its trace, and the window waits for it before closing.
        """
        if key is not None:
            self.cancel(key)

        def tell_user(message: str) -> None:
            self.failed.emit(message)
            if stopped is not None:
                stopped()

        task = Task(label, done, failed or tell_user, stopped, key, writes, self.wake)
        self._threads[task] = threading.Thread(target=self._run, args=(task, work), daemon=True)
        self._threads[task].start()
        self.wake()
        return task

    def wake(self) -> None:
        """Asks for a `deliver`. Any thread may call this."""
        with self._news:
            self._news.notify_all()
            if self._wake is not None:
                self._wake()

    def deliver(self) -> None:
        """Hands over the results of the tasks that have ended."""
        for task in list(self._threads):
            if not task.ended or self._threads.pop(task, None) is None or task.cancelled:
                continue
            if task.error is None:
                task.done(task.result)
            else:
                task.failed(task.error)
        self.changed.emit()

    def wait(self, *, writers_only: bool = False) -> None:
        """Blocks until no task is left, those that results start included."""
        while running := [task for task in self.running if task.writes or not writers_only]:
            self._threads[running[0]].join()
            self.deliver()

    def let_others_finish(self) -> None:
        """Work that is in no hurry calls this, on its own thread, to give way to the rest."""
        time.sleep(0.1)  # views start their tasks on their next frame
        own = threading.current_thread()

        def is_alone() -> bool:
            threads = list(self._threads.items())
            return all(task.ended or task.cancelled or thread is own for task, thread in threads)

        with self._news:
            self._news.wait_for(is_alone)

    def cancel(self, key: object) -> None:
        for task in self._threads:
            if task.key == key:
                task.cancel()

    def cancel_all(self) -> None:
        """Cancels every task but those that write a file."""
        for task in self._threads:
            if not task.writes:
                task.cancel()

    def close(self) -> None:
        """Cancels the work and waits a moment for it. What is slower ends with the process."""
        with self._news:
            self._wake = None  # its owner may be gone by the time that a task ends
        self.cancel_all()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))
        self._threads.clear()

    def _run(self, task: Task, work: Callable[[Progress], object]) -> None:
        task.perform(work)
        with self._news:
            task.ended = True
            self.wake()
