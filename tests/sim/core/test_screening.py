"""The core never names too few witnesses: seeded kernels, against every pair of their accesses.

LANESCOPE_SEEDS=500 tries more of them.
"""

import os
import random
from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

import pytest

from lanescope.sim.core.engine import CompiledEngine
from lanescope.trace.lanes import WRITES, AccessKind, Fence, Scope, Space
from lanescope.trace.record import ASYNC, ATOMICS
from lanescope.trace.summary import Relation
from lanescope.trace.table import NONE
from tests.sim.core import parity
from tests.sim.core.kernels import work_with

SEEDS = int(os.environ.get("LANESCOPE_SEEDS", 12))
FENCES = ("CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "3")


def statement(choose):
    """Most are harmless alone, so that what races is often one pair."""
    memory = choose(["t", "b + i - l", "b + i - l"])
    place = f"({memory} + {choose(['l', 'l', 'l', '(l ^ 1)', '(l ^ 8)'])})"
    one = f"({choose([memory, 'b'])} + {choose('01')})"
    who = f"if (l == {choose('0019')})"
    space = "local" if memory == "t" else "global"
    return choose(
        [
            f"*{place} = {choose(['7', 'i'])};",
            f"x += *{place};",
            f"x += *{one};",
            f"{who} *{one} = {choose(['7', 'i'])};",
            f"{who} x += *{one};",
            f"{who} (({space} char *){place})[1] = 0;",
            f"{who} x += vload2(0, {one}).y;",
            f"x += atomic_{choose(['add', 'xchg'])}({choose([place, one])}, 1);",
            f"{who} x += atomic_cmpxchg({one}, 99, 1);",
            *[f"barrier({choose(FENCES)});"] * 3,
            f"sub_group_barrier({choose(FENCES)});",
            f"work_group_barrier({choose(FENCES)}, memory_scope_sub_group);",
        ]
    )


def body_of(seed):
    chance = random.Random(seed)
    lines = [statement(chance.choice) for _ in range(chance.randint(2, 6))]
    if seed % 3 == 0:
        ends = chance.choice(["t, b + i - l", "b + i - l, t"])
        start, end = sorted(chance.choices(range(len(lines) + 1), k=2))
        lines.insert(end, "wait_group_events(1, &e);")
        lines.insert(start, f"event_t e = async_work_group_copy({ends}, 4, 0);")
    return "\n".join(["int x = 0;", *lines, "a[i] = x;"])


class Use(NamedTuple):
    step: int
    lane: int
    kind: int
    value: int


def uses_by_byte(record):
    found, batches, size = defaultdict(list), record.batches, record.geometry.lanes_per_group
    for batch in range(len(batches)):
        row, step, kind = (
            int(each[batch]) for each in (batches.allocation, batches.step, batches.kind)
        )
        for n, values in enumerate(record.batch_values(batch).tolist(), batches.first[batch]):
            lane, offset = int(record.accesses.lane[n]), int(record.accesses.offset[n])
            copy = lane // size if record.allocations[row].space is Space.LOCAL else NONE
            for byte, value in enumerate(values, offset):
                found[row, copy, byte].append(Use(step, lane, kind, value))
    return found


def relation_of(record, barriers, fence, first, second):
    """None if they are one work-item's, or a wait for a copy orders them."""
    size, width, copies = (
        record.geometry.lanes_per_group,
        record.geometry.width,
        record.async_copies,
    )
    if first.lane // size != second.lane // size:
        return Relation.GROUPS
    if first.kind in ASYNC:
        waited = copies.waited_step[copies.step == first.step][0]
        return Relation.NOTHING if first.step < second.step <= waited else None
    is_copy = second.kind in ASYNC
    if first.lane == second.lane and not is_copy:
        return None
    together = first.lane // width == second.lane // width and not is_copy
    for step, group, subgroup, spaces, scope in barriers:
        if first.step <= step < second.step and group == first.lane // size and spaces & fence:
            for_group = subgroup == NONE and scope >= Scope.WORK_GROUP
            if for_group or (together and subgroup in (NONE, first.lane // width)):
                return Relation.BARRIER
    return Relation.NOTHING


def every_pair(record):
    """Each allocation, relation, later work-group and whether it may race."""
    names = ("step", "group", "subgroup", "fence", "memory_scope")
    barriers = list(zip(*(getattr(record.barriers, name).tolist() for name in names), strict=True))
    for (row, copy, _), uses in uses_by_byte(record).items():
        for first, second in combinations(uses, 2):
            kinds = {first.kind, second.kind}
            if kinds.isdisjoint(WRITES) or kinds <= set(ATOMICS):
                continue
            fence = Fence.GLOBAL if copy == NONE else Fence.LOCAL
            relation = relation_of(record, barriers, fence, first, second)
            if relation is not None and (copy == NONE or relation != Relation.BARRIER):
                is_same = kinds == {AccessKind.WRITE} and first.value == second.value
                races = relation != Relation.BARRIER and not is_same
                yield row, relation, second.lane // record.geometry.lanes_per_group, races


HIDDEN_BY_THE_SAME_VALUE = (
    "if (i == 0) b[0] = 1; if (l == 0) b[0] = 7;",
    "if (l == 0) t[0] = 1; if (l < 2) t[0] = 7;",
)


@pytest.mark.parametrize("body", [*HIDDEN_BY_THE_SAME_VALUE, *range(SEEDS)])
def test_every_pair_has_a_witness(body):
    body = body_of(body) if isinstance(body, int) else body
    work, engine = work_with(body, 64, width=8), CompiledEngine()
    summary = engine.summarise(parity.fresh(work)).summary
    pairs = set(every_pair(engine.record(parity.fresh(work), range(1, 1 << 30))))
    assert parity.names_all(summary, {(row, relation) for row, relation, _, _ in pairs})
    racing = summary.witnesses.take(summary.witnesses.may_race)
    assert set(summary.sites.allocation[racing.site]) >= {row for row, *_, races in pairs if races}
    assert set(summary.groups.has_race.nonzero()[0]) >= {n for *_, n, races in pairs if races}
    if all(relation == Relation.BARRIER for _, relation, _, _ in pairs):
        assert not len(racing)
