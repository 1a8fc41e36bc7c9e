from lanescope.replay.address import Address, Region
from lanescope.replay.cursor import Breakpoint, Change, Cursor
from lanescope.trace.model import Source, Trace
from lanescope.trace.table import NONE
from tests.replay.kernels import mixed_trace


def watched():
    cursor, heard = Cursor(mixed_trace("lockstep")), []
    return cursor, heard, cursor.observe(heard.append)


def test_observers_hear_what_changed_and_only_that():
    cursor, heard, stop = watched()
    cursor.move(step=5)
    cursor.move(step=5)
    cursor.move(step=10**9, command=1)
    with cursor.together():
        cursor.hover(3)
        cursor.toggle_breakpoint(Breakpoint("kernel.cl", 3))
    stop()
    cursor.move(step=0)
    assert heard == [
        Change.STEP,
        Change.STEP | Change.DISPATCH | Change.SELECTION,
        Change.HOVER | Change.STOPS,
    ]


def test_back_and_forward_undo_jumps_but_not_steps():
    cursor, _, _ = watched()
    cursor.move(step=5, lane=2)
    before = cursor.place
    cursor.jump(step=40, address=Address(Region(1), 4, 4))
    cursor.move(step=41)
    after = cursor.place
    assert after.region == Region(1)
    cursor.go_back()
    assert (cursor.place, cursor.can_go_back) == (before, False)
    cursor.go_forward()
    assert (cursor.place, cursor.can_go_forward) == (after, False)
    cursor.go_back()
    cursor.jump(region=Region(0))
    assert not cursor.can_go_forward


def test_the_place_is_always_one_that_the_trace_has():
    cursor, _, _ = watched()
    cursor.move(step=-4, lane=11, command=7, address=Address(Region(9), 0, 4))  # lane 11 is unused
    assert (cursor.step, cursor.place.lane, cursor.place.command) == (0, 0, NONE)
    assert cursor.place.address is None
    cursor.move(address=Address(Region(1), 48, 4))
    assert (cursor.place.region, cursor.place.address) == (Region(1), None)
    cursor.move(step=9, lane=60, address=Address(Region(0), 0, 4))
    cursor.toggle_watch(cursor.place.address)
    cursor.open(mixed_trace("round-robin"), keep_place=True)
    assert (cursor.step, cursor.place.lane, len(cursor.watches)) == (9, 60, 1)
    cursor.open(Trace(Source.IMPORTED), keep_place=True)
    assert (cursor.step, cursor.dispatch, cursor.place.region, cursor.watches) == (
        0,
        None,
        None,
        set(),
    )
