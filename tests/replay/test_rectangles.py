"""Transfers that write only some rows of their range."""

from lanescope.replay.address import Region
from lanescope.replay.history import history
from lanescope.replay.memory import memory_at
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.captures import Box
from tests.diagnose.script import Script


def test_a_rectangle_is_not_the_writer_of_its_gaps():
    script = Script()
    queue = script.queue()
    for at in range(3):
        script.add(CommandKind.WRITE, queue, 2 * at + 1, 2 * at + 2, writes=[("a", 4, 24)])
    trace = script.trace(boxes=[Box(1, True, 8, 2, 1, 16, 0), Box(2, True, 4, 2, 1, 20, 0)])
    memory = memory_at(trace, Region(0), None, range(8), "int32")
    assert memory.writers.command.tolist() == [-1, 2, 1, 0, 0, 1, 2, -1]
    assert memory.write_counts.tolist() == [
        len(history(trace, memory.address(n))) for n in range(8)
    ]


def test_nor_is_it_their_reader():
    script = Script()
    script.add(CommandKind.READ, script.queue(), 1, 2, reads=[("a", 4, 24)])
    trace = script.trace(boxes=[Box(0, False, 8, 2, 1, 16, 0)])
    memory = memory_at(trace, Region(0), None, range(8), "int32")
    assert memory.read_counts.tolist() == [0, 1, 1, 0, 0, 1, 1, 0]
