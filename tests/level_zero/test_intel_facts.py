"""What Intel's driver and GPUs do, as the rest of the product has to know it."""

import pytest

from lanescope.devices.model import load_device
from lanescope.devices.nearest import compute_units
from lanescope.devices.occupancy import occupancy
from lanescope.importers.api_names import call_kind
from lanescope.trace.api_trace import CallKind, Calls, Device
from lanescope.trace.model import Source, Trace
from lanescope.trace.statuses import format_failure

A770 = "Intel(R) Arc(TM) A770 Graphics"


@pytest.mark.parametrize(
    ("device", "cores"),
    [
        (Device(A770, "Level Zero", "Intel", units=32), 32),
        (Device(A770, "OpenCL", "Intel(R) Corporation", units=512), 32),
        (Device(A770, "SYCL", units=512), 32),
        (Device("Intel(R) Arc(TM) B580 Graphics", "SYCL", units=160), 20),
        (Device("Intel(R) Data Center GPU Max 1100", "SYCL", units=448), 56),
        (Device("Intel(R) Graphics [0xe20b]", "OpenCL", units=160, units_per_core=8), 20),
        (Device("Intel(R) Xeon(R)", "OpenCL", is_cpu=True, units=48), 48),
        (Device("NVIDIA H200", "CUDA", units=132), 132),
    ],
)
def test_a_gpu_has_the_same_compute_units_through_every_api(device, cores):
    assert compute_units(device) == cores


@pytest.mark.parametrize(("kib", "groups"), [(1, 128), (3, 32), (16, 8), (17, 4), (33, 2)])
def test_an_a770_rounds_local_memory_up_to_a_power_of_two(kib, groups):
    fit = occupancy(load_device("arc-a770"), 16, 0, kib << 10)
    assert fit.limits["local-memory"] == groups


def test_an_imported_wait_for_the_device_is_a_wait():
    assert call_kind("zeDeviceSynchronize") == CallKind.FINISH


@pytest.mark.parametrize(
    ("status", "name"),
    [
        (0x7800001B, " ZE_RESULT_WARNING_ACTION_REQUIRED"),
        (0x7800001C, "(ZE_RESULT_ERROR_INVALID_KERNEL_HANDLE)"),
        (0x7800002A, "(ZE_RESULT_ERROR_GRAPH_INTERNAL_EVENT)"),
    ],
)
def test_the_newest_results_have_their_names(status, name):
    calls = Calls(name=[0], status=[status])
    trace = Trace(Source.RECORDED, names=["zeCommandListClose"], calls=calls)
    assert format_failure(trace, 0).endswith(name)
