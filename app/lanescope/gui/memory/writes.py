"""The inspector page that lists every write to the selected element."""

from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.elements import element_named
from lanescope.gui.lane_common.fetch import Fetcher
from lanescope.gui.lane_common.origin_requests import ask_of_element
from lanescope.gui.memory.lazy_table import LazyTable, Row
from lanescope.gui.theme import faded, theme
from lanescope.gui.view import Empty, View
from lanescope.gui.widgets import IconButton, label
from lanescope.replay.aside import lanes_of
from lanescope.replay.cursor import Change, Move
from lanescope.replay.history import History, Write, bytes_at, history
from lanescope.replay.listing import file_and_line, line_text
from lanescope.replay.regions import Element
from lanescope.trace.table import NONE
from lanescope.wording.names import short
from lanescope.wording.units import counted

_COLUMNS = (("Step", 80), ("Written by", 330), ("Value", 130), ("Line", 50), ("Code", 200))


class WritesPage(View):
    follows = Change.STEP | Change.MEMORY | Change.STOPS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.table = LazyTable(_COLUMNS, numbers=(0, 2, 3))
        self.table.chosen.connect(self._go_to)
        self.body.addWidget(self.table)
        self.title, self.count = label("", "mono"), label("", "small")
        about = "Stop playing at each write to it; F7 goes to the next"
        self.watch = IconButton(
            "eye-outline",
            about,
            self._toggle_watch,
            text="Watch",
            checkable=True,
            role="segment",
            size=14,
        )
        self.origin = IconButton(
            "family-tree",
            "Where did this value come from?",
            self._ask,
            text="Origin",
            role="segment",
            size=14,
        )
        for control in (self.title, self.count, self.watch, self.origin):
            self.controls.addWidget(control)
        self._fetcher = Fetcher(context, "Indexing writes", self.show_stopped)
        self._element: Element | None = None
        self._writes: History | None = None
        self._done = 0  # how many have been made by now

    def wants_front(self, change: Change) -> bool:
        return Change.MEMORY in change and self.context.cursor.place.address is not None

    def empty(self) -> Empty | None:
        has_element = self.context.cursor.place.address is not None
        self.title.setVisible(has_element)
        self.count.setVisible(has_element)
        if has_element:
            return None
        return Empty("Click an element in the Memory view to list every write to it", "", "memory")

    def release(self) -> None:
        self._fetcher.cancel()
        self._element = self._writes = None
        self.table.fill(0, self._row)

    def restyle(self) -> None:
        self.table.restyle()
        self.release()  # so that its column of steps is fitted again

    def refresh(self, change: Change) -> None:
        trace, cursor = self.context.trace, self.context.cursor
        address, step = cursor.place.address, cursor.step
        assert address is not None
        self.watch.setChecked(address in cursor.watches)
        known = self._writes

        def work() -> tuple[History, int, bytes | None]:
            writes = known
            if writes is None or writes.address != address:
                writes = history(trace, address, simulate=True)
            return writes, writes.count_through(step), bytes_at(trace, address, step)

        def show(found: tuple[History, int, bytes | None]) -> None:
            writes, done, data = found
            element = element_named(self.context.cursor, address)
            retyped, self._element = element != self._element, element
            moved, self._done = done != self._done or writes is not self._writes, done
            if writes is not self._writes:
                self._writes = writes
                self.table.fill(len(writes), self._row)
                widest = theme().metrics(12, mono=True).horizontalAdvance(f"{trace.steps.count:,}")
                self.table.setColumnWidth(
                    0, max(self.table.columnWidth(0), widest + theme().px(20))
                )
            if moved or retyped:
                self.table.redo(max(done - 1, 0))
            self._show_heading(element, data, len(writes))

        self._fetcher.get((address, cursor.current_command, cursor.steps_in_detail), work, show)

    def _show_heading(self, element: Element, data: bytes | None, count: int) -> None:
        name = words.without_middle(element.name, 40)
        if not count:
            self.title.setText(name)
            self.count.setText("is never written")
            return
        value = "is not captured" if self._done else "is not written yet"
        if data is not None:
            value = f"= {words.data_text(data, element.dtype)}"
        so_far = f"{self._done:,} of " if self._done < count else ""
        self.title.setText(f"{name} {value}")
        self.count.setText(f"  {so_far}{counted(count, 'write')}  ")

    def _row(self, index: int) -> Row:
        assert self._writes is not None and self._element is not None
        write, look = self._writes[index], theme()
        line, code = write.line, ""
        if write.code != NONE and (dispatch := lanes_of(self.context.trace, write.command)):
            file, line = file_and_line(dispatch, write.code)
            code = line_text(dispatch, file, line)
        value = "not captured"
        if write.data is not None:
            value = words.data_text(write.data, self._element.dtype)
        texts = (f"{write.step:,}", self._who(write), value, str(line or ""), code)
        is_last = index == self._done - 1
        ground = faded(look.cursor, 0.15) if is_last else None
        return Row(texts, look.text if index < self._done else look.muted, ground)

    def _who(self, write: Write) -> str:
        trace = self.context.trace
        if write.command == NONE:
            return "initial data"
        name = short(trace.command_name(write.command))
        if write.item is not None:
            of = f" of {name}" * (len(trace.commands) > 1)
            return f"work-item {words.coordinates(write.item)}{of}"
        doubt = "perhaps " * (not write.certain)
        return f"{doubt}{write.by.as_subject(name)}, command #{write.command}"

    def _go_to(self, index: int) -> None:
        assert self._writes is not None
        write = self._writes[index]
        if write.lane != NONE and self.context.trace.dispatch_of(write.command) is None:
            self.context.replay_wanted.emit(write.command, write.own_step, write.lane)
            return
        move = Move(step=write.step)
        if write.lane != NONE:
            move["lane"] = write.lane
        if write.command != NONE and (
            write.lane == NONE or self.context.cursor.place.command != NONE
        ):
            move["command"] = write.command
        self.context.cursor.jump(**move)

    def _toggle_watch(self) -> None:
        if (address := self.context.cursor.place.address) is not None:
            self.context.cursor.toggle_watch(address)

    def _ask(self) -> None:
        if self._element is not None:
            ask_of_element(self.context, self._element)
