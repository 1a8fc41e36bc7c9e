"""Every command of the window. The menu, toolbar, palette and list of shortcuts all read this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from lanescope.gui.catalogue import PAGES, VIEWS
from lanescope.gui.documents.baselines import Baselines
from lanescope.gui.documents.opener import Opener
from lanescope.gui.documents.replayer import Replayer
from lanescope.gui.documents.saver import Saver
from lanescope.gui.documents.unsaved import UnsavedWork
from lanescope.gui.editor.commands import EditorCommands
from lanescope.gui.timeline.build import RowsBy
from lanescope.gui.transport.player import Player
from lanescope.gui.workspace import Workspace
from lanescope.replay.stepping import Stride
from lanescope.session.editor import EditorSession
from lanescope.session.session import Session

if TYPE_CHECKING:
    from lanescope.gui.comparison.page import ComparePage
    from lanescope.gui.versions.page import VersionsPage

MENUS = FILE, STEP, GO, VIEW, HELP = "File", "Step", "Go", "View", "Help"


class Frame(Protocol):
    """What the actions ask of the frame around the views: its pages, its look and its pop-ups."""

    @property
    def shows_workspace(self) -> bool: ...
    @property
    def shows_comparison(self) -> bool: ...
    @property
    def compare_page(self) -> "ComparePage": ...
    @property
    def versions_page(self) -> "VersionsPage": ...
    def show_comparison(self) -> None: ...
    def show_versions(self) -> None: ...
    def toggle_start_page(self) -> None: ...
    def toggle_side(self) -> None: ...
    def reset_layout(self) -> None: ...
    def toggle_theme(self) -> None: ...
    def toggle_cuda_words(self) -> None: ...
    def scale_type(self, by: int) -> None: ...
    def toggle_presenting(self) -> None: ...
    def choose_lesson(self) -> object: ...
    def show_palette(self) -> object: ...
    def ask_where_to_go(self) -> object: ...
    def show_shortcuts(self) -> object: ...
    def close(self) -> bool: ...


@dataclass(frozen=True)
class Targets:
    """What actions act on."""

    session: Session
    editor: EditorSession
    editing: EditorCommands
    opener: Opener
    saver: Saver
    unsaved: UnsavedWork
    replayer: Replayer
    baselines: Baselines
    player: Player
    workspace: Workspace
    frame: Frame


Test = Callable[[Targets], bool]


def always(on: Targets) -> bool:
    return True


def has_trace(on: Targets) -> bool:
    return on.frame.shows_workspace


def has_lanes(on: Targets) -> bool:
    return on.frame.shows_workspace and bool(on.session.trace.dispatches)


def has_launch(on: Targets) -> bool:
    return on.frame.shows_workspace and on.editor.launch is not None


def has_comparison(on: Targets) -> bool:
    return on.frame.shows_comparison


def has_queues(on: Targets) -> bool:
    return on.frame.shows_workspace and on.session.trace.has_program_times


@dataclass(frozen=True)
class Action:
    name: str
    title: str
    run: Callable[[Targets], object]
    keys: tuple[str, ...] = ()
    icon: str = ""
    menu: str = VIEW
    enabled: Test = has_trace
    toolbar: str = ""  # its word, if it has a button among the ways in
    about: str = ""  # a line on what it is for, if it is on the start page


def _both_ways(stride: Stride, where: str, keys: tuple[str, str]) -> Iterator[Action]:
    """In `where`, {next} becomes 'next' or 'previous', and {back} nothing or 'back '."""
    for back, key in zip((False, True), keys, strict=True):

        def run(on: Targets, back: bool = back) -> None:
            on.player.step(stride, back=back)

        title = where.format(next="previous" if back else "next", back="back " if back else "")
        icon = "arrow-collapse-left" if back else "arrow-collapse-right"
        name = f"{stride}_back" if back else stride.value
        yield Action(name, title, run, (key,), icon, STEP, has_lanes)


def _views() -> Iterator[Action]:
    entries = sorted((*VIEWS, *PAGES), key=lambda each: (not each.key, not each.key.isdigit()))
    for entry in entries:

        def run(on: Targets, name: str = entry.name) -> None:
            on.workspace.show_view(name, focus=True)

        def enabled(on: Targets, name: str = entry.name) -> bool:
            return has_trace(on) and on.workspace.offers(name)

        yield Action(
            f"show_{entry.name}",
            f"Show {entry.title}",
            run,
            (entry.key,) if entry.key else (),
            "dock-window",
            VIEW,
            enabled,
        )


def _rows_by() -> Iterator[Action]:
    for index, by in enumerate(RowsBy):

        def run(on: Targets, index: int = index) -> None:
            on.workspace.timeline().rows_by.buttons[index].click()

        title = f"Timeline: a row for each {by.lower()}"
        yield Action(f"rows_by_{by.lower()}", title, run, (), "chart-gantt", VIEW, has_queues)


# fmt: off
ACTIONS: tuple[Action, ...] = (
    Action("check", "Check a program…", lambda on: on.replayer.check(), ("Ctrl+Shift+K",),
           "check-decagram-outline", FILE, always, "Check", "From a program to its errors"),
    Action("open", "Open…", lambda on: on.opener.ask_and_open(), ("Ctrl+O",), "folder-open-outline",
           FILE, always, "Open", "A trace, ours or imported, or a launch file"),
    Action("record", "Record a program…", lambda on: on.replayer.record(), ("Ctrl+Shift+R",),
           "record-circle-outline", FILE, always, "Record",
           "Any OpenCL or Level Zero program, unmodified"),
    Action("record_again", "Record again, with capture on…",
           lambda on: on.replayer.record(again=True), (), "record-circle-outline", FILE),
    Action("simulate", "Simulate a kernel",
           lambda on: on.editing.simulate(trace_in_sight=has_trace(on)), ("Ctrl+E",), "code-braces",
           FILE, always, "Simulate", "Edit a kernel, and watch its lanes run"),
    Action("run", "Run the kernel again", lambda on: on.editing.run(), ("F5",), "play-outline",
           FILE, has_launch),
    Action("save_launch", "Save the kernel and its launch", lambda on: on.unsaved.save_launch(),
           ("Ctrl+S",), "content-save-outline", FILE, has_launch),
    Action("switch_lane", "Switch the work-item in focus off or on",
           lambda on: on.editor.switch_work_item(), ("X",), "power", STEP, has_launch),
    Action("compare", "Compare two traces…", lambda on: on.frame.show_comparison(), ("Ctrl+D",),
           "compare", FILE, always, "Compare", "Where two drivers, or two runs, part"),
    Action("lessons", "Lessons…", lambda on: on.frame.choose_lesson(), ("Ctrl+Shift+L",),
           "school-outline", FILE, always, "Lessons", "Learn SIMT by predicting and changing"),
    Action("compare_other", "Compare other traces…",
           lambda on: on.opener.ask_and_compare(trace_in_sight=has_trace(on)), (), "compare", FILE,
           always),
    Action("versions", "Versions side by side", lambda on: on.frame.show_versions(),
           ("Ctrl+Shift+D",), "view-column-outline", FILE,
           lambda on: not on.workspace.context.lesson.hides_run, "",
           "Why one kernel is faster than another"),
    Action("versions_add", "Add versions from files…",
           lambda on: on.frame.versions_page.ask_and_add(), (), "view-column-outline", FILE,
           always),
    Action("compare_swap", "Swap A and B", lambda on: on.frame.compare_page.swap(), (),
           "swap-vertical", VIEW, has_comparison),
    Action("compare_tolerances", "Compare with other tolerances…",
           lambda on: on.frame.compare_page.ask_tolerances(), (), "plus-minus", VIEW,
           has_comparison),
    Action("compare_save", "Save the comparison as a web page…",
           lambda on: on.frame.compare_page.save_report(), (), "web", FILE, has_comparison),
    Action("baseline", "Open a baseline of accepted findings…",
           lambda on: on.baselines.ask_and_open(), (), "playlist-check", FILE, always),
    Action("close_baseline", "Close the baseline", lambda on: on.baselines.close(), (),
           "playlist-remove", FILE, lambda on: on.session.baseline.path is not None),
    Action("accept", "Accept this finding, or undo that", lambda on: on.baselines.accept_or_undo(),
           (), "check", FILE, lambda on: has_trace(on) and on.session.finding is not None),
    Action("reload", "Open again", lambda on: on.opener.reload(), ("Ctrl+Shift+O",), "refresh",
           FILE, lambda on: has_trace(on) and on.session.path is not None),
    Action("save", "Save the trace as…", lambda on: on.saver.save(), ("Ctrl+Shift+S",),
           "content-save-outline", FILE),
    Action("export", "Export for Perfetto or as CSV…", lambda on: on.saver.export(),
           ("Ctrl+Shift+E",), "export", FILE),
    Action("strip", "Save a stripped copy to share…", lambda on: on.saver.save_stripped(), (),
           "incognito", FILE),
    Action("picture", "Save this view as an image…",
           lambda on: on.saver.save_picture(on.workspace.focused_panel().front),
           ("Ctrl+Shift+I",), "camera-outline", FILE),
    Action("window_picture", "Save the window as an image…",
           lambda on: on.saver.save_picture(on.workspace.window()), (), "monitor-screenshot", FILE,
           always),
    Action("animation", "Save steps as an animation…",
           lambda on: on.saver.save_animation(on.workspace.views_in_sight()), (), "filmstrip",
           FILE),
    Action("close", "Close the trace", lambda on: on.opener.close(), ("Ctrl+W",), "close", FILE),
    Action("quit", "Quit", lambda on: on.frame.close(), ("Ctrl+Q",), "exit-to-app", FILE, always),

    Action("step", "Step forward", lambda on: on.player.step(), ("Right",), "chevron-right", STEP),
    Action("step_back", "Step back", lambda on: on.player.step(back=True), ("Left",),
           "chevron-left", STEP),
    Action("play", "Play or pause", lambda on: on.player.toggle(), ("Space",), "play", STEP),
    Action("play_back", "Play backwards", lambda on: on.player.play(back=True), ("Shift+Space",),
           "play mirrored", STEP),
    Action("rate", "Play faster", lambda on: on.player.change_rate(1), (".",), "speedometer", STEP),
    Action("rate_back", "Play slower", lambda on: on.player.change_rate(-1), (",",),
           "speedometer-slow", STEP),
    *_both_ways(Stride.LINE, "To the {next} source line", ("Shift+Right", "Shift+Left")),
    *_both_ways(Stride.OVER, "Step {back}over calls", ("F10", "Shift+F10")),
    *_both_ways(Stride.OUT, "Step {back}out of the call", ("F9", "Shift+F9")),
    *_both_ways(Stride.BARRIER, "To the {next} barrier", ("Ctrl+Right", "Ctrl+Left")),
    *_both_ways(Stride.DIVERGENCE, "To the {next} divergence", ("]", "[")),
    *_both_ways(Stride.FINDING, "To the {next} finding", ("N", "Shift+N")),
    *_both_ways(Stride.BREAKPOINT, "To the {next} breakpoint", ("F8", "Shift+F8")),
    *_both_ways(Stride.WATCH, "To the {next} watched write", ("F7", "Shift+F7")),
    Action("scope", "Step the machine or the subgroup", lambda on: on.player.toggle_scope(),
           ("Ctrl+U",), "focus-field", STEP, has_lanes),

    Action("start", "Go to the start", lambda on: on.player.go_to_end(back=True), ("Home",),
           "page-first", GO),
    Action("end", "Go to the end", lambda on: on.player.go_to_end(), ("End",), "page-last", GO),
    Action("back", "Back", lambda on: on.session.cursor.go_back(), ("Alt+Left", "Back"),
           "arrow-u-left-top", GO, lambda on: has_trace(on) and on.session.cursor.can_go_back),
    Action("forward", "Forward", lambda on: on.session.cursor.go_forward(),
           ("Alt+Right", "Forward"), "arrow-u-right-top", GO,
           lambda on: has_trace(on) and on.session.cursor.can_go_forward),
    Action("go_to", "Go to a step, work-item or element…", lambda on: on.frame.ask_where_to_go(),
           ("G", "Ctrl+G"), "target", GO),
    Action("search", "Search the timeline", lambda on: on.workspace.context.search_wanted.emit(""),
           ("Ctrl+F", "/"), "magnify", GO),
    Action("replay", "Open or replay this kernel's lanes", lambda on: on.replayer.open_lanes(),
           ("Ctrl+L",), "replay", GO),
    Action("replay_with", "Replay chosen work-groups…", lambda on: on.replayer.ask_and_replay(), (),
           "replay", GO, lambda on: has_trace(on) and on.replayer.has_capture()),
    Action("replay_all", "Replay every captured kernel", lambda on: on.replayer.replay_all(), (),
           "replay", GO, lambda on: has_trace(on) and bool(on.session.trace.captures)),
    Action("rerun", "Rerun on a real driver…",
           lambda on: on.replayer.ask_and_rerun(on.editor.launch), (), "chip", GO,
           lambda on: has_launch(on) or (has_trace(on) and bool(on.session.trace.captures))),
    Action("to_lanes", "Go to the nearest kernel with lanes", lambda on: on.session.go_to_lanes(),
           (), "view-week-outline", GO, has_lanes),
    Action("home", "Start page and samples", lambda on: on.frame.toggle_start_page(), ("Ctrl+H",),
           "home-outline", GO, always),

    *_views(),
    Action("steady", "Only the main loop's steady state", lambda on: on.session.toggle_steady(), (),
           "repeat", VIEW, lambda on: has_trace(on) and on.session.analysis.steady is not None),
    Action("critical_path", "Timeline: pick out the critical path",
           lambda on: on.workspace.timeline().critical.click(), (), "vector-polyline", VIEW,
           has_queues),
    Action("stages", "Timeline: show how long commands were queued",
           lambda on: on.workspace.timeline().stages.click(), (), "timer-sand", VIEW, has_queues),
    *_rows_by(),
    Action("maximise", "Fill the window with this view",
           lambda on: on.workspace.toggle_maximised(on.workspace.focused_panel()), ("M",),
           "arrow-expand"),
    Action("tile", "Lane views as tiles or tabs", lambda on: on.workspace.toggle_tiled(),
           ("Ctrl+T",), "view-grid-outline", enabled=has_lanes),
    Action("side", "Show or hide the side panel", lambda on: on.frame.toggle_side(), ("Ctrl+B",),
           "dock-left"),
    Action("reset", "Reset the layout", lambda on: on.frame.reset_layout(), (),
           "view-dashboard-outline"),
    Action("theme", "Light or dark theme", lambda on: on.frame.toggle_theme(), ("Ctrl+Shift+T",),
           "circle-half-full", enabled=always),
    Action("cuda_words", "CUDA's words for every trace, or not",
           lambda on: on.frame.toggle_cuda_words(), (), "translate", enabled=always),
    Action("larger", "Larger type", lambda on: on.frame.scale_type(1), ("Ctrl++", "Ctrl+="),
           "format-font-size-increase", enabled=always),
    Action("smaller", "Smaller type", lambda on: on.frame.scale_type(-1), ("Ctrl+-",),
           "format-font-size-decrease", enabled=always),
    Action("present", "Presentation mode", lambda on: on.frame.toggle_presenting(), ("F11",),
           "presentation", enabled=always),

    Action("palette", "Find a command…", lambda on: on.frame.show_palette(),
           ("Ctrl+K", "Ctrl+Shift+P"), "magnify", HELP, always),
    Action("shortcuts", "Keyboard shortcuts", lambda on: on.frame.show_shortcuts(), ("F1", "?"),
           "keyboard-outline", HELP, always),
)
# fmt: on

ACTIONS_BY_NAME = {action.name: action for action in ACTIONS}
