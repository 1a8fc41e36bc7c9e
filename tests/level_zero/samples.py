"""Remakes a Level Zero sample on the test driver: python -m tests.level_zero.samples NAME."""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.level_zero.support import ROOT, engines, record, run

SERIALISING = {"ZE_TEST_QUIRKS": "host-scope-serialises"}
SAMPLES = {
    "ze_one_index": ("one-index", {}),
    "ze_two_indexes": ("two-indexes", {}),
    "ze_host_scope": ("host-scope", SERIALISING),
    "ze_device_scope": ("device-scope", SERIALISING),
}


def remake(name):
    form, switches = SAMPLES[name]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        program, module, _ = engines(form)
        shutil.copy(program, folder)
        shutil.copy(module, folder)
        command = [f"./{program.name}", module.name, form]
        run(command, folder)  # so that PoCL's compiling is not in the sample
        done = record(command, folder, {"compress": True}, **switches)
        shutil.copy(done.path, ROOT / "sample_traces" / f"{name}.lanescope")


if __name__ == "__main__":
    for each in sys.argv[1:] or SAMPLES:
        remake(each)
