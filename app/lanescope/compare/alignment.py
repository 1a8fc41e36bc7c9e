"""Pairs the commands of two traces, although some are missing, moved or launched otherwise."""

import hashlib
from collections import defaultdict

import numpy as np

from lanescope.compare.addresses import without_addresses
from lanescope.compare.commands import Keys
from lanescope.compare.model import Alignment
from lanescope.sim.captured.addresses import Addresses
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.arrays import Ints
from lanescope.trace.captures import Capture
from lanescope.trace.joins import find
from lanescope.trace.model import Source, Trace
from lanescope.trace.table import NONE, spans

MAX_EDITS = 400
"""`common_subsequence` takes about this many steps squared. Past it, it matches what it reached."""


def align(a: Trace, b: Trace, keys_a: Keys, keys_b: Keys) -> Alignment:
    """Each pass pairs some of what is left, and asks for less than the pass before: the same
    captured inputs; the same operation and size, in order; the same, in any order; and at last the
    same operation alone."""
    in_b, in_a = np.full(len(a.commands), NONE), np.full(len(b.commands), NONE)

    def left() -> tuple[Ints, Ints]:
        free_a, free_b = (
            (in_b == NONE) & (keys_a.operation >= 0),
            (in_a == NONE) & (keys_b.operation >= 0),
        )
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
    for operation_a, operation_b in (
        (keys_a.operation, keys_b.operation),
        _without_direction(a, b, keys_a, keys_b),
    ):
        rows_a, rows_b = left()
        found_a, found_b = _by_occurrence(operation_a[rows_a], operation_b[rows_b])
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
        return keys_a.operation, keys_b.operation
    operation_a, operation_b = (
        np.where(np.isin(keys.operation, directed), CommandKind.COPY, keys.operation)
        for keys in (keys_a, keys_b)
    )
    return operation_a, operation_b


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
        commands[int(keys.sized[capture.command]), _digest(trace, capture)].append(capture.command)
    return commands


def _digest(trace: Trace, capture: Capture) -> bytes:
    digest, addresses = hashlib.blake2b(), Addresses(trace, capture)
    for argument in capture.arguments:
        digest.update(without_addresses(addresses, np.frombuffer(argument.value, np.uint8)).data)
    for snapshot in capture.snapshots:
        data = without_addresses(addresses, snapshot.before)
        known = data if snapshot.defined is None else data[snapshot.defined]
        digest.update(np.ascontiguousarray(known).data)
    return digest.digest()


def submits_from_threads(trace: Trace) -> bool:
    thread = trace.calls.thread[trace.commands.call[trace.commands.call != NONE]]
    return bool(len(thread) and thread.min() != thread.max())


def common_subsequence(a: Ints, b: Ints) -> tuple[Ints, Ints]:
    """The longest, by Myers's greedy search: the positions in each that match, rising."""
    # By number of edits, then by diagonal x - y: the furthest x that can be reached.
    history: list[dict[int, int]] = [{0: _slide(a, b, 0, 0)}]
    last = len(a) - len(b)
    while history[-1].get(last) != len(a) and len(history) <= MAX_EDITS:
        reached = {}
        for diagonal in range(-len(history), len(history) + 1, 2):
            if (start := _step(history[-1], diagonal, len(a), len(b))) is not None:
                reached[diagonal] = _slide(a, b, start[0], start[0] - diagonal)
        history.append(reached)

    diagonal = max(history[-1], key=lambda k: 2 * history[-1][k] - k)
    stretches = []
    for edits in range(len(history) - 1, -1, -1):
        start = _step(history[edits - 1], diagonal, len(a), len(b)) if edits else None
        x, earlier = start or (0, 0)
        stretches.append((x, x - diagonal, history[edits][diagonal] - x))
        diagonal = earlier
    first_a, first_b, length = np.array(stretches[::-1], np.int64).T
    return spans(first_a, length), spans(first_b, length)


def _step(
    before: dict[int, int], diagonal: int, size_a: int, size_b: int
) -> tuple[int, int] | None:
    """The furthest x on `diagonal` after one more edit, and the diagonal that it comes from."""
    deleted, inserted = before.get(diagonal - 1, size_a) + 1, before.get(diagonal + 1, -1)
    can_insert = inserted >= 0 and inserted - diagonal <= size_b
    if deleted <= size_a and not (can_insert and inserted >= deleted):
        return deleted, diagonal - 1
    return (inserted, diagonal + 1) if can_insert else None


def _slide(a: Ints, b: Ints, x: int, y: int) -> int:
    """Moves x past what is equal, in growing strides."""
    stride = 16
    while (length := min(len(a) - x, len(b) - y, stride)) and a[x] == b[y]:
        unequal = a[x : x + length] != b[y : y + length]
        if unequal[first := int(unequal.argmax())]:
            return x + first
        x, y, stride = x + length, y + length, stride * 4
    return x
