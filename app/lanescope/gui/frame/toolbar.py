"""The bar along the top: ways in, history, the transport and the menu."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtGui import QAction, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from lanescope.gui.actions import ACTIONS, ACTIONS_BY_NAME, MENUS
from lanescope.gui.context import Context
from lanescope.gui.frame.logo import logo
from lanescope.gui.settings import Settings
from lanescope.gui.transport.bar import TransportBar
from lanescope.gui.transport.player import Player
from lanescope.gui.transport.scrubber import Scrubber
from lanescope.gui.widgets import STRETCH, IconButton, column, frame, row


class Toolbar(QWidget):
    def __init__(
        self,
        context: Context,
        player: Player,
        actions: Mapping[str, QAction],
        settings: Settings,
        open_file: Callable[[str], object],
    ) -> None:
        super().__init__()
        self._context, self._actions = context, actions
        self._settings, self._open_file = settings, open_file
        self.buttons: dict[str, IconButton] = {}
        self.scrubber = Scrubber(context)
        self.scrubber.grabbed.connect(player.pause)
        self.scrubber.readout_clicked.connect(partial(context.action_wanted.emit, "go_to"))
        self.transport = TransportBar(player, self._button)
        self._history = frame(row(self._button("back"), self._button("forward"), spacing=0))
        self._ways_in = {
            self._button(action.name, text=action.toolbar): action.toolbar
            for action in ACTIONS
            if action.toolbar
        }
        home = self._button("home", icon="")
        home.setIcon(logo())
        home.setIconSize(QSize(24, 24))
        menu = IconButton("menu", "Menu", size=18)
        menu.setMenu(self._menu())
        menu.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self._row = row(
            home, *self._ways_in, STRETCH, self._history, self.transport, STRETCH, spacing=2
        )
        for widget in (self._button("palette"), self._button("theme"), menu):
            self._row.addWidget(widget)
        self._row.setContentsMargins(6, 5, 6, 2)
        self.setLayout(column(self._row, self.scrubber, spacing=0))
        self.setMinimumWidth(700)
        context.analysed.connect(self.fit)  # the transport has more lists for lanes

    def show_transport(self, shown: bool) -> None:
        for widget in (self.transport, self.scrubber):
            widget.setVisible(shown)
        self.fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.fit()

    def fit(self) -> None:
        """Drops the buttons' words, and then buttons, where they would squeeze the transport.

        The menu has them all.
        """
        extras = [self.buttons["palette"], self.buttons["theme"]]
        for dropped in range(5):
            for button, words in self._ways_in.items():
                button.setText(words if dropped < 1 else "")
                button.setVisible(dropped < 3)
            self._history.setVisible(dropped < 2 and not self.transport.isHidden())
            for button in extras:
                button.setVisible(dropped < 4)
            self._row.invalidate()
            if self._row.sizeHint().width() <= self.width():
                break

    def _button(
        self, name: str, *, icon: str | None = None, text: str = "", role: str = "", size: int = 18
    ) -> IconButton:
        action = ACTIONS_BY_NAME[name]
        keys = QKeySequence(action.keys[0]).toString() if action.keys else ""
        about = action.title.rstrip("…") + (f" ({keys})" if keys else "")
        icon = action.icon if icon is None else icon
        clicked = partial(self._context.action_wanted.emit, name)
        button = self.buttons[name] = IconButton(
            icon, about, clicked, text=text, role=role, size=size
        )
        self._actions[name].enabledChanged.connect(button.setEnabled)
        return button

    def _menu(self) -> QMenu:
        menu = QMenu(self)
        for title in MENUS:
            part = menu.addMenu(title)
            part.addActions([self._actions[a.name] for a in ACTIONS if a.menu == title])
        recent = QMenu("Open recent", menu)
        menu.insertMenu(menu.actions()[1], recent)

        def list_recent() -> None:
            recent.clear()
            for name in self._settings.recent:
                recent.addAction(name.replace("&", "&&"), partial(self._open_file, name))
            recent.setEnabled(not recent.isEmpty())

        menu.aboutToShow.connect(list_recent)
        return menu
