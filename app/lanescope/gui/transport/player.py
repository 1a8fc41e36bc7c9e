"""Moves the cursor: by any kind of step, or in time."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from lanescope.gui.context import Context
from lanescope.replay.cursor import Change
from lanescope.replay.for_views.memory_map import has_summaries
from lanescope.replay.stepping import Stride, next_stop, step_to
from lanescope.trace.progress import watched

Found = TypeVar("Found")

STRIDES = {
    Stride.INSTRUCTION: "Instruction",
    Stride.LINE: "Source line",
    Stride.OVER: "Over calls",
    Stride.OUT: "Out of call",
    Stride.BARRIER: "Barrier",
    Stride.DIVERGENCE: "Divergence",
    Stride.FINDING: "Finding",
    Stride.BREAKPOINT: "Breakpoint",
    Stride.WATCH: "Watched write",
}
RATES_HZ = (0.5, 1, 2, 5, 10, 30, 60, 300, 3_000, 30_000)
"""Steps a second. Beyond what the screen can show, a frame takes several."""

_HOW_TO_SET = {
    Stride.BREAKPOINT: " Click beside a line of code to set one.",
    Stride.WATCH: " Watch an element in the Memory view first.",
}
_AT_ONCE_ROWS = 300_000  # in a larger record, the first search builds an index in the background
_FRAME_BUDGET_SECONDS = 0.008
_LONGEST_TICK_SECONDS = 0.25  # after a stall, playing goes on without catching up


class Player(QObject):
    changed = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.context = context
        self.stride = Stride.INSTRUCTION
        self.subgroup_only = False
        self.rate_hz: float = 5
        self.direction = 0  # 1 or -1 while playing
        self._stop_at: int | None = None
        self._owed = 0.0  # steps that are due
        self._ticked_at = 0.0
        self._timer = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        context.changed.connect(self._follow)
        context.failed.connect(self.pause)
        context.tasks.changed.connect(self._notice_stall)

    def set_stride(self, stride: Stride) -> None:
        self.stride = stride
        self.changed.emit()

    def toggle_scope(self) -> None:
        self.subgroup_only = not self.subgroup_only
        self.changed.emit()

    def set_rate(self, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self.changed.emit()

    def change_rate(self, by: int) -> None:
        index = RATES_HZ.index(self.rate_hz) + by
        self.set_rate(RATES_HZ[min(max(index, 0), len(RATES_HZ) - 1)])

    def step(self, stride: Stride | None = None, *, back: bool = False) -> None:
        """One step of a kind; by default, the chosen kind."""
        self.pause()
        stride, here = stride or self.stride, self.context.cursor.step
        find = self._finder(stride, back)

        def arrive(step: int | None) -> None:
            if step is not None and stride == Stride.FINDING:
                findings = self.context.analysis.findings or []
                self.context.session.choose_finding(
                    next((f for f in findings if f.step == step), None)
                )
            elif step is not None:
                self.context.session.go_to_step(step)
            elif stride not in (Stride.INSTRUCTION, Stride.LINE, Stride.OVER, Stride.OUT):
                what, way = STRIDES[stride].lower(), "before" if back else "after"
                advice = _HOW_TO_SET.get(stride, "")
                self.context.said.emit(f"There is no {what} {way} this step.{advice}")

        if self._is_plain(stride):
            arrive(find(here))
        else:
            self._search(partial(find, here), arrive)

    def go_to_end(self, *, back: bool = False) -> None:
        self.pause()
        self.context.session.go_to_step(0 if back else self.context.cursor.step_count, jump=True)

    def play(self, *, back: bool = False) -> None:
        """Starts, from the other end if it is at this one; or pauses, if it is playing that way."""
        direction, cursor = -1 if back else 1, self.context.cursor
        was = self.direction
        self.pause()
        if was == direction:
            return
        if cursor.step == (0 if back else cursor.step_count):
            self.context.session.go_to_step(cursor.step_count if back else 0)
        self.direction, self.context.playing, self._owed = direction, True, 1.0
        self.changed.emit()
        self._look_ahead()

    def toggle(self) -> None:
        self.play(back=self.direction < 0)

    def pause(self) -> None:
        self._timer.stop()
        if self.direction:
            self.context.tasks.cancel(self)
            self.direction, self.context.playing = 0, False
            self.changed.emit()

    def _look_ahead(self) -> None:
        """Finds the breakpoint, watched write or fault that will stop it, then starts the clock."""
        self._timer.stop()
        cursor, back = self.context.cursor, self.direction < 0
        here, find_next = cursor.step, self._finder(self.stride, back)
        find_stop = partial(
            next_stop,
            cursor.trace,
            back=back,
            subgroup=self._subgroup,
            breakpoints=cursor.breakpoints,
            watches=cursor.watches,
        )

        def work() -> int | None:
            find_next(here)  # builds its index, which the first tick would otherwise wait for
            return find_stop(here)

        def start(stop_at: int | None) -> None:
            if self.direction:
                self._stop_at, self._ticked_at = stop_at, time.monotonic()
                self._timer.start()

        self._search(work, start)

    def _notice_stall(self) -> None:
        """If the look ahead was cancelled, the clock will never start."""
        if self.direction and not (self._timer.isActive() or self.context.tasks.is_running(self)):
            self.pause()

    def _tick(self) -> None:
        if self.context.tasks.is_running(self):
            return
        now, cursor, way = time.monotonic(), self.context.cursor, self.direction
        self._owed += min(now - self._ticked_at, _LONGEST_TICK_SECONDS) * self.rate_hz
        self._ticked_at = now
        due, self._owed = int(self._owed), self._owed % 1
        here, find = cursor.step, self._finder(self.stride, way < 0)

        def walk() -> tuple[int, bool]:
            """Also whether there is no step further on."""
            step = here
            for _ in range(due):
                if (found := find(step)) is None:
                    return step, True
                step = found
                if time.monotonic() - now >= _FRAME_BUDGET_SECONDS:
                    break
            return step, False

        def arrive(found: tuple[int, bool]) -> None:
            (step, is_last), end = found, 0 if way < 0 else cursor.step_count
            if cursor.step != here:
                return
            if self._stop_at is not None and (self._stop_at - here) * way > 0:
                end = self._stop_at
            if (step - end) * way >= 0:
                step, is_last = end, True
            if is_last:
                self.pause()
                if step == self._stop_at:
                    self.context.said.emit("Stopped at a breakpoint, a watched write or a fault.")
            if step != cursor.step:
                self.context.session.go_to_step(step)

        if self._is_plain(self.stride):
            arrive((here + due * way, False))
        elif due and has_summaries(cursor.trace):  # A stride may have to run work-groups again.
            self._search(walk, arrive)
        else:
            arrive(walk())

    @property
    def _subgroup(self) -> int | None:
        """The one that stepping is limited to, if it is."""
        cursor = self.context.cursor
        dispatch = cursor.dispatch if self.subgroup_only else None
        return None if dispatch is None else cursor.place.lane // dispatch.geometry.width

    def _is_plain(self, stride: Stride) -> bool:
        """Whether the next step is this one plus one, so that no search is needed."""
        return stride == Stride.INSTRUCTION and self._subgroup is None

    def _finder(self, stride: Stride, back: bool) -> Callable[[int], int | None]:
        """A function from a step to the next. Any thread may call it."""
        cursor = self.context.cursor
        if self._is_plain(stride):
            count = cursor.step_count
            return lambda step: min(max(step + (-1 if back else 1), 0), count)
        return partial(
            step_to,
            cursor.trace,
            stride=stride,
            back=back,
            subgroup=self._subgroup,
            breakpoints=cursor.breakpoints,
            watches=cursor.watches,
            findings=[finding.step for finding in self.context.analysis.findings or ()],
        )

    def _search(self, work: Callable[[], Found], done: Callable[[Found], None]) -> None:
        trace = self.context.trace
        rows = (len(each.accesses) + len(each.masks) for each in trace.dispatches)
        if not has_summaries(trace) and sum(rows) <= _AT_ONCE_ROWS:
            done(work())
        else:
            self.context.tasks.start("Looking for the step", watched(work), done, key=self)

    def _follow(self, change: Change) -> None:
        if Change.TRACE in change:
            self.pause()
            self.context.tasks.cancel(self)
            if not self.context.trace.dispatches:
                self.set_stride(Stride.INSTRUCTION)
        elif Change.STOPS in change and self.direction:
            self._look_ahead()
