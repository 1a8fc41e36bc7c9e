"""The transport's buttons, and what they are set to."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from lanescope.gui.transport.player import RATES_HZ, STRIDES, Player
from lanescope.gui.widgets import IconButton, row, tip
from lanescope.wording.speech import spoken

ButtonMaker = Callable[..., IconButton]


class TransportBar(QWidget):
    def __init__(self, player: Player, button: ButtonMaker) -> None:
        """`button` makes the button of an action, from its name."""
        super().__init__()
        self._player, self._context = player, player.context
        self._play_back, self._play = button("play_back"), button("play", role="primary", size=20)
        self.stride = _Choice(list(STRIDES.values()), "What one step goes to")
        self.stride.activated.connect(lambda index: player.set_stride(list(STRIDES)[index]))
        self.scope = _Choice(["Machine", "Subgroup"], "Step all lanes, or the subgroup in focus")
        self.scope.activated.connect(self._choose_scope)
        self.rate = _Choice([_rate(hz) for hz in RATES_HZ], "Steps a second, while playing")
        self.rate.activated.connect(lambda index: player.set_rate(RATES_HZ[index]))
        layout = row(
            button("start"),
            button("step_back"),
            self._play_back,
            self._play,
            button("step"),
            button("end"),
            spacing=1,
        )
        layout.addSpacing(8)
        layout.addLayout(row(self.stride, self.scope, self.rate, spacing=4))
        self.setLayout(layout)
        player.changed.connect(self._show)
        self._context.analysed.connect(self._show)
        self._show()

    def _choose_scope(self, index: int) -> None:
        if bool(index) != self._player.subgroup_only:
            self._player.toggle_scope()

    def _show(self) -> None:
        player, has_lanes = self._player, bool(self._context.trace.dispatches)
        self._play.set_icon("pause" if player.direction > 0 else "play")
        self._play_back.set_icon("pause" if player.direction < 0 else "play mirrored")
        self.stride.setCurrentIndex(list(STRIDES).index(player.stride))
        self.scope.setCurrentIndex(player.subgroup_only)
        self.rate.setCurrentIndex(RATES_HZ.index(player.rate_hz))
        self.stride.setVisible(has_lanes)
        self.scope.setVisible(has_lanes)


class _Choice(QComboBox):
    def __init__(self, titles: list[str], about: str) -> None:
        super().__init__(maxVisibleItems=20)
        self._titles, self._about = titles, about
        self.addItems(titles)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.speak_again()

    def speak_again(self) -> None:
        for index, title in enumerate(self._titles):
            self.setItemText(index, spoken(title))
        self.setToolTip(tip(self._about))
        self.setAccessibleName(spoken(self._about))


def _rate(hz: float) -> str:
    return f"{hz / 1000:g} kHz" if hz >= 1000 else f"{hz:g} Hz"
