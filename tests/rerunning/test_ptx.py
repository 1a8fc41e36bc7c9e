"""Reading and rewriting PTX: NVIDIA's, of ptx/kernels.cl, and what a person might write."""

import random
import re
from contextlib import suppress

import numpy as np
import pytest

from lanescope.rerunning.launch import Probe
from lanescope.rerunning.probes import rewriting
from lanescope.rerunning.probes.ptx import PtxError, read_ptx
from lanescope.rerunning.probes.rewriting import add_probes
from lanescope.trace.table import NONE
from tests.support import ROOT

TEXT = (ROOT / "tests/rerunning/ptx/kernels.ptx").read_text()
SOURCE = (ROOT / "tests/rerunning/ptx/kernels.cl").read_text().split("\n")
MODULE = read_ptx(TEXT)
KERNELS = re.findall(r"(?m)^kernel .*?(\w+)\((?:global|void)|^(halves)", "\n".join(SOURCE))
KERNELS = [plain or attributed for plain, attributed in KERNELS]
PROBE = re.compile(r"\{ \.reg \.b32 %a, .*; \}\n")
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"


def without_probes(text):
    text = re.sub(r"(, )?\.param [ .\w]* lanescope_log\b| \.maxnreg 40\n", "", PROBE.sub("", text))
    return text.replace("\n.global .align 8 .u64 lanescope_log_address;", "")


def probed_before(text, name, probe, mark):
    """The statements that follow the probes which hold `mark`."""
    probed = PROBE.sub(lambda m: "§" * (mark in m[0]), add_probes(read_ptx(text), name, probe).text)
    return [" ".join(each.split()) for each in re.findall(r"§([^;}]*[;}])", probed)]


def line_of(text):
    return next(number for number, line in enumerate(SOURCE, 1) if text in line)


def test_every_kernel_and_file_is_found():
    assert [name for name, each in MODULE.functions.items() if each.is_kernel] == KERNELS
    assert MODULE.files == {1: "<kernel>", 2: "program.cl", 3: "a header.h"}
    assert [each.name for each in MODULE.reached_from("called")] == ["called", "mark"]
    assert [each.name for each in MODULE.reached_from("chooses")] == ["chooses"]  # and vprintf


@pytest.mark.parametrize("probe", Probe)
@pytest.mark.parametrize("kernel", KERNELS)
def test_probes_only_add_to_one_kernel_and_write_only_their_own(kernel, probe):
    text = add_probes(MODULE, kernel, probe, 40).text
    assert without_probes(text) == TEXT
    again, own = read_ptx(text), {each.name for each in MODULE.reached_from(kernel)}
    for name, function in again.functions.items():
        assert len(function.blocks) == len(MODULE.functions[name].blocks)
        assert name in own or "lanescope" not in text[slice(*function.body)]
    assert text[slice(*again.functions[kernel].parameters)].endswith(" lanescope_log")
    for added in PROBE.findall(text):
        written = set(re.findall(r"(?:; |@%\w+ )[a-z][\w.]* \[?([%\w]+)", added))
        assert written <= {*re.findall(r"%\w+", rewriting._REGISTERS), "lanescope_log_address"}


def test_each_block_has_a_counter_of_its_own():
    probed = add_probes(MODULE, "called", Probe.COUNTING)
    rows = re.findall(r"mad.lo.u32 %a, %a, 6, (\d+);", probed.text)
    assert sorted(map(int, rows)) == list(range(6)) and len(probed.blocks) == 6
    assert probed.has_variable and not add_probes(MODULE, "called", Probe.TIMING).has_variable


def test_the_end_is_timed_wherever_a_work_item_can_leave():
    assert probed_before(TEXT, "leaves", Probe.TIMING, "[%at+8]") == ["@p exit;", "ret;"]
    body = "@%p1 ret; @!%p2 bra L; exit; L: mov.u32 %r1, 0; }"
    found = probed_before(f"{HEADER}.entry k {{ {body}", "k", Probe.TIMING, "[%at+8]")
    assert found == ["@%p1 ret;", "exit;", "}"]


def test_a_loop_at_the_very_start_does_not_start_the_group_again():
    text = f"{HEADER}.entry k() {{ L: @%p bra L; ret; }}"
    assert probed_before(text, "k", Probe.TIMING, "%smid") == ["L: @%p bra L;"]


def test_blocks_begin_at_targets_and_after_jumps_calls_and_barriers():
    text = f"""{HEADER}
    .func (.param .b32 r) f(.param .b32 a); .func g() {{ ret; }}
    .visible .entry k(/* none ) */) .maxntid 64, 1, 1 .pragma "nounroll"; {{
      one; unused: mov.b64 {{%r1, %r2}}, %rd1; // }} bra unused;
      table: .branchtargets A, B; brx.idx %r1, table;
      A: .pragma "nounroll"; two; bar.sync 0; three;
      B: {{ four; shape: .callprototype (.param .b32 _) _ (); call (r), %rd1, (), shape;
      ld.param.b32 %r1, [r]; }} ld.shared::cta.u32 %r1, [x]; ret; }}"""
    found = probed_before(text, "k", Probe.COUNTING, "activemask")
    assert found == ["ret;", "one;", "two;", "three;", "four;", "ld.shared::cta.u32 %r1, [x];"]


def test_an_instruction_knows_the_calls_that_it_was_inlined_at():
    chains = {
        tuple(place.line for place in each.chain)
        for block in MODULE.functions["inlined"].blocks
        for each in block
    }
    outer, kernel = line_of("float outer"), line_of("= outer(")
    assert (line_of("x * 0.5f"), outer, kernel) in chains
    assert {chain for chain in chains if chain[0] == outer} == {(outer, kernel)}


def test_counts_add_up_by_line_and_a_foreign_line_goes_to_its_caller():
    text = f"""{HEADER}.entry k() {{
    .loc 1 5 0\n .loc 1 9 0, function_name f, inlined_at 1 5 0\n a; a; @%p bra L;
    .loc 2 70 0, function_name h, inlined_at 1 9 0\n b;
    L: .loc 1 6 0\n .loc 1 9 0, function_name f, inlined_at 1 6 0\n c;
    .loc 1 0 0\n ret; }}"""
    probed = add_probes(read_ptx(text), "k", Probe.COUNTING)
    log = np.zeros((probed.copies, 3), rewriting.COUNTER)
    log["full"][[0, 7], 0], log["full"][3, 2] = 2, 4
    log["partial"][1, 1], log["lanes"][1, 1, :8] = 3, 3
    lines, lanes = rewriting.read_counts(log.ravel(), probed, {1: 0})
    assert {name: column.tolist() for name, column in lines.columns().items()} == {
        "file": [NONE, 0],
        "line": [0, 9],
        "executions": [4, 4 + 4],
        "issued": [4, 4 * 3 + 3 + 4],
    }
    assert lanes.tolist() == [4] * 32 + [19] * 8 + [16] * 24


def test_a_group_that_logged_nothing_is_not_passed_over():
    log = np.array([(~np.uint64(100), 150, 7), (0, 0, 0)], rewriting.GROUP)
    groups = rewriting.read_groups(log[:1])
    assert (groups.unit[0], groups.start_ns[0], groups.end_ns[0]) == (7, 100, 150)
    with pytest.raises(PtxError, match="did not reach"):
        rewriting.read_groups(log)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("\x7fELF", "not PTX"),
        (TEXT.replace("address_size 64", "address_size 32"), "64-bit"),
        (re.sub(r"\.version \S+", ".version 6.1", TEXT), "6.2 or later"),
        (TEXT.replace(".entry early", ".entry other"), "no kernel called early"),
        (TEXT.replace("steps", "lanescope_log"), "uses the name"),
        (TEXT[: TEXT.index("ret;") + 4], "ends inside"),
        (f"{HEADER}.entry early() {{\n 12 monkeys; }}", "line 5 .* 12 monkeys"),
    ],
    ids=range(7),
)
def test_what_cannot_be_probed_is_refused_with_its_cause(text, why):
    with pytest.raises(PtxError, match=why):
        add_probes(read_ptx(text), "early", Probe.TIMING)


def damaged(text, rng):
    pieces = [
        *'{}();:"@\n\0é',
        "/*",
        "//",
        ".entry ",
        ".func ",
        ".loc ",
        "9" * 5000,
        "ret;",
        "call",
    ]
    for _ in range(rng.randint(1, 4)):
        at, other = rng.randrange(len(text)), rng.randrange(len(text))
        put = rng.choice([rng.choice(pieces), "", text[other : other + rng.randrange(80)]])
        text = text[:at] + put + text[at + rng.choice([0, 1, 30]) :]
    return text


def test_damaged_ptx_is_refused_or_else_only_added_to():
    rng, rewritten = random.Random(1), 0
    small = HEADER + TEXT[TEXT.index(".func mark") : TEXT.index(".entry halves")]
    for _ in range(600):
        text = damaged(small, rng)
        with suppress(PtxError):
            probed = add_probes(read_ptx(text), "leaves", rng.choice(list(Probe)))
            assert without_probes(probed.text) == text
            rewritten += 1
    assert 100 < rewritten < 550
