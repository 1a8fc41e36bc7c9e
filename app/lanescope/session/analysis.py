"""A trace's summary, causes and findings, worked out in the background."""

from lanescope.diagnose.causes import Causes, causes_of
from lanescope.diagnose.finding import Finding
from lanescope.diagnose.findings import all_findings, overlap_verdict
from lanescope.diagnose.summary import Summary, summarise
from lanescope.session.signals import Signal
from lanescope.session.tasks import Tasks
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress

_MANY_COMMANDS = 200_000  # with more, the analysis waits until the views have drawn the trace


class Analysis:
    """Each result is None until it is ready. They arrive in the order of their cost."""

    def __init__(self, tasks: Tasks) -> None:
        self.changed: Signal[()] = Signal()  # a result has arrived, or the work started or stopped
        self._tasks = tasks
        self.reset(None)
        tasks.changed.connect(self._notice_stop)

    def reset(self, trace: Trace | None) -> None:
        """Drops all results and work. `start` will analyse `trace`."""
        self._tasks.cancel(self)
        self._trace = trace
        self.summary: Summary | None = None
        self.causes: Causes | None = None
        self.findings: list[Finding] | None = None
        self.overlap = ""  # a sentence on whether kernels ran together
        self.is_running = False  # if it is not and has no findings, it was cancelled or failed

    def start(self) -> None:
        """Begins the work, or begins it again after it was stopped."""
        if (trace := self._trace) is None:
            return

        def sum_up(_: Progress) -> Summary:
            if len(trace.commands) > _MANY_COMMANDS:
                self._tasks.let_others_finish()
            return summarise(trace)

        def take_summary(summary: Summary) -> None:
            self.summary = summary
            self._tasks.start("Following waits", lambda _: causes_of(trace), take_causes, key=self)
            self.changed.emit()

        def take_causes(causes: Causes) -> None:
            self.causes = causes
            self._tasks.start("Looking for findings", find, take_findings, key=self)
            self.changed.emit()

        def find(progress: Progress) -> tuple[list[Finding], str]:
            findings = all_findings(trace, progress)
            return findings, overlap_verdict(trace, findings)

        def take_findings(found: tuple[list[Finding], str]) -> None:
            self.findings, self.overlap = found
            self.is_running = False
            self.changed.emit()

        self.is_running = True
        self._tasks.start("Summing up", sum_up, take_summary, key=self)
        self.changed.emit()

    def _notice_stop(self) -> None:
        """A task that is cancelled or fails calls none of the functions above."""
        if self.is_running and not self._tasks.is_running(self):
            self.is_running = False
            self.changed.emit()
