"""Dresses Qt's own widgets in the theme. A widget's `role` property picks its variant."""

from pathlib import Path
from string import Template

from PySide6.QtCore import QTemporaryDir
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from lanescope.gui.theme import Theme, mix

_SHEET = Path(__file__).with_name("style.qss")
_GLYPHS = (
    "chevron-down",
    "chevron-up",
    "chevron-right",
    "check-bold",
    "arrow-left",
    "arrow-right",
    "arrow-up",
)
_glyph_folder = QTemporaryDir()  # a style sheet takes its pictures from files only


def apply_style(look: Theme, window: QWidget) -> None:
    """The sheet goes on the window: on the application, a change takes several times as long."""
    if QApplication.style().objectName() != "fusion":
        QApplication.setStyle("Fusion")
    QApplication.setPalette(_palette(look))
    QApplication.setFont(look.font())
    window.setStyleSheet(_sheet(look))


def _sheet(look: Theme) -> str:
    values = {name: value.name() for name, value in vars(look).items() if isinstance(value, QColor)}
    values["selected"] = mix(look.panel, look.accent, 0.2).name()
    values["hover"] = mix(look.raised, look.text, 0.07).name()
    values["accent_hover"] = mix(look.accent, look.text, 0.2).name()
    values["error_tint"] = mix(look.panel, look.error, 0.14).name()
    values |= {f"px{size}": f"{look.px(size)}px" for size in range(1, 41)}
    values["sans"] = look.font().families()[0]
    values["mono"] = look.font(mono=True).families()[0]
    for glyph in _GLYPHS:
        path = _glyph_folder.filePath(f"{look.name}-{glyph}.png")
        colour = look.on_accent if glyph == "check-bold" else look.muted
        look.icon(glyph, colour).pixmap(48, 48).save(path)
        values[glyph.replace("-", "_")] = path
    return Template(_SHEET.read_text(encoding="utf-8")).substitute(values)


def _palette(look: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(look.raised, look.window)
    for roles, colour in (
        ((role.Base,), look.panel),
        ((role.AlternateBase, role.Button, role.ToolTipBase), look.raised),
        ((role.Text, role.WindowText, role.ButtonText, role.ToolTipText), look.text),
        ((role.HighlightedText,), look.text),
        ((role.Highlight,), mix(look.panel, look.accent, 0.3)),
        ((role.Link, role.LinkVisited, role.Accent), look.accent),
        ((role.PlaceholderText,), mix(look.faint, look.muted, 0.4)),
    ):
        for one in roles:
            palette.setColor(one, colour)
    for one in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, look.faint)
    return palette
