"""Builds small API traces, for cases that need exact times. Times are in ms."""

from lanescope.diagnose.finding import SERIALISATION_KINDS
from lanescope.diagnose.findings import all_findings
from lanescope.trace.api_trace import (
    NO_TIME,
    Access,
    BufferKind,
    Buffers,
    CallKind,
    Calls,
    CommandFlag,
    CommandKind,
    Commands,
    Device,
    EngineGroup,
    Problem,
    Program,
    Queue,
    Shapes,
    Syncs,
    Thread,
    Uses,
    Waits,
)
from lanescope.trace.model import Names, Source, Trace
from lanescope.trace.ranges import Ranges, Touch

BUFFER_BYTES = 1 << 20
MS = 1_000_000


def ns(ms):
    return NO_TIME if ms is None else round(ms * MS)


class Script:
    """The host's clock is `now`; each call moves it on by a microsecond."""

    def __init__(self, api="OpenCL", engines=None, units=64, source=Source.RECORDED):
        groups = [EngineGroup(0, engines)] if engines is not None else []
        self.devices = [Device("GPU", api, units=units, subgroup_width=32, engines=groups)]
        self.source, self.now = source, 0
        self.names, self.buffers, self.queues = Names(), Names(), []
        self.calls, self.commands, self.shapes = [], [], []
        self.waits, self.syncs, self.uses, self.ranges = [], [], [], []

    def queue(self, in_order=True, index=None, **more):
        ordinal = None if index is None else 0
        name = f"Queue {len(self.queues)}"
        self.queues.append(
            Queue(name, in_order=in_order, engine_ordinal=ordinal, engine_index=index, **more)
        )
        return len(self.queues) - 1

    def call(self, name, kind, until=0, **more):
        start, self.now = self.now, max(self.now + 0.001, until)
        times = {"start_ns": ns(start), "end_ns": ns(self.now)}
        self.calls.append({"name": self.names[name], "kind": kind, "thread": 0, **times, **more})
        return len(self.calls) - 1

    def finish(self, queue, until=0):
        return self.call("finish", CallKind.FINISH, until, queue=queue)

    def wait(self, command, until=0):
        self.syncs.append({"call": self.call("wait", CallKind.WAIT, until), "command": command})

    def add(self, kind, queue, start=None, end=None, *, name="", after=(), flags=0, **more):
        """`reads` and `writes` hold buffers' names, or (name, offset, size). "pool" is USM.

        With `must`, a kernel is known to touch every byte of them.
        """
        row, must = len(self.commands), more.pop("must", False)
        for access, key in ((Access.WRITE, "writes"), (Access.READ, "reads")):
            for use in more.pop(key, ()):
                buffer, offset, size = (use, 0, BUFFER_BYTES) if isinstance(use, str) else use
                place = {"buffer": self.buffers[buffer], "offset_bytes": offset, "size_bytes": size}
                if must:
                    place |= {"first_range": len(self.ranges), "range_count": 1}
                    touch = Touch.MAY | Touch.MUST
                    self.ranges.append({"size_bytes": size, "access": access, "touch": touch})
                certain = more.get("certain", True)
                self.uses.append({"command": row, "access": access, "certain": certain, **place})
        more.pop("certain", None)
        if self.source == Source.RECORDED and more.pop("uses_known", True):
            flags |= CommandFlag.USES_KNOWN | CommandFlag.ANALYSED
        self.waits += [{"command": row, "on": other} for other in after]
        call = self.call("enqueue", CallKind.ENQUEUE, end if flags & CommandFlag.BLOCKING else 0)
        self.commands.append(
            {"kind": kind, "name": self.names[name or kind.name.lower()], "queue": queue}
            | {"call": call, "start_ns": ns(start), "end_ns": ns(end), "flags": flags, **more}
        )
        return row

    def kernel(self, queue, start, end, *, groups=1, group=512, **more):
        self.shapes.append({"global_x": groups * group, "local_x": group})
        return self.add(CommandKind.KERNEL, queue, start, end, shape=len(self.shapes) - 1, **more)

    def trace(self, **more):
        buffers = [
            {"name": self.names[name], "size_bytes": BUFFER_BYTES}
            | {"kind": BufferKind.SHARED_POINTER if name == "pool" else BufferKind.BUFFER}
            for name in self.buffers
        ]
        return Trace(
            self.source,
            names=list(self.names),
            devices=self.devices,
            queues=self.queues,
            threads=[Thread("main")],
            calls=Calls.from_rows(self.calls),
            commands=Commands.from_rows(self.commands),
            shapes=Shapes.from_rows(self.shapes),
            waits=Waits.from_rows(self.waits),
            syncs=Syncs.from_rows(self.syncs),
            buffers=Buffers.from_rows(buffers),
            uses=Uses.from_rows(self.uses),
            ranges=Ranges.from_rows(self.ranges),
            **more,
        )

    def findings(self, **more):
        return all_findings(self.trace(**more))


def in_turn(script, queues, count=4, each=lambda i: {"writes": [f"out{i}"]}, sync=False):
    """Kernels of 10 ms, one after another from 1 ms on."""
    for i in range(count):
        queue = queues[i % len(queues)]
        script.kernel(queue, 1 + 10 * i, 10.9 + 10 * i, **each(i))
        if sync:
            script.finish(queue, 10.95 + 10 * i)
    return script


def one_queue(script=None, **how):
    script = script or Script()
    return in_turn(script, [script.queue()], **how)


def chained(i):
    return {"reads": [f"out{i - 1}"], "writes": [f"out{i}"]}


def solver(kernel_ms, read_ms, build_ms=0, compile_ms=0, steps=40):
    """Each step may build its program, and then runs a kernel and waits for its results."""
    script = Script()
    queue = script.queue()
    for i in range(steps):
        if build_ms:
            script.call("clBuildProgram", CallKind.BUILD, script.now + build_ms, program=0)
        start, grid = script.now + 0.005 + compile_ms, f"grid{i % 2}"
        end = start + kernel_ms
        script.kernel(queue, start, end, groups=64, reads=[f"grid{1 - i % 2}"], writes=[grid])
        back = {"size_bytes": BUFFER_BYTES, "flags": CommandFlag.BLOCKING}
        script.add(CommandKind.READ, queue, end, end + read_ms, reads=[grid], **back)
    return script.trace(programs=[Program("abc")])


def cut_short():
    """One kernel ran. Three on two queues never ended, and nor did the wait for them."""
    script = Script()
    one, other = script.queue(), script.queue()
    script.kernel(one, 1, 2, name="sound")
    script.now = 50
    for queue, name in ((one, "wild"), (one, "behind"), (other, "aside")):
        script.kernel(queue, None, None, name=name, flags=CommandFlag.UNKNOWN_OUTCOME)
    script.call("clFinish", CallKind.FINISH, queue=one, end_ns=NO_TIME)
    return script.trace(problems=[Problem("Commands were submitted but never seen to end", 3)])


def kinds(findings):
    return [finding.kind for finding in findings]


def serialisation(findings):
    return [kind for kind in kinds(findings) if kind in SERIALISATION_KINDS]


def only(findings, kind):
    [finding] = [finding for finding in findings if finding.kind == kind]
    return finding
