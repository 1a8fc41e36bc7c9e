"""The structures and numbers of c/core.h and c/machine.h, which say what each field means."""

from ctypes import Structure, c_uint64, c_void_p
from enum import IntEnum
from typing import Any

import numpy as np

NO_LIMIT = (1 << 64) - 1
OP_FIELDS, OPERAND_FIELDS, SEGMENT_FIELDS, WAY_FIELDS = 11, 3, 10, 2  # each of 32 bits


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Program(Structure):
    _fields_ = (
        *_fields(c_void_p, "ops operands segments ways constants live like_stores"),
        *_fields(c_uint64, "op_count operand_count segment_count way_count constant_count"),
        *_fields(c_uint64, "live_bytes kept_count register_count code_count"),
    )


class Allocation(Structure):
    _fields_ = (
        *_fields(c_void_p, "data defined read"),
        *_fields(c_uint64, "size number space rights address is_stored_to fences"),
    )


class Launch(Structure):
    _fields_ = (
        *_fields(c_void_p, "allocations groups lanes_off watches visits exchange varies"),
        *_fields(c_uint64, "allocation_count group_count lanes_off_count watch_count"),
        *_fields(c_uint64, "exchange_rows"),
        *_fields(c_uint64 * 3, "global_size local_size offset"),
        *_fields(c_uint64, "dimensions width independent_lanes sector_bytes banks bank_bytes"),
        *_fields(c_uint64, "max_steps group_work wide_step_work max_issued max_patches"),
        *_fields(c_uint64, "max_log_bytes halts screens watches_only logs_barriers"),
        *_fields(c_uint64, "first_logged last_step checkpoint"),
    )


class State(Structure):
    _fields_ = (
        *_fields(c_uint64, "steps groups_started op lane_count"),
        ("lanes", c_void_p),
        *_fields(c_uint64, "printed_bytes unpatched_from"),
    )


class Status(IntEnum):
    DONE = 0
    PAUSED = 1
    CALLING = 2
    REACHED = 3
    HALTED = 4
    DEADLOCKED = 5
    OUT_OF_STEPS = 6
    OUT_OF_WORK = 7
    OUT_OF_LOG = 8
    OUT_OF_MEMORY = 9
    OUT_OF_MARKS = 10


def _numbered(names: str) -> dict[str, int]:
    return {name: number for number, name in enumerate(names.split())}


EXITS = _numbered("JUMP BRANCH SWITCH POLL BARRIER COLLECTIVE FINISH")
SPACES = _numbered("global constant local private")
CHANGES = _numbered(
    "exchange exchange_if_equal exchange_if_equal_float add subtract multiply min max min_signed "
    "max_signed and or xor count_up count_down add_float multiply_float min_float max_float"
)
BUILT_INS = _numbered(
    "GlobalInvocationId LocalInvocationId WorkgroupId WorkgroupSize LocalInvocationIndex "
    "GlobalSize GlobalOffset EnqueuedWorkgroupSize NumWorkgroups WorkDim SubgroupSize "
    "SubgroupMaxSize NumSubgroups SubgroupId SubgroupLocalInvocationId"
)
CAUSES = (
    *("outside memory", "stray pointer", "outside array", "misaligned", "forbidden", "unwritten"),
    *("unassigned", "part of group", "part of subgroup", "arguments differ", "endless wait"),
    *("unknown event", "not waited for", "outside image", "undefined texel", "unmet"),
    "absent lanes",
)

_ROWS: dict[str, list[tuple[str, Any]]] = {
    "counters": _fields("i8", "runs issued lanes idle first_step"),
    "groups": _fields("i8", "group steps issued lanes accesses diverged has_fault has_race mark"),
    "sites": [
        *_fields("i8", "code allocation kind requests accesses size_bytes sectors fewest_sectors"),
        *_fields("i8", "scattered_sectors conflicts first_step wasteful_step unread_bytes"),
        *_fields("i8", "unread_group next first_witness"),
    ],
    "witnesses": [
        *_fields("i8", "site other_site relation same_value count step other_group offset_bytes"),
        *_fields("i8", "next last_access"),
    ],
    "writers": _fields("u4", "allocation offset_bytes size_bytes group site several"),
    "patches": [
        ("value", "u8"),
        *_fields("u4", "group allocation offset_bytes size_bytes writer padding"),
    ],
    "faults": [
        *_fields("i8", "cause code op step count allocation offset size rights first second"),
        *[("lane_count", "i8"), ("lanes", "8i8")],
    ],
    "runs": [("steps_before", "i8"), *_fields("i4", "segment lane_set")],
    "lane_sets": _fields("i8", "first count"),
    "masks": _fields("u8", "subgroup mask"),
    "batches": [
        ("step", "i8"),
        *_fields("i4", "code size_bytes count"),
        *_fields("i2", "allocation kind"),
    ],
    "accesses": _fields("u4", "lane offset"),
    "values": [("byte", "u1")],
    "barriers": _fields("i8", "step code group subgroup fence memory_scope lanes"),
    "async_copies": _fields("i8", "step group waited_step code event mark"),
}
ROWS = {name: np.dtype(fields) for name, fields in _ROWS.items()}
