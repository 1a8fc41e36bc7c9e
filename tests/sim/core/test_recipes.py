"""Each recipe gives the bits that its row of the numpy tables does, at every width."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from lanescope.sim.core import encoding
from lanescope.sim.core.running import Core
from lanescope.sim.interpreter.opcodes.arithmetic import operation_of, pure_function
from lanescope.sim.interpreter.program import Exit, Formula, Op, Opcode, Segment
from lanescope.sim.interpreter.regions import Site, address_of
from lanescope.sim.job import Buffer
from lanescope.sim.preparing import work_of
from lanescope.spirv.instruction import CannotRun
from lanescope.trace.lanes import Allocation, Space
from tests.sim.interpreter.support import job_for
from tests.sim.operations.test_contract import CASES, PREFIXES, type_of

LANES = 256
WIDTHS = (8, 16, 32, 64)


def awkward(dtype):
    if dtype.kind == "b":
        return np.array([True, False])
    if dtype.kind == "u":
        top = np.iinfo(dtype).max
        edges = [0, 1, 2, 7, 8, 31, 33, 127, 128, 255, top, top - 1, top // 2, top // 2 + 1]
        return np.array([*edges, top // 3, top >> 7], dtype)
    info = np.finfo(dtype)
    edges = [0, -0.0, 0.5, -1, 2.5, -128.5, 255.5, 65520, 2**31, -(2.0**63), np.inf, np.nan]
    return np.array([*edges, info.max, -info.tiny, info.smallest_subnormal, 1 + info.eps], dtype)


def operands_of(dtypes, random):
    """Every pair of awkward values, and then random ones: any bits, and moderate numbers."""
    for index, dtype in enumerate(dtypes):
        edges = awkward(dtype)
        paired = edges[np.arange(LANES) // (16 if index == 1 else 1) % len(edges)]
        if index > 1 or dtype.kind == "b":
            paired = random.choice(edges, LANES)
        bits = random.integers(
            0, 2 if dtype.kind == "b" else 256, (LANES, dtype.itemsize), np.uint8
        )
        moderate = random.normal(0, 100, LANES).astype(dtype if dtype.kind == "f" else np.int64)
        yield np.concatenate([paired, bits.view(dtype)[:, 0], moderate.astype(dtype)])


def in_the_core(op, operands, results):
    """Loads the operands, runs one operation, and stores. None if the core would call numpy."""
    work = work_of(job_for("kernel void k() {}", 3 * LANES, LANES), print)
    arrays = [*operands, *(np.zeros(3 * LANES, dtype) for dtype in results)]
    count, long = len(arrays), np.dtype(np.uint64)
    index, ops = 3 * count, []  # Registers: the values, their arrays, their places, and the id.
    for row, array in enumerate(arrays):
        place, site = 2 * count + row, Site(0, array.dtype)
        ops.append(Op(Opcode.ADVANCE, 0, (place,), (count + row, index), array.itemsize))
        if row < len(operands):
            ops.append(Op(Opcode.LOAD, 0, (row,), (place,), site))
        else:
            ops += [op] * (row == len(operands)) + [Op(Opcode.STORE, 0, (), (place, row), site)]
    ops.insert(0, Op(Opcode.BUILT_IN, 0, (index,), (), ("GlobalInvocationId", 0)))
    program = replace(
        work.program,
        segments=[Segment(0, 1, ops, Exit.FINISH)],
        dtypes=[*(each.dtype for each in arrays), *[long] * (2 * count + 1)],
        constants={count + row: address_of(row + 1) for row in range(count)},
        allocations=[Allocation("a", Space.GLOBAL, each.nbytes) for each in arrays],
        numbers=list(range(1, count + 1)),
    )
    if encoding.encoded(program).exchange_rows:
        return None
    memory = {row: Buffer("a", each.view(np.uint8)) for row, each in enumerate(arrays)}
    dispatch = work.dispatch.changed(allocations=program.allocations)
    with Core(replace(work, dispatch=dispatch, program=program, memory=memory)) as core:
        core.run()
    return arrays[len(operands) :]


def agree(name, result, types, decorations):
    """Gives whether there is a recipe."""
    formula = Formula(PREFIXES[name] + name, result, tuple(types), decorations)
    try:
        operation = operation_of(formula)
    except CannotRun:
        return False
    if operation.stores:
        return False
    given = [leaf.dtype for each in types for _, leaf in each.leaves]
    made = [leaf.dtype for _, leaf in result.leaves]
    if operation.componentwise:
        given, made = [each.dtype for each in types], made[:1]
    registers = tuple(range(len(given) + len(made)))
    op = Op(Opcode.COMPUTE, 0, registers[len(given) :], registers[: len(given)], formula)
    op.many = not operation.componentwise
    with np.errstate(all="ignore"):
        operands = list(operands_of(given, np.random.default_rng(0)))
        if (found := in_the_core(op, operands, made)) is None:
            return False
        expected = pure_function(op, made)(*operands)
    for ours, theirs in zip(found, expected if op.many else [expected], strict=True):
        bits = f"u{ours.itemsize}"
        differs = (ours.view(bits) != theirs.view(bits)) & ((ours == ours) | (theirs == theirs))
        at = differs.argmax()
        assert not differs.any(), (formula, [each[at] for each in operands], ours[at], theirs[at])
    return True


def test_every_row_that_has_a_recipe():
    covered = set()
    for (name, shape), width in itertools.product(CASES, WIDTHS):
        result, *types = (type_of(word, width) for word in shape.split())
        if agree(name, result, types, {}):
            covered.add(name)
    assert {"OpSDiv", "OpFUnordLessThan", "mad", "rsqrt", "OpDot", "select", "rotate"} < covered


DECORATIONS = [{}, {"SaturatedConversion": []}, *({"FPRoundingMode": [n]} for n in range(4))]


@pytest.mark.parametrize(
    ("name", "to", "source"),
    [
        *(
            (f"Op{n}", "i", "i")
            for n in ("UConvert", "SConvert", "SatConvertSToU", "SatConvertUToS")
        ),
        *((f"OpConvertFTo{sign}", "i", "f") for sign in "SU"),
        *((f"OpConvert{sign}ToF", "f", "i") for sign in "SU"),
        ("OpFConvert", "f", "f"),
    ],
)
def test_conversions_between_every_two_widths(name, to, source):
    found = [
        agree(name, type_of(to, one), [type_of(source, other)], decorations)
        for one, other, decorations in itertools.product(WIDTHS, WIDTHS, DECORATIONS)
    ]
    assert sum(found) >= len(found) / 2


@pytest.mark.parametrize(("narrow", "parts"), [(8, 4), (16, 2), (8, 8), (16, 4), (32, 2)])
def test_bitcasts_between_sizes(narrow, parts):
    vector, whole = type_of(f"i{parts}", narrow), type_of("f", narrow * parts)
    assert agree("OpBitcast", whole, [vector], {})
    assert agree("OpBitcast", vector, [whole], {})
