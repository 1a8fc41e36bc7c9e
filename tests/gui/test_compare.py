"""Two traces side by side."""

from PySide6.QtCore import QPointF

from lanescope.gui.samples import samples
from lanescope.trace.lanes import CodeKind
from tests.gui.driving import button, click, place_of, turn_wheel, words_in


def compared(window, name):
    window.opener.open_sample(next(each for each in samples() if each.path.stem == name))
    window.context.settle()
    assert window.shows_comparison
    return window.compare_page


def test_lost_concurrency_comes_first_on_two_linked_timelines(window):
    page = compared(window, "small_kernels_out_of_order_pocl")
    assert page.compared.chosen.kind == "concurrency"
    alignment = page.compared.comparison.alignment
    pairs = list(zip(alignment.a.tolist(), alignment.b.tolist(), strict=True))
    assert page.timelines.ribbons.pairs_in_sight() == pairs

    above, below = page.timelines.canvases
    click(window, below, place_of(below, pairs[2][1]))
    assert above.marks.selected.identity == pairs[2][0]
    span = below.scale().span_ns
    turn_wheel(above, place_of(above, pairs[2][0]), 3)
    assert below.scale().span_ns < span / 2

    click(window, button(page, "Swap"))
    assert page.compared.comparison.a.name.endswith("nvidia")


def test_a_differing_element_leads_to_its_store_and_back(window):
    page = compared(window, "warp_sum_pocl")
    assert "data race" in words_in(page.explanation)
    elements = page.elements.map
    assert elements.element_at(QPointF(1, 1)) == -1
    click(window, elements, elements.cell_box(2).center().toPoint())

    cursor = window.context.cursor
    dispatch = cursor.dispatch
    assert window.shows_workspace
    assert dispatch.code.kind[dispatch.code_at(cursor.dispatch_step)] == CodeKind.STORE
    assert cursor.place.lane // dispatch.geometry.lanes_per_group == 2
    assert cursor.place.address.offset_bytes == 2 * cursor.place.address.size_bytes

    click(window, window.toolbar.buttons["compare"])
    click(window, button(page, "Show the cause"))
    assert window.context.finding.kind == "data-race"
