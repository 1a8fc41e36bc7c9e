"""The value whose origin the user has asked for, from whichever view."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from lanescope.gui.context import Context
from lanescope.replay.origin import Origin, origin_of_element, origin_of_value
from lanescope.replay.regions import Element
from lanescope.replay.values import Value
from lanescope.trace.lanes import Dispatch

Answer = Callable[[], Origin]


class OriginRequests(QObject):
    asked = Signal(object)  # an `Answer`, which may be slow


def origin_requests(context: Context) -> OriginRequests:
    return context.findChild(OriginRequests) or OriginRequests(context)


def ask_of_value(context: Context, dispatch: Dispatch, step: int, lane: int, value: Value) -> None:
    _ask(context, partial(origin_of_value, context.trace, dispatch, step, lane, value))


def ask_of_element(context: Context, element: Element) -> None:
    _ask(context, partial(origin_of_element, context.trace, element, context.cursor.step))


def _ask(context: Context, answer: Answer) -> None:
    origin_requests(context).asked.emit(answer)
    context.view_wanted.emit("origin")
