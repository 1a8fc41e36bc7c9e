"""Goes to a kernel's lanes, or runs it again: in the simulator, on a driver, or by recording."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from lanescope.gui.describe import command_title
from lanescope.gui.documents.opener import Opener
from lanescope.gui.grid.view import opens_on_grid
from lanescope.gui.settings import Settings
from lanescope.session.loading import NamedTrace, with_steps
from lanescope.session.session import Session
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.launch.model import Launch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, part_of
from lanescope.trace.table import NONE
from lanescope.wording.units import counted

if TYPE_CHECKING:
    from lanescope.capture.drivers import Driver
    from lanescope.rerunning.reruns import Rerun, RerunOptions
    from lanescope.sim.captured.replaying import Replay


class Replayer:
    """The simulator and the tracers' launcher are imported on first use, to open faster."""

    def __init__(
        self, parent: QWidget, session: Session, settings: Settings, opener: Opener
    ) -> None:
        self._parent, self._session = parent, session
        self._settings, self._opener = settings, opener
        self._last_output = ""  # of the program that was last recorded

    @property
    def command(self) -> int:
        """The selected command, or else the one at the cursor."""
        cursor = self._session.cursor
        return cursor.current_command if cursor.place.command == NONE else cursor.place.command

    def has_capture(self) -> bool:
        return self._session.trace.capture_of(self.command) is not None

    def open_lanes(self) -> None:
        session, command = self._session, self.command
        if not session.is_kernel(command):
            session.said.emit("Select a kernel in the timeline first.")
            return
        session.select_command(command)
        if (dispatch := session.trace.dispatch_of(command)) is not None:
            session.view_wanted.emit("grid" if opens_on_grid(dispatch) else "lanes")
        elif self.has_capture():
            self.replay(ReplayOptions(commands=[command]))
        else:
            session.view_wanted.emit("details")
            session.said.emit("This kernel was not captured, so it cannot be replayed.")

    def ask_and_replay(self) -> None:
        from lanescope.gui.dialogs.replay import ReplayDialog

        ReplayDialog(self._parent, self._session.trace, self.command, self.replay).open()

    def replay_all(self) -> None:
        self.replay(ReplayOptions())

    def replay_and_go(self, command: int, own_step: int, lane: int, views: list[str]) -> None:
        """For a link into a kernel that has no steps yet. Those views stay in front."""
        session, address = self._session, self._session.cursor.place.address

        def go() -> None:
            step = session.trace.steps.before(command) + own_step
            session.cursor.jump(step=step, lane=lane, address=address)
            for name in views:
                session.view_wanted.emit(name)

        self.replay(ReplayOptions(commands=[command]), go)

    def replay(self, options: ReplayOptions, then: Callable[[], object] | None = None) -> None:
        trace = self._session.trace

        def work(progress: Progress) -> "Replay":
            from lanescope.diagnose.replaying import replay

            result = replay(trace, options, progress)
            with_steps(result.trace)
            return result

        what = command_title(trace, options.commands[0]) if options.commands else "every capture"
        tasks = self._session.tasks
        tasks.start(f"Replaying {what}", work, partial(self._show, trace, then), key=self)

    def ask_and_rerun(self, launch: Launch | None = None) -> None:
        """`launch` is the one that is being edited, if any."""
        from lanescope.gui.dialogs.rerun import RerunDialog

        run = partial(self._rerun, launch)
        RerunDialog(self._parent, None if launch else self._session.trace, self.command, run).open()

    def _rerun(self, launch: Launch | None, driver: "Driver", options: "RerunOptions") -> None:
        """It runs the trace's code natively, so only the dialog may lead here."""
        from lanescope.gui.dialogs.rerun import RerunResults
        from lanescope.rerunning.launch_files import captured_launch
        from lanescope.rerunning.reruns import rerun_trace

        trace, title = self._session.trace, self._session.title

        def work(progress: Progress) -> tuple[Trace, "Rerun"]:
            if launch is None:
                return trace, rerun_trace(trace, driver, options, progress)
            reference = captured_launch(launch, part_of(progress, 0, 2))
            return reference, rerun_trace(reference, driver, options, part_of(progress, 1, 2))

        def open_measured(measured: Trace) -> None:
            if self._opener.show(measured):
                self._session.said.emit("Ctrl+Shift+S saves the trace with its measurements.")

        def show(found: tuple[Trace, "Rerun"]) -> None:
            reference, done = found
            sides = NamedTrace(reference, title), NamedTrace(done.trace, f"rerun on {driver.name}")
            compare = partial(self._opener.comparison_wanted.emit, *sides, None, False)
            RerunResults(self._parent, done, compare, partial(open_measured, done.trace)).open()

        self._session.tasks.start(f"Running on {driver.name}", work, show, key=(self, "rerun"))

    def record(self, *, again: bool = False) -> None:
        from lanescope.gui.dialogs.record import RecordDialog

        session, dialog = (
            self._session,
            RecordDialog(self._parent, self._settings, self._last_output),
        )
        dialog.recorded.connect(self._show_recorded)
        dialog.closed.connect(partial(setattr, self, "_last_output"))
        if again:
            chosen = session.cursor.place.command
            kernel = session.trace.command_name(chosen) if session.is_kernel(chosen) else ""
            dialog.fill_from(session.trace, session.path, kernel)
        dialog.open()

    def check(self) -> None:
        from lanescope.gui.dialogs.check import CheckDialog

        dialog = CheckDialog(self._parent, self._settings, self._last_output)
        dialog.checked.connect(lambda checked: self._opener.show(checked.trace, None, checked))
        dialog.closed.connect(partial(setattr, self, "_last_output"))
        dialog.open()

    def _show_recorded(self, trace: Trace, path: Path, output: str) -> None:
        self._settings.remember(path)
        self._opener.show(trace, path)
        said = f"Recorded to {path}."
        if lines := output.strip().splitlines():
            said += f" Record still holds the output, which ends: {lines[-1][:200]}"
        self._session.said.emit(said)

    def _show(self, before: Trace, then: Callable[[], object] | None, result: "Replay") -> None:
        session = self._session
        if session.trace is not before:
            return
        if result.replayed:
            session.show_replayed(result.trace, {each.command for each in result.replayed})
            session.said.emit(f"{_outcome(result)} Ctrl+Shift+S saves the trace with its lanes.")
            if then is None:
                session.view_wanted.emit("details")
            else:
                then()
        if result.refused:
            lines = [
                f"{command_title(before, command)} (#{command}) cannot be replayed: {why}"
                for command, why in result.refused.items()
            ]
            session.failed.emit("\n".join(lines))


def _outcome(result: "Replay") -> str:
    done = f"Replayed {counted(len(result.replayed), 'kernel')}"
    verdicts = dict.fromkeys(each.verdict.outcome for each in result.replayed if each.verdict)
    return f"{done}; against the device: {', '.join(verdicts)}." if verdicts else f"{done}."
