"""What a lane view says when it has no lanes to draw. Each serves as a view's `empty`."""

from lanescope.gui.context import Context
from lanescope.gui.view import Empty, no_lanes


def failed_launch(context: Context) -> Empty | None:
    """Only until the launch being edited first runs: after that, its last good run stays."""
    if context.editor.error and not context.trace.dispatches:
        return Empty("The kernel did not run", context.editor.error[:400], "alert-outline")
    return None


def no_dispatch(context: Context) -> Empty | None:
    return failed_launch(context) or no_lanes(context)


def no_steps(context: Context) -> Empty | None:
    dispatch = context.cursor.dispatch
    if dispatch is None or dispatch.step_count:
        return no_dispatch(context)
    why = dispatch.stopped or "It has no work-items, or all of them are switched off."
    return Empty(f"{dispatch.kernel[:80]} ran no steps", why, "view-week-outline")
