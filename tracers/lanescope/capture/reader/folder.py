"""Makes one trace of the logs of all the processes of a run."""

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.device_compiler import DeviceCompilers
from lanescope.capture.merge import join
from lanescope.capture.reader import metadata
from lanescope.capture.reader.log import Log, read_log
from lanescope.capture.reader.process import read_process
from lanescope.capture.reader.programs import Origins, find_origins
from lanescope.evidence import problems
from lanescope.evidence.saved import SavedEvidence
from lanescope.trace.api_trace import CallKind, CommandKind, Problem
from lanescope.trace.check import check_trace
from lanescope.trace.defined import mark_defined
from lanescope.trace.errors import InputError
from lanescope.trace.joins import distinct_rows, find, follow
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.trace.statuses import failed_call, failed_work
from lanescope.trace.table import NONE

# Logs whose clocks were started further apart than this come from different machines.
_OTHER_HOST_NS = 10**9
_RANGES = b"ranges"  # in place of an API, in the log of a program's NVTX and ITT ranges
# What a forked child may refer to in its parent's log.
_INHERITED = (
    *("tracer", "name", "device", "engine", "queue", "buffer", "stack", "frame", "module"),
    *("program", "binary", "header", "constant", "kernel", "parameter"),
)


def read_logs(
    folder: Path, progress: Progress = ignore_progress, compilers: DeviceCompilers | None = None
) -> Trace:
    """With no readable log, the trace is empty and its `made_by` is too."""
    damaged: list[Problem] = []
    found = _open_logs(folder, damaged)
    logs, traces = [], []
    untraced: set[str] = set()
    origins: Origins = {}
    for log in found.values():
        _inherit(log, found.get(f"{log.header['parent_pid']}-{log.header['parent_serial']}"))
        with suppress(ValueError):  # which reading the log reports
            origins |= find_origins(log)
    for index, log in enumerate(found.values()):
        progress(index / len(found))
        try:
            check_trace(each := read_process(log, origins, compilers))
            untraced.update(record.name for record in log.many(metadata.Untraced, 0))
        except (ValueError, OverflowError, InputError) as error:  # a value that no tracer writes
            damaged.append(Problem.of(problems.LogDamaged(log.path.name, str(error))))
        else:
            logs.append(log)
            traces.append(each)
    traced = [log for log in logs if log.header["api"] != _RANGES]
    if not traced:
        return Trace(Source.RECORDED, problems=damaged)

    trace = _join_processes(logs, traces)
    trace.title = traced[0].program_name
    apis = sorted({each.made_by for each in traces if each.made_by})
    trace.made_by = f"Lanescope's {' and '.join(apis)} tracer"
    trace.problems += damaged + _missing_launches(trace, untraced)
    for number, queue in enumerate(trace.queues):
        queue.name = f"{queue.name} {number}"
    _name_buffers(trace)
    mark_defined(trace)
    progress(1)
    return trace


def _open_logs(folder: Path, damaged: list[Problem]) -> dict[str, Log]:
    """By name, in the order that they were started."""
    logs = []
    for path in sorted(folder.glob("*.log")):
        try:
            if log := read_log(path):
                logs.append(log)
        except (InputError, OSError) as error:
            damaged.append(Problem.of(problems.LogUnreadable(str(error))))
    logs.sort(key=lambda log: int(log.header["opened_epoch_ns"]))
    return {log.path.stem: log for log in logs}


def _join_processes(logs: list[Log], traces: list[Trace]) -> Trace:
    """Logs count time from their machine's boot. A machine is known by the wall clock at its boot,
    as its first log gives it, so that the processes of one machine keep their exact relation."""
    boots = [int(log.header["opened_epoch_ns"] - log.header["opened_ns"]) for log in logs]
    hosts = [next(host for host in boots if abs(host - boot) < _OTHER_HOST_NS) for boot in boots]
    zero = int(logs[0].header["opened_ns"]) + hosts[0]
    for trace, host in zip(traces, hosts, strict=True):
        starts = trace.calls.start_ns[trace.calls.start_ns >= 0]
        zero = min(zero, int(starts.min(initial=zero - host)) + host)
    keys = [_device_keys(log, host) for log, host in zip(logs, hosts, strict=True)]
    whole = join(traces, [host - zero for host in hosts], keys)
    whole.epoch_ns = zero
    _join_threads(whole, [h for t, h in zip(traces, hosts, strict=True) for _ in t.threads])
    if len(set(hosts)) > 1:
        whole.problems.append(Problem.of(problems.SeveralMachines()))
    return whole


def _join_threads(trace: Trace, hosts: list[int]) -> None:
    """A thread is in the log of each API that it calls, and in that of ranges."""
    keys = [
        (host, t.process, t.thread, t.name) for host, t in zip(hosts, trace.threads, strict=True)
    ]
    threads = dict(zip(keys, trace.threads, strict=True))
    rows = {key: row for row, key in enumerate(threads)}
    moved = follow(trace.calls.thread, np.array([rows[key] for key in keys]))
    trace.threads, trace.calls = list(threads.values()), trace.calls.replace(thread=moved)


def _inherit(log: Log, parent: Log | None) -> None:
    """A forked child goes on using what its parent had made. Later ids may mean other things."""
    if parent is None:
        return
    own = [log.records[name]["id"] for name in ("calls", "commands")]
    own_keys = (key for kind in ("name", "device", "queue") for key in log.metadata[kind])
    first = min([*(int(ids.min()) for ids in own if len(ids)), *own_keys], default=0)
    for kind in _INHERITED:
        for key, records in parent.metadata[kind].items():
            if key < first:
                log.metadata[kind][key][:0] = records


def _device_keys(log: Log, host: int) -> list[Hashable]:
    """Equal for devices of different processes that are the same hardware."""
    seen: Counter[Hashable] = Counter()
    keys: list[Hashable] = []
    for device in log.one(metadata.Device).values():
        key = (host, log.header["api"], device.name, device.driver, device.identity)
        seen[key] += 1
        keys.append((key, seen[key]))
    return keys


def _missing_launches(trace: Trace, untraced: set[str]) -> list[Problem]:
    if (trace.commands.kind == CommandKind.KERNEL).any():
        return [Problem.of(problems.KernelsUnseen(each)) for each in _bundles(trace)]
    submissions = np.flatnonzero(trace.calls.kind == CallKind.ENQUEUE)
    if len(submissions):
        return [Problem.of(problems.NoLaunches(_why_no_launches(trace, untraced, submissions)))]
    failed = failed_work(trace)
    return [
        Problem.of(
            problems.NothingSubmitted(failed_call(trace, failed[0]) if len(failed) else None)
        )
    ]


def _bundles(trace: Trace) -> list[SavedEvidence]:
    """The ways in which the program submitted many commands as one."""
    ways = {
        "clEnqueueCommandBufferKHR": problems.InCommandBuffers(),
        "zeCommandListAppendGraphExt": problems.InGraphs(),
    }
    return [way for call, way in ways.items() if call in trace.names]


def _why_no_launches(
    trace: Trace, untraced: set[str], submissions: NDArray[np.intp]
) -> SavedEvidence:
    if len(failed := submissions[trace.calls.status[submissions] != 0]):
        return problems.SubmissionFailed(failed_call(trace, failed[0]))
    if bundles := _bundles(trace):
        return bundles[0]
    if untraced:
        return problems.UntracedExtension(tuple(sorted(untraced)))
    if trace.programs or not np.isin(submissions, trace.commands.call).all():
        return problems.NoneOrUnknownCall()
    return problems.OnlyTransfers()


def _name_buffers(trace: Trace) -> None:
    """A buffer takes the name of the first parameter that only ever stands for it."""
    named = trace.uses.parameter != NONE
    parameter, buffer = trace.uses.parameter[named], trace.uses.buffer[named]
    first = np.sort(distinct_rows(parameter, buffer)[0])
    parameter, buffer = parameter[first], buffer[first]
    alone = np.bincount(parameter)[parameter] == 1
    names = follow(find(buffer[alone], np.arange(len(trace.buffers))), parameter[alone])
    trace.buffers = trace.buffers.replace(name=names)
