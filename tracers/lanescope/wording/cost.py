"""The cost model's limits."""

from lanescope.evidence.cost import Limit
from lanescope.wording.dialects import GENERIC, Dialect
from lanescope.wording.renderer import Words


def limit_words(limit: Limit, d: Dialect = GENERIC) -> Words:
    """What a limit is, its name for use within a sentence, and what eases it."""
    return {
        Limit.ISSUE: Words(
            f"One {d.compute_unit} issues only so many instructions in a cycle, each for a whole "
            f"{d.subgroup}, however few of its lanes are active.",
            "instruction issue",
            "Keep lanes together, and avoid divisions, doubles and exact functions.",
        ),
        Limit.LOCAL: Words(
            f"A request to {d.local_memory} takes a pass, and another for each bank conflict.",
            d.local_memory,
            "Remove bank conflicts, and keep in registers what is used again.",
        ),
        Limit.L1: Words(
            "A request to global memory takes a pass of the L1 cache for each line that it "
            "touches, even if all its data are there.",
            "L1 passes",
            "Let neighbouring lanes use neighbouring addresses, and load each value once.",
        ),
        Limit.L2: Words(
            "Every store, and every load that misses L1, goes to the L2 cache, which serves only "
            "so many lines and sectors in a cycle.",
            "L2 traffic",
            f"Use whole sectors, and share a tile through {d.local_memory}.",
        ),
        Limit.DRAM: Words(
            "The bytes must cross between the device's memory and the chip.",
            "memory bandwidth",
            "Move fewer bytes: use all of each sector, use smaller types, or fuse kernels.",
        ),
        Limit.ATOMICS: Words(
            "Atomics on one address take their turns.",
            "queued atomics",
            f"Combine values within each {d.work_group} first, or spread them over more addresses.",
        ),
        Limit.LATENCY: Words(
            f"Each {d.subgroup} waits for its loads, barriers and earlier results, and too few "
            "others are resident to fill that time.",
            "latency",
            f"Have more {d.subgroup}s resident, or more independent loads in each.",
        ),
        Limit.GROUP_STARTS: Words(
            f"The device starts only so many {d.work_group}s in a microsecond.",
            f"starting {d.work_group}s",
            f"Launch fewer {d.work_group}s, with more work in each.",
        ),
        Limit.LAUNCH: Words(
            "Even an empty kernel takes this long.",
            "the launch",
            "Give a launch more work, or fuse kernels.",
        ),
    }[limit]
