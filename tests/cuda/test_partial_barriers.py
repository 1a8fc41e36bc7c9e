"""Random accesses between random `__syncwarp`s, held to vector clocks."""

import random
from itertools import combinations

import pytest

from tests.cuda.support import errors_of, run

ROUNDS, LANES, CELLS = 6, 8, 3
# In each round a lane may write a cell or read one, and then meets the lanes in its mask.
KERNEL = f"""__global__ void k(int *out, const int *writes, const int *reads, const int *masks) {{
    __shared__ int s[{CELLS}];
    if (threadIdx.x < {CELLS}) s[threadIdx.x] = 0;
    __syncthreads();
    for (int at = threadIdx.x; at < {ROUNDS * LANES}; at += {LANES}) {{
        if (writes[at] >= 0) s[writes[at]] = at + 1;
        if (reads[at] >= 0) out[at] = s[reads[at]];
        if (masks[at]) __syncwarp(masks[at]);
    }}
}}"""


def random_script(rng):
    def cells():
        return [rng.randrange(CELLS) if rng.random() < 0.05 else -1 for _ in range(ROUNDS * LANES)]

    masks = []
    for _ in range(ROUNDS):
        sides = rng.choices(range(3), (1, 4, 4), k=LANES)  # Those of side 0 make no call.
        masks += [side and sum(1 << n for n in range(LANES) if sides[n] == side) for side in sides]
    return {"writes": cells(), "reads": cells(), "masks": masks}


def has_race(writes, reads, masks):
    known, accesses = [{lane: 0} for lane in range(LANES)], []
    for start in range(0, ROUNDS * LANES, LANES):
        for lane in range(LANES):
            known[lane] = known[lane] | {lane: start + 1}
            for cell, is_write in ((writes[start + lane], True), (reads[start + lane], False)):
                accesses += [(cell, is_write, lane, known[lane])] * (cell >= 0)
        for mask in set(masks[start : start + LANES]):
            members = [lane for lane in range(LANES) if mask >> lane & 1]
            joined = {n: max([0, *(known[m].get(n, 0) for m in members)]) for n in range(LANES)}
            for lane in members:
                known[lane] = joined
    return any(
        cell == other_cell and (is_write or other_writes) and later.get(lane, 0) < clock[lane]
        for (cell, is_write, lane, clock), (other_cell, other_writes, _, later) in combinations(
            accesses, 2
        )
    )


@pytest.mark.parametrize("schedule", ["lockstep", "by-group"])
def test_a_race_is_found_just_where_no_chain_of_calls_orders_it(schedule):
    rng, seen = random.Random(schedule), set()
    for _ in range(16):
        script = random_script(rng)
        buffers = {name: {"values": values} for name, values in script.items()}
        buffers["out"] = {"count": ROUNDS * LANES}
        found = errors_of(run(KERNEL, block=LANES, buffers=buffers, schedule=schedule))
        seen.add(races := has_race(**script))
        assert {each.kind for each in found} == ({"data-race"} if races else set()), script
    assert seen == {True, False}
