"""Writes small files in the dialects of other profilers."""

import json

from lanescope.diagnose.summary import summarise
from lanescope.files import open_trace
from lanescope.trace.check import check_trace

FIGURES = ("commands", "kernels", "queues", "kernel_time_ns", "max_kernel_concurrency")


def imported(folder, contents, **options):
    """`contents` is bytes, text, or what `json.dumps` takes."""
    if not isinstance(contents, bytes | str):
        contents = json.dumps(contents)
    path = folder / "trace.json"
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    trace = open_trace(path, **options)
    check_trace(trace)
    return trace


def figures(trace):
    summary = summarise(trace).to_json()
    return {name: summary[name] for name in FIGURES}


def problems(trace):
    return " | ".join(problem.message for problem in trace.problems)


def names(trace):
    return [trace.command_name(command) for command in range(len(trace.commands))]


def call_names(trace):
    """Of each command's call."""
    return [call >= 0 and trace.name(trace.calls.name[call]) for call in trace.commands.call]


def shape(trace, command, which):
    row = trace.commands.shape[command]
    assert row >= 0
    return tuple(int(getattr(trace.shapes, f"{which}_{axis}")[row]) for axis in "xyz")


def event(name, ts, dur, tid=1, pid=1, cat=None, **args):
    made = {"ph": "X", "pid": pid, "tid": tid, "name": name, "ts": ts, "dur": dur, "args": args}
    return made | ({"cat": cat} if cat else {})


def meta(kind, pid=1, tid=0, **args):
    return {"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": args}


def intercept(*events, queues=("IOQ",)):
    labels = [
        meta("thread_name", tid=n + 0.1, name=f"{order} 0x10.0.0 Arc (CL_DEVICE_TYPE_GPU)")
        for n, order in enumerate(queues, 1)
    ]
    return [meta("clintercept_start_time", start_time=5), *labels, *events]


def launch(id, called, start, dur, queue=1, name="k"):
    """A kernel of the intercept layer, and its call."""
    call = event(f"clEnqueueNDRangeKernel( {name} )", called, 1, id=id)
    return call, event(name, start, dur, tid=queue + 0.1, id=id)
