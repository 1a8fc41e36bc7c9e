"""Level Zero with what others ship: a current loader, SYCL, and Intel's GPU driver."""

import os
from pathlib import Path

import pytest

from lanescope.trace.api_trace import CommandFlag
from tests.level_zero.support import (
    NEWEST,
    PROGRAMS,
    ask,
    assert_kernels_match_the_drivers_log,
    module,
    record,
    run,
    scenario,
    with_modules,
)

CLIENTS = Path(os.environ.get("LANESCOPE_CLIENTS", "")).absolute()
pytestmark = pytest.mark.skipif(
    not os.environ.get("LANESCOPE_CLIENTS"), reason="needs `make test-clients`"
)

CURRENT_LOADER = {"LD_LIBRARY_PATH": f"{CLIENTS}/level-zero/lib:{CLIENTS}/venv/lib"}
# It has what PoCL 3.1 lacks: subgroups, Intel's SPIR-V extensions, and program-scope variables.
ON_INTELS_CPU_RUNTIME = {"ZE_TEST_POCL": f"{CLIENTS}/venv/lib/libintelocl.so"}
# In this mode the driver compiles and accepts everything, runs nothing and gives no timestamps.
INTEL_SIMULATION = {
    "LD_LIBRARY_PATH": f"{CLIENTS}/intel-gpu/usr/lib/x86_64-linux-gnu",
    "NEOReadDebugKeys": 1,
    "SetCommandStreamReceiver": 1,
    "ProductFamilyOverride": "tgllp",
    "SCENARIO_EXPECT_NOTHING": 1,
}


def sycl(*properties):
    script = Path(__file__).parent / "programs" / "sycl_level_zero.py"
    return [CLIENTS / "venv/bin/python", script, module(PROGRAMS / "kernels.cl"), *properties]


@pytest.mark.parametrize("name", ["pipeline", "pile-up", *NEWEST])
def test_the_newest_calls_through_a_current_loaders_layer(tmp_path, name):
    done = record(scenario(name), tmp_path, **CURRENT_LOADER)
    assert done.trace.commands.timed()[done.kernels].sum() == done.kernels_run
    assert ["inside graphs" in each for each in done.problems] == [True] * (name == "graph")
    assert done.logged("misuse", "blocked") == []
    if name != "graph":
        assert_kernels_match_the_drivers_log(done)


@pytest.mark.parametrize("adapter", [1, 2])
@pytest.mark.parametrize("properties", [(), ("in_order",), ("in_order", "enable_profiling")])
def test_sycl_is_recorded_whole(tmp_path, adapter, properties):
    settings = {**CURRENT_LOADER, "SYCL_UR_USE_LEVEL_ZERO_V2": adapter - 1}
    done = record(sycl(*properties), tmp_path, **settings)
    assert_kernels_match_the_drivers_log(done)
    assert done.names(done.kernels) == ["slow", *["add"] * 50, "twice"]
    assert done.problems == {}
    assert done.logged("misuse", "blocked", "kept") == []
    if "enable_profiling" not in properties:  # with it, the program asks too
        assert {line["thread"] for line in done.logged("asked")} <= {"lanescope"}
    assert ("zeCommandListAppendLaunchKernelWithArguments" in done.trace.names) == (adapter == 2)
    findings = ask("report", done.path, "--json")["findings"]
    assert [finding for finding in findings if finding["severity"] == "error"] == []


@pytest.mark.parametrize("adapter", [1, 2])
def test_sycl_is_replayed_and_matches_its_device(tmp_path, adapter):
    settings = {**CURRENT_LOADER, "SYCL_UR_USE_LEVEL_ZERO_V2": adapter - 1}
    done = record(sycl("in_order"), tmp_path, {"capture": ["*"], "occurrences": "1"}, **settings)
    ask("replay", done.path, "-o", tmp_path / "replayed.lanescope")
    rows = ask("list", tmp_path / "replayed.lanescope", "--json")
    assert [row["lanes"]["matches_device"] for row in rows if row["lanes"]] == [True] * 3


@pytest.mark.parametrize("options", [{}, {"capture": ["*"]}])
@pytest.mark.parametrize(
    "name", ["pipeline", "repeat", "pile-up", "reset-first", "immediate", "indirect", "own-timing"]
)
def test_intels_driver_accepts_what_we_inject(tmp_path, name, options):
    plain = run(scenario(name), tmp_path, driver=INTEL_SIMULATION)
    done = record(scenario(name), tmp_path, options, driver=INTEL_SIMULATION)
    assert done.kernels_run == plain.kernels_run
    assert done.trace.devices[0].name.startswith("Intel")
    assert len(done.kernels) == done.kernels_run
    assert not done.trace.commands.timed()[done.kernels].any()
    assert not any("refused" in text or "would not" in text for text in done.problems), (
        done.problems
    )
    if name == "pile-up":
        assert "lanescope: copy an event's timestamps" in done.trace.names
        assert "lanescope: save the timestamps of a list that runs again" in done.trace.names
        assert len(done.flagged(CommandFlag.INJECTED_EVENT)) == 5


@pytest.mark.parametrize("name", ["immediate", "reset-pairs"])
def test_intels_driver_accepts_relays(tmp_path, name):
    done = record(scenario(name, 20), tmp_path, driver=INTEL_SIMULATION)
    assert len(done.kernels) == done.kernels_run
    assert (
        "lanescope: follow a list's commands with barriers that signal events" in done.trace.names
    )
    assert not any("refused" in text for text in done.problems), done.problems


@pytest.mark.parametrize("occurrences", ["1-3", "3"])
def test_program_scope_variables_are_captured(tmp_path, occurrences):
    command = with_modules("variables", "variables.cl", options="-cl-std=CL2.0")
    options = {"capture": ["*"], "occurrences": occurrences}
    done = record(command, tmp_path, options, **CURRENT_LOADER, **ON_INTELS_CPU_RUNTIME)
    assert {each.variable for each in done.trace.captures[-1].snapshots} == {"", "stride", "totals"}
    rows = ask("replay", done.path, "-o", tmp_path / "replayed.lanescope", "--json")
    assert {row["verdict"] for row in rows} == {"identical"}


@pytest.mark.parametrize(
    "words", [("pointers", "pointers.cl"), ("linked", "caller.cl", "callee.cl")]
)
def test_intels_driver_accepts_captures_of_pointers_and_linked_modules(tmp_path, words):
    done = record(with_modules(*words), tmp_path, {"capture": ["*"]}, driver=INTEL_SIMULATION)
    assert all(done.trace.programs[row].spirv for row in done.trace.shapes.program)
    assert not any("refused" in text for text in done.problems), done.problems
