"""A card that shows one of its views at a time, under a header of tabs and controls."""

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QFocusEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QLayout, QStackedWidget, QVBoxLayout, QWidget

from lanescope.gui.view import View
from lanescope.gui.widgets import STRETCH, IconButton, Segments, column, row

_LEAST_HEIGHT, _ANY_HEIGHT = 70, (1 << 24) - 1


class Panel(QFrame):
    maximise_toggled = Signal()
    picture_wanted = Signal()
    front_changed = Signal()
    tab_clicked = Signal(bool)  # whether its view was in front already

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.views: dict[str, View] = {}
        self.tabs = Segments([])
        self.maximise = IconButton(
            "arrow-expand", "Fill the window (M)", self.maximise_toggled.emit, size=14
        )
        self.camera = IconButton(
            "camera-outline", "Save as an image", self.picture_wanted.emit, size=14
        )
        self._stack = QStackedWidget()
        self._stack.currentChanged.connect(lambda _: self.front_changed.emit())
        self._controls: QWidget | None = None
        self._controls_below = False
        self.is_folded = False
        self._header = row(self.tabs, STRETCH, self.camera, self.maximise, spacing=2)
        self._header.setContentsMargins(6, 4, 6, 3)
        self._second_row = row(STRETCH)
        self._layout: QVBoxLayout = column(self._header, self._second_row, self._stack, spacing=0)
        self._layout.setContentsMargins(0, 0, 0, 3)
        self._layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._layout)
        self.setMinimumSize(160, _LEAST_HEIGHT)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    @property
    def current(self) -> str:
        return list(self.views)[self.tabs.index] if self.views else ""

    @property
    def front(self) -> View:
        """The view in sight. Pictures are of this, without the tabs and controls."""
        return self.views[self.current]

    def wanted_height(self) -> int:
        """For the view in front to be seen whole."""
        if not self.views:
            return 0
        return self.height() - self._stack.height() + self.front.wanted_height(self.front.width())

    def set_views(self, views: dict[str, View], titles: dict[str, str]) -> None:
        """Takes views, perhaps from another panel. The one in front stays, if it is among them."""
        if list(views) == list(self.views):
            return
        was = self.current
        self._set_controls(None)
        for view in self.views.values():
            if self._stack.indexOf(view) >= 0:
                self._stack.removeWidget(view)
        self.views = views
        for view in views.values():
            self._stack.addWidget(view)
        tabs = Segments([titles[name] for name in views], "tab")
        tabs.chosen.connect(self._choose_tab)
        self._header.replaceWidget(self.tabs, tabs)
        self.tabs.hide()
        self.tabs.deleteLater()
        self.tabs = tabs
        if views:
            self.raise_view(was if was in views else next(iter(views)))

    def raise_view(self, name: str) -> None:
        self.tabs.set_index(list(self.views).index(name))
        self._stack.setCurrentWidget(self.views[name])
        self._set_controls(None if self.is_folded else self.views[name].header)

    def set_title(self, name: str, title: str) -> None:
        self.tabs.buttons[list(self.views).index(name)].setText(title)

    def set_folded(self, folded: bool) -> None:
        """Folded, it is only its tabs."""
        self.is_folded = folded
        self._stack.setVisible(not folded)
        if self.views:
            self.raise_view(self.current)
        height = self._header.sizeHint().height() + 5
        self.setMinimumHeight(height if folded else _LEAST_HEIGHT)
        self.setMaximumHeight(height if folded else _ANY_HEIGHT)

    def _choose_tab(self, index: int) -> None:
        name = list(self.views)[index]
        was_in_front = self._stack.currentWidget() is self.views[name]
        self.raise_view(name)
        self.tab_clicked.emit(was_in_front)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._set_controls(self._controls)
        return super().event(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """A click on the header gives the keys to the view, not to its controls."""
        if self.views:
            self.front.take_focus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._set_controls(self._controls)

    def _set_controls(self, controls: QWidget | None) -> None:
        """Puts them beside the tabs, or on a row of their own where that is too narrow."""
        beside = self.tabs.sizeHint().width() + 2 * self.maximise.sizeHint().width() + 30
        self.camera.setVisible(beside - 16 <= self.width())  # the tabs' words come first
        below = controls is not None and beside + controls.sizeHint().width() > self.width()
        if controls is self._controls and below == self._controls_below:
            return
        if self._controls is not None and self._controls.parent() is self:
            self._header.removeWidget(self._controls)
            self._second_row.removeWidget(self._controls)
            if self._controls is not controls:
                self._controls.hide()
        self._controls, self._controls_below = controls, below
        self._second_row.setContentsMargins(8, 0, 6, 4 if below else 0)
        if controls is not None:
            if below:
                self._second_row.insertWidget(0, controls)
            else:
                self._header.insertWidget(2, controls)
            controls.show()
