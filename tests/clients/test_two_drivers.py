"""Each library passes between PoCL and Intel's CPU runtime, or is known to really differ."""

import json
import os

import pytest

from tests.clients.known import BETWEEN_DRIVERS
from tests.clients.test_libraries import CLIENTS, ON_OPENCL, TIMEOUT_S, pytestmark, workload  # noqa: F401
from tests.support import lanescope


def name_of(difference):
    if difference["evidence"]["kind"] == "on-one-driver":
        return "fails"
    return (difference["first_difference"] or {}).get("kernel") or difference["kind"]


@pytest.mark.parametrize("library", ON_OPENCL)
def test_a_library_differs_only_where_it_is_known_to(library, tmp_path):
    known = BETWEEN_DRIVERS.get(library, {})
    drivers = ["--driver", "pocl", "--driver", CLIENTS / "venv/lib/libintelocl.so"]
    words = ["drivers", *drivers, "--any-size", "--runs", 1, "--json", "--"]
    environment = os.environ | {"LD_LIBRARY_PATH": f"{CLIENTS}/venv/lib"}
    command = workload(library, tmp_path)
    done = lanescope(*words, *command, env=environment, timeout=TIMEOUT_S, status=None)
    (comparison,) = json.loads(done.stdout)["comparisons"]
    failing = [each for each in comparison["differences"] if each["matters"]]
    assert set(map(name_of, failing)) <= known.keys(), [each["message"] for each in failing]
    assert comparison["outputs_compared"] or "fails" in known
