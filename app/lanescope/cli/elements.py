"""What `who` and `origin` share: the options that choose an element of memory."""

import argparse
import re
from collections.abc import Iterable

from lanescope.cli.options import checked_step
from lanescope.cli.terminal import say
from lanescope.replay.aside import why_no_lanes
from lanescope.replay.regions import Element, buffers_passed_as, find_element, layout_of
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.model import Trace
from lanescope.trace.scalars import SCALARS

_MOST_LISTED = 8


def add_element(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "element",
        metavar="'BUFFER[INDEX]'",
        help="BUFFER is a buffer's name, a kernel parameter's or a local array's; a struct's or "
        "vector's member may follow, as in 'particles[3].mass'. A texel is "
        "'IMAGE(X, Y)', and a channel 'IMAGE(X, Y).r'",
    )
    add("--group", type=int, default=0, metavar="N", help="whose local memory (default: 0)")
    add("--type", choices=SCALARS, metavar="TYPE", help="read elements as float, uint, char, ...")


def chosen_element(trace: Trace, args: argparse.Namespace) -> Element:
    """Says how it read a name or an index that the user may have meant otherwise."""
    step = checked_step(trace, args.step)
    element = find_element(trace, args.element, args.group, SCALARS.get(args.type), step)
    name, layout = (
        re.split(r"[\[(]", element.name)[0].strip(),
        layout_of(trace, element.address.region),
    )
    others = [each for each in buffers_passed_as(trace, name) if each != layout.region.buffer]
    if others and name != layout.name:
        listed = ", ".join(map(trace.buffer_name, others[:_MOST_LISTED]))
        then = "Earlier it was" if step is None else "Elsewhere it is"
        say(
            f"{name} is {layout.name}, as in the last kernel that has it"
            f"{'' if step is None else ' by that step'}. {then} {listed}"
            f"{' and others' if len(others) > _MOST_LISTED else ''}: name a buffer to ask of those."
        )
    if layout.struct and layout.struct.is_vector and element.name.endswith("]") and not args.type:
        component = layout.element_at(element.address.offset_bytes).name
        say(f"{element.name} counts numbers, not vectors: it is {component}")
    return element


def how_to_get_lanes(trace: Trace, commands: Iterable[int]) -> str:
    """For commands of which the trace does not tell enough."""
    kernels = [each for each in commands if trace.commands.kind[each] == CommandKind.KERNEL]
    if not trace.captures or not kernels:
        return "record with --capture"
    if missing := [each for each in kernels if trace.capture_of(each) is None]:
        return f"capture command {missing[-1]} too (see --occurrence)"
    if why := why_no_lanes(trace, kernels[-1]):
        return f"command {kernels[-1]} would have to be simulated, but {why.rstrip('.')}"
    return f"run `lanescope replay` on the whole of command {kernels[-1]}"
