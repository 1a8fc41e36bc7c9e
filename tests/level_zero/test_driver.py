"""The test driver itself, with no tracer. Its programs check their own results."""

from itertools import pairwise

import pytest

from tests.level_zero.support import PROGRAMS, WITH_DRIVER, engines, module, run, scenario


def overlaps(kernels):
    ordered = sorted(kernels, key=lambda line: line["start_ns"])
    return any(b["start_ns"] < a["end_ns"] for a, b in pairwise(ordered))


def churned(state, rounds=15_000):
    for _ in range(rounds):
        state ^= state << 13 & 0xFFFFFFFF
        state ^= state >> 17
        state ^= state << 5 & 0xFFFFFFFF
    return state


def test_with_driver_runs_spirv_from_any_folder(tmp_path):
    done = run([WITH_DRIVER, *engines("two-indexes")], tmp_path, driver={})
    assert done.output.split() == [f"{churned(512):08x}"] * 4
    assert [line["name"] for line in done.logged("kernel")] == ["churn"] * 4


def test_with_driver_passes_the_status_on_and_explains_itself(tmp_path):
    run([WITH_DRIVER, "sh", "-c", "exit 7"], tmp_path, status=7)
    assert "ZE_TEST_ENGINES" in run([WITH_DRIVER], tmp_path, status=2).output


@pytest.mark.parametrize(
    ("form", "switches", "together"),
    [
        ("two-indexes", {}, True),
        ("one-index", {}, False),
        ("host-scope", {"ZE_TEST_QUIRKS": "host-scope-serialises"}, False),
        ("device-scope", {"ZE_TEST_QUIRKS": "host-scope-serialises"}, True),
    ],
)
def test_only_different_engines_overlap(tmp_path, form, switches, together):
    assert overlaps(run(engines(form), tmp_path, **switches).logged("kernel")) == together


@pytest.mark.parametrize("switch", [{"ZE_TEST_ENGINES": "many"}, {"ZE_TEST_QUIRKS": "nonsense"}])
def test_a_bad_switch_is_named(tmp_path, switch):
    assert next(iter(switch)) in run(scenario("repeat"), tmp_path, status=1, **switch).output


def test_built_ins_that_pocl_lacks_are_supplied(tmp_path):
    program, _, *words = scenario("synchronous")
    generic = module(PROGRAMS / "generic.cl", "-cl-std=CL2.0")
    assert run([program, generic, *words], tmp_path).kernels_run == 5


def test_misuse_is_refused_and_logged(tmp_path):
    done = run(scenario("refused"), tmp_path)
    assert "build: 70000004" in done.output
    assert len(done.logged("misuse")) == 2


def test_it_works_behind_the_loaders_validation_and_its_own_handles(tmp_path):
    layers = {"ZE_ENABLE_VALIDATION_LAYER": 1, "ZE_ENABLE_PARAMETER_VALIDATION": 1}
    done = run(scenario("pipeline"), tmp_path, ZE_ENABLE_LOADER_INTERCEPT=1, **layers)
    assert done.kernels_run == 3
