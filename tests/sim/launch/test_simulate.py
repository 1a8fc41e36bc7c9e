"""From a launch to its trace, and the commands around that."""

import pytest

from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.sim.launch.toml_reader import parse_launch
from lanescope.trace.api_trace import Access, BufferKind
from lanescope.trace.check import check_trace
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace
from tests.support import SAMPLES, lanescope, lanescope_json

SOURCES = SAMPLES / "sources"
COUNTING = """\
build_options = "-cl-std=CL2.0"
source = '''
global int turn = 10;
kernel void count(global int *out) { out[0] = ++turn; printf("turn %d\\n", turn); }
kernel void spin(global int *out) { for (;;) out[0]++; }
'''
global = 1
dump = [{ buffer = "out", after = 0 }, "out"]
buffers.out = { values = [5] }
dispatch = [{ kernel = "count", repeat = 2 }, { kernel = "count" }]
"""


def run(launch):
    printed = []
    trace = simulate(launch, output=printed.append)
    check_trace(trace)
    return trace, "".join(printed)


def values(launch, name):
    launch.dumps = parse_launch(f'dispatch = []\ndump = "{name}"').dumps
    return [int(line.split("=")[1]) for line in run(launch)[1].splitlines() if "=" in line]


def test_fill_idx_with_another_component_size_offset_or_a_lane_off():
    launch = read_launch(SOURCES / "fill_idx.toml")
    (spec,) = launch.dispatches
    assert values(launch, "buf0") == list(range(16))
    spec.program = spec.program.edited(spec.program.content.decode().replace("%uint 0", "%uint 1"))
    assert values(launch, "buf0") == [0] * 16
    spec.global_size, spec.local_size, spec.offset = (1, 12), (1, 4), (0, 4)
    spec.items_off = [(0, 6)]
    assert values(launch, "buf0") == [0, 0, 0, 0, 4, 5, 0, *range(7, 16)]


def test_dispatches_share_buffers_and_follow_one_another():
    launch = read_launch(SOURCES / "reduction.toml")
    assert values(launch, "total") == [512 * 513 // 2]
    trace, _ = run(launch)
    assert 0 < trace.commands.end_ns[0] == trace.commands.start_ns[1]
    assert trace.buffers.from_host.tolist() == [True, False, False]
    uses = [
        (trace.buffer_name(b), a) for b, a in zip(trace.uses.buffer, trace.uses.access, strict=True)
    ]
    assert uses == list(
        zip(["numbers", "sums", "sums", "total"], [Access.READ, Access.WRITE] * 2, strict=True)
    )


def test_output_comes_in_order_and_program_variables_last():
    trace, printed = run(parse_launch(COUNTING))
    lines = [line.strip() for line in printed.splitlines() if line and "Argument" not in line]
    assert lines == ["out[0] = 5", "turn 11", "turn 12", "turn 13", "out[0] = 13"]
    assert (trace.buffer_name(1), trace.buffers.kind[1]) == ("turn", BufferKind.PROGRAM_VARIABLE)
    assert all(1 in [a.buffer for a in each.allocations] for each in trace.dispatches)


def test_an_image_that_is_missing_is_asked_for_by_name():
    text = "global = 1\nsource = 'kernel void k(read_only image2d_t picture) {}'"
    with pytest.raises(InputError, match=r"picture .* there is no image called 'picture'"):
        simulate(parse_launch(text))


def test_a_run_past_its_budget_still_gives_a_trace_that_says_so(tmp_path):
    (tmp_path / "l.toml").write_text(COUNTING.replace('"count", repeat', '"spin", repeat'))
    options = ["--max-steps", 500, "--device", "classroom", "--schedule", "random", "--seed", 3]
    done = lanescope("sim", tmp_path / "l.toml", "-o", tmp_path / "t", *options)
    trace = load_trace(tmp_path / "t")
    (dispatch,) = trace.dispatches
    assert (dispatch.device["name"], dispatch.schedule, dispatch.seed) == ("classroom", "random", 3)
    assert 0 < dispatch.step_count < 520
    assert [problem.count for problem in trace.problems] == [1, 2]
    assert dispatch.stopped in done.stderr


def test_the_trace_never_replaces_its_launch_file(tmp_path):
    (path := tmp_path / "l.toml").write_text(COUNTING)
    assert "exists and is not a trace" in lanescope("sim", path, "-o", path, status=2).stderr
    assert path.read_text() == COUNTING


def test_the_occupancy_command():
    words = ["occupancy", "--device", "h100", "--group-size", 256, "--registers", 68]
    found = lanescope_json(*words, "--local-bytes", 0)
    assert (found["groups_per_unit"], found["occupancy"]) == (3, 0.375)
    assert found["limited_by"] == ["registers"]
    assert "Limited by registers" in lanescope(*words).stdout


def test_another_program_runs_on_the_same_launch(tmp_path):
    kernel = "kernel void k(global int *out) {{ out[get_global_id(0)] = {}; }}"
    (tmp_path / "mine.cl").write_text(kernel.format(1))
    (tmp_path / "theirs.cl").write_text(kernel.format(7))
    launch = 'program = "mine.cl"\nglobal = 2\ndump = ["out"]\nbuffers.out.count = 2\n'
    (tmp_path / "task.toml").write_text(launch)
    words = ["sim", "task.toml", "--program", "theirs.cl", "-o", "a.lanescope"]
    assert "out[1] = 7" in lanescope(*words, cwd=tmp_path).stdout


def test_a_budget_met_in_a_later_dispatch_is_quoted_whole():
    launch = parse_launch(COUNTING)
    first, second, _ = run(launch)[0].dispatches
    launch.max_steps = first.step_count + second.step_count + 2
    last = run(launch)[0].dispatches[-1]
    assert last.step_count == 2 and last.stopped.endswith(f"budget of {launch.max_steps}")


def members_given(buffer):
    launch = parse_launch(f"""
        source = '''typedef struct {{ uchar alive; double mass; int id; }} Body;
        kernel void k(global Body *bodies) {{
            Body b = bodies[get_global_id(0)];
            printf("%d %f %d ", b.alive, b.mass, b.id);
        }}'''
        global = 2
        buffers.bodies = {{ {buffer} }}""")
    return [float(each) for each in run(launch)[1].split()]


def test_a_struct_of_several_types_is_filled_member_by_member():
    assert members_given("count = 2, series = [0, 1.5]") == [0, 1.5, 3, 4, 6, 7]
    assert members_given("count = 2, fill = 3") == [3] * 6
    assert members_given("values = [1, 0.5, -7, 0, 2.5, 9]") == [1, 0.5, -7, 0, 2.5, 9]
    assert all(0 < mass < 1 for mass in members_given("count = 2, random = [0, 1]")[1::3])
    with pytest.raises(InputError, match="3 numbers each, but it is given 4"):
        members_given("values = [1, 2, 3, 4]")
    with pytest.raises(InputError, match="it holds 2 structs, but is given 1"):
        members_given("count = 2, values = [1, 2, 3]")


def test_a_buffer_with_no_elements_has_no_rows():
    launch = parse_launch(COUNTING + "buffers.empty = { shape = [3, 0] }")
    launch.dispatches[-1].arguments["out"] = "empty"
    assert run(launch)[0].dispatches[-1].faults
