"""Reads a place that was typed: a step, a command, a work-item or an element."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from lanescope.gui.context import Context
from lanescope.gui.describe import command_title
from lanescope.gui.lane_common.elements import find_pixel
from lanescope.replay.regions import find_element
from lanescope.trace.errors import InputError
from lanescope.wording.phrases import shortened

_NUMBER = r"\s*(\d{1,18})\s*"


class Choice(NamedTuple):
    """A line of the palette."""

    title: str
    note: str
    icon: str
    run: Callable[[], object] | None  # None if it only explains


def refusal(title: str, note: str = "") -> Choice:
    return Choice(title, note, "alert-outline", None)


def destinations(context: Context, text: str) -> list[Choice]:
    """Where `120`, `#4`, `2,0,0`, `out[7]` or `out(3, 5)` could lead. `120` is a work-item too."""
    readers = (_step, _command, _work_item, _element) if context.session.is_open else ()
    return [choice for read in readers for choice in read(context, text)]


def _step(context: Context, text: str) -> Iterator[Choice]:
    if found := re.fullmatch(f"(?:step)?{_NUMBER}", text):
        count = context.cursor.step_count
        step = min(int(found[1]), count)
        go = partial(context.session.go_to_step, step, jump=True)
        yield Choice(f"Go to step {step:,}", f"of {count:,}", "debug-step-into", go)


def _command(context: Context, text: str) -> Iterator[Choice]:
    if not (found := re.fullmatch(f"#{_NUMBER}", text)):
        return
    trace, command = context.trace, int(found[1])
    if command < len(trace.commands):
        go = partial(context.session.select_command, command)
        yield Choice(
            f"Go to command #{command}", shortened(command_title(trace, command), 40), "pound", go
        )
    else:
        yield refusal(f"There is no command #{command}", f"there are {len(trace.commands):,}")


def _work_item(context: Context, text: str) -> Iterator[Choice]:
    cursor = context.cursor
    found = re.fullmatch(rf"(?:item)?\s*\(?{_NUMBER}(?:,{_NUMBER})?(?:,{_NUMBER})?\)?", text)
    if not found:
        return
    x, y, z = (int(number or 0) for number in found.groups())
    could_be_a_step = found[2] is None
    if cursor.dispatch is None:
        if not could_be_a_step:
            yield refusal("This step has no work-items: it is not in a kernel with lanes")
        return
    geometry = cursor.dispatch.geometry
    if (lane := geometry.lane_of((x, y, z))) is not None:
        note = f"subgroup {lane // geometry.width}, lane {lane % geometry.width}"
        switch = partial(cursor.jump, lane=lane)
        yield Choice(f"Switch to work-item ({x}, {y}, {z})", note, "target", switch)
    elif not could_be_a_step:
        note = "the work size is {} × {} × {}".format(*geometry.global_size)
        yield refusal(f"There is no work-item ({x}, {y}, {z})", note)


def _element(context: Context, text: str) -> Iterator[Choice]:
    if "]" not in text and not re.match(r"(?!item\b)\w+\s*\(.*\)", text):
        return
    try:
        element = find_pixel(context.cursor, text) or find_element(
            context.trace, text, step=context.cursor.step
        )
    except InputError as error:
        yield refusal(str(error))
        return

    def show() -> None:
        context.cursor.jump(address=element.address)
        context.view_wanted.emit("memory")

    yield Choice(f"Show {element.name} and its writes", "", "memory", show)
