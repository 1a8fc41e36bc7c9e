"""Small widgets that follow the theme, and in which text stays text."""

from lanescope.gui.widgets.buttons import (
    ENTER_KEYS,
    Button,
    Clickable,
    IconButton,
    Segments,
    link_button,
)
from lanescope.gui.widgets.labels import Badge, Elided, Glyph, label, prose, prose_html, tip
from lanescope.gui.widgets.layouts import (
    STRETCH,
    Scroller,
    column,
    frame,
    list_entry,
    list_heading,
    row,
)

__all__ = [
    "ENTER_KEYS",
    "STRETCH",
    "Badge",
    "Button",
    "Clickable",
    "Elided",
    "Glyph",
    "IconButton",
    "Scroller",
    "Segments",
    "column",
    "frame",
    "label",
    "link_button",
    "list_entry",
    "list_heading",
    "prose",
    "prose_html",
    "row",
    "tip",
]
