"""The headings, outlines and numbers around the cells of the machine's picture."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from lanescope.gui.lane_common.painting import RIGHT, write, write_heading
from lanescope.gui.occupancy.frame import Frame
from lanescope.gui.theme import faded, theme
from lanescope.replay.lanes import id_limits
from lanescope.replay.machine import device_of
from lanescope.trace.table import NONE
from lanescope.wording.phrases import shortened
from lanescope.wording.units import counted, percentage


def draw_headings(painter: QPainter, frame: Frame, width: int) -> None:
    plan, machine, height = frame.plan, frame.machine, theme().px(17)
    dispatch, geometry, left = plan.dispatch, plan.dispatch.geometry, plan.items.box.left()

    shown = f"first {plan.layout.units:,} of " if plan.layout.units < dispatch.units else ""
    units = [shown + counted(dispatch.units, noun) for noun in ("compute unit", "CU")]
    full = f"{percentage(machine.occupancy)} occupied"
    cell = "lane" if plan.layout.by_lane else "subgroup"
    parts = [full, f"a cell is a {cell}"]
    if plan.layout.slots < dispatch.groups_per_unit:
        parts.insert(0, f"{plan.layout.slots:,} of {dispatch.groups_per_unit:,} slots shown")
    counts = range(len(parts), -1, -1)
    notes = [*(" · ".join([each, *parts[:count]]) for count in counts for each in units), full]
    write_heading(
        painter, QRectF(10, 0, left - 18, height), shortened(device_of(dispatch).name, 16), *notes
    )

    sizes = " × ".join(f"{size:,}" for size in geometry.global_size[: len(id_limits(geometry))])
    if plan.items.share > 1:
        sizes += f", 1 in {plan.items.share:,}"
    queued = f"{sizes} · {counted(machine.queued_groups, 'group')} queued"
    notes = [f"{queued}, {machine.finished_groups:,} done", queued, sizes]
    write_heading(painter, QRectF(left, 0, width - left - 6, height), "Work-items", *notes)


def draw_unit_outlines(frame: Frame, running: list[bool], painter: QPainter) -> None:
    """Outlines the compute units, brightest those that are `running`."""
    look, layout = theme(), frame.plan.layout
    painter.translate(frame.plan.corner)
    lit = faded(look.series[0], 0.7 if layout.title else 0.35)
    for colour, runs in ((lit, True), (look.border, False)):
        boxes = [box for unit, box in enumerate(layout.outlines) if running[unit] == runs]
        painter.setPen(colour)
        if layout.title:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for box in boxes:
                painter.drawRoundedRect(box.translated(0.5, 0.5), 5, 5)
        elif boxes:
            painter.drawRects(boxes)


def draw_unit_labels(painter: QPainter, frame: Frame) -> None:
    """Draws each compute unit's title and its work-groups' numbers, where they fit."""
    look, layout = theme(), frame.plan.layout
    if not layout.title:
        return
    painter.translate(frame.plan.corner)
    # All are titled alike: by the longest name that leaves space for the count of work-groups.
    width_of, slots = look.metrics(10).horizontalAdvance, frame.machine.groups.shape[1]
    for name in ("Compute unit ", "CU ", ""):
        used = width_of(f"{name}{layout.units - 1} ")
        if used + width_of(f"{slots}/{slots}") <= layout.unit_size[0] - 12:
            break
    for unit, box in enumerate(layout.outlines):
        groups = frame.machine.groups[unit].tolist()
        painter.setFont(look.font(10))
        title = QRectF(box.left() + 6, box.top() + 2, box.width() - 10, layout.title)
        write(painter, title, look.text, f"{name}{unit}", str(unit))
        title.adjust(used, 0, 0, 0)
        taken = f"{len(groups) - groups.count(NONE)}/{len(groups)}"
        write(painter, title, look.muted, f"{taken} groups", taken, align=RIGHT)
        painter.setFont(look.font(9))
        for slot, group in enumerate(groups):
            if layout.label and group != NONE:
                cells, height = layout.slot_box(unit, slot), max(layout.cell_height, look.px(9))
                label = QRectF(
                    cells.left() - layout.label, cells.top() - 1, layout.label - 2, height
                )
                write(painter, label, look.muted, str(group), align=RIGHT)
