"""The window without a display, and pictures of it: the work of `lanescope shot`."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QComboBox, QWidget

from lanescope.gui.catalogue import Entry
from lanescope.gui.frame.errors import ErrorReporter
from lanescope.gui.frame.go_to import destinations
from lanescope.gui.frames import still_of
from lanescope.gui.gif import Still, write_gif
from lanescope.gui.pictures import write_picture
from lanescope.gui.view import View
from lanescope.gui.widgets import Segments
from lanescope.gui.window import MainWindow
from lanescope.trace.errors import InputError
from lanescope.trace.progress import Progress, part_of


def headless_window(size: tuple[int, int], theme: str) -> MainWindow:
    """Close it when done."""
    window = MainWindow(theme)
    ErrorReporter(window.context).install()
    window.resize(*size)
    window.move(50, 50)  # away from the pointer, which would light a button
    window.show()
    return window


def go_to(window: MainWindow, destination: str) -> None:
    """Goes where the palette would for this text."""
    choice = next(iter(destinations(window.context, destination)), None)
    if choice is None or choice.run is None:
        raise InputError(
            choice.title if choice else f"this trace has no such place as {destination!r}"
        )
    choice.run()


def view_alone(window: MainWindow, name: str) -> View:
    """Brings a view of the workspace to the front, and gives it the whole window."""
    workspace = window.workspace
    workspace.show_view(name)
    if (panel := workspace.panel_of(name)) is None:
        raise InputError(f"the {name} page is there only {_only(workspace.entries[name])}")
    workspace.toggle_maximised(panel)
    return panel.front


def _only(entry: Entry) -> str:
    if entry.needs_launch:
        return "while a launch is being edited"
    return f"for a trace with {'call stacks' if entry.needs_stacks else 'measured times'}"


def choose(window: MainWindow, view: View, title: str) -> None:
    """Presses one of the choices in a view's header, as a user would."""
    window.context.flush()
    controls, known = view.header, []
    for segments in controls.findChildren(Segments):
        for button in filter(QWidget.isVisible, segments.buttons):
            known.append(button.text())
            if _plain(button.text()) == _plain(title):
                button.click()
                return
    for box in filter(QWidget.isVisible, controls.findChildren(QComboBox)):
        for index in range(box.count()):
            known.append(box.itemText(index))
            if _plain(box.itemText(index)) == _plain(title):
                box.setCurrentIndex(index)
                box.activated.emit(index)
                return
    raise InputError(f"this view cannot show {title!r}; it has: {', '.join(known) or 'no choices'}")


def _plain(title: str) -> str:
    return title.casefold().replace("-", " ")


def resize_view(window: MainWindow, view: View, size: tuple[int, int]) -> None:
    window.setMinimumSize(1, 1)  # or the toolbar would keep a narrow view wider
    window.context.flush()
    for _ in range(2):  # the first resize may move the panel's controls to another row
        window.resize(window.size() + QSize(*size) - view.size())
        window.context.flush()


def shoot(window: MainWindow, target: QWidget, output: Path) -> None:
    _settle(window)
    write_picture(target, output, window.devicePixelRatioF())


def film(
    window: MainWindow,
    target: QWidget,
    steps: Sequence[int],
    rate_hz: float,
    output: Path,
    progress: Progress,
) -> None:
    """A frame for each of the steps; with none, one of the present."""
    context, ratio = window.context, window.devicePixelRatioF()
    stills: list[Still] = []
    for step in steps:
        part_of(progress, 0, 2)(len(stills) / len(steps))
        context.session.go_to_step(step)
        _settle(window)
        stills.append(still_of(target, ratio, context.cursor))
    _settle(window)
    write_gif(stills or [still_of(target, ratio, None)], rate_hz, output, part_of(progress, 1, 2))


def _settle(window: MainWindow) -> None:
    window.context.flush()
    if window.banner.isVisible():
        raise InputError(window.banner.text.text())
