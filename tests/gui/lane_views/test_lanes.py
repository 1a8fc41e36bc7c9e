import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF

from lanescope.devices.occupancy import occupancy
from lanescope.gui.lane_common.states import state_tiles
from lanescope.gui.occupancy.device_layout import layout_for
from lanescope.replay.for_views.grid import Grid
from lanescope.replay.for_views.recent import unchanged_since
from lanescope.replay.idle import pauses_of
from lanescope.replay.lanes import LaneState, lane_states, subgroup_count
from lanescope.replay.machine import device_of, explain_choice, machine_at
from lanescope.trace.geometry import Geometry
from tests.gui.driving import button, click, drag, opened, press, turn_wheel
from tests.gui.lane_views.looking import colours_in, go, hover, middle, sample, tip_at, view
from tests.replay.kernels import SCHEDULES, run, zeros

WAITS = """kernel void waits(global int *out) {
    int i = get_global_id(0);
    if (i % 16 < 4)
        out[i] += i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (i % 3)
        return;
    out[i] = 7;
}"""


def test_every_cell_is_painted_as_its_state_and_a_click_goes_there(window):
    trace = run(
        WAITS,
        24,
        14,
        buffers=zeros(24, "out"),
        schedule="round-robin",
        off=[9],
        device={"units": 1, "max_groups_per_unit": 1},
    )
    cursor, (dispatch,) = opened(window, trace), trace.dispatches
    canvas, paints = view(window, "lanes").canvas, state_tiles().paints
    seen = {}
    go(window, step=dispatch.step_count)
    for step in range(1, dispatch.step_count - 1):
        for lane, state in enumerate(lane_states(dispatch, step, range(4)).ravel().tolist()):
            if lane:  # the lane in focus is outlined
                seen[LaneState(state)] = step, lane
    assert len(seen) == len(LaneState)
    for state, (step, lane) in seen.items():
        box = canvas.cell(step, lane).adjusted(0, 2, -1, -2)
        assert state.label in tip_at(canvas, middle(box))
        if state != LaneState.ACTIVE:
            wanted = {colour.name() for colour in (paints[state].fill, paints[state].ink) if colour}
            assert colours_in(canvas, box) == wanted

    step, lane = seen[LaneState.MASKED]
    click(window, canvas, middle(canvas.cell(step, lane)))
    assert (cursor.step, cursor.place.lane) == (step, lane)


def test_close_up_each_cell_holds_its_value(window):
    opened(window, sample("fill_idx"))
    texts = view(window, "lanes").canvas.cell_texts
    assert [texts[5, lane][0] for lane in range(16)] == [str(lane) for lane in range(16)]
    assert texts[4, 11][0] == "&buf0[11]"


def test_a_million_lanes_zoom_pan_and_follow_the_cursor(window):
    source = "kernel void k(global uchar *out) { if (get_global_id(0) == 900001) out[0] = 1; }"
    trace = run(source, 1 << 20, 256, device="h100", buffers=zeros(4, "out"))
    cursor, lanes = opened(window, trace), view(window, "lanes")
    canvas = lanes.canvas
    canvas.setFocus()
    press(window, "F")
    assert lanes.scope.startswith("1,048,576 lanes, one subgroup in")

    step = int(trace.dispatches[0].batches.step[0])
    go(window, step=step, lane=900_001)
    press(window, "Z")
    assert canvas.cell_texts[step, 900_001][0] == "1"
    assert "masked off" in tip_at(canvas, middle(canvas.cell(step, 900_002)))
    centre, first, size = canvas.rect().center(), canvas.rows.start, canvas.steps.size
    drag(window, canvas, centre, centre - QPoint(0, round(3 * canvas.rows.size)))
    assert canvas.rows.start == pytest.approx(first + 3, abs=0.1)
    assert cursor.step == step
    turn_wheel(canvas, centre, -1)
    assert canvas.steps.size < size

    machine = view(window, "occupancy").machine
    assert machine.frame.plan.layout.units == 132
    assert "Work-item (900000, 0, 0)" in tip_at(machine, middle(machine.lane_box(900_001)))


def test_hovering_joins_a_work_item_to_its_lane_and_the_reverse(window):
    trace = sample("mandelbrot")
    cursor, (dispatch,) = opened(window, trace), trace.dispatches
    go(window, step=500)
    page = view(window, "occupancy")
    canvas, lane = page.machine, dispatch.geometry.lane_of((21, 9, 0))
    in_grid, on_unit = middle(canvas.plan.items.cell(lane)), middle(canvas.lane_box(lane))
    ((unit, slot),) = np.argwhere(machine_at(dispatch, 500).groups == lane // 64)
    for point in (in_grid, on_unit):
        cursor.hover(None)
        hover(window, canvas, point)
        assert cursor.hovered_lane == lane
        assert f"compute unit {unit}, slot {slot}, lane 5" in tip_at(canvas, point)
    click(window, canvas, on_unit)
    assert cursor.place.lane == lane
    assert page.caption.text == explain_choice(dispatch, 500, lane // 8)

    queued = dispatch.geometry.lane_of((40, 30, 0))
    assert canvas.lane_box(queued) is None
    hover(window, canvas, middle(canvas.plan.items.cell(queued)))
    assert "has no slot yet" in page.caption.text

    click(window, button(window, "Over time"))
    history = page.residency
    click(window, history, QPoint(history.steps.at(1500), history.rows.at(4.5)))
    assert abs(cursor.step - 1500) < 8
    assert cursor.place.lane // 64 == machine_at(dispatch, cursor.step).groups[1, 0] > 15


def test_the_plots_try_other_values_and_place_the_kernel(window):
    trace = sample("matmul")
    opened(window, trace)
    page, (dispatch,) = view(window, "occupancy"), trace.dispatches
    click(window, button(window, "Limits"))
    assert "a compute unit holds 4 work-groups: 100% occupancy" in page.caption.text
    plot = page.limits.plots[2]
    at = plot.mapFromScene(plot.plotItem.vb.mapViewToScene(QPointF(24, 50)))
    click(window, plot.viewport(), at)
    assert occupancy(device_of(dispatch), *page.limits.tried).groups_per_unit == 2
    assert "2 work-groups: 50% occupancy, limited by local memory" in page.caption.text


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_states_hold_from_the_step_since_which_they_are_unchanged(schedule):
    """The views skip their queries on this promise."""
    (dispatch,) = run(WAITS, 720, 20, buffers=zeros(720, "out"), schedule=schedule).dispatches
    everyone = range(subgroup_count(dispatch))
    for step in range(0, dispatch.step_count + 1, 1 + dispatch.step_count // 120):
        since = unchanged_since(dispatch, step)
        assert (
            lane_states(dispatch, step, everyone) == lane_states(dispatch, since, everyone)
        ).all()
        assert (machine_at(dispatch, step).groups == machine_at(dispatch, since).groups).all()


def test_the_grid_agrees_with_the_geometry():
    geometry = Geometry((5, 4, 3), (2, 3, 2), 8, offset=(10, 0, 7))
    grid = Grid(geometry, 5)
    for (row, column), lane in np.ndenumerate(grid.lanes(np.arange(12), np.arange(5))):
        assert geometry.item(lane) == (10 + column, row % 4, 7 + row // 4)
        assert grid.cell_of(lane) == (row, column)


@pytest.mark.parametrize("schedule", ["lockstep", "round-robin"])
def test_over_time_gives_the_ticks_in_which_nothing_ran(window, schedule):
    device = {"units": 1, "global_latency_ticks": 40}
    trace = run(WAITS, 16, 16, buffers=zeros(16, "out"), schedule=schedule, device=device)
    (dispatch,) = trace.dispatches
    issued = dispatch.runs.length @ dispatch.lane_sets.count[dispatch.runs.lane_set]
    idle = dispatch.ticks - issued  # one unit issues one instruction in a tick
    assert pauses_of(dispatch).ticks.sum() == idle > 0
    opened(window, trace)
    page = view(window, "occupancy")
    click(window, button(window, "Over time"))
    assert f"Nothing ran in {idle} of" in page.caption.text
    assert page.residency.picture.waited.sum() == idle


@pytest.mark.parametrize(("device", "units"), [("classroom", 4), ("h100", 2)])
def test_the_machine_gives_its_room_to_the_slots_that_are_used(window, device, units):
    trace = run(WAITS, 64, 32, buffers=zeros(64, "out"), device=device)
    (dispatch,) = trace.dispatches
    layout = layout_for(dispatch, 400, 150)
    assert (layout.units, layout.slots, layout.by_lane) == (units, 1, True) and layout.cell >= 9
    assert layout_for(dispatch, 9000, 9000).slots == dispatch.groups_per_unit > 1
    opened(window, trace)
    machine = view(window, "occupancy").machine
    assert "compute unit 1, slot 0, lane 3" in tip_at(machine, middle(machine.lane_box(35)))
