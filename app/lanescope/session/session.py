"""The open trace: its file, what is unsaved, its analysis, and what the user has chosen in it."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import numpy as np

from lanescope.diagnose.checking import Checked
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.hotspots import Hotspot, Subject, blamed_call, hotspot
from lanescope.diagnose.summary import Summary, summarise
from lanescope.diagnose.totals import clipped
from lanescope.files.exporting import export_trace
from lanescope.files.samples import Sample
from lanescope.replay.address import Region
from lanescope.replay.cursor import Change, Cursor, Move, Place
from lanescope.replay.for_views.opening import middle_store
from lanescope.session.analysis import Analysis
from lanescope.session.baseline import Baseline
from lanescope.session.loading import is_sample
from lanescope.session.signals import Signal
from lanescope.session.tasks import Tasks
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE
from lanescope.wording.names import short

_MAX_MARKED = 100_000  # of a finding's commands: the cursor keeps them as Python objects


class Session:
    """It is used from one thread, which also delivers the results of its `tasks`."""

    def __init__(self, tasks: Tasks | None = None) -> None:
        self.chosen: Signal[()] = Signal()  # the finding, hotspot, range or its summary changed
        self.saved: Signal[Path] = Signal()  # a trace was saved under this name
        self.said: Signal[str] = Signal()  # news for the user
        self.failed: Signal[str] = Signal()  # an error for the user
        self.view_wanted: Signal[str] = Signal()  # the view that shows what has just happened
        self.tasks = tasks or Tasks()
        self.tasks.failed.connect(self.failed.emit)
        self.cursor = Cursor(Trace(Source.RECORDED))
        self.cursor.observe(self._follow_cursor)
        self.analysis = Analysis(self.tasks)
        self.analysis.changed.connect(self._choose_first_finding)
        self.baseline = Baseline(self.analysis)
        self._reset(None, None)

    def _reset(
        self, trace: Trace | None, path: Path | None, checked: Checked | None = None
    ) -> None:
        self.is_open, self.path = trace is not None, path
        self.has_unsaved_lanes = False  # from a replay
        self.finding: Finding | None = None  # the chosen one
        self.hotspot: Hotspot | None = None  # or else the chosen row of the profile
        self._buffer = NONE  # while it is the last thing that was selected
        self._blamed_call = NONE  # by the finding
        self.time_range: tuple[int, int] | None = None
        self.range_summary: Summary | None = None
        self._awaited: tuple[Place, Callable[[Finding], bool]] | None = None
        self.tasks.cancel("range")
        self.tasks.cancel("hotspot")
        self.analysis.reset(trace, checked)

    @property
    def trace(self) -> Trace:
        return self.cursor.trace

    @property
    def title(self) -> str:
        return self.trace.title or (self.path.name if self.path else "Trace")

    @property
    def is_steady(self) -> bool:
        """Whether the chosen range is the main loop's steady state."""
        loop = self.analysis.steady
        return loop is not None and self.time_range == loop.time_range

    def host_call(self) -> tuple[int, str]:
        """The call whose stack explains the selection, or NONE; and what that selection is."""
        trace, place = self.trace, self.cursor.place
        if self._buffer != NONE:
            return int(trace.buffers.call[self._buffer]), f"made {trace.buffer_name(self._buffer)}"
        if place.command != NONE:
            name = short(trace.command_name(place.command))
            return int(trace.origin_calls[place.command]), f"{name} #{place.command}"
        if place.call != NONE:
            return place.call, short(trace.name(trace.calls.name[place.call]))
        if self.hotspot is not None:
            return self.hotspot.main_call(trace), self.hotspot.title
        if self.finding is not None:
            return self._blamed_call, self.finding.title
        line = self.analysis.costliest_line
        return (line.main_call(trace), "your costliest line") if line else (NONE, "")

    def is_kernel(self, command: int) -> bool:
        return command != NONE and self.trace.commands.kind[command] == CommandKind.KERNEL

    def open(
        self,
        trace: Trace,
        path: Path | None = None,
        *,
        keep_place: bool = False,
        checked: Checked | None = None,
    ) -> None:
        """Takes a trace in place of the open one, and starts to analyse it."""
        self._reset(trace, path, checked)
        self.cursor.open(trace, keep_place=keep_place)
        self.analysis.start()

    def show(
        self,
        trace: Trace,
        path: Path | None = None,
        sample: Sample | None = None,
        checked: Checked | None = None,
    ) -> None:
        """Opens a trace at its results, or a sample in mid-run; then goes to its worst finding."""
        with self.cursor.together():
            self.open(trace, path, checked=checked)
            if sample is not None and sample.step is not None:
                self.cursor.move(step=sample.step)
            elif sample is not None and trace.dispatches:
                step, lane = middle_store(trace)
                self.cursor.move(step=step, lane=lane)
            elif trace.dispatches:
                ends = (trace.steps.last(each.command) for each in trace.dispatches)
                self.cursor.move(step=max(ends))
            elif trace.measurements:
                self.cursor.move(step=trace.steps.last(trace.measurements[0].command))
        if sample is not None and sample.view:
            self.view_wanted.emit(sample.view)

        def matters(finding: Finding) -> bool:
            if sample is not None and sample.finding:
                return finding.kind == sample.finding
            is_slow = finding.severity == Severity.WARNING and not trace.dispatches
            return is_slow or finding.severity == Severity.ERROR

        self._awaited = self.cursor.place, matters

    def show_replayed(self, trace: Trace, commands: Collection[int]) -> None:
        """Takes the open trace with lanes added for `commands`, and goes to their first error."""
        last, steps = max(commands, key=trace.steps.last), trace.steps
        with self.cursor.together():
            self.open(trace, self.path)
            self.has_unsaved_lanes = self.path is not None and not is_sample(self.path)
            self.cursor.move(command=last, step=steps.last(last))

        def matters(finding: Finding) -> bool:
            if finding.severity != Severity.ERROR or finding.step is None:
                return False
            return steps.locate(finding.step)[0] in commands

        self._awaited = self.cursor.place, matters

    def close_trace(self) -> None:
        self.tasks.cancel_all()
        self._reset(None, None)
        self.cursor.open(Trace(Source.RECORDED))
        self.chosen.emit()

    def save(self, path: Path) -> None:
        """Writes the trace in the background. Once that has worked, `path` is its file."""
        trace = self.trace

        def adopt_path() -> None:
            if self.trace is trace:
                self.path, self.has_unsaved_lanes = path, False
            self.saved.emit(path)

        self.write(path, partial(export_trace, trace, path), adopt_path)

    def write(
        self,
        path: Path,
        work: Callable[[Progress], object],
        then: Callable[[], object] | None = None,
    ) -> None:
        """Runs `work`, which writes `path`, and says when it has. Closing waits for it."""

        def done(_: object) -> None:
            self.said.emit(f"Wrote {path}")
            if then is not None:
                then()

        self.tasks.start(f"Writing {path.name}", work, done, writes=True)

    def choose_finding(self, finding: Finding | None) -> None:
        """Marks its commands, and moves to its step if it has one."""
        self.tasks.cancel("hotspot")
        self.finding, self.hotspot, self._buffer = finding, None, NONE
        self._blamed_call = (
            blamed_call(self.trace, finding) if finding and len(self.trace.frames) else NONE
        )
        if finding is None:
            self.cursor.move(marked=())
        else:
            marked = tuple(np.asarray(finding.commands[:_MAX_MARKED]).tolist())
            move = Move(marked=marked, command=NONE, call=NONE)
            self.cursor.jump(**(move | self._move_to(finding)))
        self.chosen.emit()

    def choose_hotspot(self, subject: Subject) -> None:
        """Picks out the commands and calls behind a row of the profile."""
        trace, profile = self.trace, self.analysis.profile

        def take(found: Hotspot) -> None:
            self._deselect()
            self.hotspot = found
            self.chosen.emit()

        if profile is not None:
            self._awaited = None
            self.tasks.start(
                "Picking out commands",
                lambda _: hotspot(trace, profile, subject),
                take,
                key="hotspot",
            )

    def toggle_steady(self) -> None:
        if (loop := self.analysis.steady) is not None:
            self.choose_range(None if self.is_steady else loop.time_range)

    def choose_range(self, time_range: tuple[int, int] | None) -> None:
        if time_range == self.time_range:
            return
        self.time_range, self.range_summary, trace = time_range, None, self.trace
        self.hotspot = None  # it was of the last range
        self.tasks.cancel("hotspot")
        self.tasks.cancel("range")
        if time_range is not None:
            self._deselect()
        self.analysis.limit_to(time_range)
        self.chosen.emit()

        def take(summary: Summary) -> None:
            self.range_summary = summary
            self.chosen.emit()

        if time_range is not None:
            self.view_wanted.emit("time" if trace.has_program_times else "details")
            self.tasks.start(
                "Summing up",
                lambda _: summarise(clipped(trace, time_range)),
                take,
                stopped=partial(self.choose_range, None),
                key="range",
            )

    def go_to_step(self, step: int, *, jump: bool = False) -> None:
        """Where a step is a whole command, it also selects that command."""
        command = self.trace.steps.locate(step)[0]
        move = Move(step=step)
        if self.trace.dispatch_of(command) is None:
            move |= Move(command=command if step > 0 else NONE, call=NONE)
        elif self.cursor.place.command not in (NONE, command):
            move["command"] = command
        (self.cursor.jump if jump else self.cursor.move)(**move)

    def go_to_lanes(self) -> None:
        """Selects the nearest kernel that has lanes."""
        steps, here = self.trace.steps, self.cursor.step
        commands = (dispatch.command for dispatch in self.trace.dispatches)
        self.select_command(min(commands, key=lambda command: abs(steps.before(command) - here)))

    def show_region(self, region: Region) -> None:
        """A recording opens before its first command, when there is nothing in memory to see."""
        is_unmoved = not self.cursor.step and not self.trace.dispatches
        self.cursor.jump(
            region=region, step=self.cursor.step_count if is_unmoved else self.cursor.step
        )
        self._buffer = region.buffer
        self.chosen.emit()
        self.view_wanted.emit("memory")

    def select_command(self, command: int) -> None:
        """Selects a command, and brings the cursor to it unless it is there."""
        move = Move(command=command, call=NONE)
        is_there = self.cursor.step > 0 and self.cursor.current_command == command
        if self.trace.steps.turn[command] != NONE and not is_there:
            move["step"] = self.trace.steps.before(command) + 1
        self.cursor.jump(**move)

    def _deselect(self) -> None:
        self.finding, self._buffer = None, NONE
        self.cursor.move(marked=(), command=NONE, call=NONE)

    def _move_to(self, finding: Finding) -> Move:
        if finding.step is None:
            return Move()
        move = Move(step=finding.step)
        dispatch = self.trace.dispatch_of(self.trace.steps.locate(finding.step)[0])
        if dispatch is not None and finding.work_items:
            move["lane"] = dispatch.geometry.lane_of(finding.work_items[0]) or 0
        return move

    def _choose_first_finding(self) -> None:
        """Once the findings arrive, unless the user has started to look around meanwhile."""
        if self._awaited is None or self.analysis.triage is None:
            return
        (place, matters), self._awaited = self._awaited, None
        if self.cursor.place == place and self.time_range is None:
            ranked = (each for group in self.analysis.triage.groups for each in group.findings)
            finding = next((each for each in ranked if matters(each) and not each.accepted), None)
            if finding is not None:
                self.choose_finding(finding)

    def _follow_cursor(self, change: Change) -> None:
        if change & (Change.MEMORY | Change.SELECTION):
            region = self.cursor.place.region if Change.MEMORY in change else None
            self._buffer = NONE if region is None else region.buffer
        has_marks = self.finding is not None and len(self.finding.commands) > 0
        if has_marks and Change.SELECTION in change and not self.cursor.place.marked:
            self.finding = None  # going back has left it
            self.chosen.emit()
