"""Turns what came of comparing outputs into differences, and into notes on what was left out."""

from collections.abc import Iterator, Sequence

import numpy as np

from lanescope.compare.contents import kept_launches
from lanescope.compare.model import Difference, Kind, Options
from lanescope.compare.output_model import FirstDifference, Outputs
from lanescope.compare.transfers import Transfers
from lanescope.evidence import Caveat
from lanescope.evidence.differences import Cited
from lanescope.evidence.differences import outputs as records
from lanescope.evidence.problems import LaunchesNotCaptured, NothingCaptured, TransfersNotKept
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.model import Source, Trace

_MOST_NAMED = 8  # kernels


def output_differences(
    outputs: Outputs, transfers: Sequence[Transfers], a: Trace, b: Trace, options: Options
) -> Iterator[Difference]:
    """Faults come first, in the order of their commands."""
    faulty = list(_transfer_differences(transfers))
    kernels = [_other_output(each) for each in outputs.firsts if not each.differing_input]
    yield from sorted(faulty + kernels, key=lambda each: [*each.commands_b, *each.commands_a])
    if not faulty:  # Or else a kernel whose input differs only passes that on.
        yield from (_other_output(each) for each in outputs.firsts if each.differing_input)
    for (kernel, why), pairs in outputs.failed.items():
        in_a, in_b = map(list, zip(*pairs, strict=True))
        evidence = records.LaunchesNotCompared(kernel, len(pairs), in_b[0], why)
        yield Difference(Kind.OUTPUT, evidence, True, in_a, in_b)
    for side, trace in {"A": a, "B": b}.items():
        if lost := sum(each.count for each in trace.problems if each.is_of(TransfersNotKept)):
            yield Difference(Kind.OUTPUT, records.TransfersOverBudget(side, lost), True)
    if options.require_outputs and not (outputs.compared or outputs.failed or outputs.ignored):
        yield Difference(Kind.OUTPUT, records.RequiredOutputsMissing(_why_none(a, b)), True)
    elif options.require_outputs and outputs.missed:
        missing = records.RequiredKernelsMissing(len(outputs.missed), tuple(_missed(outputs)))
        yield Difference(Kind.OUTPUT, missing, True)


def _other_output(first: FirstDifference) -> Difference:
    evidence = records.OtherOutput(first.evidence, tuple(first.causes))
    commands = [first.command_a], [first.command_b]
    return Difference(Kind.OUTPUT, evidence, True, *commands, first, first.caveats)


def output_notes(outputs: Outputs, a: Trace, b: Trace, options: Options) -> Iterator[Caveat]:
    if outputs.ignored:
        yield records.Ignored(tuple(outputs.ignored))
    if not outputs.compared:
        if not (options.require_outputs or outputs.failed or outputs.ignored):
            yield records.OutputsNotCompared(_why_none(a, b))
        return
    launched = max(int((a.commands.kind == CommandKind.KERNEL).sum()), outputs.compared)
    yield records.OutputsCompared(outputs.compared, launched, outputs.differing)
    if left_out := _never_captured(a):
        yield records.NotCaptured(left_out[:_MOST_NAMED], len(left_out))
    if not options.require_outputs:
        yield from _missed(outputs)
    if outputs.inexact:
        most_ulps = 0 if outputs.bounded else outputs.most_ulps  # Those lie further apart.
        yield records.WithinTolerance(outputs.inexact, options.has_tolerance, most_ulps)
    if outputs.bounded:
        yield outputs.bounded
    if outputs.rerun or outputs.simulated:
        yield records.JudgedAlone(outputs.rerun, outputs.simulated)


def _transfer_differences(sides: Sequence[Transfers]) -> Iterator[Difference]:
    for fault in (fault for side in sides for fault in side.faults):
        own = [fault.command.command]
        commands: tuple[list[int], list[int]] = (
            (own, []) if fault.command.side == "A" else ([], own)
        )
        yield Difference(Kind.OUTPUT, fault, True, *commands)


def transfer_notes(sides: Sequence[Transfers]) -> Iterator[Caveat]:
    if total := sum(each.total for each in sides):
        yield records.TransfersChecked(sum(len(each.checked) for each in sides), total)


def _never_captured(a: Trace) -> tuple[str, ...]:
    """The kernels with a launch that the user left out of the capture."""
    kernels = np.flatnonzero(a.commands.kind == CommandKind.KERNEL)
    names = np.unique(a.commands.name[np.setdiff1d(kernels, list(kept_launches(a)))])
    return tuple(map(a.name, names.tolist()))


def _missed(
    outputs: Outputs,
) -> Iterator[records.KernelNotCompared | records.MoreKernelsNotCompared]:
    kernels = tuple(outputs.missed)
    for kernel in kernels[:_MOST_NAMED]:
        yield records.KernelNotCompared(kernel, outputs.missed[kernel])
    if more := kernels[_MOST_NAMED:]:
        yield records.MoreKernelsNotCompared(more)


def _why_none(a: Trace, b: Trace) -> records.NoOutputs:
    sides = {"A": a, "B": b}
    if bare := [side for side, trace in sides.items() if not (trace.captures or trace.dispatches)]:
        # A recording that was asked to capture, and could not, has a problem that says why.
        problems = (each for side in bare for each in sides[side].problems)
        reasons = (
            Cited(each.evidence)
            for each in problems
            if each.is_of(NothingCaptured, LaunchesNotCaptured)
        )
        return records.NoCaptures(tuple(bare), tuple(reasons))
    for side, trace in sides.items():
        if trace.source == Source.SIMULATED and any(each.stopped for each in trace.dispatches):
            return records.SimulationStopped(side)
        refusals = (each.refusal_reason for each in trace.captures if not each.snapshots)
        if refusal := next(refusals, None):
            return records.CaptureRefused(side, refusal)
    return records.NoCommonKernel()
