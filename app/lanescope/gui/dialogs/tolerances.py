"""Asks how far two traces may differ, as the options of `lanescope diff` do."""

import math
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from lanescope.compare.model import Options
from lanescope.gui.dialogs.form import FormDialog
from lanescope.trace.errors import InputError

_ABOUT = (
    "Two floats agree if they are within any one of the first three. With none of those, they may "
    "differ by what OpenCL allows the kernel's functions."
)
_MOST_ULPS = 2**62


class TolerancesDialog(FormDialog):
    def __init__(self, parent: QWidget, options: Options, run: Callable[[Options], None]) -> None:
        super().__init__(parent, "Tolerances", _ABOUT)
        self._given = options
        self.ulps = self.add_text("ULPs", "Units in the last place; 0 for exactly equal")
        self.absolute = self.add_text("Absolute", "Such as 1e-6")
        self.relative = self.add_text("Relative", "Such as 1e-5")
        self.any_order = self.add_text("In any order", "Kernel parameters, such as hits, list*")
        self.slower = self.add_text("Per cent slower", "Any; or how much slower B may be")
        self.ulps.setText("" if options.ulps is None else str(options.ulps))
        self.absolute.setText(str(options.absolute or ""))
        self.relative.setText(str(options.relative or ""))
        self.any_order.setText(", ".join(options.any_order))
        if options.timing_threshold is not None:
            self.slower.setText(f"{options.timing_threshold * 100:g}")
        self.go = self.add_submit("Compare again", self._options, run)

    def _options(self) -> Options:
        ulps, percent = _amount(self.ulps), _amount(self.slower, "%")
        if ulps is not None and not ulps.is_integer():
            raise InputError(f"ULPs: {self.ulps.text()!r} is not a whole number.")
        return replace(
            self._given,
            ulps=None if ulps is None else min(int(ulps), _MOST_ULPS),
            absolute=_amount(self.absolute) or 0.0,
            relative=_amount(self.relative) or 0.0,
            timing_threshold=None if percent is None else percent / 100,
            any_order=tuple(self.any_order.text().replace(",", " ").split()),
        )


def _amount(entry: QLineEdit, unit: str = "") -> float | None:
    if not (text := entry.text().strip().removesuffix(unit)):
        return None
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"{entry.accessibleName()}: {text!r} is not a number of 0 or more.")
    return value
