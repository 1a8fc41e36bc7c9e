"""Traces with parts missing or absurd, under a seeded stream of clicks and keys."""

import random
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from lanescope.trace import api_trace
from lanescope.trace.check import check_trace
from lanescope.trace.model import Source, Trace
from tests.gui.driving import LEFT, click, drag, opened, press, queue_trace, turn_wheel, words_in
from tests.support import shared_file

KEYS = ["Right", "Left", "End", "Home", "F", "W", "S", "A", "Escape", "Return", "Alt+Left", "N"]
FAR = 2**62


def odd_traces():
    plain = queue_trace([(0, 0, 5), (1, 2, 2), (0, 9, 12)])
    commands = plain.commands
    calls = api_trace.Calls(start_ns=[0, 5, 7], end_ns=[9, api_trace.NO_TIME, 3], kind=[1, 3, 0])
    suspect = [0, api_trace.CommandFlag.SUSPECT, api_trace.CommandFlag.SUSPECT]
    far = commands.replace(start_ns=[0, -FAR, 5], end_ns=[9, FAR, 1], flags=suspect)
    return {
        "calls alone": Trace(Source.RECORDED, calls=calls),
        "nameless": Trace(Source.IMPORTED, commands=api_trace.Commands(start_ns=[3], end_ns=[3])),
        "far stamps": replace(plain, commands=far, calls=calls),
        "never ran": replace(
            plain, commands=commands.replace(start_ns=np.full(3, api_trace.NO_TIME))
        ),
        "deep": queue_trace([(0, n, 200 - n) for n in range(60)]),
    }


def wander(window, turns):
    """An exception in a handler fails the test through pytest-qt."""
    timeline, chance = window.workspace.views["timeline"], random.Random(1)
    canvas, cursor = timeline.canvas, window.context.cursor
    assert canvas.isVisible() and not window.banner.isVisible()
    for _ in range(turns):
        start, end = (
            QPoint(chance.randrange(canvas.width()), chance.randrange(min(canvas.height(), 200)))
            for _ in range(2)
        )
        canvas.tip_at(QPointF(start))
        match chance.randrange(6):
            case 0:
                click(window, canvas, start)
            case 1:
                drag(window, canvas, start, end, Qt.KeyboardModifier.ShiftModifier)
            case 2:
                turn_wheel(canvas, start, chance.randint(-30, 30))
            case 3:
                click(
                    window,
                    chance.choice([*timeline.rows_by.buttons, timeline.stages, timeline.critical]),
                )
            case 4:
                QTest.mouseDClick(canvas, LEFT, pos=start)
            case _:
                press(window, chance.choice(KEYS))
        assert 0 <= cursor.step <= cursor.step_count
        assert not window.banner.isVisible(), window.banner.text.text()


@pytest.mark.parametrize("name", ["calls alone", "nameless", "far stamps", "never ran", "deep"])
def test_odd_traces_can_be_explored(window, name):
    check_trace(trace := odd_traces()[name])
    opened(window, trace)
    wander(window, 15)


def test_an_empty_trace_says_so(window):
    opened(window, Trace(Source.RECORDED))
    assert "has no commands" in words_in(window.workspace.views["timeline"])


@pytest.mark.parametrize("name", ["cli_abrupt_exit.json", "hta_event_sync_multi_stream.json.gz"])
def test_other_profilers_traces_can_be_explored(window, name):
    opened(window, shared_file(f"traces/{name}"))
    wander(window, 15)
