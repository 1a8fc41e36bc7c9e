"""Imports another profiler's trace: text, then events, then a dialect's reading of them."""

from collections import Counter
from dataclasses import replace
from io import BufferedReader
from itertools import chain
from pathlib import Path

import numpy as np

from lanescope.evidence import problems
from lanescope.importers import (
    chrome,
    exported,
    intercept,
    kineto,
    onetrace,
    rocprof,
    rocprofv3,
    stamps,
    unitrace,
    xla,
)
from lanescope.importers.collect import collect
from lanescope.importers.events import Damage, Events
from lanescope.importers.scan import Scanner
from lanescope.importers.text import text_blocks
from lanescope.trace.api_trace import NO_TIME, CommandFlag, Problem
from lanescope.trace.arrays import Ints
from lanescope.trace.errors import InputError
from lanescope.trace.input import reading
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.trace.table import Table
from lanescope.wording.units import counted

DIALECTS = (exported, rocprofv3, intercept, onetrace, unitrace, kineto, rocprof, xla, chrome)
"""Each has `ARGUMENTS`, `recognises(events)` and `read(events)`. The first to recognise reads."""

_READING_SHARE = 0.9
_YEAR_2001_NS = 10**18
_ROUNDING_NS = 1000  # several dialects keep whole microseconds


def import_trace(path: str | Path, progress: Progress = ignore_progress) -> Trace:
    with reading(path) as file:
        try:
            return _import(file, Path(path).name, progress)
        except InputError as error:
            raise InputError(f"cannot import {path}: {error}") from error


def _import(file: BufferedReader, title: str, progress: Progress) -> Trace:
    events = _read_events(file, lambda share: progress(share * _READING_SHARE))
    events.allow_cancel = lambda: progress(_READING_SHARE)
    events.allow_cancel()
    dialect = next(dialect for dialect in DIALECTS if dialect.recognises(events))
    trace: Trace = dialect.read(events)
    damage, not_drawn, programs = events.damage, +events.not_drawn, events.process_names
    del events
    progress(0.95)
    if dialect is not exported:  # whose commands were put in order, and checked, before
        _order_commands(trace)
        _check_stamps(trace, damage, lambda share: progress(0.97 + 0.02 * share))
        progress(0.99)
        _start_at_zero(trace)
        trace.title = title
        if not len(trace.commands) and not damage[problems.NoDeviceTimes]:
            trace.problems.append(Problem.of(problems.NoDeviceCommands(trace.made_by)))
        if programs:
            trace.details["Processes"] = ", ".join(list(dict.fromkeys(programs.values()))[:8])
    if not_drawn:
        parts = (counted(count, f"{sort} event") for sort, count in sorted(not_drawn.items()))
        trace.details["Not drawn"] = ", ".join(parts)
    progress(1)
    return replace(trace, problems=_as_problems(damage) + trace.problems)


def _as_problems(damage: Damage) -> list[Problem]:
    kinds = problems.ImportDamage.__subclasses__()
    return [Problem.of(kind(int(damage[kind]))) for kind in kinds if damage[kind]]


def _read_events(file: BufferedReader, progress: Progress) -> Events:
    damage: Damage = Counter()
    wanted = frozenset(key for dialect in DIALECTS for key in dialect.ARGUMENTS)
    packed = {**rocprof.PACKED_ARGUMENTS, **xla.PACKED_ARGUMENTS}
    blocks = text_blocks(file, progress, damage)
    first = next(blocks, "")
    blocks = chain([first], blocks)
    if rocprofv3.OPENING.match(first):
        return collect(rocprofv3.Reader(blocks), wanted, packed, damage)
    events = collect(Scanner(blocks, wanted.union(packed), damage), wanted, packed, damage)
    if not len(events.slices) and not exported.recognises(events):
        causes = "".join(f". {problem.message}" for problem in _as_problems(damage))
        raise InputError(f'it has no slices (events whose "ph" is "X" or "B"){causes}')
    return events


def _order_commands(trace: Trace) -> None:
    """Into the order of submission, as far as the file tells it."""
    commands = trace.commands
    submitted = np.where(commands.queued_ns != NO_TIME, commands.queued_ns, commands.start_ns)
    called = follow(commands.call, trace.calls.start_ns, NO_TIME)
    submitted = np.where(called != NO_TIME, called, submitted)
    if (submitted[1:] > submitted[:-1]).all():
        return
    order = np.lexsort((commands.start_ns, commands.call, submitted))
    row = np.empty_like(order)
    row[order] = np.arange(len(order))
    trace.commands = commands.take(order)
    waits, syncs = trace.waits, trace.syncs
    waits = waits.replace(command=row[waits.command], on=row[waits.on])
    trace.waits = waits.take(np.argsort(waits.command, kind="stable"))
    trace.syncs = syncs.replace(command=row[syncs.command]).take(np.argsort(syncs.call))


def _check_stamps(trace: Trace, damage: Damage, progress: Progress) -> None:
    suspect = stamps.impossible(trace, progress)
    damage[problems.ImpossibleImportedTimes] += int(suspect.sum())
    flags = trace.commands.flags | suspect * np.uint16(CommandFlag.SUSPECT)
    trace.commands = trace.commands.replace(flags=flags)
    for index, (count, lead_ns) in stamps.leads_ns(trace).items():
        device = trace.devices[index]
        device.clock_error_ns = lead_ns
        if lead_ns > _ROUNDING_NS:
            trace.problems.append(Problem.of(problems.ClockOffset(count, device.name, lead_ns)))


def _start_at_zero(trace: Trace) -> None:
    commands, calls = trace.commands, trace.calls
    trusted = ~commands.has(CommandFlag.SUSPECT)
    starts = (calls.start_ns, commands.start_ns[trusted], commands.queued_ns[trusted])
    known = [int(t.min()) for times in starts if len(t := times[times != NO_TIME])]
    origin = min(known, default=0)

    def shifted(table: Table) -> dict[str, Ints]:
        times = {name: column for name, column in table.given.items() if name.endswith("_ns")}
        return {name: np.where(t == NO_TIME, NO_TIME, t - origin) for name, t in times.items()}

    trace.commands = commands.replace(**shifted(commands))
    trace.calls = calls.replace(**shifted(calls))
    if trace.epoch_ns or origin > _YEAR_2001_NS:
        trace.epoch_ns = origin if origin > _YEAR_2001_NS else trace.epoch_ns + origin
