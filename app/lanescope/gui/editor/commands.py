"""The ways into the editor, and the commands that act on the launch in it."""

from collections.abc import Callable
from pathlib import Path

from lanescope.files.samples import launch_of_sample
from lanescope.gui.context import Context
from lanescope.lessons.guessing.guess import Guess
from lanescope.lessons.reading import built_in_lessons
from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.reading import read_launch
from lanescope.spirv.compilers import find_opencl_compiler


class EditorCommands:
    def __init__(
        self,
        context: Context,
        may_discard: Callable[[], bool],
        show_workspace: Callable[[], object],
    ) -> None:
        self._context, self._editor = context, context.editor
        self._may_discard, self._show_workspace = may_discard, show_workspace

    def simulate(self, *, trace_in_sight: bool) -> None:
        """Edits the launch that is open, or that of the sample in sight, or else a new one."""
        if self._editor.launch is not None:
            self._show_workspace()
            self._show_editor()
            return
        sample = trace_in_sight and launch_of_sample(self._context.session.path)
        self.edit(read_launch(sample) if sample else _first_launch())

    def edit(self, launch: Launch, *, unsaved: bool = False) -> bool:
        """Opens a launch in place of whatever is open, unless the user would rather keep that."""
        if not self._may_discard():
            return False
        self._context.lesson.end()
        self._editor.ran.connect_once(self._show_editor)
        self._editor.open(launch, Guess(), unsaved=unsaved)
        return True

    def run(self) -> None:
        if self._editor.apply_typed_or_fail("Not run"):
            self._editor.run()

    def _show_editor(self) -> None:
        self._context.view_wanted.emit("launch")
        self._context.focus_wanted.emit("editor")


def _first_launch() -> Launch:
    """With no compiler, the first lesson's kernel, which is in SPIR-V."""
    start = built_in_lessons()[0].steps[1].start
    if find_opencl_compiler() is None and isinstance(start, Launch):
        return start
    return read_launch(Path(__file__).with_name("first.toml"))
