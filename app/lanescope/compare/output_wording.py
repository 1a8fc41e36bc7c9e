"""Puts what came of comparing outputs into words."""

from collections.abc import Iterator
from itertools import islice

from lanescope.compare.model import Difference, Kind, Options
from lanescope.compare.output_model import FirstDifference, Outputs
from lanescope.trace.model import Source, Trace
from lanescope.trace.run import CommandKind
from lanescope.wording.units import counted

_MOST_NAMED = 8  # kernels
_MOST_ULPS_TOLD = 1 << 23  # more come from values near zero, and say nothing


def output_differences(
    outputs: Outputs, a: Trace, b: Trace, options: Options
) -> Iterator[Difference]:
    if options.require_outputs and not outputs.compared:
        yield Difference(Kind.OUTPUT, "No outputs could be compared", _why_none(a, b), True)
    elif options.require_outputs and outputs.missed:
        title = f"{counted(len(outputs.missed), 'kernel')} could not be compared"
        advice = "Name the others with `--capture` to leave a kernel out."
        yield Difference(Kind.OUTPUT, title, " ".join([*_missed(outputs), advice]), True)
    yield from map(_difference, outputs.firsts)


def _difference(first: FirstDifference) -> Difference:
    buffer = first.buffers[0]
    count = int(buffer.differs.sum())
    verb = "differs" if count == 1 else "differ"
    sentences = [
        _values(first),
        f"{count:,} of {counted(len(buffer.differs), buffer.noun)} {verb}.",
    ]
    if writer := first.writer:
        where = f" on line {writer.line}" if writer.line else ""
        sentences.append(f"Work-item {writer.work_item} writes it{where}.")
    message = " ".join(filter(None, [*sentences, first.explanation]))
    title = f"{first.kernel} writes other values to {buffer.name}"
    commands = [first.command_a], [first.command_b]
    return Difference(Kind.OUTPUT, title, message, True, *commands, first)


def _missed(outputs: Outputs) -> Iterator[str]:
    for kernel, why in islice(outputs.missed.items(), _MOST_NAMED):
        yield f"The output of {kernel} was never compared. {why}"
    if (more := len(outputs.missed) - _MOST_NAMED) > 0:
        yield f"Nor was that of {counted(more, 'more kernel')}."


def _values(first: FirstDifference) -> str:
    a, b = map(str, first.values)
    if first.buffers[0].any_order:
        return f"{first.element} is {b} in B. In any order, A has no element to match it."
    if unwritten := first.buffers[0].unwritten:
        a = "never written" if unwritten[0][first.index] else a
        b = "never written" if unwritten[1][first.index] else b
    read_garbage = first.cause is not None and first.cause.kind == "uninitialised-read"
    if first.differing_input or first.rounded_input or first.reordered_input or read_garbage:
        return f"{first.element} is {a} in A and {b} in B."
    return f"{first.element} is {a} in A and {b} in B, though all that the kernel read agrees."


def output_notes(outputs: Outputs, a: Trace, b: Trace, options: Options) -> Iterator[str]:
    if not outputs.compared:
        if not options.require_outputs:
            yield f"Outputs were not compared. {_why_none(a, b)}"
        return
    launches = max(int((a.commands.kind == CommandKind.KERNEL).sum()), outputs.compared)
    some = f"{outputs.compared:,} of " if outputs.compared < launches else ""
    result = "agree"
    if outputs.differing:
        result = f"those of {outputs.differing:,} differ" if outputs.compared > 1 else "differ"
    compared = f"{some}{counted(launches, 'dispatch', 'dispatches')}"
    yield f"The outputs of {compared} were compared, and {result}."
    if not options.require_outputs:
        yield from _missed(outputs)
    if outputs.inexact:
        whose = "the tolerance that was given" if options.has_tolerance else "what OpenCL allows"
        telling = 0 < outputs.most_ulps < _MOST_ULPS_TOLD
        by = f", by at most {counted(outputs.most_ulps, 'ULP')}" if telling else ""
        yield f"In {outputs.inexact:,}, floats differ within {whose}{by}."
    if outputs.most_cancelled:
        yield (
            f"Some differ by up to {outputs.most_cancelled:.3g}, and pass only because that is "
            "small beside their buffer's median, as where a sum cancels. Give `--ulps`, `--rtol` "
            "or `--atol` to judge each value alone."
        )


def _why_none(a: Trace, b: Trace) -> str:
    sides = {"A": a, "B": b}
    if bare := [side for side, trace in sides.items() if not (trace.captures or trace.dispatches)]:
        advice = f"Record {'both' if len(bare) > 1 else bare[0]} with `--capture '*'`."
        # A recording that was asked to capture, and could not, has a problem that says why.
        problems = (each.message.rstrip(".") for side in bare for each in sides[side].problems)
        reasons = dict.fromkeys(f"{text}." for text in problems if "captured" in text)
        return " ".join(reasons) or f"Nothing was captured in {' or '.join(bare)}. {advice}"
    for side, trace in sides.items():
        if trace.source == Source.SIMULATED and any(each.stopped for each in trace.dispatches):
            return f"{side}'s kernel did not run to its end."
        if refusal := next((each.refusal for each in trace.captures if not each.snapshots), ""):
            return f"A launch of {side} has no contents: {refusal.rstrip('.')}."
    return "No kernel whose output one side holds is matched with one of the other's."
