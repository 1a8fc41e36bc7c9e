"""Why Level Zero kernels ran one by one: each cause is found, and gone from its repaired twin."""

import numpy as np
import pytest

from lanescope.trace.api_trace import CommandFlag
from lanescope.trace.touched import must_touch
from tests.level_zero.support import ask, engines, record, scenario

SERIALISING = {"ZE_TEST_QUIRKS": "host-scope-serialises"}
CAUSES = {
    "host-sync",
    "in-order-queue",
    "false-dependency",
    "head-of-line",
    "shared-engine",
    "host-scope-event",
    "driver-serialised",
}


def findings(command, folder, **switches):
    return ask("report", record(command, folder, **switches).path, "--json")["findings"]


@pytest.mark.parametrize(
    ("form", "switches", "expected"),
    [
        ("host-sync", {}, ["host-sync"]),
        ("one-index", {}, ["shared-engine"]),
        ("two-indexes", {}, []),
        ("host-scope", SERIALISING, ["host-scope-event"]),
        ("device-scope", SERIALISING, []),
        ("host-scope", {}, []),
    ],
)
def test_the_cause_and_no_other(tmp_path, form, switches, expected):
    kinds = [finding["kind"] for finding in findings(engines(form), tmp_path, **switches)]
    assert [kind for kind in kinds if kind in CAUSES] == expected


def test_one_engine_gets_no_advice_of_another_index_and_no_promise(tmp_path):
    found = findings(engines("two-indexes"), tmp_path, ZE_TEST_ENGINES=1)
    (finding,) = [finding for finding in found if finding["kind"] in CAUSES]
    assert "its own ze_command_queue_desc_t.index" not in finding["fix"]
    assert "fuse" in finding["fix"].lower()
    assert not finding["saving_ns"]


@pytest.mark.parametrize(
    "name", ["pipeline", "pile-up", "immediate", "wait-first", "copy-engine", "counters", "nested"]
)
def test_ordered_dependent_work_raises_no_alarm(tmp_path, name):
    found = findings(scenario(name), tmp_path)
    assert [each for each in found if each["severity"] == "error" or each["kind"] in CAUSES] == []


def test_launches_get_their_ranges_from_the_module(tmp_path):
    trace = record(scenario("immediate"), tmp_path).trace
    launches = np.flatnonzero(trace.commands.has(CommandFlag.ANALYSED))
    must = must_touch(trace, np.flatnonzero(np.isin(trace.uses.command, launches)))
    assert must.size_bytes.tolist() == [256] * 5
    assert trace.commands.has(CommandFlag.USES_KNOWN)[launches].all()
