"""What a reproducer says of itself, for whoever reads the bug report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

from lanescope.reproducer.allowances import Allowance
from lanescope.reproducer.cutting import Box
from lanescope.rerunning.launch import LEVEL_ZERO, OPENCL, Launch, Local, Place
from lanescope.rerunning.reruns import RerunLaunch
from lanescope.trace.images import Sampler
from lanescope.trace.model import Trace
from lanescope.wording.units import counted

_CHOOSING = {
    OPENCL: (
        "It takes the device in device-name.txt, or else the first. OCL_ICD_VENDORS=LIBRARY\n"
        "chooses a driver, and PLATFORM=N one of several platforms."
    ),
    LEVEL_ZERO: "ZE_ENABLE_ALT_DRIVERS=LIBRARY chooses a driver.",
}
_USE = """
`make run` builds and runs it. It needs a C compiler, and {api}'s headers and loader.
{choosing}
The program's status is 0 if the output is as expected, 1 if not, 2 if a call fails, and 3 if
only values differ whose rounding errors have no bound.

main.c makes the launch. For memory N, data/N.input is what it starts with, and
data/N.expected what it should end with. data/N.kinds has a byte for each of those: 0 is
not compared, 1 must be equal, and 2, 4 or 8 starts a float of that size. 16 is added to an
integer's size, and 32 where there is no bound. Such a number may differ by the one at its
place in data/N.tolerance. data/N.argument is argument N's value.
"""
_SHOWN_BYTES = 32


@dataclass
class Reproducer:
    api: str
    expected_from: str  # a device's name, or "the simulator"
    unsimulated: str = ""  # why it is compared as bytes, if it is
    not_compared: tuple[tuple[str, str], ...] = ()  # memories, each with the reason
    unbounded: int = 0  # values that it cannot judge if they differ
    lacks_variables: bool = False  # program-scope ones, of which there are no snapshots
    device: str = ""  # that it was tried on
    tried: RerunLaunch | None = None  # what it gave there, as it was written
    box: Box = ()  # the work-groups that it launches, if not all
    group_count: int = 0  # of the whole launch, if `box` is given

    def remarks(self) -> Iterator[str]:
        yield f"It expects the output of {self.expected_from}."
        if self.unsimulated:
            yield f"Every byte must be equal, as it cannot be simulated: {self.unsimulated}"
        for name, why in self.not_compared:
            yield f"It does not compare {name}: {why}."
        if self.unbounded:
            yield (
                f"It has no bound on the rounding errors of {counted(self.unbounded, 'value')}, "
                "and says NOT COMPARED if they differ. --ignore-unbounded KERNEL leaves them out."
            )
        if self.lacks_variables:
            yield "Its program-scope variables start from their initialisers, not as they were."
        if self.box:
            ids = ", ".join(
                f"{axis} = {each[0]}" + (f" to {each[-1]}" if len(each) > 1 else "")
                for axis, each in zip("xyz", self.box, strict=False)
            )
            kept = prod(map(len, self.box))
            yield f"It is cut down to {kept:,} of {counted(self.group_count, 'work-group')}: {ids}."
        if self.tried and self.tried.passed:
            yield f"It shows no fault on {self.device}."
        elif self.tried:
            yield f"On {self.device}: {self.tried.outcome}. {self.tried.message}"


def plain(text: str) -> str:
    """With nothing that a terminal would obey."""
    return "".join(each if each.isprintable() else "?" for each in text)


def readme(
    trace: Trace, command: int, launch: Launch, made: Reproducer, allowed: Sequence[Allowance]
) -> str:
    def sizes(numbers: Sequence[int]) -> str:
        return " x ".join(map(str, numbers))

    kernel = trace.kernel_of(command)
    names = dict(enumerate(each.name for each in kernel.parameters)) if kernel else {}
    lines = [
        f"One {made.api} launch of {launch.kernel}",
        "",
        *made.remarks(),
        "",
        f"Global size  {sizes(launch.global_size)}",
        f"Local size   {sizes(launch.local_size) or 'the choice of the driver'}",
        f"Offset       {', '.join(map(str, launch.offset))}",
    ]
    for row, (memory, allowance) in enumerate(zip(launch.memories, allowed, strict=True)):
        lines.append(f"Memory {row:<5} {allowance.name}: {counted(len(memory.data), 'byte')}")
    for index, each in enumerate(launch.arguments):
        if isinstance(each, Place):
            what = f"memory {each.memory}, from byte {each.offset_bytes}"
            if image := each.image:
                what += (
                    f", a {image.kind} image of {sizes(image.extent)}, {image.order} {image.type}"
                )
        elif isinstance(each, Sampler):
            what = f"a sampler: {each}"
        elif isinstance(each, Local):
            what = f"{counted(each.size_bytes, 'byte')} with no value (local memory, or null)"
        else:
            more = " ..." if len(each.data) > _SHOWN_BYTES else ""
            what = f"bytes {each.data[:_SHOWN_BYTES].hex(' ')}{more}"
        lines.append(f"Argument {index:<3} {': '.join(filter(None, [names.get(index), what]))}")
    use = _USE.format(api=made.api, choosing=_CHOOSING[made.api])
    return "\n".join([*map(plain, lines), use])
