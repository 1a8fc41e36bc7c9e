"""The main window: a toolbar over the start page, the workspace, a comparison or versions."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import (
    QAction,
    QCloseEvent,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
)
from PySide6.QtWidgets import QDialog, QMainWindow, QSplitter, QStackedWidget, QWidget

from lanescope.files.samples import samples
from lanescope.gui.actions import ACTIONS, ACTIONS_BY_NAME, Targets
from lanescope.gui.context import Context, QtTasks
from lanescope.gui.documents.baselines import Baselines
from lanescope.gui.documents.opener import Opener
from lanescope.gui.documents.replayer import Replayer
from lanescope.gui.documents.saver import Saver
from lanescope.gui.documents.unsaved import UnsavedWork
from lanescope.gui.editor.commands import EditorCommands
from lanescope.gui.editor.recovery import Recovery
from lanescope.gui.frame.go_to import Choice
from lanescope.gui.frame.logo import logo
from lanescope.gui.frame.palette import Palette
from lanescope.gui.frame.shortcuts import key_names, show_shortcuts
from lanescope.gui.frame.side import SidePanel
from lanescope.gui.frame.status import Banner, StatusBar
from lanescope.gui.frame.toolbar import Toolbar
from lanescope.gui.frame.words import SpokenAction, Words
from lanescope.gui.lessons.chooser import LessonChooser
from lanescope.gui.lessons.tabs import LessonTabs
from lanescope.gui.settings import Settings
from lanescope.gui.start.page import StartPage
from lanescope.gui.style import apply_style
from lanescope.gui.theme import THEMES, choose_theme, theme
from lanescope.gui.transport.player import Player
from lanescope.gui.widgets import Scroller, column, frame
from lanescope.gui.widgets.focus import focus_next, tab_stops
from lanescope.gui.widgets.toast import Toast
from lanescope.gui.workspace import Workspace
from lanescope.replay.cursor import Change
from lanescope.trace.model import Trace

if TYPE_CHECKING:
    from lanescope.gui.comparison.page import ComparePage
    from lanescope.gui.versions.page import VersionsPage

_TYPE_SCALES = (1.0, 1.2, 1.4, 1.7, 2.0)
_PRESENTATION_SCALE = 1.4
_SIDE_WIDTH = 244
_FIRST_SIZE = QSize(1600, 1000)
_DECORATIONS = QSize(8, 44)  # the desktop's border and title bar, unknown until it is shown


class MainWindow(QMainWindow):
    def __init__(self, theme_name: str = "", settings: Settings | None = None) -> None:
        """Only a window that is given `settings` writes them, its drafts and progress back."""
        super().__init__()
        self.settings, self._remembers = settings or Settings(), settings is not None
        self.is_presenting = False
        self.context = context = Context(self)
        context.lesson.remembers = self._remembers
        choose_theme(theme_name or self._usual_theme())
        self.words = Words(self, context, self.settings)
        self.player = Player(context)
        self.saver = Saver(self, context, self.settings)
        self.unsaved = UnsavedWork(self, context, self.settings, self.saver)
        self.opener = Opener(self, context, self.settings, self.unsaved)
        self.replayer = Replayer(self, context.session, self.settings, self.opener)
        self.editing = EditorCommands(context, self.unsaved.may_discard, self.show_page)
        self.recovery = Recovery(self, context, self.editing, self._remembers)
        self.workspace = Workspace(context)
        self._targets = Targets(
            session=context.session,
            editor=context.editor,
            editing=self.editing,
            opener=self.opener,
            saver=self.saver,
            unsaved=self.unsaved,
            replayer=self.replayer,
            baselines=Baselines(self, context.session, self.settings),
            player=self.player,
            workspace=self.workspace,
            frame=self,
        )
        self.action: dict[str, QAction] = {}
        for action in ACTIONS:
            made = self.action[action.name] = SpokenAction(action.title, self)
            made.setShortcuts([QKeySequence(key) for key in action.keys])
            made.triggered.connect(partial(self.run, action.name))
            self.addAction(made)
        self._build()
        apply_style(theme(), self)  # after building, so that each widget is styled once
        self._restore()
        context.changed.connect(self._follow)
        context.analysed.connect(self._enable_actions)
        context.editor.changed.connect(self._enable_actions)
        context.editor.changed.connect(self._show_title)
        context.session.saved.connect(lambda _: self._show_title())
        context.lesson.changed.connect(self._follow_lesson)
        context.said.connect(self._say)
        context.action_wanted.connect(self.run)
        context.replay_wanted.connect(self._replay_and_go)
        context.failed.connect(self.banner.show_error)
        context.succeeded.connect(self.banner.hide)
        context.taking_picture.connect(self.toast.hide)
        self.opener.comparison_wanted.connect(lambda *asked: self.compare_page.compare(*asked))
        self.opener.versions_wanted.connect(lambda paths: self.versions_page.add_files(paths))
        self.show_page(self.start_page)

    def _build(self) -> None:
        self.workspace.picture_wanted.connect(self.saver.save_picture)
        self.side = SidePanel(self.context)
        self.side.setMinimumWidth(170)
        self.lesson_tabs = LessonTabs(self.context, self.side, self.unsaved)
        self._side_card = frame(column(self.lesson_tabs, margin=1), "card")
        self._trace_page = QSplitter(handleWidth=6, childrenCollapsible=False)
        self._trace_page.addWidget(self._side_card)
        self._trace_page.addWidget(self.workspace)
        self._trace_page.setStretchFactor(1, 1)
        self.start_page = StartPage(self.context, self.settings, self.opener, self.recovery)
        self.banner = Banner()
        self.pages = QStackedWidget()
        self.pages.addWidget(self.start_page)
        self.pages.addWidget(self._trace_page)
        centre = column(self.banner, self.pages)
        centre.setStretch(1, 1)
        centre.setContentsMargins(6, 2, 6, 0)
        self.setCentralWidget(frame(centre))
        self.toolbar = Toolbar(
            self.context, self.player, self.action, self.settings, self.opener.open
        )
        self.status = StatusBar(self.context)
        self.toast = Toast(self)
        self.setMenuWidget(self.toolbar)
        self.setStatusBar(self.status)
        self.setWindowIcon(logo())
        self.setAcceptDrops(True)

    def _restore(self) -> None:
        settings = self.settings
        if not self.restoreGeometry(QByteArray.fromHex(settings.geometry.encode())):
            self.resize(_FIRST_SIZE.boundedTo(self.screen().availableSize() - _DECORATIONS))
        self._restore_side_width()
        self.workspace.shares, self.workspace.tiled = settings.shares, settings.tiled

    def _save_settings(self) -> None:
        settings = self.settings
        if not self.is_presenting:
            settings.geometry = bytes(self.saveGeometry().data()).hex()
            self._remember_side_width()
        settings.shares, settings.tiled = self.workspace.shares, self.workspace.tiled
        settings.save()

    def _remember_side_width(self) -> None:
        if self._side_card.isVisible():
            self.settings.side_width = self._side_card.width()

    def _restore_side_width(self) -> None:
        self._trace_page.setSizes([self.settings.side_width or _SIDE_WIDTH, 1])

    @property
    def shows_workspace(self) -> bool:
        return self.pages.currentWidget() is self._trace_page

    @cached_property
    def compare_page(self) -> "ComparePage":
        """Made on first use, so that the window opens sooner."""
        from lanescope.gui.comparison.page import ComparePage

        page = ComparePage(self.context, self.opener, self.saver)
        page.ready.connect(lambda: self.show_page(page))
        self.pages.addWidget(page)
        return page

    @cached_property
    def versions_page(self) -> "VersionsPage":
        from lanescope.gui.versions.page import VersionsPage

        page = VersionsPage(self.context, self.opener, self.saver)
        page.ready.connect(lambda: self.show_page(page))
        page.left.connect(self.show_page)
        self.pages.addWidget(page)
        return page

    @property
    def shows_comparison(self) -> bool:
        return self.pages.currentWidget() is vars(self).get("compare_page")

    @property
    def shows_versions(self) -> bool:
        return self.pages.currentWidget() is vars(self).get("versions_page")

    def run(self, name: str, *_: object) -> None:
        """Does an action from the table, if it can be done now."""
        action = ACTIONS_BY_NAME[name]
        if action.enabled(self._targets):
            action.run(self._targets)

    def show_page(self, page: QWidget | None = None) -> None:
        """Shows a page: by default the workspace, or with no trace open, the start page."""
        page = page or (self._trace_page if self.context.session.is_open else self.start_page)
        if self.pages.currentWidget() is not page:
            self.player.pause()
            self.pages.setCurrentWidget(page)
            (self.workspace.views["timeline"] if self.shows_workspace else self).setFocus()
        elif self.focusWidget() is None:
            self.setFocus()
        self.words.follow_page(self._trace_of_page())
        self._show_transport()
        self.status.set_hints(self._hints())
        self._enable_actions()
        self._show_title()

    def toggle_start_page(self) -> None:
        self.show_page(None if self.pages.currentWidget() is self.start_page else self.start_page)

    def show_comparison(self) -> None:
        """Returns to the last one; or if there is none or it is in sight, asks for another."""
        if self.compare_page.compared.comparison is None or self.shows_comparison:
            self.opener.ask_and_compare(trace_in_sight=self.shows_workspace)
        else:
            self.show_page(self.compare_page)

    def show_versions(self) -> None:
        """What is in sight joins those that are there."""
        if self.shows_workspace:
            self.versions_page.add_what_is_open()
        else:
            self.show_page(None if self.shows_versions else self.versions_page)

    def toggle_side(self) -> None:
        self._side_card.setVisible(self._side_card.isHidden())

    def reset_layout(self) -> None:
        self._side_card.show()
        self._trace_page.setSizes([_SIDE_WIDTH, self.width() - _SIDE_WIDTH])
        self.workspace.reset()

    def toggle_theme(self) -> None:
        self.settings.theme = "light" if theme().is_dark else "dark"
        self.context.set_theme(self.settings.theme, theme().scale)

    def toggle_cuda_words(self) -> None:
        self.settings.cuda_words = not self.settings.cuda_words
        self.words.choose()
        whose = "every trace" if self.settings.cuda_words else "CUDA's traces alone"
        self.context.said.emit(f"Thread, warp, block and SM: for {whose}")

    def scale_type(self, by: int) -> None:
        """Changes to the next larger size of type, or with -1, the next smaller."""
        index = _TYPE_SCALES.index(theme().scale) + by
        if 0 <= index < len(_TYPE_SCALES):
            self.context.set_theme(theme().name, _TYPE_SCALES[index])
            self.toolbar.fit()

    def toggle_presenting(self) -> None:
        """Large type on the whole screen, with the side panel and the status bar put away."""
        presenting = self.is_presenting = not self.is_presenting
        if presenting:
            self._remember_side_width()
        self._side_card.setVisible(not presenting or self.context.lesson.lesson is not None)
        self.status.setVisible(not presenting)
        self.context.set_theme(theme().name, _PRESENTATION_SCALE if presenting else 1.0)
        if not presenting:  # the larger type may have widened a lesson
            self._restore_side_width()
        state, full = self.windowState(), Qt.WindowState.WindowFullScreen
        self.setWindowState(state | full if presenting else state & ~full)
        self.toolbar.fit()

    def choose_lesson(self) -> LessonChooser:
        chooser = LessonChooser(self, self.opener.begin_lesson, self.saver.copy_lesson)
        chooser.open()
        return chooser

    def show_palette(self) -> Palette:
        choices = [
            Choice(a.title, "".join(key_names(a.keys[:1])), a.icon, partial(self.run, a.name))
            for a in ACTIONS
            if a.enabled(self._targets) and a.name != "palette"
        ]
        choices += [
            Choice(f"Open {Path(name).name}", "recent", "history", partial(self.opener.open, name))
            for name in self.settings.recent
        ]
        choices += [
            Choice(each.title, "sample", "flask-outline", partial(self.opener.open_sample, each))
            for each in samples()
        ]
        return self._ask(choices, "A command, a sample, or a place such as 120, 2,0,0 or out[7]")

    def ask_where_to_go(self) -> Palette:
        return self._ask([], "A step (120), work-item (2,0,0), command (#4) or element (out[7])")

    def show_shortcuts(self) -> QDialog:
        return show_shortcuts(self)

    def focusNextPrevChild(self, forward: bool) -> bool:
        """The side panel is one stop, as is each list of times, in which the arrow keys move."""
        current = self.focusWidget()
        if current is not None and not (current.isVisible() and current.isEnabled()):
            self.setFocus()  # not Tab, but Qt taking the focus from a widget that is going
            return True
        passed: set[QWidget] = set()
        for part in (self.side, *self.workspace.views["time"].findChildren(Scroller)):
            stops = list(tab_stops(part))
            passed |= set(stops) - {current} if current in stops else set(stops[1:])
        focus_next([each for each in tab_stops(self) if each not in passed], current, forward)
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self.banner.isVisible():
            self.banner.hide()
        elif self.shows_versions:
            self.show_page()
        elif self.workspace.maximised is not None:
            self.workspace.toggle_maximised(self.workspace.maximised)
        elif self.is_presenting:
            self.toggle_presenting()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        buttons = {Qt.MouseButton.BackButton: "back", Qt.MouseButton.ForwardButton: "forward"}
        if event.button() in buttons:
            self.run(buttons[event.button()])

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        _take_files(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        _take_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        (self.versions_page.add_files if self.shows_versions else self.opener.open_all)(
            _take_files(event)
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.unsaved.may_discard():
            event.ignore()
            return
        self.recovery.close()
        self.player.pause()
        self.context.tasks.wait(writers_only=True)
        for each in self.findChildren(QtTasks):
            each.tasks.close()
        if self._remembers:
            self._save_settings()
        super().closeEvent(event)

    def _replay_and_go(self, command: int, own_step: int, lane: int) -> None:
        views = [panel.current for panel in self.workspace.panels_in_sight()]
        self.replayer.replay_and_go(command, own_step, lane, views)

    def _trace_of_page(self) -> Trace | None:
        if self.shows_comparison and (comparison := self.compare_page.compared.comparison):
            return comparison.a.trace
        if self.shows_versions and (versions := self.versions_page.state.shown):
            return versions[0].kernel.trace
        return None

    def _show_title(self) -> None:
        context, title = self.context, "Lanescope"
        if self.shows_comparison:
            title = "Compare – Lanescope"
        elif self.shows_versions:
            title = "Versions – Lanescope"
        elif context.session.is_open:
            mark = "*" if context.editor.has_edits else ""
            title = f"{context.session.title[:100]}{mark} – Lanescope"
        self.setWindowTitle(title)

    def _hints(self) -> list[str]:
        if self.shows_comparison:
            return ["W A S D or the wheel to move both", "Double-click a command to open its trace"]
        if self.shows_versions:
            return [
                "Drop files here to add them",
                "Click a line or a lane to go there",
                "Esc leaves",
            ]
        if not self.shows_workspace:
            return ["Drop a trace or a launch file here to open it, or two traces to compare them"]
        if not self.context.trace.dispatches:
            return ["W A S D or the wheel to move", "Shift+drag for a range", "← → step"]
        hints = ["← → step", "Shift: by line", "Ctrl: by barrier", "Space plays", "G goes to"]
        if self.workspace.panel_of("grid"):
            hints.append("Backspace: the grid")
        if self.context.editor.launch is not None and self.recovery.on_offer():
            hints.insert(0, "Ctrl+H: there are unsaved edits to recover")
        return hints

    def _follow_lesson(self) -> None:
        if self.context.lesson.lesson is not None:
            self._side_card.show()
        self._show_transport()
        self._show_title()

    def _show_transport(self) -> None:
        """Hides it while a lesson hides the run: its steps and marks would give answers."""
        self.toolbar.show_transport(self.shows_workspace and not self.context.lesson.hides_run)

    def _say(self, text: str) -> None:
        if self.status.isHidden():
            self.toast.say(text)

    def _ask(self, choices: list[Choice], prompt: str) -> Palette:
        palette = Palette(self, self.context, choices, prompt)
        palette.show()
        return palette

    def _usual_theme(self) -> str:
        if self.settings.theme in THEMES:
            return self.settings.theme
        is_light = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Light
        return "light" if is_light else "dark"

    def _follow(self, change: Change) -> None:
        if Change.TRACE in change:
            self.banner.hide()
            self.show_page()
        elif change & (Change.HISTORY | Change.SELECTION | Change.DISPATCH | Change.MEMORY):
            self._enable_actions()

    def _enable_actions(self) -> None:
        for action in ACTIONS:
            self.action[action.name].setEnabled(action.enabled(self._targets))


def _take_files(event: QDropEvent) -> list[Path]:
    """Accepts dropped files as a copy: after a move, their source would delete them."""
    paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
    event.setDropAction(Qt.DropAction.CopyAction)
    event.setAccepted(bool(paths))
    return paths
