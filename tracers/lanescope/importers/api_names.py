"""What a call or a command is, going by its name in OpenCL, Level Zero, CUDA, HIP or SYCL."""

import re
from dataclasses import dataclass

from lanescope.trace.api_trace import CallKind, CommandKind
from lanescope.trace.bounds import LARGEST

Triple = tuple[int, int, int]

LARGEST_GROUP = (1 << 31) - 1
"""Of a group's size or a count of groups: it fits its column, and so does their product."""


@dataclass(frozen=True)
class Work:
    """What a command's label says of it. A size of 0 is not known."""

    name: str
    kind: CommandKind = CommandKind.KERNEL
    size_bytes: int = 0
    dimensions: int = 0
    global_size: Triple = (0, 0, 0)
    local_size: Triple = (0, 0, 0)
    offset: Triple = (0, 0, 0)
    local_bytes: int = 0
    private_bytes: int = 0


_CUDA = "(?:cu|cuda|hip)"
_CALLS = {
    CallKind.FINISH: rf"clFinish|ze(CommandQueue|CommandListHost|Device)Synchronize"
    rf"|(ur|pi)QueueFinish"
    rf"|{_CUDA}(Stream|Device|Ctx|Thread)Synchronize",
    CallKind.WAIT: rf"clWaitForEvents|ze(Event|Fence)HostSynchronize|urEventWait|piEventsWait"
    rf"|{_CUDA}EventSynchronize",
    CallKind.SUBMIT: r"clFlush|zeCommandQueueExecuteCommandLists|(ur|pi)QueueFlush"
    r"|zeCommandListImmediateAppendCommandLists\w*",
    CallKind.BUILD: rf"cl(Build|Compile|Link)Program|zeModuleCreate|{_CUDA}ModuleLoad\w*"
    r"|(ur|pi)Program(Build|Compile|Link)\w*",
    CallKind.ALLOCATE: r"clCreate(Buffer|Image)\w*|clSVMAlloc|cl\w+MemAllocINTEL|zeMemAlloc\w+"
    rf"|zeImageCreate|{_CUDA}(Malloc|MemAlloc|HostAlloc|HostMalloc)\w*|urUSM\w+Alloc",
    CallKind.RELEASE: r"clReleaseMemObject|clSVMFree|clMem(Blocking)?FreeINTEL|zeMemFree\w*"
    rf"|zeImageDestroy|{_CUDA}(Mem|Host)?Free\w*|urUSMFree",
}
_CALL = re.compile(
    "(?:" + "|".join(f"(?P<{kind.name}>{names})" for kind, names in _CALLS.items()) + r")(_\w+)?"
)

COMMAND_CALL = re.compile(r"(clEnqueue|zeCommandListAppend)[A-Z]\w*?(?=\1|\b)")
"""The name of a call that makes a command. cl_tracer writes it twice, with no space between."""

# The first that the call's name contains.
_COMMANDS = (
    ("Barrier|WaitOnEvents|WaitForEvents", CommandKind.BARRIER),
    ("Marker|SignalEvent", CommandKind.MARKER),
    ("Timestamp|Query|EventReset|Advise|Prefetch|Migrate|Acquire|Release|Free", CommandKind.OTHER),
    ("Kernel|Task", CommandKind.KERNEL),
    ("Fill|Memset", CommandKind.FILL),
    ("Unmap", CommandKind.UNMAP),
    ("Map", CommandKind.MAP),
    ("Write|CopyFromMemory", CommandKind.WRITE),
    ("Read|CopyToMemory", CommandKind.READ),
    ("Copy|Memcpy", CommandKind.COPY),
)
_DIRECTION = re.compile(r"\b([HDSMA])(?:2|to)([HDSMA])\b")
_LONG_DIRECTION = re.compile(r"([HD])(?:ost|evice)To([HD])")
_HOST_SIDE = "HM"  # M is memory from malloc


def call_kind(name: str) -> CallKind:
    """Never `ENQUEUE`: a call is that once a command has been linked to it."""
    found = _CALL.fullmatch(name)
    return next((kind for kind in _CALLS if found and found[kind.name]), CallKind.OTHER)


def command_kind(call: str, details: str = "") -> CommandKind:
    kind = next((kind for words, kind in _COMMANDS if re.search(words, call)), CommandKind.OTHER)
    return copy_kind(details) if kind == CommandKind.COPY else kind


def copy_kind(details: str) -> CommandKind:
    """From a direction such as HtoD, M2D or HostToDevice."""
    found = _DIRECTION.search(details) or _LONG_DIRECTION.search(details)
    if not found or (found[1] in _HOST_SIDE) == (found[2] in _HOST_SIDE):
        return CommandKind.COPY
    return CommandKind.WRITE if found[1] in _HOST_SIDE else CommandKind.READ


def transfer(label: str) -> Work | None:
    """Reads a label such as `zeCommandListAppendMemoryCopy(M2D)[4096]`. A kernel gives None."""
    if not (call := COMMAND_CALL.match(label)):
        return None
    details = label[call.end() :]
    size = re.search(r"\b(\d{1,18}) bytes|\[(\d{1,18})\]", details)
    return Work(call[0], command_kind(call[0], details), int(size[1] or size[2]) if size else 0)


def triple(text: str, rest: int = 1, most: int = LARGEST) -> Triple:
    """The first three numbers in `text`; all 0 if it has none."""
    numbers = [min(int(digits), most) for digits in re.findall(r"\d{1,18}", text)]
    x, y, z = [*numbers, rest, rest][:3] if numbers else (0, 0, 0)
    return x, y, z


_PTI_SHAPE = re.compile(r"\[?(?:SIMD\w+)?,? \{([\d;, ]+)\},? \{([\d;, ]+)\}\]$")


def pti_work(label: str, *, counts_groups: bool) -> Work:
    """A label of ze_tracer, cl_tracer, onetrace or unitrace.

    A kernel's first triple counts groups on Level Zero, and work-items on OpenCL.
    """
    if work := transfer(label):
        return work
    if not (shape := _PTI_SHAPE.search(label)):
        return Work(label)
    x, y, z = triple(shape[1], most=LARGEST_GROUP if counts_groups else LARGEST)
    local = triple(shape[2], most=LARGEST_GROUP)
    size = (x * local[0], y * local[1], z * local[2]) if counts_groups else (x, y, z)
    return Work(
        label[: shape.start()].rstrip(),
        dimensions=3 if size[2] > 1 else 2 if size[1] > 1 else 1,
        global_size=size,
        local_size=local,
    )
