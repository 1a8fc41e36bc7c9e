"""What the lane in focus has just computed, loaded and stored."""

from dataclasses import dataclass, replace
from functools import partial

from lanescope.gui.code.chips import Chip
from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.elements import element_named
from lanescope.gui.lane_common.origin_requests import ask_of_value
from lanescope.gui.theme import theme
from lanescope.gui.widgets import tip
from lanescope.replay.accesses import Slot, store_slot
from lanescope.replay.for_views.recent import lane_values
from lanescope.replay.values import LaneValues, Value
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

_LONGEST = 28  # characters of a value


@dataclass(frozen=True)
class Operands:
    dispatch: Dispatch
    lane: int
    values: LaneValues
    store: Slot | None
    problem: str = ""  # why there are no values

    def of_instruction(self, context: Context) -> list[Chip]:
        values = self.values
        result = [self._chip(context, values.result, is_result=True)] if values.result else []
        named = {each.name: each for each in values.operands}
        operands = [self._chip(context, each, is_result=False) for each in named.values()]
        return [*self._store_chips(context), *result, *operands]

    def of_line(self, context: Context) -> list[Chip]:
        """The latest first, since those at the end may not fit."""
        on_line = self.values.on_line
        used = reversed(on_line[:-1] if self.store else on_line)  # the store stands for the last
        named = (each for each in used if not each.name.startswith("%"))
        chips = (self._chip(context, each, is_result=each.name.endswith("←")) for each in named)
        return [*self._store_chips(context), *chips]

    def of_variables(self, context: Context) -> list[Chip]:
        """What the instruction gave, and then the source's variables, the latest declared first."""
        result = self.values.result
        chips = [self._chip(context, each, is_result=False) for each in self.values.variables[::-1]]
        if result is not None and "%" not in result.text:  # or it points to the compiler's own
            chips.insert(0, replace(self._chip(context, result, is_result=True), name="result:"))
        return [chip for chip in chips if not chip.name.startswith("%")]

    def _chip(self, context: Context, value: Value, *, is_result: bool) -> Chip:
        text = words.short_value(value.value, value.text)
        text = text if len(text) <= _LONGEST else text[:_LONGEST] + "…"
        rows = [("Value", value.text), ("Type", value.variable.type_name)]
        return Chip(
            value.name if value.name.endswith("←") else f"{value.name}:",
            text,
            theme().cursor if is_result else theme().accent,
            partial(tip, value.name.removesuffix(" ←"), rows, "Click to see where it came from"),
            partial(ask_of_value, context, self.dispatch, self.values.step, self.lane, value),
        )

    def _store_chips(self, context: Context) -> list[Chip]:
        if (store := self.store) is None:
            return []
        element = element_named(context.cursor, store.address)
        before, stored, after = (
            words.data_text(data, element.dtype)
            for data in (store.before, store.stored, store.after)
        )
        before = "unset" if store.before is None else before
        rows = [("Before", before), ("After", after)]
        text = f"{before} → {after}"
        if store.after != store.stored:
            rows.append(("This lane stored", f"{stored}, and a later lane overwrote it"))
            text = f"{before} → {stored} → {after}"
        describe = partial(tip, element.name, rows, "Click to list its writes")
        select = partial(context.cursor.jump, address=element.address)
        return [Chip(f"{element.name}:", text, theme().series[1], describe, select)]


def operands_at(trace: Trace, dispatch: Dispatch, step: int, lane: int, last: int) -> Operands:
    """`last` is the last step that the lane ran, up to `step`."""
    store = store_slot(trace, trace.steps.before(dispatch.command) + last, lane) if last else None
    try:
        return Operands(dispatch, lane, lane_values(dispatch, step, lane), store)
    except InputError as error:
        nothing = LaneValues(NONE, last, None, [], None, [], [])
        return Operands(dispatch, lane, nothing, store, str(error))
