from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.trace.geometry import Geometry


def triples(low, high):
    return st.tuples(*[st.integers(low, high)] * 3)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(triples(1, 5), triples(1, 3), st.integers(1, 8), triples(0, 9))
def test_every_work_item_has_a_lane_of_its_own(global_size, local_size, width, offset):
    geometry = Geometry(global_size, local_size, width, offset)
    items = list(product(*(range(o, o + n) for o, n in zip(offset, global_size, strict=True))))
    lanes = [geometry.lane_of(item) for item in items]
    assert [geometry.item(lane) for lane in lanes] == items
    assert sorted(lanes) == [
        group * geometry.lanes_per_group + index
        for group in range(geometry.group_count)
        for index in range(geometry.items_in_group(group))
    ]


def test_an_item_outside_the_grid_has_no_lane():
    assert Geometry((4, 1, 1), (2, 1, 1), 8, (10, 0, 0)).lane_of((9, 0, 0)) is None
