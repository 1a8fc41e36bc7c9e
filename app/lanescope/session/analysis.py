"""A trace's summary, profile, causes and findings, worked out in the background."""

from lanescope.diagnose.baseline import accept
from lanescope.diagnose.causes import Causes, causes_of
from lanescope.diagnose.checking import Checked
from lanescope.diagnose.finding import Finding
from lanescope.diagnose.findings import all_findings, overlap_verdict
from lanescope.diagnose.hotspots import Hotspot, hotspot
from lanescope.diagnose.profile import Profile, TimeRange, profile
from lanescope.diagnose.steady import SteadyState, steady_state
from lanescope.diagnose.summary import Summary, summarise
from lanescope.diagnose.triage import Triage, triage, within
from lanescope.evidence.checks import CheckOutcome
from lanescope.session.signals import Signal
from lanescope.session.tasks import Tasks
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress

_MANY_COMMANDS = 200_000  # with more, the analysis waits until the views have drawn the trace
_Weighed = tuple[Profile, Hotspot | None, Triage | None, CheckOutcome | None]


class Analysis:
    """Each result is None until it is ready. They arrive in the order of their cost."""

    def __init__(self, tasks: Tasks) -> None:
        self.changed: Signal[()] = Signal()  # a result has arrived, or the work started or stopped
        self._tasks = tasks
        self._accepted: set[str] = set()
        self.reset(None)
        tasks.changed.connect(self._notice_stop)

    def reset(self, trace: Trace | None, checked: Checked | None = None) -> None:
        """Drops all results and work. `start` will analyse `trace`, which a check may have made."""
        self._tasks.cancel(self)
        self._tasks.cancel((self, "weigh"))
        self._trace, self.checked = trace, checked
        self._time_range: TimeRange | None = None
        self._whole: Profile | None = None
        self.summary: Summary | None = None
        self.steady: SteadyState | None = None  # stays None if there is none
        self.profile: Profile | None = None  # of the chosen range, as is `triage`
        self.costliest_line: Hotspot | None = None
        self.causes: Causes | None = None
        self.findings: list[Finding] | None = None
        self.triage: Triage | None = None
        self.outcome: CheckOutcome | None = None  # only of a check
        self.overlap = ""  # a sentence on whether kernels ran together
        self.is_running = False  # if it is not and has no triage, it was cancelled or failed

    def start(self) -> None:
        """Begins the work, or begins it again after it was stopped."""
        if (trace := self._trace) is None:
            return
        checked = self.checked

        def sum_up(_: Progress) -> Summary:
            if len(trace.commands) > _MANY_COMMANDS:
                self._tasks.let_others_finish()
            return summarise(trace)

        def take_summary(summary: Summary) -> None:
            self.summary = summary
            self._tasks.start("Adding up the time", add_up, take_time, key=self)
            self.changed.emit()

        def add_up(_: Progress) -> tuple[Profile, SteadyState | None]:
            return profile(trace), steady_state(trace) if trace.has_measured_times else None

        def take_time(found: tuple[Profile, SteadyState | None]) -> None:
            self._whole, self.steady = found
            self._weigh()
            self._tasks.start("Following waits", lambda _: causes_of(trace), take_causes, key=self)

        def take_causes(causes: Causes) -> None:
            self.causes = causes
            self._tasks.start("Looking for findings", find, take_findings, key=self)
            self.changed.emit()

        def find(progress: Progress) -> tuple[list[Finding], str]:
            findings = checked.findings if checked else all_findings(trace, progress)
            return findings, overlap_verdict(trace, findings)

        def take_findings(found: tuple[list[Finding], str]) -> None:
            self.findings, self.overlap = found
            self.accept(self._accepted)

        self.is_running = True
        self._tasks.start("Summing up", sum_up, take_summary, key=self)
        self.changed.emit()

    def limit_to(self, time_range: TimeRange | None) -> None:
        self._time_range = time_range
        self._weigh()

    def accept(self, ids: set[str]) -> None:
        """The ids of a baseline, which hold for later traces too."""
        self._accepted = ids
        accept(self.findings or [], ids)
        self._weigh()

    def _weigh(self) -> None:
        """Works out whatever depends on the range and the baseline."""
        trace, whole, time_range = self._trace, self._whole, self._time_range
        findings, checked = self.findings, self.checked
        if trace is None or whole is None:
            return

        def weigh(_: Progress) -> _Weighed:
            time = profile(trace, time_range) if time_range else whole
            line = hotspot(trace, time, time.call_sites[0]) if time.call_sites else None
            if findings is None:
                return time, line, None, None
            inside = within(trace, findings, time_range) if time_range else findings
            outcome = checked.outcome() if checked else None
            return time, line, triage(trace, inside, time.busy_ns), outcome

        def take(weighed: _Weighed) -> None:
            self.profile, self.costliest_line, self.triage, self.outcome = weighed
            self.is_running &= self.triage is None
            self.changed.emit()

        def forget() -> None:
            """They are of another range, or another baseline."""
            self.profile = self.costliest_line = self.triage = None
            self.changed.emit()

        self._tasks.start("Ranking", weigh, take, stopped=forget, key=(self, "weigh"))

    def _notice_stop(self) -> None:
        """The chain of tasks ends where one is cancelled or fails."""
        if self.is_running and not any(map(self._tasks.is_running, (self, (self, "weigh")))):
            self.is_running = False
            self.changed.emit()
