"""Simulates a kernel that a test spells out."""

from functools import cache

from lanescope.sim.launch.simulate import simulate
from lanescope.sim.launch.toml_reader import launch_from_table
from tests.support import ROOT

SCHEDULES = ("lockstep", "round-robin", "oldest-first", "random")


def run(source, size, local, *, device="classroom", **launch):
    """Keywords are a launch file's keys. A buffer goes to the parameter of its name."""
    table = {"program": "kernel.cl", "source": source, "global": size, "local": local}
    if "dispatch" not in launch:
        launch["args"] = {name: name for name in launch.get("buffers", {})} | launch.get("args", {})
    return simulate(launch_from_table(table | {"device": device} | launch, ROOT, "the test"))


def zeros(count, *names):
    return {name: {"count": count, "fill": 0} for name in names}


def line_of(source, text):
    (line,) = [number for number, each in enumerate(source.split("\n"), 1) if text in each]
    return line


MIXED = """\
int twice(int x) {
    if (x % 3 == 0)
        return x;
    return 2 * x;
}
int outer(int x) {
    int y = twice(x);
    return y + twice(y + 1);
}
kernel void mixed(global int *data, global int *sums, global uchar *bytes) {
    local int tile[12];
    int l = get_local_id(0), i = get_global_id(0);
    tile[l] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    for (int k = 0; k < l % 4; k++)
        sum += tile[(l + k) % 11];
    if (l & 1)
        sum = outer(sum);
    else
        ((global uchar *)sums)[i % 7] = i;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[l / 2] = sum;
    atomic_add(sums + 2, sum);
    if (i % 5 == 0)
        return;
    vstore2((int2)(sum, i), i % 3, sums + 3);
    data[i] += sum;
    bytes[i] = bytes[i] + 1;
}"""
SMALL_DEVICE = {"units": 2, "subgroup_width": 4, "max_groups_per_unit": 2, "banks": 4}


@cache
def mixed_trace(schedule):
    """Two dispatches with a bit of everything, and more work-groups than fit at once."""
    return run_like_mixed(MIXED, schedule)


def run_like_mixed(source, schedule, options="", **launch):
    return run(
        source,
        66,
        11,
        device=SMALL_DEVICE,
        schedule=schedule,
        build_options=f"-cl-std=CL2.0 {options}",
        buffers={
            "data": {"count": 70, "series": [3, 5]},
            "sums": {"count": 12, "fill": 1},
            "bytes": {"count": 80},
        },
        args={"data": "data", "sums": "sums", "bytes": "bytes"},
        dispatch=[{}, {"global": 22}],
        **launch,
    )
