"""Which captured bytes had been written, where a crash has left commands without times."""

import numpy as np
import pytest

from lanescope.trace.api_trace import Access, Buffers, CommandKind, Commands, Queue, Uses, Waits
from lanescope.trace.captures import Capture, Snapshot
from lanescope.trace.defined import mark_defined
from lanescope.trace.model import Source, Trace


@pytest.mark.parametrize(
    ("in_order", "between", "waits", "is_written"),
    [
        (True, CommandKind.MARKER, [], True),
        (False, CommandKind.BARRIER, [], True),
        (False, CommandKind.MARKER, [(2, 0)], True),
        (False, CommandKind.MARKER, [(2, 1)], True),
        (False, CommandKind.MARKER, [], False),
    ],
)
def test_a_launch_that_never_ended_follows_what_it_waited_for(in_order, between, waits, is_written):
    """It was queued before the upload started."""
    snapshot = Snapshot(0, 0, np.zeros(8, np.uint8))
    trace = Trace(
        Source.RECORDED,
        queues=[Queue("Queue", in_order=in_order)],
        commands=Commands.from_rows(
            [
                {
                    "kind": CommandKind.WRITE,
                    "queue": 0,
                    "queued_ns": 1,
                    "start_ns": 10,
                    "end_ns": 20,
                },
                {"kind": between, "queue": 0, "queued_ns": 2},
                {"kind": CommandKind.KERNEL, "queue": 0, "queued_ns": 3},
            ]
        ),
        waits=Waits.from_rows([{"command": command, "on": on} for command, on in waits]),
        buffers=Buffers.from_rows([{"size_bytes": 8}]),
        uses=Uses.from_rows([{"command": 0, "buffer": 0, "size_bytes": 8, "access": Access.WRITE}]),
        captures=[Capture(2, snapshots=[snapshot])],
    )
    mark_defined(trace)
    assert (snapshot.defined is None) == is_written
