"""`versions`, the cost in `report`, and their twins in Python."""

import csv

import pytest

import lanescope as api
from tests.support import SAMPLES, lanescope, lanescope_json, shared_file
from tests.versions import launch_file

EDGES = SAMPLES / "edges_nvidia.lanescope"


def test_a_cure_is_explained_by_the_limit_and_the_counter_that_it_changes(tmp_path):
    slow, cured = launch_file(tmp_path, "by_lane"), launch_file(tmp_path, "by_subgroup")
    first, second = lanescope_json("versions", f"cured={cured}", slow, "--sort")
    assert (first["name"], first["against"], second["name"]) == ("by_lane", None, "cured")
    against = second["against"]
    assert against["speedup"] == first["modelled_ns"] / second["modelled_ns"] > 1.4
    assert against["limit"] == first["bound_by"] == "issue"
    assert "simt_efficiency" in against["counters"]
    assert against["waste"] == ["divergence"] and first["findings"][0]["saves"] > 0.3
    assert sum(line["share"] for line in first["lines"]) == pytest.approx(1)
    assert {line["line"] for line in first["lines"][:2]} == {5, 7}
    assert first["measured_ns"] is None and not first["device_is_checked"]


@pytest.mark.parametrize(
    ("family", "ladder"),
    [
        ("transpose", {"tiled": "global_store_sectors", "padded": "bank_conflicts"}),
        ("histogram", {"in_local": "global_atomics"}),
    ],
)
def test_a_lecture_comes_out_in_the_hardwares_order_with_its_reason(family, ladder):
    folder = shared_file("hardware/kernels")
    with (folder / "measured.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["launch"].startswith(family)]
    rows.sort(key=lambda row: -float(row["time_us"]))
    versions = api.versions([folder / f"{row['launch']}.toml" for row in rows], device="h200")
    steps = {each["name"]: each["against"] for each in versions.to_json()[1:]}
    assert list(steps) == list(ladder)
    for name, counter in ladder.items():
        assert steps[name]["speedup"] > 1.3 and steps[name]["counters"] == [counter]


def test_a_driver_adds_measured_times(tmp_path):
    files = [launch_file(tmp_path, each) for each in ("by_lane", "by_subgroup")]
    said = " ".join(lanescope("versions", *files, "--driver", "pocl").stdout.split())
    assert "as fast as by_lane (measured: " in said and "Measured times are of" in said


def test_the_captured_kernels_of_one_trace_are_replayed_and_keep_their_measured_times():
    trace = api.open(EDGES)
    versions = api.versions(trace)
    assert len(versions) == len({trace.command_name(each.command) for each in trace.captures}) > 1
    for each in versions:
        command = each.kernel.dispatch.command
        lasted_ns = trace.commands.end_ns[command] - trace.commands.start_ns[command]
        assert (each.name, each.kernel.measured.time_ns) == (trace.command_name(command), lasted_ns)
    (one,) = api.versions({"<i>": f"{EDGES}:{versions[1].name}"})
    assert one.kernel.dispatch.kernel == versions[1].name
    assert "&lt;i&gt;" in api.versions({"<i>": one.kernel.trace})._repr_html_()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (f"{EDGES}:nothing", "there are: "),
        (SAMPLES / "small_kernels_in_order_nvidia.lanescope", "--capture"),
        ("a=b.toml", "no such file"),
    ],
)
def test_what_cannot_be_a_version_is_named(given, cause):
    with pytest.raises(api.InputError, match=cause):
        api.versions(given)


def test_a_simulated_trace_is_not_passed_off_as_another_devices():
    with pytest.raises(api.InputError, match="launch file"):
        api.versions(SAMPLES / "matmul.lanescope", device="h100")


def test_the_report_gives_each_kernels_cost_and_one_in_full():
    path = SAMPLES / "reduction.lanescope"
    (cost,) = lanescope_json("report", path)["kernel_costs"]
    assert (cost["kernel"], cost["command"]) == ("reduce", 0)
    assert max(cost["limits_ns"], key=cost["limits_ns"].get) == cost["bound_by"]
    said = lanescope("report", path, "--kernel", "#1").stdout
    assert "reduce #1 is bound by" in said and "Roofline:" in said
