"""Runs one plan (see host.py) on a real driver, or in the simulator."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

from lanescope.devices.model import load_device
from lanescope.sim.job import Buffer, Job, LocalMemory, Pointer
from lanescope.sim.launch.sizes import triple
from lanescope.sim.tiers import run_job
from lanescope.spirv.compilers import compile_program

HOST = Path(__file__).with_name("host.py")
DRIVERS = {"pocl": "pocl.icd", "oclgrind": "/usr/lib/oclgrind/liboclgrind-rt-icd.so"}


def host_command(plans, folder):
    (folder / "plans").write_bytes(pickle.dumps(plans))
    return [sys.executable, HOST, folder / "plans", folder / "results"]


def environment(driver):
    return os.environ | {"OCL_ICD_VENDORS": DRIVERS[driver], "POCL_WORK_GROUP_METHOD": "loops"}


def run_on_driver(driver, plans, folder):
    """Each plan's buffers, and all that was printed."""
    # Optimising takes PoCL long, and gives Oclgrind integers of widths that it cannot run.
    plans = [plan | {"options": f"{plan['options']} -cl-opt-disable"} for plan in plans]
    done = subprocess.run(
        host_command(plans, folder),
        env=environment(driver),
        capture_output=True,
        text=True,
        timeout=170,
    )
    assert done.returncode == 0, done.stderr
    return pickle.loads((folder / "results").read_bytes()), done.stdout


def run_in_simulator(plan, options="", device="classroom", schedule="lockstep"):
    """The buffers, and the dispatches."""
    module = compile_program(plan["source"], "test.cl", f"{plan['options']} {options}")
    buffers = {
        name: Buffer(name, np.frombuffer(bytearray(data), np.uint8))
        for name, data in plan["buffers"].items()
    }
    kinds = {str: lambda name: Pointer(buffers[name]), int: LocalMemory}
    variables, dispatches = {}, []
    for name, whole, local, offset, arguments in plan["dispatches"]:
        job = Job(
            module,
            name,
            triple(whole, 1),
            triple(local, 1),
            load_device(device),
            triple(offset, 0),
            len(whole),
            [kinds.get(type(each), lambda same: same)(each) for each in arguments],
            program_variables=variables,
            schedule=schedule,
        )
        dispatches.append(run_job(job))
    return {name: buffer.data.tobytes() for name, buffer in buffers.items()}, dispatches
