"""Joins traces into one, on one time axis."""

from collections.abc import Hashable, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from lanescope.evidence.problems import NoWallClock, Tally
from lanescope.evidence.saved import SavedEvidence
from lanescope.trace.api_trace import NO_TIME, Device, Problem
from lanescope.trace.chunks import replace_stored
from lanescope.trace.errors import InputError
from lanescope.trace.joins import follow
from lanescope.trace.model import Names, Source, Trace
from lanescope.trace.table import NONE, Table

AnyTable = TypeVar("AnyTable", bound=Table)
Rows = dict[str, NDArray[Any]]
"""For each list or table, where one trace's rows went. Each array ends with NONE, for NONE."""

_APPENDED = (
    "shapes",
    "buffers",
    "arguments",
    "argument_lists",
    "argument_bytes",
    "ranges",
    "frames",
)
_TABLES = ("calls", "commands", "waits", "syncs", "uses", "mappings", "changed_sources", *_APPENDED)


def merge(traces: Sequence[Trace], *, together: bool = False) -> Trace:
    """By the wall clock; with `together`, or where a trace has no wall clock, from one start."""
    if any(trace.source == Source.SIMULATED for trace in traces):
        raise InputError("simulated traces cannot be merged: their times are modelled")
    if any(trace.source == Source.RERUN for trace in traces):
        raise InputError("reruns cannot be merged: their launches ran at no program's times")
    dated = not together and all(trace.epoch_ns for trace in traces)
    zero = min(trace.epoch_ns for trace in traces)
    merged = join(
        _with_distinct_processes(traces), [t.epoch_ns - zero if dated else 0 for t in traces]
    )
    merged.epoch_ns = zero if dated else 0
    merged.title = " + ".join(dict.fromkeys(trace.title for trace in traces if trace.title))[:200]
    merged.made_by = "; ".join(dict.fromkeys(trace.made_by for trace in traces if trace.made_by))
    merged.details = _joint_details([trace.details for trace in traces])
    if len(traces) > 1 and not dated and not together:
        merged.problems.append(Problem.of(NoWallClock()))
    return merged


def _joint_details(every: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """What all agree on, and what went wrong in any."""
    first, *others = every
    joint = {key: each for key, each in first.items() if all(o.get(key) == each for o in others)}
    if failures := [status for each in every if (status := each.get("exit_status"))]:
        joint["exit_status"] = failures[0]
    if children := [str(names) for each in every if (names := each.get("children_cut_short"))]:
        joint["children_cut_short"] = ", ".join(dict.fromkeys(children))
    return joint


def _with_distinct_processes(traces: Sequence[Trace]) -> list[Trace]:
    """Runs in containers or on other machines often have the same process id."""
    owned = [
        {each.process for each in trace.queues} | {each.process for each in trace.threads}
        for trace in traces
    ]
    spare = max(set().union(*owned), default=0) + 1
    taken: set[int] = set()
    result = []
    for trace, processes in zip(traces, owned, strict=True):
        moved = {process: spare + n for n, process in enumerate(sorted(processes & taken))}
        spare += len(moved)
        taken |= processes
        queues = [replace(q, process=moved.get(q.process, q.process)) for q in trace.queues]
        threads = [replace(t, process=moved.get(t.process, t.process)) for t in trace.threads]
        result.append(replace(trace, queues=queues, threads=threads))
    return result


def join(
    traces: Sequence[Trace],
    shifts_ns: Sequence[int],
    device_keys: Sequence[Sequence[Hashable]] = (),
) -> Trace:
    """Adds a shift to each trace's times. Devices with equal keys become one."""
    recorded = all(trace.source == Source.RECORDED for trace in traces)
    whole = Trace(Source.RECORDED if recorded else Source.IMPORTED)
    names = Names()
    devices: dict[Hashable, int] = {}
    calls = _interleave(
        [_shifted(t.calls.start_ns, s) for t, s in zip(traces, shifts_ns, strict=True)]
    )
    commands = _interleave(
        [_shifted(_submitted(t), s) for t, s in zip(traces, shifts_ns, strict=True)]
    )
    parts: dict[str, list[Any]] = {name: [] for name in _TABLES}

    for index, (trace, shift) in enumerate(zip(traces, shifts_ns, strict=True)):
        rows: Rows = {"calls": calls[index], "commands": commands[index]}
        rows["names"] = np.array([names[text] for text in trace.names], np.int64)
        for name in ("queues", "threads", "programs", "kernels"):
            rows[name] = len(getattr(whole, name)) + np.arange(len(getattr(trace, name)))
        for name in _APPENDED:
            rows[name] = sum(map(len, parts[name])) + np.arange(len(getattr(trace, name)))
        rows = {name: np.append(places, NONE) for name, places in rows.items()}
        for name in _TABLES:
            parts[name].append(_moved(getattr(trace, name), rows, shift))

        keys = device_keys[index] if device_keys else ()
        device_rows = [
            _add_device(whole, devices, keys[n] if n < len(keys) else (index, n), device)
            for n, device in enumerate(trace.devices)
        ]
        whole.queues += [replace(queue, device=device_rows[queue.device]) for queue in trace.queues]
        whole.threads += trace.threads
        whole.programs += trace.programs
        whole.kernels += trace.kernels
        whole.timing_disturbed |= trace.timing_disturbed
        _add_contents(whole, trace, rows)

    for name, tables in parts.items():
        setattr(whole, name, type(tables[0]).concatenate(tables))
    if len(traces) > 1:
        whole.calls = whole.calls.take(np.argsort(np.concatenate(calls)))
        whole.commands = whole.commands.take(np.argsort(np.concatenate(commands)))
        whole.uses = whole.uses.take(np.argsort(whole.uses.command, kind="stable"))
        whole.waits = whole.waits.take(np.argsort(whole.waits.command, kind="stable"))
        whole.syncs = whole.syncs.take(np.argsort(whole.syncs.call, kind="stable"))
    whole.names = list(names)
    whole.problems = _summed(traces)
    return whole


def _summed(traces: Sequence[Trace]) -> list[Problem]:
    """Problems whose evidence differs only in its count become one."""
    alike: dict[SavedEvidence, list[Problem]] = {}
    for trace in traces:
        for problem in trace.problems:
            alike.setdefault(_recounted(problem, 0).evidence, []).append(problem)
    return [_recounted(group[0], sum(each.count for each in group)) for group in alike.values()]


def _recounted(problem: Problem, count: int) -> Problem:
    if isinstance(problem.evidence, Tally):
        return Problem.of(structs.replace(problem.evidence, count=count))
    return replace(problem, count=count)


def _submitted(trace: Trace) -> NDArray[np.int64]:
    commands = trace.commands
    called = follow(commands.call, trace.calls.start_ns, NO_TIME)
    return np.where(called != NO_TIME, called, commands.start_ns)


def _interleave(times: list[NDArray[np.int64]]) -> list[NDArray[np.int64]]:
    """Each row's place among all rows by time, with every trace's own order kept."""
    order = np.argsort(np.concatenate([np.maximum.accumulate(t) for t in times]), kind="stable")
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return np.split(places, np.cumsum([len(each) for each in times])[:-1])


def _shifted(times: NDArray[np.int64], shift_ns: int) -> NDArray[np.int64]:
    return np.where(times == NO_TIME, NO_TIME, times + shift_ns)


def _moved(table: AnyTable, rows: Rows, shift_ns: int) -> AnyTable:
    changed = {}
    for name, values in table.given.items():
        if target := table.schema[name].into:
            changed[name] = rows[target][values]
        elif name.endswith("_ns"):
            changed[name] = _shifted(values, shift_ns)
    return table.replace(**changed)


def _add_device(whole: Trace, known: dict[Hashable, int], key: Hashable, device: Device) -> int:
    row = known.setdefault(key, len(whole.devices))
    if row == len(whole.devices):
        whole.devices.append(replace(device))
    elif device.clock_error_ns is not None:
        first = whole.devices[row]
        first.clock_error_ns = max(first.clock_error_ns or 0, device.clock_error_ns)
    return row


def _add_contents(whole: Trace, trace: Trace, rows: Rows) -> None:
    def moved(item: Any, **parts: Any) -> Any:
        """A copy of a dataclass, with the new rows of its command and its buffer."""
        own = {part.name for part in fields(item)} & {"command", "buffer"}
        places = {name: int(rows[f"{name}s"][getattr(item, name)]) for name in own}
        return replace_stored(item, **places, **parts)

    whole.images += [moved(image) for image in trace.images]
    whole.host_data += [moved(payload) for payload in trace.host_data]
    whole.transfer_ends += [moved(payload) for payload in trace.transfer_ends]
    whole.boxes += [moved(box) for box in trace.boxes]
    whole.payloads += [moved(payload) for payload in trace.payloads]
    for capture in trace.captures:
        whole.captures.append(moved(capture, snapshots=list(map(moved, capture.snapshots))))
    for dispatch in trace.dispatches:
        command = int(rows["commands"][dispatch.command])
        allocations = list(map(moved, dispatch.allocations))
        whole.dispatches.append(dispatch.changed(command=command, allocations=allocations))
