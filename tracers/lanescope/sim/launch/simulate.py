"""Runs a launch, and makes its trace."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from lanescope.sim.interpreter.recorder import record_bytes
from lanescope.sim.job import Buffer, Job
from lanescope.sim.launch.binding import Binder, about
from lanescope.sim.launch.dumps import format_dump
from lanescope.sim.launch.elements import named_element
from lanescope.sim.launch.model import Dump, Launch
from lanescope.sim.launch.tracing import TraceBuilder
from lanescope.sim.tiers import run_job
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress, part_of
from lanescope.wording.speech import Speech, words_of_source

MAX_DISPATCHES = 100_000


def simulate(
    launch: Launch,
    progress: Progress = ignore_progress,
    output: Callable[[str], object] | None = None,
    buffers: dict[str, Buffer] | None = None,
) -> Trace:
    """`output` is given what kernels print, and the dumps. `buffers` are those made already.

    Raises InputError if the launch cannot run. A kernel's faults, and a run that meets its budget,
    are in the trace instead; nothing runs after a dispatch that was stopped.
    """
    if not launch.is_cuda:
        return _simulate(launch, progress, output, buffers)
    for spec in launch.dispatches:  # The compiler's errors quote the source, and stay as they are.
        launch.module_of(spec).entry_point(spec.kernel)
    try:
        return _simulate(launch, progress, output, buffers)
    except InputError as error:
        raise InputError(Speech(is_cuda=True, quoted=_own_words(launch))(str(error))) from None


def _own_words(launch: Launch) -> Iterator[str]:
    yield from (*launch.buffers, *(each.buffer for each in launch.dumps))
    for spec in launch.dispatches:
        yield from (spec.kernel, *spec.arguments)
        for name, text in launch.module_of(spec).sources.items():
            yield from (name, *words_of_source(text))


def _simulate(
    launch: Launch,
    progress: Progress,
    output: Callable[[str], object] | None,
    buffers: dict[str, Buffer] | None,
) -> Trace:
    total = check_dispatch_count(launch)
    binder = Binder(launch)
    binder.buffers.update(buffers or {})
    jobs = [binder.job(spec) for spec in launch.dispatches]
    _check_dumps(launch, binder)

    builder = TraceBuilder(binder)
    steps = recorded = 0
    for action in _in_order(launch, jobs):
        if isinstance(action, Dump):
            if output:
                output(format_dump(action, binder.buffer(action.buffer)))
        elif builder.stopped:
            builder.skip()
        else:
            job = replace(action, steps_spent=steps, bytes_spent=recorded)
            dispatch = run_job(job, part_of(progress, len(builder.dispatches), total))
            builder.add(job, dispatch)
            steps += dispatch.step_count
            recorded += record_bytes(dispatch)
            if output and dispatch.printed:
                output(dispatch.printed)
    return builder.trace()


def check_dispatch_count(launch: Launch) -> int:
    total = sum(spec.repeat for spec in launch.dispatches)
    if total > MAX_DISPATCHES:
        raise InputError(
            f"{total:,} dispatches are more than a launch may have: {MAX_DISPATCHES:,}"
        )
    return total


def _check_dumps(launch: Launch, binder: Binder) -> None:
    """Before anything runs. A Talvos dump also tells its buffer's type."""
    for dump in launch.dumps:
        with about("dump"):
            buffer = binder.buffer(dump.buffer)
            element = named_element(dump.type) if dump.type else None
            if element and dump.style == "talvos":  # Scripts fill with zeros of any type.
                buffer.dtype = element.dtype.name


def _in_order(launch: Launch, jobs: list[Job]) -> Iterator[Job | Dump]:
    """Each job as often as it is repeated, with the dumps in their places."""
    dumps: dict[int, list[Dump]] = {}
    for dump in launch.dumps:
        after = len(jobs) if dump.after is None else min(dump.after, len(jobs))
        dumps.setdefault(after, []).append(dump)
    yield from dumps.get(0, [])
    for done, (spec, job) in enumerate(zip(launch.dispatches, jobs, strict=True), 1):
        yield from [job] * spec.repeat
        yield from dumps.get(done, [])
