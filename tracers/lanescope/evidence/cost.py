"""What the cost model names: its limits, and its classes of instruction."""

from enum import StrEnum


class Limit(StrEnum):
    """Something that takes a kernel's time. Its value is `bound_by` in the JSON."""

    ISSUE = "issue"
    LOCAL = "local-memory"
    L1 = "l1"
    L2 = "l2"
    DRAM = "dram"
    ATOMICS = "atomics"
    LATENCY = "latency"
    GROUP_STARTS = "group-starts"
    LAUNCH = "launch"


class InstructionClass(StrEnum):
    FLOAT = "float"
    DOUBLE = "double"
    INTEGER = "integer"  # with comparisons, selects and addresses
    SPECIAL = "special"  # reciprocals, roots, exponentials, and most conversions
    GLOBAL = "global"  # with constant memory, and private arrays that stay in memory
    LOCAL = "local"  # with shuffles
    ATOMIC = "atomic"
    CONTROL = "control"  # branches and barriers
