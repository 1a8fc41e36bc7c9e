"""Makes a trace of one process's log."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader.clocks import align
from lanescope.capture.reader.contents import read_captures, read_payloads
from lanescope.capture.reader.log import (
    Fact,
    Ids,
    Log,
    LoggedFlag,
    Records,
    Relation,
    StampFlag,
    described_by,
    gather,
    has,
    matches,
)
from lanescope.capture.reader.programs import Programs
from lanescope.capture.reader.uses import read_uses
from lanescope.capture.tracers import APIS
from lanescope.trace.model import Names, Source, Trace
from lanescope.trace.run import (
    NO_TIME,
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
    Queue,
    Shapes,
    Syncs,
    Thread,
    Waits,
)
from lanescope.trace.table import NONE

# By the values of ls_call_kind and ls_command_kind.
_CALL_KINDS = "OTHER ENQUEUE SUBMIT FINISH WAIT BUILD ALLOCATE RELEASE OTHER"
_COMMAND_KINDS = "KERNEL WRITE READ COPY FILL MAP UNMAP MARKER BARRIER OTHER HOST_EVENT OTHER"
_FLAGS = {
    LoggedFlag.BLOCKING: CommandFlag.BLOCKING,
    LoggedFlag.EVENT_INJECTED: CommandFlag.INJECTED_EVENT,
    LoggedFlag.HOST_SCOPE: CommandFlag.HOST_SCOPE_EVENT,
    LoggedFlag.IN_ORDER: CommandFlag.IN_ORDER_LIST,
}
_BUFFER_KINDS = {"buffer": BufferKind.BUFFER, "image": BufferKind.IMAGE}


def read_process(log: Log) -> Trace:
    """Its times are the host clock's own; `folder.read_logs` moves them."""
    return _Process(log).read()


def _translate(values: NDArray[Any], names: str, kinds: Any) -> NDArray[np.uint8]:
    return np.array([kinds[name] for name in names.split()], np.uint8).take(values, mode="clip")


def _last_of_each(records: Records, key: str) -> Records:
    _, from_end = np.unique(records[key][::-1], return_index=True)
    return records[len(records) - 1 - from_end]


class _Process:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.pid = int(log.header["pid"])
        self.api = APIS.get(log.header["api"].decode(errors="replace"), "")
        self.trace = Trace(Source.RECORDED, made_by=self.api, problems=list(log.problems))
        self.programs = Programs(log)
        self.names = Names()
        texts = log.one("name")
        self.name_ids = Ids(list(texts))
        self.name_rows = np.array([*(self.names[fact["text"]] for fact in texts.values()), NONE])
        self.devices = log.one("device")
        self.queue_ids = Ids(list(log.facts["queue"]))
        self.buffer_ids = Ids(list(log.facts["buffer"]))

        calls = _last_of_each(log.records["calls"], "id")
        self.calls = calls[np.argsort(calls["start_ns"], kind="stable")]
        self.call_ids = Ids(self.calls["id"])
        commands = log.records["commands"]
        call_rows = self.call_ids.rows(commands["call"])
        accepted = (call_rows >= 0) & (gather(self.calls, call_rows)["status"] == 0)
        order = np.argsort(call_rows[accepted], kind="stable")
        self.commands, self.call_rows = commands[accepted][order], call_rows[accepted][order]
        self.command_ids = Ids(self.commands["id"])

    def read(self) -> Trace:
        trace, log = self.trace, self.log
        trace.devices = [self._device(fact) for fact in self.devices.values()]
        trace.queues = [self._queue(fact) for fact in log.one("queue").values()]
        self._read_calls()
        self._read_buffers()
        self._read_commands()
        self._read_edges()
        trace.programs = self.programs.programs
        read_captures(trace, log, self.command_ids, self.buffer_ids)
        trace.uses = read_uses(trace, log, self.commands, self.buffer_ids, self.names)
        trace.payloads = read_payloads(trace, log, self.command_ids, self.buffer_ids)
        trace.problems += [Problem(fact["message"]) for fact in log.many("problem", 0)]
        trace.names = list(self.names)
        return trace

    def _names(self, ids: NDArray[np.uint32]) -> NDArray[np.int64]:
        rows: NDArray[np.int64] = self.name_rows[self.name_ids.rows(ids)]
        return rows

    def _device(self, fact: Fact) -> Device:
        platform, driver = fact.get("platform", "").strip(), fact.get("driver", "").strip()
        widths = (
            kernel.get("subgroup_size", 0)
            for kernel in self.log.one("kernel").values()
            if kernel.get("device") == fact["id"]
        )
        return Device(
            name=fact.get("name", "").strip() or "unknown device",
            api=self.api,
            vendor=fact.get("vendor", "").strip(),
            driver=driver if platform in driver else f"{platform} {driver}".strip(),
            is_cpu=fact.get("type") == "cpu",
            units=fact.get("units", 0),
            subgroup_width=fact.get("subgroup_size") or next(widths, 0),
            max_group_size=fact.get("max_group_size", 0),
            local_bytes=fact.get("local_bytes", 0),
            engines=[
                EngineGroup(engine["ordinal"], engine["count"], bool(engine.get("compute", 1)))
                for engine in self.log.many("engine", fact["id"])
            ],
        )

    def _queue(self, fact: Fact) -> Queue:
        if fact.get("device") not in self.devices:
            self.devices[fact.get("device", 0)] = {"id": fact.get("device", 0)}
            self.trace.devices.append(Device("unknown device", self.api))
        return Queue(
            name="List" if fact.get("immediate") else "Queue",
            device=list(self.devices).index(fact.get("device", 0)),
            process=self.pid,
            in_order=bool(fact["in_order"]) if "in_order" in fact else None,
            synchronous=bool(fact.get("synchronous")),
            immediate=bool(fact.get("immediate")),
            engine_ordinal=fact.get("ordinal"),
            engine_index=fact.get("index"),
        )

    def _read_calls(self) -> None:
        calls = self.calls
        threads, thread_rows = np.unique(calls["thread"], return_inverse=True)
        name = self.log.one("tracer").get(0, {}).get("program") or "process"
        self.trace.threads = [
            Thread(name if thread == self.pid else f"{name} thread {thread}", self.pid, thread)
            for thread in threads.tolist()
        ]
        kinds = _translate(calls["kind"], _CALL_KINDS, CallKind)
        programs = np.full(len(calls), NONE)
        builds = kinds == CallKind.BUILD
        programs[builds] = [self.programs.row(each) for each in calls["object"][builds].tolist()]
        self.trace.calls = Calls(
            name=self._names(calls["name"]),
            kind=kinds,
            thread=thread_rows,
            start_ns=calls["start_ns"],
            end_ns=np.where(calls["end_ns"] > 0, calls["end_ns"], NO_TIME),
            queue=self.queue_ids.rows(calls["queue"]),
            program=programs,
            status=calls["status"],
        )

    def _read_buffers(self) -> None:
        facts = self.log.one("buffer")
        allocations = np.flatnonzero(self.trace.calls.kind == CallKind.ALLOCATE)
        found = Ids(self.calls["object"][allocations]).rows(list(facts))
        self.trace.buffers = Buffers(
            kind=[
                _BUFFER_KINDS.get(fact.get("kind", ""), BufferKind.SHARED_POINTER)
                for fact in facts.values()
            ],
            size_bytes=[fact.get("size", 0) for fact in facts.values()],
            call=np.append(allocations, NONE)[found],
            from_host=[bool(fact.get("initialised")) for fact in facts.values()],
            host_visible=[bool(fact.get("host_visible")) for fact in facts.values()],
        )

    def _read_commands(self) -> None:
        commands = self.commands
        flags = np.where(has(commands, LoggedFlag.INDIRECT), 0, CommandFlag.USES_KNOWN)
        for logged, flag in _FLAGS.items():
            flags[has(commands, logged)] |= flag
        flags[self.calls["blocking"][self.call_rows] != 0] |= CommandFlag.BLOCKING
        kinds = _translate(commands["kind"], _COMMAND_KINDS, CommandKind)
        queues = self.queue_ids.rows(commands["queue"])
        self.trace.commands = Commands(
            kind=kinds,
            name=self._names(commands["name"]),
            queue=queues,
            call=self.call_rows,
            size_bytes=commands["bytes"],
            host_address=commands["host_address"],
            shape=self._read_shapes(),
            **self._read_times(kinds, queues, flags),
            flags=flags,
        )

    def _read_times(
        self, kinds: NDArray[np.uint8], queues: NDArray[np.int32], flags: NDArray[Any]
    ) -> dict[str, NDArray[np.int64]]:
        """Also adds to `flags`."""
        logged = self.log.records["stamps"][::-1]  # the first sighting is the tightest
        rows = Ids(logged["command"]).rows(self.commands["id"])
        stamps, calls = gather(logged, rows), self.calls[self.call_rows]
        times = {
            name: np.full(len(rows), NO_TIME) for name in ("submitted_ns", "start_ns", "end_ns")
        }
        times["queued_ns"] = calls["start_ns"].copy()
        devices = np.array([*(queue.device for queue in self.trace.queues), NONE])[queues]
        samples, ran = self.log.records["clocks"], has(stamps, StampFlag.HAS_RUN)
        # NVIDIA's barriers have stamps of 0.
        ran &= (stamps["started"] != 0) | (kinds <= CommandKind.UNMAP)
        by_host = kinds == CommandKind.HOST_EVENT
        releases = calls["start_ns"][by_host]
        earliest = self._earliest_starts(calls["start_ns"], by_host)
        for index, (device_id, fact) in enumerate(self.devices.items()):
            if not len(own := np.flatnonzero(ran & (devices == index))):
                continue
            own_samples = samples[samples["device"] == device_id]
            aligned = align(fact, stamps[own], calls[own], own_samples, releases, earliest[own])
            for name, column in times.items():
                column[own] = getattr(aligned, name)
            flags[own[aligned.suspect]] |= CommandFlag.SUSPECT
            self.trace.devices[index].clock_error_ns = aligned.error_ns
            # Markers' stamps are often odd, and nothing is drawn from them.
            self._report(
                aligned.suspect & (kinds[own] <= CommandKind.UNMAP),
                f"{self.trace.devices[index].name} gives every command the same timestamps, so "
                "their timing is unknown"
                if aligned.timer_stuck
                else "Commands have impossible timestamps, and are left out of totals",
            )

        appended = self.commands["appended_ns"] > 0
        times["queued_ns"][appended] = self.commands["appended_ns"][appended]
        times["submitted_ns"][appended] = calls["start_ns"][appended]
        times["start_ns"][by_host] = times["end_ns"][by_host] = releases

        untimed, failed = has(self.commands, LoggedFlag.UNTIMED), has(stamps, StampFlag.FAILED)
        unknown = (rows < 0) & ~untimed & ~by_host
        flags[unknown] |= CommandFlag.UNKNOWN_OUTCOME
        flags[failed] |= CommandFlag.FAILED
        self._report(unknown, "Commands were submitted but never seen to end: outcome unknown")
        self._report(failed, "Commands ended with an error")
        self._report(
            ~ran & ~unknown & ~failed & (kinds <= CommandKind.UNMAP),
            "The driver gave no timestamps for some commands",
        )
        return times

    def _earliest_starts(
        self, began: NDArray[np.int64], by_host: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        """A command starts after its call began, and after the host signalled what it waits for."""
        subjects, events = self.log.links(Relation.COMMAND_WAITS)
        waiters = self.command_ids.rows(subjects)
        signals = Ids(self.commands["event"][by_host][::-1]).rows(events)  # the first of each
        held = (waiters >= 0) & (signals >= 0)
        earliest = began.copy()
        np.maximum.at(earliest, waiters[held], began[by_host][::-1][signals[held]])
        return earliest

    def _report(self, rows: NDArray[np.bool_], message: str) -> None:
        if count := int(rows.sum()):
            self.trace.problems.append(Problem(message, count))

    def _read_shapes(self) -> NDArray[np.int64]:
        """Sets the table, in which equal launches share a row, and returns each command's row."""
        records = self.log.records
        found = Ids(records["shapes"]["command"]).rows(described_by(self.commands))
        launches = self.commands[found >= 0]
        shapes = records["shapes"][found[found >= 0]]
        offsets = gather(
            records["offsets"], Ids(records["offsets"]["command"]).rows(described_by(launches))
        )
        keys = np.column_stack(
            [
                launches["kernel"],
                shapes["dimensions"],
                shapes["local_bytes"],
                shapes["global"],
                shapes["group"],
                offsets["offset"],
            ]
        )
        _, first, shared = np.unique(
            keys.view(f"V{keys.shape[1] * keys.itemsize}").ravel(),
            return_index=True,
            return_inverse=True,
        )
        keys = keys[first]
        facts = self.log.one("kernel")
        kernel_ids, kernel_rows = np.unique(keys[:, 0], return_inverse=True)
        resources = [self._resources(facts.get(each, {})) for each in kernel_ids.tolist()]
        local, private, registers, program = np.array(resources).reshape(-1, 4)[kernel_rows].T
        sizes = [f"{part}_{axis}" for part in ("global", "local", "offset") for axis in "xyz"]
        self.trace.shapes = Shapes(
            dimensions=keys[:, 1],
            local_bytes=keys[:, 2] + local,
            private_bytes=private,
            registers=registers,
            program=program,
            **dict(zip(sizes, keys[:, 3:].T, strict=True)),
        )
        rows = np.full(len(found), NONE)
        rows[found >= 0] = shared
        return rows

    def _resources(self, kernel: Fact) -> tuple[int, int, int, int]:
        program = kernel.get("program", 0)
        name = re.escape(kernel.get("name", ""))
        reported = re.search(
            rf"entry function '{name}'.*?Used (\d+) registers",
            self.programs.build_log(program),
            re.S,
        )
        return (
            kernel.get("local_bytes", 0),
            kernel.get("private_bytes", 0),
            int(reported[1]) if reported else kernel.get("registers", 0),
            self.programs.row(program),
        )

    def _read_edges(self) -> None:
        """Turns waits for events into waits for the commands that signal them."""
        subjects, extra = self.log.links(Relation.COMMAND_SIGNALS)
        events = np.concatenate([self.commands["event"], extra])
        signallers = np.concatenate(
            [np.arange(len(self.commands)), self.command_ids.rows(subjects)]
        )
        events, signallers = events[signallers >= 0], signallers[signallers >= 0]

        def resolve(relation: Relation, ids: Ids) -> tuple[NDArray[Any], NDArray[np.int32]]:
            """Pairs of waiter and signaller, and the waiters for which there is none."""
            subjects, wanted = self.log.links(relation)
            rows = ids.rows(subjects)
            rows, wanted = rows[rows >= 0], wanted[rows >= 0]
            links, found = matches(events, wanted)
            return np.column_stack([rows[links], signallers[found]]), np.delete(rows, links)

        waits, stranded = resolve(Relation.COMMAND_WAITS, self.command_ids)
        waits = _distinct(np.concatenate([waits, self._list_order()]))
        self.trace.waits = Waits(command=waits[:, 0], on=waits[:, 1])
        self._report(
            self.trace.commands.has(CommandFlag.UNKNOWN_OUTCOME)[np.unique(stranded)],
            "Commands wait for an event that was never signalled",
        )
        syncs = _distinct(resolve(Relation.CALL_WAITS, self.call_ids)[0])
        syncs = syncs[self.calls["end_ns"][syncs[:, 0]] > 0]
        self.trace.syncs = Syncs(call=syncs[:, 0], command=syncs[:, 1])

    def _list_order(self) -> NDArray[np.int64]:
        """The edges of in-order lists on queues that do not order them anyway."""
        ordered = np.array([*(bool(queue.in_order) for queue in self.trace.queues), True])
        chained = has(self.commands, LoggedFlag.IN_ORDER) & ~ordered[self.trace.commands.queue]
        rows = np.flatnonzero(chained & (self.commands["list"] != 0))
        rows = rows[np.argsort(self.commands["list"][rows], kind="stable")]
        lists, calls = self.commands["list"][rows], self.call_rows[rows]
        same = (lists[1:] == lists[:-1]) & (calls[1:] == calls[:-1])
        return np.column_stack([rows[1:][same], rows[:-1][same]])


def _distinct(pairs: NDArray[Any]) -> NDArray[np.int64]:
    """Sorted, and without repeats."""
    packed = np.unique(pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1])
    return np.column_stack([packed >> 32, packed & 0xFFFFFFFF])
