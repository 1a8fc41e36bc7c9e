"""Seeded bugs in a driver are each caught at their command, and sound drivers pass."""

import json
import os
import random
from functools import cache
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import pytest

from lanescope.compare.comparing import compare
from lanescope.compare.driver_runs import DriverRuns, compare_drivers
from lanescope.compare.model import Options
from lanescope.sim.comparer.tolerances import rules_from
from lanescope.trace.errors import InputError
from tests.capture.support import compile_c, record
from tests.faulty.support import faulty_driver
from tests.support import lanescope

PROGRAMS = Path(__file__).parent / "programs"
STEP = ["fill", "write", "advance", "particles", "shade", "sum", "read", "copy"]
SEED = int(os.environ.get("LANESCOPE_TEST_SEED", "0"))

# By name: the kernel, some of its text, and what that becomes in one launch. I is one work-item.
MISCOMPILES = {
    "garbage": ("advance", "3.9f * x - 3.9f * x * x", "i == I ? 12345.f : GOOD"),
    "zeroed": ("advance", "3.9f * x - 3.9f * x * x", "0"),
    "nan": ("advance", "3.9f * x - 3.9f * x * x", "i == I ? NAN : GOOD"),
    "infinity": ("advance", "3.9f * x - 3.9f * x * x", "i == I ? INFINITY : GOOD"),
    "low bits lost": ("advance", "3.9f * x - 3.9f * x * x", "as_float(as_int(GOOD) & ~255)"),
    "constant": ("advance", "3.9f", "3.9001f"),
    "neighbour": ("advance", "in[i]", "in[i ^ (i == I)]"),
    "sign": ("particles", "x * 1e7f", "i == I ? -GOOD : GOOD"),
    "small float": ("particles", "1e-3f", "i == I ? 1.001e-3f : GOOD"),
    "rough sqrt": ("particles", "sqrt(x)", "GOOD * 1.00001f"),
    "series for exp": ("particles", "exp(x)", "1 + x + x * x / 2 + x * x * x / 6"),
    "subnormal id": ("particles", "i - 99", "GOOD + (i == 100 + I / 2)"),
    "nan payload": ("particles", "i - 99", "max(GOOD, -1)"),
    "dropped store": ("advance", "out[i]", "*(i / 32 == I / 32 ? out + 999 : out + i)"),
    "rounding mode": ("shade", "convert_uchar_sat_rte(x * 600)", "convert_uchar_sat(x * 600)"),
    "no saturation": ("shade", "convert_uchar_sat_rte(x * 600)", "(uchar)(int)rint(x * 600)"),
    "inverted branch": ("shade", "x < 0.5f", "!GOOD"),
    "shift": ("shade", "i >> 1", "i >> 2"),
    "division floors": ("sum", "part[63 - l] / 3", "(part[63 - l] + 900) / 3 - 300"),
    "local index": ("sum", "63 - l", "l"),
    "lost atomic": ("sum", "out + l", "i / 8 == I / 8 ? out + 99 : GOOD"),
    "group id": ("advance", "get_global_id(0)", "get_local_id(0)"),
}
TRANSFERS = [
    *("read-offset", "read-short", "write-offset", "write-short"),
    *("copy-offset", "copy-long", "fill-zero", "fill-short"),
]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    return compile_c(PROGRAMS / "steps.c", folder / "steps", "-lOpenCL"), str(faulty_driver())


@pytest.fixture(scope="module")
def run(programs, tmp_path_factory):
    @cache
    def recorded(rounding=False, budget=1 << 28, **faults):
        faults |= {"FAULT_ROUNDING": "1"} if rounding else {}
        folder, (program, driver) = tmp_path_factory.mktemp("run"), programs
        with mock.patch.dict(os.environ, faults):
            done = record(folder, program, driver=driver, capture=["*"], budget_bytes=budget)
        assert done.status == 0, done.output
        return done.trace

    return recorded


def gate(a, b):
    sides = [DriverRuns(name, "pocl", captured=[trace]) for name, trace in (("a", a), ("b", b))]
    return compare_drivers(sides, Options())[0]


def planted(name, step, item=0):
    _, good, bad = MISCOMPILES[name]
    bad = bad.replace("GOOD", f"({good})").replace("I ", f"{item} ").replace("I)", f"{item})")
    if good == "out[i]":
        return {"FAULT_FROM": good, "FAULT_TO": f"*(t == {step} ? &{bad} : &{good})"}
    return {"FAULT_FROM": good, "FAULT_TO": f"(t == {step} ? ({bad}) : ({good}))"}


def seeded(name):
    """A step, a work-item, and whether the driver also rounds otherwise."""
    chance = random.Random(f"{SEED} {name}")
    rounding = ([*MISCOMPILES, *TRANSFERS].index(name) + SEED) % 2 == 0
    return chance.randrange(1, 4), chance.randrange(256), rounding


@pytest.mark.parametrize("name", MISCOMPILES)
def test_a_miscompile_is_caught_at_its_launch(run, name):
    step, item, rounding = seeded(name)
    comparison = gate(run(), run(rounding, **planted(name, step, item)))
    first = comparison.to_json()["first_difference"]
    command = step * len(STEP) + STEP.index(MISCOMPILES[name][0])
    assert (comparison.matters, first["command"], first["at_fault"]) == (True, command, "B")


@pytest.mark.parametrize("name", TRANSFERS)
def test_a_faulty_transfer_is_named(run, name):
    step, _, rounding = seeded(name)
    comparison = gate(run(), run(rounding, FAULT=name, FAULT_TRANSFER=str(step + 1)))
    first = comparison.to_json()["first_difference"]
    command = step * len(STEP) + STEP.index(name.partition("-")[0])
    assert (comparison.matters, first["command"], first["at_fault"]) == (True, command, "B")


def test_a_sound_driver_passes_although_its_rounding_spreads(run):
    assert not gate(run(), run(FAULT="none")).matters
    rerun, simulated = gate(run(), run(True)), compare(run(), run(True))
    assert not rerun.matters and "against A's driver" in rerun.coverage
    assert not simulated.matters and "against the simulator" in simulated.coverage
    assert compare(run(), run(True), Options(exact=True)).first_difference.command_b == 2


def test_diff_finds_a_fault_behind_rounding_on_either_side(run):
    faulty = run(True, **planted("garbage", 3, 77))
    for pair, side in (((run(), faulty), "B"), ((faulty, run()), "A")):
        first = compare(*pair).first_difference
        assert (first.command_b, first.element, first.at_fault) == (26, "out[77]", side)


def test_a_spent_budget_fails_and_what_is_ignored_does_not(run):
    short = run(budget=30_000)
    comparison = compare(run(), short)
    assert comparison.outputs_compared and comparison.matters
    assert "size budget" in comparison.differences[0].message
    ignored = compare(run(), short, Options(rules=rules_from("*", None), require_outputs=True))
    assert "Ignored, as asked: advance, particles" in ignored.coverage
    assert [each.title for each in ignored.differences if each.matters] == [
        "Transfers in B could not be checked"
    ]


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ('["part*"]\nrtol = 1e-4', True),
        ('["particles:out"]\nignore = true', True),
        ('["particles:in"]\nignore = true', False),
        ("[shade]\nrtol = 1e-4", False),
        ('[particles]\nulps = 1\n["*"]\nrtol = 1', False),
    ],
)
def test_a_file_gives_each_kernel_its_tolerance(run, tmp_path, text, passes):
    (tmp_path / "t.toml").write_text(text)
    options = Options(rules=rules_from((), tmp_path / "t.toml"))
    assert compare(run(), run(**planted("rough sqrt", 1)), options).matters != passes


@pytest.mark.parametrize(
    "text",
    [
        "rtol = 1",
        "[k]\nulp = 1",
        "[k]\natol = -1",
        "[k]\natol = nan",
        "[k]\nexact = true\nulps = 2",
    ],
)
def test_a_slip_in_the_file_is_named(tmp_path, text):
    (tmp_path / "t.toml").write_text(text)
    with pytest.raises(InputError, match=r"t\.toml: \["):
        rules_from((), tmp_path / "t.toml")


def test_every_report_names_the_launch_and_gives_the_coverage(programs, tmp_path):
    program, driver = programs
    words = ["--driver", "pocl", "--driver", driver, "--runs", 1, "-o", tmp_path]
    words += ["--junit", tmp_path / "r.xml", "--html", tmp_path / "r.html"]
    environment = os.environ | planted("zeroed", 1)
    text = lanescope("drivers", *words, "--", program, env=environment, status=1).stdout
    for report in (text, *((tmp_path / name).read_text() for name in ("r.xml", "r.html"))):
        report = " ".join(report.split())
        for part in ("launch 2 of advance", "256 work-items", "t=1", "steps.c:", "20 dispatches"):
            assert part in report
        assert "The program printed different things" in report or "A printed" in report

    trace = tmp_path / "pocl-captured-1.lanescope"
    rerun = ["rerun", trace, "--driver", driver, "--command", "10,11", "--repeats", 1, "--json"]
    rows = json.loads(lanescope(*rerun, env=environment, status=1).stdout)
    assert "which agrees with the recording" in rows[0]["message"]
    rows = json.loads(lanescope(*rerun, "--ignore", "adv*", env=environment).stdout)
    assert [each["verdict"] for each in rows] == ["ignored", "identical"]


def test_a_suite_fails_only_on_what_its_baseline_lacks(programs, tmp_path):
    program, driver = programs
    once = ["--capture", "*", "--occurrence", 2, "--driver", "pocl"]
    lanescope("record", "-o", tmp_path / "t.lanescope", *once, "--", program)
    (tmp_path / "s.toml").write_text(
        f'["<b>"]\nprogram = ["{program}"]\noccurrence = "2"\n'
        '[kept]\ntrace = "t.lanescope"\n[lost]\ntrace = "none.lanescope"'
    )

    def suite(bug, *words, status):
        words = ["suite", "s.toml", "--driver", "pocl", "--driver", driver, "--json", *words]
        done = lanescope(*words, env=os.environ | planted(bug, 1), status=status, cwd=tmp_path)
        return json.loads(done.stdout)

    cells = suite("zeroed", "--write-baseline", "known.toml", status=1)
    assert [each["outcome"] for each in cells] == ["failed", "passed", *["failed"] * 3]
    reports = ["--baseline", "known.toml", "--junit", "r.xml", "--html", "r.html"]
    cells = suite("shift", *reports, status=1)
    assert [each["outcome"] for each in cells] == ["failed", "passed", "failed", "known", "known"]
    assert cells[0]["gone"] == ["advance writes other values to out"]
    totals = ElementTree.parse(tmp_path / "r.xml").getroot().attrib
    assert (totals["tests"], totals["failures"], totals["skipped"]) == ("5", "2", "2")
    assert "<td>&lt;b&gt;</td>" in (tmp_path / "r.html").read_text()


def test_a_second_fault_is_found_behind_the_first(run):
    faults = planted("shift", 2) | {"FAULT": "write-offset", "FAULT_TRANSFER": "2"}
    found = [
        each.first_to_json() for each in gate(run(), run(**faults)).differences if each.matters
    ]
    assert [each["command"] for each in found] == [9, 20]


@pytest.mark.parametrize("name", ["read-offset", "write-short"])
def test_a_transfer_that_does_not_block_is_checked_too(run, name):
    sound = run(STEPS_WAIT_LATER="1")
    comparison = gate(sound, run())  # Nothing shows what each side's last copy did.
    assert not comparison.matters and "40 transfers, 2 were not checked" in comparison.coverage
    faulty = run(STEPS_WAIT_LATER="1", FAULT=name, FAULT_TRANSFER="3")
    assert gate(sound, faulty).to_json()["first_difference"]["command"] == 16 + STEP.index(
        name.partition("-")[0]
    )
