"""What a lane view says when it has no lanes to draw. Each serves as a view's `empty`."""

from lanescope.gui.context import Context
from lanescope.gui.view import Empty
from lanescope.lessons.build_errors import complaint_about
from lanescope.trace.model import Source
from lanescope.trace.table import NONE
from lanescope.wording.names import short


def failed_launch(context: Context) -> Empty | None:
    """Applies until the edited launch first runs. After that, its last good run is shown."""
    editor = context.editor
    if editor.error and editor.launch and not context.trace.dispatches:
        complaint = complaint_about(
            editor.error, editor.launch.dispatches[editor.index].program.name
        )
        return Empty("The kernel did not run", complaint.text, "alert-outline")
    return None


def no_lanes(context: Context) -> Empty | None:
    """The `empty` of a view that needs `cursor.dispatch`."""
    trace, command = context.trace, context.cursor.current_command
    if context.cursor.dispatch is not None:
        return None
    if command != NONE and trace.capture_of(command) is not None:
        name = short(trace.command_name(command))
        text = "It was captured, so the simulator can run it again and check the result."
        return Empty(f"{name} has no lanes yet", text, "replay", "replay", "Replay this kernel")
    if trace.dispatches:
        is_kernel = context.session.is_kernel(command)
        title = "This kernel has no lanes" if is_kernel else "This step is not in a kernel"
        text = "Other kernels in this trace have lanes."
        return Empty(title, text, "view-week-outline", "to_lanes", "Go to the nearest")
    if trace.captures:
        text = "Double-click a captured kernel in the timeline, and the simulator runs it again."
        return Empty("No kernel has been replayed yet", text, "replay", "replay_all", "Replay all")
    how = "Record your program" if trace.source == Source.IMPORTED else "Record it again"
    text = f"{how} with capture on and double-click a kernel, or open a launch file to simulate."
    return Empty("This trace has no lanes", text, "view-week-outline", "record_again", "Record…")


def no_dispatch(context: Context) -> Empty | None:
    return failed_launch(context) or no_lanes(context)


def no_steps(context: Context) -> Empty | None:
    dispatch = context.cursor.dispatch
    if dispatch is None or dispatch.step_count:
        return no_dispatch(context)
    why = dispatch.stopped or "It has no work-items, or all of them are switched off."
    return Empty(f"{short(dispatch.kernel)} ran no steps", why, "view-week-outline")
