"""What the window says of itself: its title, and the hints in its status bar."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lanescope.gui.window import MainWindow


def title_of(window: "MainWindow") -> str:
    context = window.context
    mark = "*" if context.bench.has_edits or window.classroom.sitting.attempts else ""
    if window.shows_comparison:
        return "Compare – Lanescope"
    return f"{context.title[:100]}{mark} – Lanescope" if context.is_open else "Lanescope"


def hints_of(window: "MainWindow") -> list[str]:
    if window.shows_comparison:
        return ["W A S D or the wheel to move both", "Double-click a command to open its trace"]
    if not window.shows_workspace:
        return ["Drop a trace or a launch file here to open it, or two traces to compare them"]
    if window.context.trace.dispatches:
        hints = ["← → step", "Shift: by line", "Ctrl: by barrier", "Space plays", "G goes to"]
        if window.context.bench.launch is not None and window.recovery.on_offer():
            hints.insert(0, "Ctrl+H: there are unsaved edits to recover")
        return hints
    return ["W A S D or the wheel to move", "Shift+drag for a range", "← → step"]
