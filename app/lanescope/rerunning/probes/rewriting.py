"""Adds probes to one kernel of a PTX module, and reads what they wrote.

The kernel gains a last parameter: a log, which starts as zeros. A probe has no branch, and keeps
no register from one place to the next.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import NDArray

from lanescope.rerunning.launch import Counts, Probe
from lanescope.rerunning.probes.ptx import Block, Chain, Function, Module, PtxError
from lanescope.trace.measured import WIDTH, MeasuredGroups, MeasuredLines
from lanescope.trace.table import NONE

MOST_GROUPS = 1 << 22
"""Later work-groups are not logged: these take 100 MB."""
HEADER = np.dtype([("local_size", "<u4", 3), ("groups", "<u4", 3)])
GROUP = np.dtype([("not_start", "<u8"), ("end", "<u8"), ("unit", "<u8")])
COUNTER = np.dtype([("lanes", "<u8", WIDTH), ("partial", "<u8"), ("full", "<u8"), ("", "<u8", 2)])
"""Of a block. `lanes` counts only the executions that some lane missed, to save atomics."""

_MOST_COUNTER_BYTES, _MOST_COPIES = 16 << 20, 256
_PARAMETER, _VARIABLE = "lanescope_log", "lanescope_log_address"
_ACTIVEMASK_VERSION = (6, 2)

_REGISTERS = ".reg .b32 %a, %b, %mask; .reg .b64 %log, %at, %t, %now; .reg .pred %go, %some;"
_FIRST_LANE = """activemask.b32 %mask; mov.u32 %a, %lanemask_lt; and.b32 %a, %a, %mask;
setp.eq.u32 %go, %a, 0;"""
# The driver splits a grid that is too large for one launch. It puts the part's first work-group
# in %envreg0 to 2, and the whole grid's size in %envreg6 to 8.
_GROUP = f"""mov.b32 %a, %envreg2; mov.u32 %b, %ctaid.z; add.u32 %a, %a, %b;
mov.b32 %b, %envreg7; mul.wide.u32 %t, %a, %b;
mov.b32 %a, %envreg1; mov.u32 %b, %ctaid.y; add.u32 %a, %a, %b;
cvt.u64.u32 %at, %a; add.u64 %t, %t, %at;
mov.b32 %a, %envreg6; cvt.u64.u32 %at, %a; mul.lo.u64 %t, %t, %at;
mov.b32 %a, %envreg0; mov.u32 %b, %ctaid.x; add.u32 %a, %a, %b;
cvt.u64.u32 %at, %a; add.u64 %t, %t, %at;
setp.lt.and.u64 %go, %t, {MOST_GROUPS}, %go; setp.eq.and.u64 %some, %t, 0, %go;
mad.lo.u64 %at, %t, {GROUP.itemsize}, %log; add.u64 %at, %at, {HEADER.itemsize};"""
_SIZES = ("%ntid.x", "%ntid.y", "%ntid.z", "%envreg6", "%envreg7", "%envreg8")
# Every subgroup offers its time, and reads it first: a busy unit favours its older work-groups,
# and a new one may wait long for each instruction. The log keeps the greatest complement.
_START = f"""mov.u64 %now, %globaltimer; not.b64 %now, %now; {_FIRST_LANE} {_GROUP}
@%go red.global.max.u64 [%at], %now; mov.u32 %a, %smid; @%go st.global.u32 [%at+16], %a;"""
_START += "".join(
    f" mov.b32 %a, {size}; @%some st.global.u32 [%log+{4 * n}], %a;"
    for n, size in enumerate(_SIZES)
)
# The latest time wins, so it does no harm before an exit that is not taken.
_END = f"{_FIRST_LANE} {_GROUP} mov.u64 %t, %globaltimer; @%go red.global.max.u64 [%at+8], %t;"
# Compute units add to different copies of the counters, so that they do not queue on one.
_COUNT = f"""{_FIRST_LANE} mov.u32 %a, %smid; and.b32 %a, %a, {{last_copy}};
mad.lo.u32 %a, %a, {{blocks}}, {{block}}; mad.wide.u32 %log, %a, {COUNTER.itemsize}, %log;
setp.ne.u32 %some, %mask, -1; selp.u64 %at, {8 * WIDTH}, {8 * WIDTH + 8}, %some;
add.u64 %at, %at, %log; @%go red.global.add.u64 [%at], 1;
mov.u32 %a, %laneid; mad.wide.u32 %at, %a, 8, %log; @%some red.global.add.u64 [%at], 1;"""


@dataclass
class Probed:
    text: str
    blocks: list[Block]  # that are counted, in the order of their counters
    copies: int  # of the counters
    has_variable: bool  # that holds the log's address, so two launches cannot share the program

    @property
    def counter_bytes(self) -> int:
        return max(self.copies * len(self.blocks), 1) * COUNTER.itemsize


def add_probes(module: Module, name: str, probe: Probe, most_registers: int = 0) -> Probed:
    kernel, *called = functions = module.reached_from(name)
    if module.address_bits != 64 or module.version < _ACTIVEMASK_VERSION:
        raise PtxError("probes need PTX 6.2 or later, with 64-bit addresses")
    if _PARAMETER in module.text:
        raise PtxError(f"the program uses the name {_PARAMETER}, which the probes need")
    blocks = [block for each in functions for block in each.blocks if probe is Probe.COUNTING]
    fitting = _MOST_COUNTER_BYTES // COUNTER.itemsize // max(len(blocks), 1)
    copies = 1 << (min(max(fitting, 1), _MOST_COPIES).bit_length() - 1)
    if probe is Probe.TIMING:
        places = [(kernel, kernel.body[0], _START)]
        places += [(each, at, _END) for each in functions for at in _exits(each)]
    else:
        starts = ((each, block[0].at) for each in functions for block in each.blocks)
        places = [
            (each, at, _COUNT.format(last_copy=copies - 1, blocks=len(blocks), block=row))
            for row, (each, at) in enumerate(starts)
        ]
    insertions = _header_changes(kernel, most_registers)
    if has_variable := any(each in called for each, _, _ in places):
        # Every work-item stores the same address, before it can call anything.
        insertions.append((module.header_end, f"\n.global .align 8 .u64 {_VARIABLE};"))
        places.insert(0, (kernel, kernel.body[0], f"st.global.u64 [{_VARIABLE}], %log;"))
    for function, at, code in places:
        source = f"param.u64 %log, [{_PARAMETER}]"
        source = source if function is kernel else f"global.u64 %log, [{_VARIABLE}]"
        insertions.append((at, f"{{ {_REGISTERS} ld.{source}; {' '.join(code.split())} }}\n"))
    return Probed(_inserted(module.text, insertions), blocks, copies, has_variable)


def _exits(function: Function) -> list[int]:
    leaving = ("exit", "ret") if function.is_kernel else ("exit",)
    found = [block[-1].at for block in function.blocks if block[-1].operation in leaving]
    return found + [function.body[1]] * (function.is_kernel and function.runs_off_its_end)


def _header_changes(kernel: Function, most_registers: int) -> list[tuple[int, str]]:
    added = f".param .u64 .ptr .global .align 8 {_PARAMETER}"
    if kernel.parameters is None:
        changes = [(kernel.name_end, f"({added})")]
    else:
        changes = [(kernel.parameters[1], f", {added}" if kernel.has_parameters else added)]
    return changes + [(kernel.body[0] - 1, f" .maxnreg {most_registers}\n")] * bool(most_registers)


def _inserted(text: str, insertions: list[tuple[int, str]]) -> str:
    pieces, done = [], 0
    for at, added in sorted(insertions, key=lambda each: each[0]):
        pieces += [text[done:at], added]
        done = at
    return "".join([*pieces, text[done:]])


def logged_groups(header: np.void) -> int:
    return min(prod(header["groups"].tolist()), MOST_GROUPS)


def read_groups(log: NDArray[np.void]) -> MeasuredGroups:
    """Times are the device's own."""
    if not len(log) or not (log["not_start"].all() and log["end"].all()):
        raise PtxError("some work-groups did not reach their probes")
    return MeasuredGroups(unit=log["unit"], start_ns=~log["not_start"], end_ns=log["end"])


def read_counts(log: NDArray[np.void], probed: Probed, files: Mapping[int, int]) -> Counts:
    """`files` gives a row for those of the PTX's files that are the user's. What was inlined from
    any other counts for the line that called it."""
    log = log[: probed.copies * len(probed.blocks)].reshape(probed.copies, -1)
    full, partial, lanes = (
        log[n].sum(axis=0, dtype=np.int64) for n in ("full", "partial", "lanes")
    )
    issued: Counter[tuple[int, int]] = Counter()
    by_lane: dict[tuple[int, int], NDArray[np.int64]] = defaultdict(lambda: np.zeros(WIDTH, "i8"))
    busiest: dict[tuple[int, int], Counter[Chain]] = defaultdict(Counter)  # of each inlined copy
    for block, runs, active in zip(
        probed.blocks, (full + partial).tolist(), lanes + full[:, None], strict=True
    ):
        for chain, length in Counter(each.chain for each in block).items():
            own = next(
                (n for n, each in enumerate(chain) if each.file in files and each.line), NONE
            )
            line = (NONE, 0) if own == NONE else (files[chain[own].file], chain[own].line)
            issued[line] += runs * length
            by_lane[line] += active * length
            calls = () if own == NONE else chain[own + 1 :]
            busiest[line][calls] = max(busiest[line][calls], runs)
    lines = sorted(issued)
    table = MeasuredLines(
        file=[file for file, _ in lines],
        line=[line for _, line in lines],
        executions=[busiest[each].total() for each in lines],
        issued=[issued[each] for each in lines],
    )
    return Counts(table, np.array([by_lane[each] for each in lines], np.int64).reshape(-1))
