"""The window's colours, type and icons. Ask `theme()` when drawing: it can change at any time."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import qtawesome
from numpy.typing import NDArray
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontMetrics, QIcon, QPainter

from lanescope.gui.vectors import is_vector

_TEXT_FAMILIES = ("Inter", "SF Pro Text", "Segoe UI", "Noto Sans", "Cantarell", "DejaVu Sans")
_CODE_FAMILIES = ("JetBrains Mono", "SF Mono", "Menlo", "Cascadia Mono", "Consolas")

SEVERITY_ICONS = {"error": "close-octagon", "warning": "alert", "note": "information"}
SEVERITY_COLOURS = {"error": "error", "warning": "warning", "note": "accent"}


@dataclass(frozen=True)
class Theme:
    """Series follow Okabe and Ito's hues, which stay apart under each kind of colour blindness."""

    name: str
    window: QColor  # between the panels
    panel: QColor  # what views draw on
    raised: QColor  # controls, hovered rows, alternate bands
    border: QColor
    grid: QColor
    text: QColor
    muted: QColor  # labels and axes
    faint: QColor  # what is absent or disabled
    accent: QColor  # links and the selection
    on_accent: QColor
    cursor: QColor  # the current step, in every view
    error: QColor
    warning: QColor
    good: QColor
    transfer: QColor  # commands that are not kernels
    series: tuple[QColor, ...]  # kernels, and anything else that is told apart by colour
    heat: tuple[QColor, ...]  # from little to much
    scale: float = 1.0  # of the type, and of lengths that follow it

    @property
    def is_dark(self) -> bool:
        return self.name == "dark"

    def px(self, size: float) -> int:
        """A length that grows with the type."""
        return round(size * self.scale)

    def font(self, size: float = 13, *, bold: bool = False, mono: bool = False) -> QFont:
        """Sizes are in pixels: 13 for text, 11 for axes and legends."""
        return QFont(_font(self.px(size), bold, mono))

    def metrics(self, size: float = 13, *, bold: bool = False, mono: bool = False) -> QFontMetrics:
        return QFontMetrics(_font(self.px(size), bold, mono))

    def character_width(self, size: float) -> float:
        """In the font of code. It need not be whole pixels."""
        return self.metrics(size, mono=True).horizontalAdvance("0" * 100) / 100

    def icon(self, name: str, colour: QColor | None = None, outlined: bool = False) -> QIcon:
        """A Material Design icon, such as 'play' or 'memory'; 'play mirrored' faces left."""
        name, _, mirrored = name.partition(" ")
        found: QIcon = qtawesome.icon(
            f"mdi6.{name}",
            color=colour or self.muted,
            color_disabled=self.faint,
            hflip=bool(mirrored),
            **({"draw": "path"} if outlined else {}),
        )
        return found

    def draw_icon(
        self, painter: QPainter, box: QRect, name: str, colour: QColor | None = None
    ) -> None:
        """In an SVG it is an outline, as the reader will lack the icons' font."""
        self.icon(name, colour, is_vector(painter)).paint(painter, box)

    def series_colour(self, index: int) -> QColor:
        return self.series[index % len(self.series)]

    def side_colour(self, side: int) -> QColor:
        """Of A or B in a comparison."""
        return (self.accent, self.warning)[side]

    def severity_colour(self, severity: str) -> QColor:
        colour: QColor = getattr(self, SEVERITY_COLOURS[severity])
        return colour

    def heat_table(self) -> NDArray[np.uint8]:
        """256 rows of red, green and blue along `heat`."""
        stops = np.array([(colour.red(), colour.green(), colour.blue()) for colour in self.heat])
        at, known = np.linspace(0, 1, 256), np.linspace(0, 1, len(stops))
        channels = [np.interp(at, known, channel) for channel in stops.T]
        return np.stack(channels, axis=1).round().astype(np.uint8)


def _colours(names: str) -> tuple[QColor, ...]:
    return tuple(QColor(f"#{name}") for name in names.split())


DARK = Theme(
    name="dark",
    window=QColor("#0b0e14"),
    panel=QColor("#141922"),
    raised=QColor("#1d2430"),
    border=QColor("#29313f"),
    grid=QColor("#1f2632"),
    text=QColor("#e3e8f0"),
    muted=QColor("#95a0b3"),
    faint=QColor("#566175"),
    accent=QColor("#62adff"),
    on_accent=QColor("#08111f"),
    cursor=QColor("#ffd65c"),
    error=QColor("#ff7a6b"),
    warning=QColor("#f5b041"),
    good=QColor("#3fd0a4"),
    transfer=QColor("#7686a1"),
    series=_colours("56b4e9 ffa030 35c79f e08fc0 a399f7 e8dd62 f07f54 7fdde0 b2cf6c c9a58a"),
    heat=_colours("232a52 52308a 9c3a8c dc5566 f9923c fbdc6a"),
)

LIGHT = Theme(
    name="light",
    window=QColor("#e9ecf2"),
    panel=QColor("#ffffff"),
    raised=QColor("#f2f4f8"),
    border=QColor("#d5dae4"),
    grid=QColor("#e9ecf2"),
    text=QColor("#1a2130"),
    muted=QColor("#586479"),
    faint=QColor("#a3acbc"),
    accent=QColor("#1368d6"),
    on_accent=QColor("#ffffff"),
    cursor=QColor("#c77700"),
    error=QColor("#c9372c"),
    warning=QColor("#a96500"),
    good=QColor("#08805f"),
    transfer=QColor("#94a1b8"),
    series=_colours("2f94d6 e78400 12a37f cc79a7 8072e0 c4b522 dd6a2e 36b5bd 86a83c a9826a"),
    heat=_colours("fdf0c4 fbc467 f2854b cf4a6b 8c2f8a 3b2470"),
)

THEMES = {"dark": DARK, "light": LIGHT}
_current = DARK


def theme() -> Theme:
    return _current


def choose_theme(name: str, scale: float = 1.0) -> None:
    """Changes what `theme()` gives. `Context.set_theme` also restyles what is on screen."""
    global _current
    _current = replace(THEMES[name], scale=scale)


def mix(base: QColor, other: QColor, share: float) -> QColor:
    """`base`, moved by `share` towards `other`."""
    return QColor(
        round(base.red() + (other.red() - base.red()) * share),
        round(base.green() + (other.green() - base.green()) * share),
        round(base.blue() + (other.blue() - base.blue()) * share),
    )


def faded(colour: QColor, opacity: float) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), round(255 * opacity))


def ink_on(colour: QColor) -> QColor:
    """A colour for text that is drawn on `colour`."""
    brightness = 0.299 * colour.red() + 0.587 * colour.green() + 0.114 * colour.blue()
    return QColor("#0b0e14") if brightness > 128 else QColor("#ffffff")


@cache
def _font(pixels: int, bold: bool, mono: bool) -> QFont:
    system = QFontDatabase.SystemFont
    font = QFontDatabase.systemFont(system.FixedFont if mono else system.GeneralFont)
    installed = set(QFontDatabase.families())
    wanted = _CODE_FAMILIES if mono else _TEXT_FAMILIES
    font.setFamilies([*(family for family in wanted if family in installed), font.family()])
    font.setPixelSize(pixels)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)  # saved images get scaled
    if mono:  # code shows the characters that were typed, never ligatures
        font.setFeature(QFont.Tag("calt"), 0)
    return font
