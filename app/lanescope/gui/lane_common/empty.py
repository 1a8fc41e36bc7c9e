"""What a lane view says in place of a dispatch that ran nothing."""

from lanescope.gui.context import Context
from lanescope.gui.view import Empty, no_lanes


def no_steps(context: Context) -> Empty | None:
    """The `empty` of a view that needs a dispatch that ran."""
    dispatch = context.cursor.dispatch
    if dispatch is None or dispatch.step_count:
        return no_lanes(context)
    why = dispatch.stopped or "It has no work-items, or all of them are switched off."
    return Empty(f"{dispatch.kernel[:80]} ran no steps", why, "view-week-outline")
