"""Leads from a kernel to its lanes: by going there, by replaying it, or by recording it again."""

from typing import TYPE_CHECKING

from lanescope.diagnose.finding import Severity
from lanescope.gui.describe import command_title
from lanescope.gui.documents.loading import is_sample, with_steps
from lanescope.replay.cursor import Place
from lanescope.sim.captured.options import ReplayOptions
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE
from lanescope.wording.units import counted

if TYPE_CHECKING:
    from lanescope.gui.window import MainWindow
    from lanescope.sim.captured.replaying import Replay


class Replayer:
    """The simulator and the tracers' launcher are imported on first use, to open faster."""

    def __init__(self, window: "MainWindow") -> None:
        self._window, self._context = window, window.context
        self.last_output = ""  # of the program that was last recorded
        self._landed: tuple[Replay, Place] | None = None  # until its findings arrive
        self._context.analysed.connect(self._lead_with_error)

    @property
    def command(self) -> int:
        """The selected command, or else the one at the cursor."""
        cursor = self._context.cursor
        return cursor.current_command if cursor.place.command == NONE else cursor.place.command

    def has_capture(self) -> bool:
        return self._context.trace.capture_of(self.command) is not None

    def open_lanes(self) -> None:
        context, command = self._context, self.command
        if not context.is_kernel(command):
            context.said.emit("Select a kernel in the timeline first.")
            return
        context.select_command(command)
        if context.trace.dispatch_of(command) is not None:
            context.view_wanted.emit("lanes")
        elif self.has_capture():
            self.replay(ReplayOptions(commands=[command]))
        else:
            context.view_wanted.emit("details")
            context.said.emit("This kernel was not captured, so it cannot be replayed.")

    def ask_and_replay(self) -> None:
        from lanescope.gui.dialogs.replay import ReplayDialog

        ReplayDialog(self._window, self._context.trace, self.command, self.replay).open()

    def replay_all(self) -> None:
        self.replay(ReplayOptions())

    def replay(self, options: ReplayOptions) -> None:
        trace = self._context.trace

        def work(progress: Progress) -> "Replay":
            from lanescope.diagnose.replaying import replay

            result = replay(trace, options, progress)
            with_steps(result.trace)
            return result

        what = command_title(trace, options.commands[0]) if options.commands else "every capture"
        tasks = self._context.tasks
        tasks.start(f"Replaying {what}", work, lambda result: self._show(trace, result), key=self)

    def record(self, *, again: bool = False) -> None:
        from lanescope.gui.dialogs.record import RecordDialog

        context, dialog = self._context, RecordDialog(self._window)
        if again:
            chosen = context.cursor.place.command
            kernel = context.trace.command_name(chosen) if context.is_kernel(chosen) else ""
            dialog.fill_from(context.trace, context.path, kernel)
        dialog.open()

    def _show(self, before: Trace, result: "Replay") -> None:
        context = self._context
        if context.trace is not before:
            return
        if result.replayed:
            last = max((each.command for each in result.replayed), key=result.trace.steps.last)
            with context.cursor.together():
                context.open(result.trace, context.path)
                context.cursor.move(command=last, step=result.trace.steps.last(last))
            self._landed = result, context.cursor.place
            context.has_unsaved_lanes = context.path is not None and not is_sample(context.path)
            context.view_wanted.emit("details")
            context.said.emit(f"{_outcome(result)} Ctrl+Shift+S saves the trace with its lanes.")
        if result.refused:
            lines = [
                f"{command_title(before, command)} (#{command}) cannot be replayed: {why}"
                for command, why in result.refused.items()
            ]
            context.failed.emit("\n".join(lines))

    def _lead_with_error(self) -> None:
        """Goes to the first error in what was replayed, unless the user has moved meanwhile."""
        context = self._context
        if self._landed is None:
            return
        result, place = self._landed
        if context.trace is result.trace and context.findings is None:
            return
        self._landed = None
        if context.trace is not result.trace or context.cursor.place != place:
            return
        replayed, locate = {each.command for each in result.replayed}, result.trace.steps.locate
        for finding in context.findings or ():
            is_error = finding.severity == Severity.ERROR
            if is_error and finding.step is not None and locate(finding.step)[0] in replayed:
                context.choose_finding(finding)
                return


def _outcome(result: "Replay") -> str:
    done = f"Replayed {counted(len(result.replayed), 'kernel')}"
    verdicts = dict.fromkeys(each.verdict.agreement for each in result.replayed if each.verdict)
    return f"{done}; against the device: {', '.join(verdicts)}." if verdicts else f"{done}."
