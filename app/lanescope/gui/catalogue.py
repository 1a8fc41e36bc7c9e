"""Every view and inspector page. A new one is a class and a row here."""

from dataclasses import dataclass
from enum import Enum, auto

from lanescope.gui.code.faces import CodeFaces
from lanescope.gui.cost.view import CostView
from lanescope.gui.editor.launch_page import LaunchPage
from lanescope.gui.editor.runs_page import RunsPage
from lanescope.gui.editor.view import EditorView
from lanescope.gui.grid.view import GridView
from lanescope.gui.host.view import HostView
from lanescope.gui.inspector.details import DetailsPage
from lanescope.gui.inspector.kernels import KernelsPage
from lanescope.gui.inspector.time import TimeView
from lanescope.gui.lanes.faces import LanesFaces
from lanescope.gui.memory.view import MemoryView
from lanescope.gui.memory.writes import WritesPage
from lanescope.gui.occupancy.measured import OccupancyFaces
from lanescope.gui.timeline.view import TimelineView
from lanescope.gui.values.origin import OriginPage
from lanescope.gui.values.page import ValuesPage
from lanescope.gui.view import View


class Area(Enum):
    """A panel of the workspace. In a small window the last two join `LANES` as tabs."""

    TIME = auto()  # above the timeline; joins the inspector as a tab while lanes are shown
    TIMELINE = auto()
    CODE = auto()
    LANES = auto()
    UNDER_CODE = auto()
    UNDER_LANES = auto()
    INSPECTOR = auto()
    TABLES = auto()  # beside the inspector; joins it as tabs while lanes are shown


@dataclass(frozen=True)
class Entry:
    name: str  # for `Context.view_wanted` and `lanescope shot --view`
    title: str
    make: type[View]
    area: Area = Area.INSPECTOR
    key: str = ""  # that shows it
    needs_lanes: bool = False  # a page with no tab while the lane views are put away
    needs_launch: bool = False  # one with no tab unless a launch is being edited
    needs_times: bool = False  # or unless the trace's times are measured
    needs_stacks: bool = False  # or unless it has call stacks


VIEWS: tuple[Entry, ...] = (
    Entry("timeline", "Timeline", TimelineView, Area.TIMELINE, key="1"),
    Entry("code", "Code", CodeFaces, Area.CODE, key="2"),
    Entry("editor", "Edit", EditorView, Area.CODE, needs_launch=True),
    Entry("grid", "Grid", GridView, Area.LANES, key="Backspace"),
    Entry("lanes", "Lanes", LanesFaces, Area.LANES, key="3"),
    Entry("occupancy", "Occupancy", OccupancyFaces, Area.UNDER_CODE, key="4"),
    Entry("memory", "Memory", MemoryView, Area.UNDER_LANES, key="5"),
    Entry("cost", "Cost", CostView, Area.LANES, key="C"),
)

PAGES: tuple[Entry, ...] = (
    Entry("details", "Details", DetailsPage, key="6"),
    Entry("values", "Values", ValuesPage, needs_lanes=True, key="7"),
    Entry("writes", "Writes", WritesPage, needs_lanes=True, key="8"),
    Entry("origin", "Origin", OriginPage, needs_lanes=True, key="9"),
    Entry("time", "Where the time goes", TimeView, Area.TIME, needs_times=True),
    Entry("host", "Host code", HostView, Area.TABLES, needs_stacks=True),
    Entry("kernels", "Kernels", KernelsPage, Area.TABLES, key="0"),
    Entry("launch", "Launch", LaunchPage, needs_launch=True),
    Entry("runs", "Runs", RunsPage, needs_launch=True),
)
