"""Pairs the commands of two traces, although some are missing, moved or launched otherwise."""

import hashlib
from collections import defaultdict

import numpy as np

from lanescope.compare.edits import common_subsequence
from lanescope.compare.keys import Keys
from lanescope.compare.model import Alignment
from lanescope.replay.arrays import Ints
from lanescope.trace.captures import Capture
from lanescope.trace.joins import find
from lanescope.trace.model import Source, Trace
from lanescope.trace.run import CommandKind
from lanescope.trace.table import NONE


def align(a: Trace, b: Trace, keys_a: Keys, keys_b: Keys) -> Alignment:
    """Each pass pairs some of what is left, by a weaker likeness than the pass before: the same
    inputs; the same sort and size, in order; those, out of order; and the same sort alone."""
    in_b, in_a = np.full(len(a.commands), NONE), np.full(len(b.commands), NONE)

    def left() -> tuple[Ints, Ints]:
        free_a, free_b = (in_b == NONE) & (keys_a.sort >= 0), (in_a == NONE) & (keys_b.sort >= 0)
        return np.flatnonzero(free_a), np.flatnonzero(free_b)

    def pair(rows_a: Ints, rows_b: Ints) -> None:
        in_b[rows_a], in_a[rows_b] = rows_b, rows_a

    pair(*_by_captured_inputs(a, b, keys_a, keys_b))
    for match in (common_subsequence, _by_occurrence):
        rows_a, rows_b = left()
        rows_a = rows_a[np.isin(keys_a.sized[rows_a], keys_b.sized[rows_b])]
        rows_b = rows_b[np.isin(keys_b.sized[rows_b], keys_a.sized[rows_a])]
        found_a, found_b = match(keys_a.sized[rows_a], keys_b.sized[rows_b])
        pair(rows_a[found_a], rows_b[found_b])
    for sort_a, sort_b in ((keys_a.sort, keys_b.sort), _without_direction(a, b, keys_a, keys_b)):
        rows_a, rows_b = left()
        found_a, found_b = _by_occurrence(sort_a[rows_a], sort_b[rows_b])
        pair(rows_a[found_a], rows_b[found_b])
    matched = np.flatnonzero(in_b != NONE)
    return Alignment(matched, in_b[matched], *left(), in_b, in_a)


def _by_occurrence(a: Ints, b: Ints) -> tuple[Ints, Ints]:
    """The first with a key to the first, the second to the second, and so on."""

    def numbered(key: Ints) -> Ints:
        order = np.argsort(key, kind="stable")
        occurrence = np.empty(len(key), np.int64)
        occurrence[order] = np.arange(len(key)) - key[order].searchsorted(key[order])
        return key << 32 | occurrence

    match = find(numbered(b), numbered(a))
    return np.flatnonzero(match != NONE), match[match != NONE]


def _without_direction(a: Trace, b: Trace, keys_a: Keys, keys_b: Keys) -> tuple[Ints, Ints]:
    """Some profilers do not say which way a copy went."""
    directed = (CommandKind.WRITE, CommandKind.READ)
    if not any(
        trace.source == Source.IMPORTED and not np.isin(trace.commands.kind, directed).any()
        for trace in (a, b)
    ):
        return keys_a.sort, keys_b.sort
    sort_a, sort_b = (
        np.where(np.isin(keys.sort, directed), CommandKind.COPY, keys.sort)
        for keys in (keys_a, keys_b)
    )
    return sort_a, sort_b


def _by_captured_inputs(a: Trace, b: Trace, keys_a: Keys, keys_b: Keys) -> tuple[Ints, Ints]:
    """Threads launch one kernel in any order, but a launch's inputs tell which it is."""
    if not (a.captures and b.captures) or not (submits_from_threads(a) or submits_from_threads(b)):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    in_a, in_b = _commands_by_inputs(a, keys_a), _commands_by_inputs(b, keys_b)
    both = [pair for key in in_a for pair in zip(in_a[key], in_b[key], strict=False)]
    rows_a, rows_b = np.array(both, np.int64).reshape(-1, 2).T
    return rows_a, rows_b


def _commands_by_inputs(trace: Trace, keys: Keys) -> defaultdict[tuple[int, bytes], list[int]]:
    commands = defaultdict(list)
    for capture in trace.captures:
        commands[int(keys.sized[capture.command]), _digest(capture)].append(capture.command)
    return commands


def _digest(capture: Capture) -> bytes:
    digest = hashlib.blake2b(b"".join(argument.value for argument in capture.arguments))
    for snapshot in capture.snapshots:
        known = snapshot.before if snapshot.defined is None else snapshot.before[snapshot.defined]
        digest.update(np.ascontiguousarray(known).data)
    return digest.digest()


def submits_from_threads(trace: Trace) -> bool:
    thread = trace.calls.thread[trace.commands.call[trace.commands.call != NONE]]
    return bool(len(thread) and thread.min() != thread.max())
