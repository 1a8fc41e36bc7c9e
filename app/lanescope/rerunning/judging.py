"""Judges a driver's outputs against a capture's, with the comparer that replays use."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lanescope.diagnose.replaying import error_to_blame
from lanescope.evidence import refusals, reruns, verdicts
from lanescope.evidence.saved import SavedCaveat, SavedEvidence
from lanescope.sim.captured.concurrent_writers import concurrent_writers_of
from lanescope.sim.captured.jobs import JobMaker, Refused
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.reasons import LEFT_OPEN, likely_reason
from lanescope.sim.captured.unseen import run_captured
from lanescope.sim.captured.verdicts import judge
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.job import Buffer, Job
from lanescope.trace.arrays import Bytes
from lanescope.trace.captures import Capture
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.trace.verdict import Agreement, Coverage, Verdict


class Simulated(NamedTuple):
    """It tells which bytes are floats, and how far they may differ."""

    job: Job
    dispatch: Dispatch
    buffers: list[Buffer]  # as it left them, one for each snapshot
    build_options: str


def simulate_capture(trace: Trace, command: int, progress: Progress = ignore_progress) -> Simulated:
    """To its end. Raises InputError."""
    job, buffers = JobMaker(trace, ReplayOptions()).job(command)
    dispatch = run_captured(trace, command, job, progress)
    if dispatch.stop_reason:
        raise Refused(dispatch.stop_reason)
    program = trace.program_of(command)
    assert program is not None
    return Simulated(job, dispatch, buffers, program.options)


def judge_outputs(
    trace: Trace,
    capture: Capture,
    outputs: list[Bytes],
    tolerance_of: Callable[[str], Tolerance],
    progress: Progress = ignore_progress,
) -> Verdict | None:
    """None if the capture holds no output. Only a launch that differs is simulated.

    The verdict has no `message`: its evidence is worded by `wording.reruns.verdict_message`.
    """
    if not all(each.has_after for each in capture.snapshots):
        return None
    size = sum(each.size_bytes for each in capture.snapshots)
    pairs = zip(outputs, capture.snapshots, strict=True)
    if all(np.array_equal(ours, np.asarray(theirs.after)) for ours, theirs in pairs):
        evidence = verdicts.Identical(whole=True)
        return Verdict(Agreement.IDENTICAL, "", evidence=evidence, coverage=Coverage(size, size))
    try:
        job, dispatch, buffers, options = simulate_capture(trace, capture.command, progress)
    except InputError as error:
        verdict = _by_bytes(trace, capture, outputs, reruns.ComparedAsBytes(str(error)))
        return replace(verdict, coverage=Coverage(size, size))

    def explain(verdict: Verdict) -> verdicts.Reason:
        if error := error_to_blame(replace(trace, dispatches=[dispatch]), dispatch):
            return error
        reason = likely_reason(trace, job.module, dispatch, verdict)
        holds_anywhere = isinstance(reason, (verdicts.KernelFault, *LEFT_OPEN))
        return reason if holds_anywhere else reruns.DriversDiffer()

    writers = concurrent_writers_of(trace)
    return judge(
        job, dispatch, capture, buffers, options, tolerance_of, [], explain, writers, outputs
    )


def explain_failure(
    trace: Trace, command: int, failure: SavedEvidence, progress: Progress
) -> SavedEvidence:
    """A launch that needs memory which the capture lacks crashes through no fault of a driver's."""
    if isinstance(failure, reruns.Crashed) and failure.stage == "running":
        try:
            simulate_capture(trace, command, progress=progress)
        except InputError as error:
            if isinstance(error, Refused) and isinstance(error.reason, refusals.Unseen):
                return error.reason
    return failure


def _by_bytes(trace: Trace, capture: Capture, outputs: list[Bytes], why: SavedCaveat) -> Verdict:
    found = [
        (each, ours, places)
        for each, ours in zip(capture.snapshots, outputs, strict=True)
        if len(places := np.flatnonzero(ours != each.after))
    ]
    count, (snapshot, ours, places) = sum(len(each[2]) for each in found), found[0]
    at = int(places[0])
    first = f"Byte {snapshot.offset_bytes + at} of {trace.buffer_name(snapshot.buffer)}"
    if channel := trace.channel_name(snapshot.buffer, snapshot.offset_bytes + at):
        first += f", in {channel},"
    evidence = verdicts.ValuesDiffer(
        count, first, str(ours[at]), str(np.asarray(snapshot.after)[at])
    )
    return Verdict(Agreement.DIFFERENT, "", 0, count, evidence=evidence, caveats=[why])
