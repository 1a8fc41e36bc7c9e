"""Makes one trace of the logs of all the processes of a run."""

from collections import Counter
from collections.abc import Hashable
from pathlib import Path

import numpy as np

from lanescope.capture.merge import join
from lanescope.capture.reader.log import Log, read_log
from lanescope.capture.reader.process import read_process
from lanescope.trace.check import check_trace
from lanescope.trace.defined import mark_defined
from lanescope.trace.errors import InputError
from lanescope.trace.joins import distinct_rows, find, follow
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.trace.run import CallKind, CommandKind, Problem
from lanescope.trace.statuses import failed_work, spelled_failure
from lanescope.trace.table import NONE

# Logs whose clocks were started further apart than this come from different machines.
_OTHER_HOST_NS = 10**9
# A log is mapped into the program, whose stray writes can reach it.
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError)
# The kinds of fact that a forked child may refer to in its parent's log.
_INHERITED = (
    *("tracer", "name", "device", "engine", "queue", "buffer"),
    *("program", "header", "constant", "kernel", "parameter"),
)


def read_logs(folder: Path, progress: Progress = ignore_progress) -> Trace:
    """With no readable log, the trace is empty and its `made_by` is too."""
    problems: list[Problem] = []
    found = _open_logs(folder, problems)
    logs, traces = [], []
    for index, log in enumerate(found.values()):
        progress(index / len(found))
        try:
            _inherit(log, found.get(f"{log.header['parent_pid']}-{log.header['parent_serial']}"))
            check_trace(each := read_process(log))
        except _DAMAGE as error:
            cause = f"a record lacks {error}" if isinstance(error, KeyError) else error
            problems.append(Problem(f"The log {log.path.name} is damaged: {cause}"))
        else:
            logs.append(log)
            traces.append(each)
    if not traces:
        return Trace(Source.RECORDED, problems=problems)

    trace = _join_processes(logs, traces)
    trace.title = logs[0].program_name
    trace.made_by = f"Lanescope's {' and '.join(sorted({each.made_by for each in traces}))} tracer"
    trace.problems += problems + _no_launches(trace, logs)
    for number, queue in enumerate(trace.queues):
        queue.name = f"{queue.name} {number}"
    _name_buffers(trace)
    mark_defined(trace)
    progress(1)
    return trace


def _open_logs(folder: Path, problems: list[Problem]) -> dict[str, Log]:
    """By name, in the order that they were started."""
    logs = []
    for path in sorted(folder.glob("*.log")):
        try:
            if log := read_log(path):
                logs.append(log)
        except (InputError, OSError) as error:
            problems.append(Problem(f"A log could not be read: {error}"))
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
    if len(set(hosts)) > 1:
        message = "Processes on different machines are aligned only as well as their wall clocks"
        whole.problems.append(Problem(message))
    return whole


def _inherit(log: Log, parent: Log | None) -> None:
    """A forked child goes on using what its parent had made. Later ids may mean other things."""
    if parent is None:
        return
    own = [log.records[name]["id"] for name in ("calls", "commands")]
    own_facts = (key for kind in ("name", "device", "queue") for key in log.facts[kind])
    first = min([*(int(ids.min()) for ids in own if len(ids)), *own_facts], default=0)
    for kind in _INHERITED:
        for key, facts in parent.facts[kind].items():
            if key < first:
                log.facts[kind][key][:0] = facts


def _device_keys(log: Log, host: int) -> list[Hashable]:
    """Equal for devices of different processes that are the same hardware."""
    seen: Counter[Hashable] = Counter()
    keys: list[Hashable] = []
    for fact in log.one("device").values():
        key = (
            host,
            log.header["api"],
            *(fact.get(name) for name in ("name", "driver", "identity")),
        )
        seen[key] += 1
        keys.append((key, seen[key]))
    return keys


def _no_launches(trace: Trace, logs: list[Log]) -> list[Problem]:
    if (trace.commands.kind == CommandKind.KERNEL).any():
        return []
    submissions = np.flatnonzero(trace.calls.kind == CallKind.ENQUEUE)
    if not len(submissions):
        why = "".join(f": {spelled_failure(trace, call)}" for call in failed_work(trace)[:1])
        return [Problem(f"The tracer loaded, but the program submitted nothing to a device{why}")]
    untraced = sorted({fact.get("name", "") for log in logs for fact in log.many("untraced", 0)})
    failed = submissions[trace.calls.status[submissions] != 0]
    if len(failed):
        cause = spelled_failure(trace, failed[0])
    elif "clEnqueueCommandBufferKHR" in trace.names:
        cause = "they are inside command buffers, each of which is recorded as one command"
    elif "zeCommandListAppendGraphExt" in trace.names:
        cause = "they are inside graphs, each replay of which is recorded as one command"
    elif untraced:
        cause = f"they went through an extension that is not traced ({', '.join(untraced)})"
    elif trace.programs or not np.isin(submissions, trace.commands.call).all():
        cause = "the program made none, or made them with a call that is newer than the tracer"
    else:
        cause = "the program only moves memory"
    return [Problem(f"Submissions were seen, but no launches. The likely cause: {cause}")]


def _name_buffers(trace: Trace) -> None:
    """A buffer takes the name of the first parameter that only ever stands for it."""
    named = trace.uses.parameter != NONE
    parameter, buffer = trace.uses.parameter[named], trace.uses.buffer[named]
    first = np.sort(distinct_rows(parameter, buffer)[0])
    parameter, buffer = parameter[first], buffer[first]
    alone = np.bincount(parameter)[parameter] == 1
    names = follow(find(buffer[alone], np.arange(len(trace.buffers))), parameter[alone])
    trace.buffers = trace.buffers.replace(name=names)
