"""Lays a kernel out as a trace's code table has it, whichever decoder made that.

The trace's steps name rows of that table, so the table and not today's decoder decides which
instructions take a step and in what order they lie. An instruction is known by its line of the
listing, and by the call that its copy belongs to.
"""

from lanescope.sim.interpreter.decode.flow import ENDS, Frame, Node, Step
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Code
from lanescope.trace.table import NONE

_CONTROL_FLOW = (*ENDS, "OpBranch", "OpBranchConditional", "OpSwitch", "OpFunctionCall")
"""Every decoder gives these a step."""


def as_recorded(nodes: list[Node], code: Code) -> list[Node]:
    keys = zip(code.call.tolist(), code.listing_line.tolist(), strict=True)
    rows = {key: row for row, key in enumerate(keys)}
    calls: dict[Frame, int | None] = {}

    def row_of(step: Step) -> int | None:
        frame = step.frame
        if frame not in calls:
            calls[frame] = row_of(frame.call) if frame.call else NONE
        call = calls[frame]
        return None if call is None else rows.get((call, step.instruction.listing_line))

    position, first = {}, NONE  # A node with no step stays behind the one before it.
    for node in nodes:
        steps = [item for item in node.items if isinstance(item, Step)]
        for step in steps:
            step.has_row = row_of(step) is not None
            if not step.has_row and step.instruction.op in _CONTROL_FLOW:
                raise InputError(
                    f"the trace has no step for the {step.instruction.op} at "
                    f"{step.instruction.place} of its kernel; simulate it again to see its values"
                )
        first = next((row for step in steps if (row := row_of(step)) is not None), first)
        position[node] = first
    return [nodes[0], *sorted(nodes[1:], key=position.__getitem__)]
