"""Questions about a graph of millions of commands, answered without a loop over its nodes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.arrays import Bools, Ints, distinct
from lanescope.trace.table import NONE, spans

_LEAST_ROUNDS = 8
_FREE_WORK = 2_000_000  # edge visits that any graph may spend, so that small ones come out exact
_MOST_ROUNDS = 2_000
_LONGEST_SEARCH = 20_000  # edges along one path


@dataclass
class Edges:
    """Each says that `before` comes before `after`."""

    before: Ints
    after: Ints

    def __len__(self) -> int:
        return len(self.before)

    def __getitem__(self, which: NDArray[Any]) -> "Edges":
        return Edges(self.before[which], self.after[which])

    def __add__(self, other: "Edges") -> "Edges":
        return Edges(np.append(self.before, other.before), np.append(self.after, other.after))

    def reversed(self) -> "Edges":
        return Edges(self.after, self.before)


class Propagated(NamedTuple):
    values: Ints
    exact: bool  # otherwise the budget ended first, and the values are lower bounds


def propagate(values: Ints, edges: Edges, weights: Ints | None = None) -> Propagated:
    """Raises each node to the greatest of its predecessors, plus its own weight.

    Each round follows every node's best edge to any depth, by pointer doubling, so a few rounds
    do.
    """
    values = values.copy()
    rounds = _LEAST_ROUNDS + _FREE_WORK // (len(values) + len(edges) + 1)
    for _ in range(min(rounds, _MOST_ROUNDS, len(values) + 1)):  # only a cycle needs more than that
        offered = values[edges.before]
        if weights is not None:
            offered += weights[edges.after]
        if (offered <= values[edges.after]).all():
            return Propagated(values, True)
        best = np.full(len(values), np.iinfo(np.int64).min)
        np.maximum.at(best, edges.after, offered)
        chosen = edges[offered == best[edges.after]]
        parent = np.full(len(values), NONE)
        parent[chosen.after] = chosen.before
        _inherit(values, parent, None if weights is None else weights.copy())
    return Propagated(values, False)


def _inherit(values: Ints, parent: Ints, distance: Ints | None) -> None:
    """Raises each node to the greatest of its ancestors in a forest. It overwrites all three."""
    nodes = np.flatnonzero(parent != NONE)
    above = parent[nodes]
    for _ in range(len(nodes).bit_length()):  # which also ends it on a cycle
        offered = values[above]
        if distance is not None:
            offered += distance[nodes]
            distance[nodes] += distance[above]
        values[nodes] = np.maximum(values[nodes], offered)
        parent[nodes] = above = parent[above]
        going = above != NONE
        nodes, above = nodes[going], above[going]


def greatest_before(rank: Ints, edges: Edges) -> Ints:
    """The greatest rank among each node's predecessors, looking through those ranked NONE."""
    carried, _ = propagate(rank, edges[rank[edges.after] == NONE])
    greatest = np.full(len(rank), NONE)
    np.maximum.at(greatest, edges.after, carried[edges.before])
    return greatest


def path_to(node: int, parent: Ints) -> Ints:
    """A node's ancestors in a forest, from the root down to the node itself."""
    path, jump = np.array([node]), np.append(parent, NONE)
    while path[-1] != NONE:
        path = np.append(path, jump[path])
        jump = jump[jump]
    upwards: Ints = path[path != NONE]
    return upwards[::-1]


def strands(edges: Edges, count: int) -> Ints:
    """Parts the nodes into paths, and numbers those: two nodes of one path need no search."""
    edges = edges[edges.before < edges.after]
    parent = np.full(count, NONE)
    np.maximum.at(parent, edges.after, edges.before)
    heir = np.full(count + 1, count)
    np.minimum.at(heir, parent, np.arange(count))  # only a node's first child continues its path
    parent[heir[parent] != np.arange(count)] = NONE
    negated_first = -np.arange(count)
    _inherit(negated_first, parent, None)
    return negated_first


def reaches(edges: Edges, pairs: Edges, chain: Ints) -> tuple[Bools, Bools]:
    """For each pair, whether a path leads from its first node to its second, and whether that
    was decided within the budget.

    Nodes that share a `chain` other than NONE are linked in the order of their numbers. All the
    searches walk backwards together, and drop nodes that are too early to descend from the first.
    """
    count = len(chain)
    sources = edges.before[np.argsort(edges.after, kind="stable")]
    degree = np.bincount(edges.after, minlength=count)
    first = np.cumsum(degree) - degree
    floor = _floors(edges, count)

    found = np.zeros(len(pairs), np.bool_)
    pair, node = np.arange(len(pairs)), pairs.after
    budget = _FREE_WORK + _LEAST_ROUNDS * (len(edges) + len(pairs))
    for _ in range(min(_LONGEST_SEARCH, count)):
        budget -= int(degree[node].sum())
        if not len(pair) or budget < 0:
            break
        pair, node = np.repeat(pair, degree[node]), sources[spans(first[node], degree[node])]
        goal = pairs.before[pair]
        on_its_chain = (chain[node] == chain[goal]) & (chain[goal] != NONE) & (node > goal)
        found[pair[(node == goal) | on_its_chain]] = True
        going = ~found[pair] & (node >= floor[goal])
        pair, node = np.divmod(distinct(pair[going] * count + node[going]), count)
    decided = np.ones(len(pairs), np.bool_)
    decided[pair] = False
    return found, decided


def _floors(edges: Edges, count: int) -> Ints:
    """For each node, a number below which it has no descendant. Few edges point backwards."""
    lowest = np.arange(count)
    back = edges[edges.before > edges.after]
    np.minimum.at(lowest, back.before, back.after)
    closed = np.minimum.accumulate(lowest[::-1])[::-1] == np.arange(count)
    return np.maximum.accumulate(np.where(closed, np.arange(count), 0))


def previous_marked(marked: Bools, group: NDArray[Any]) -> Ints:
    """For each row, the nearest marked row before it with no change of `group`, or NONE."""
    rows = np.full(len(marked), NONE)
    rows[1:] = np.maximum.accumulate(np.where(marked, np.arange(len(marked)), NONE))[:-1]
    rows[group[rows] != group] = NONE
    return rows


def next_marked(marked: Bools, group: NDArray[Any]) -> Ints:
    """As `previous_marked`, but after it."""
    rows = previous_marked(marked[::-1], group[::-1])[::-1]
    return np.where(rows == NONE, NONE, len(marked) - 1 - rows)
