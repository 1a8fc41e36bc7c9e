"""Launches' arguments, as shared/arguments.c logs them."""

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader.ids import Ids
from lanescope.capture.reader.log import PIECE, Records, described_by
from lanescope.capture.reader.submissions import Submissions
from lanescope.trace.arrays import Ints
from lanescope.trace.bounds import MAX_BUFFER_BYTES
from lanescope.trace.joins import distinct_rows, follow
from lanescope.trace.kernels import ArgumentBytes, ArgumentKind, ArgumentLists, Arguments
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, spans

_NEXT_PIECE = 255
_WORD = 8


class LoggedArguments:
    """The lists that were logged. Many launches may be like the one that logged a list."""

    def __init__(self, run: Submissions) -> None:
        cells = run.log.records["arguments"]
        cells = cells[np.argsort(cells["command"], kind="stable")]  # threads' cells interleave
        pieces = np.ascontiguousarray(cells["pieces"]).reshape(-1).view(PIECE).reshape(-1, 3)
        filled = np.arange(3) < cells["count"][:, None]
        self._pieces: Records = pieces[filled]
        self._heads = np.flatnonzero(self._pieces["kind"] != _NEXT_PIECE)  # one for each argument
        owners = cells["command"].repeat(filled.sum(axis=1))[self._heads]
        ids, self._first, self._length = np.unique(owners, return_index=True, return_counts=True)
        self._list_of = Ids(ids).rows(described_by(run.commands))

    @property
    def counts(self) -> Ints:
        """How many each command has."""
        return follow(self._list_of, self._length, 0)

    def add_to(self, trace: Trace, buffer_ids: Ids) -> None:
        """Needs the trace's kernels."""
        kernel_of = follow(trace.commands.shape, trace.shapes.kernel)
        wanted = np.array([len(kernel.parameters) for kernel in trace.kernels])
        whole = (self.counts > 0) & (self.counts == follow(kernel_of, wanted, 0))
        if not whole.any():
            return
        heads = self._pieces[self._heads]
        self._mark_null_pointers(trace, heads, self._list_of[whole], kernel_of[whole])
        rows = self._add_distinct(trace, heads, buffer_ids)
        first = self._add_lists(trace, rows)
        first_argument = np.where(whole, follow(self._list_of, first), NONE)
        trace.commands = trace.commands.replace(first_argument=first_argument)

    def _mark_null_pointers(self, trace: Trace, heads: Records, lists: Ints, kernels: Ints) -> None:
        """A null pointer is set just as 8 bytes of local memory are. Its parameter tells which."""
        kernel_of_list = np.full(len(self._first), NONE)
        kernel_of_list[lists] = kernels
        local = np.flatnonzero(heads["kind"] == ArgumentKind.LOCAL)
        owner = self._first.searchsorted(local, "right") - 1
        starts = np.cumsum([0, *(len(kernel.parameters) for kernel in trace.kernels)])
        spaces = [each.space for kernel in trace.kernels for each in kernel.parameters]
        known = kernel_of_list[owner] != NONE
        parameter = (starts[kernel_of_list[owner]] + local - self._first[owner])[known]
        null = local[known][np.isin(spaces, ("global", "constant"))[parameter]]
        heads[null] = (ArgumentKind.VALUE, _WORD, 0)

    def _add_distinct(self, trace: Trace, heads: Records, buffer_ids: Ids) -> Ints:
        """Returns each logged argument's row."""
        kind, word = heads["kind"].copy(), heads["word"].view(np.int64).copy()
        has_bytes = np.isin(kind, (ArgumentKind.VALUE, ArgumentKind.POINTER))
        size = np.where(has_bytes, heads["detail"], 0).astype(np.int64)
        logged_bytes = _WORD * np.diff(self._heads, append=len(self._pieces))
        buffer = np.where(kind == ArgumentKind.MEMORY, buffer_ids.rows(heads["detail"]), NONE)
        lost = (size > logged_bytes) | ((kind == ArgumentKind.MEMORY) & (buffer == NONE))
        kind[lost], has_bytes[lost], size[lost] = ArgumentKind.UNKNOWN, False, 0

        words = self._pieces["word"].copy()
        words[self._heads] = heads["word"]
        data, start = words.tobytes(), _WORD * self._heads
        long = np.flatnonzero(size > _WORD)
        numbers: dict[bytes, int] = {}  # which stand for long values, in place of their first words
        extents = zip(start[long].tolist(), size[long].tolist(), strict=True)
        word[long] = [numbers.setdefault(data[at : at + n], len(numbers)) for at, n in extents]

        first, rows = distinct_rows(kind, size, buffer, word)
        kind, size, place = kind[first], size[first], word[first].clip(0, MAX_BUFFER_BYTES)
        trace.arguments = Arguments(
            kind=kind,
            size_bytes=np.where(kind == ArgumentKind.LOCAL, place, size),
            first_byte=np.where(size > 0, np.cumsum(size) - size, NONE),
            buffer=buffer[first],
            offset_bytes=np.where(kind == ArgumentKind.MEMORY, place, 0),
        )
        trace.argument_bytes = ArgumentBytes(byte=words.view(np.uint8)[spans(start[first], size)])
        return rows

    def _add_lists(self, trace: Trace, rows: Ints) -> Ints:
        """Returns where each logged list begins. Equal ones begin at the same place."""
        begins = np.empty(len(self._first), np.int64)
        parts: list[NDArray[np.int64]] = []
        for length in np.unique(self._length).tolist():
            chosen = np.flatnonzero(self._length == length)
            lists = rows[self._first[chosen, None] + np.arange(length)]
            first, which = distinct_rows(*lists.T)
            begins[chosen] = sum(map(len, parts)) + length * which
            parts.append(lists[first].reshape(-1))
        trace.argument_lists = ArgumentLists(argument=np.concatenate(parts))
        return begins
