"""The inspector page that opens a value backwards, to ids, constants and inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem
from shiboken6 import isValid

from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.elements import element_named
from lanescope.gui.lane_common.fetch import Fetcher
from lanescope.gui.lane_common.origin_requests import Answer, origin_requests
from lanescope.gui.theme import theme
from lanescope.gui.view import Empty, View
from lanescope.gui.widgets import IconButton, tip
from lanescope.replay.cursor import Change, Move
from lanescope.replay.origin import Origin, OriginKind, origin_of_element
from lanescope.trace.errors import InputError
from lanescope.trace.table import NONE
from lanescope.wording.names import short
from lanescope.wording.speech import spoken

_TITLES = ("Value", "From", "Work-item", "Line", "Step")
_SHARES = (0.33, 0.32, 0.18, 0.05)  # of the width; the last column takes the rest
_FIRST_LEVELS = 3
_MOST_CHILDREN = 256
_FEW_SOURCES = 4  # a value with more is opened only one level
_DEEPEST = 9  # levels that one click opens
_ICONS = {  # and each one's index in the theme's series of colours
    OriginKind.ELEMENT: ("memory", 1),
    OriginKind.VARIABLE: ("variable", 0),
    OriginKind.COMPUTED: ("calculator-variant-outline", 4),
    OriginKind.ID: ("pound", 2),
    OriginKind.CONSTANT: ("numeric", 2),
    OriginKind.ARGUMENT: ("import", 2),
    OriginKind.UNDEFINED: ("help-circle-outline", 6),
}


@dataclass
class Branch:
    """An origin with all that is slow to find already found, some levels down."""

    origin: Origin
    is_index: bool
    how: str = ""
    children: list["Branch"] | None = None  # None: not looked for yet


def grow(origin: Origin, levels: int, *, is_index: bool = False) -> Branch:
    if not levels:
        return Branch(origin, is_index, origin.how)
    sources, indexes = origin.sources[:_MOST_CHILDREN], origin.indexes[:_MOST_CHILDREN]
    below = levels - 1 if len(sources) <= _FEW_SOURCES else 0
    children = [grow(source, below) for source in sources]
    children += [grow(index, 0, is_index=True) for index in indexes]
    return Branch(origin, is_index, origin.how, children)


class Node(QTreeWidgetItem):
    def __init__(self, branch: Branch) -> None:
        super().__init__()
        self.branch = branch


class Tree(QTreeWidget):
    """Left and Right close and open its nodes; elsewhere they step."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            is_plain = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
            if is_plain and event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
                event.accept()
                return True
        return super().event(event)


class OriginPage(View):
    """An element's tree follows the cursor until it is used: then its nodes move the cursor."""

    follows = Change.MEMORY | Change.STEP

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.tree = tree = Tree()
        tree.setUniformRowHeights(True)
        tree.setIndentation(14)
        self.speak_again()
        tree.setProperty("role", "mono")
        tree.setStyleSheet("QTreeView::item { padding: 1px 4px; }")
        tree.setExpandsOnDoubleClick(False)
        tree.itemExpanded.connect(self._open)
        tree.itemClicked.connect(self._go_to)
        tree.itemActivated.connect(self._go_to)
        self.body.addWidget(tree)
        self.again = IconButton(
            "refresh",
            "Ask about the selected element as it is at this step",
            partial(self._ask, None),
            text="As it is now",
            role="segment",
            size=14,
        )
        self.deeper = IconButton(
            "unfold-more-horizontal",
            "Open the chosen value three more levels",
            self._open_chosen,
            text="Open further",
            role="segment",
            size=14,
        )
        self.controls.addWidget(self.again)
        self.controls.addWidget(self.deeper)
        self._answer: Answer | None = None  # None: that of the selected element
        self._stale = True  # the tree is not that of the answer
        self._walked = False  # the user has opened or clicked a node
        self._fetcher = Fetcher(context, "Following the value back", self.show_stopped)
        self._root: Branch | None = None
        origin_requests(context).asked.connect(self._ask)
        context.changed.connect(self._notice_selection)

    def empty(self) -> Empty | None:
        if self._answer or self._root or self.context.cursor.place.address is not None:
            return None
        return Empty(
            "Click a value beside the code, or an element, to see where it came from",
            "",
            "family-tree",
        )

    def release(self) -> None:
        self._fetcher.cancel()
        self._answer, self._root, self._stale = None, None, True
        self.tree.clear()

    def start_afresh(self) -> None:
        self._stale = self._root is None or not self._walked

    def restyle(self) -> None:
        if self._root is not None:
            self._show_tree(self._root)

    def resizeEvent(self, event: QResizeEvent) -> None:
        for column, share in enumerate(_SHARES):
            self.tree.setColumnWidth(column, round((self.width() - 20) * share))

    def speak_again(self) -> None:
        self.tree.setHeaderLabels(list(map(spoken, _TITLES)))

    def refresh(self, change: Change) -> None:
        trace, place, answer = self.context.trace, self.context.cursor.place, self._answer
        self.again.setVisible(answer is None and place.address is not None and self._walked)
        if answer is None and place.address is not None:
            self._stale |= Change.STEP in change and not self._walked
            element = element_named(self.context.cursor, place.address)
            answer = partial(origin_of_element, trace, element, place.step)
        if self._stale and answer is not None:
            self._stale = False
            self._find(lambda: grow(answer(), _FIRST_LEVELS), self._show_tree)

    def _find(self, work: Callable[[], Branch], done: Callable[[Branch], None]) -> None:
        def attempt() -> Branch | str:
            try:
                return work()
            except InputError as error:
                return str(error)

        def show(found: Branch | str) -> None:
            if isinstance(found, str):
                self._say(found)
            else:
                done(found)

        self._fetcher.get(object(), attempt, show)  # any value may lead to a slow work-group

    def _ask(self, answer: Answer | None) -> None:
        self._fetcher.cancel()
        self._answer, self._stale, self._walked = answer, True, False
        self._say("Looking…")
        self.invalidate()

    def _notice_selection(self, change: Change) -> None:
        if Change.MEMORY in change and self.context.cursor.place.address is not None:
            self._ask(None)

    def _say(self, message: str) -> None:
        self._root = None
        self.tree.clear()
        self.tree.addTopLevelItem(item := QTreeWidgetItem([message]))
        item.setFirstColumnSpanned(True)

    def _show_tree(self, root: Branch) -> None:
        self._root = root
        self.tree.clear()
        self.tree.addTopLevelItem(node := self._node(root))
        self._fill(node)

    def _fill(self, node: Node) -> None:
        node.takeChildren()
        if (children := node.branch.children) is None:
            return
        node.setChildIndicatorPolicy(Node.ChildIndicatorPolicy.DontShowIndicatorWhenChildless)
        for child in map(self._node, children):
            node.addChild(child)
            self._fill(child)
        node.setExpanded(True)

    def _open(self, node: QTreeWidgetItem, levels: int = 1) -> None:
        if not isinstance(node, Node) or (levels == 1 and node.branch.children is not None):
            return
        branch, root = node.branch, self._root

        def show(grown: Branch) -> None:
            if self._root is root and isValid(node):
                branch.children = grown.children
                self._fill(node)

        self._walked = True
        self._find(partial(grow, branch.origin, levels), show)

    def _open_chosen(self) -> None:
        if node := self.tree.currentItem() or self.tree.topLevelItem(0):
            depth = _depth(node.branch) if isinstance(node, Node) else 0
            self._open(node, min(depth + _FIRST_LEVELS, _DEEPEST))

    def _node(self, branch: Branch) -> Node:
        look, origin, node, trace = theme(), branch.origin, Node(branch), self.context.trace
        who = "" if origin.item is None else words.coordinates(origin.item)
        if origin.command != NONE and len(trace.commands) > 1:
            who = f"{who} {short(trace.command_name(origin.command))} #{origin.command}".strip()
        source = ", ".join(filter(None, (branch.how, origin.note)))
        if not source and origin.kind in (OriginKind.ID, OriginKind.CONSTANT, OriginKind.ARGUMENT):
            source = origin.kind.value
        value = origin.what if origin.what == origin.text else f"{origin.what} = {origin.text}"
        step = "" if origin.step is None else f"{origin.step:,}"
        texts = ("index: " * branch.is_index + value, source, who, str(origin.line or ""), step)
        rows = [(title, text) for title, text in zip(_TITLES[1:], texts[1:], strict=True) if text]
        describe = tip(texts[0], rows, "Click to go to that step" * bool(step))
        for column, text in enumerate(texts):
            ink = look.text if column == 0 and not branch.is_index else look.muted
            node.setText(column, text[:300])
            node.setToolTip(column, describe)
            node.setForeground(column, ink)
        icon, hue = _ICONS[origin.kind]
        node.setIcon(0, look.icon(icon, look.series[hue]))
        if not origin.is_leaf or origin.find_indexes is not list:
            node.setChildIndicatorPolicy(Node.ChildIndicatorPolicy.ShowIndicator)
        return node

    def _go_to(self, node: QTreeWidgetItem) -> None:
        if isinstance(node, Node) and (origin := node.branch.origin).step is not None:
            if origin.lane != NONE and self.context.trace.dispatch_of(origin.command) is None:
                self.context.replay_wanted.emit(origin.command, origin.own_step, origin.lane)
                return
            self._walked, move = True, Move(step=origin.step)
            if origin.lane != NONE:
                move["lane"] = origin.lane
            self.context.cursor.jump(**move)


def _depth(branch: Branch) -> int:
    return max((1 + _depth(child) for child in branch.children or ()), default=0)
