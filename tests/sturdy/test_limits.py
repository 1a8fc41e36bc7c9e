"""Small files that ask for more than there is, or whose parts disagree."""

import json
import struct
import sys
import zlib
from dataclasses import replace

import numpy as np
import pytest

from lanescope.diagnose.findings import all_findings
from lanescope.lessons.progress import read_hand_in
from lanescope.sim.captured.jobs import JobMaker
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.sim.preparing import decoded_again
from lanescope.spirv import tools
from lanescope.spirv.compilers import compile_program
from lanescope.spirv.includes import split_sources
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace
from lanescope.trace.lanes import CodeKind
from lanescope.trace.stacks import Frames
from tests.replay.kernels import run, zeros
from tests.sturdy.changes import read_zip, write_zip
from tests.sturdy.damage_v2 import V2


@pytest.mark.parametrize(
    ("sort", "part", "message"),
    [
        ("recorded", "captures", "none of the trace's images"),
        ("summary", "dispatches", "the image of a is not its allocation's"),
    ],
)
def test_an_image_of_another_kind(tmp_path, sort, part, message):
    members = read_zip(V2 / f"{sort}.lanescope")
    manifest = json.loads(members["manifest.json"])
    manifest["trace"][part][0]["arguments"][0]["image"]["kind"] = "3d"
    write_zip(tmp_path / "t", members | {"manifest.json": json.dumps(manifest)})
    with pytest.raises(InputError, match=message):
        load_trace(tmp_path / "t")


def test_a_limit_on_occupancy_that_its_device_lacks():
    trace = load_trace(V2 / "cuda.lanescope")
    dispatches = [
        each.changed(groups_per_unit=1, limited_by=["groups"]) for each in trace.dispatches
    ]
    titles = [each.title for each in all_findings(replace(trace, dispatches=dispatches))]
    assert not [each for each in titles if "Occupancy" in each]


def test_two_snapshots_of_the_same_bytes():
    trace = load_trace(V2 / "recorded.lanescope")
    first, second, _ = trace.captures[0].snapshots
    second.buffer = first.buffer
    with pytest.raises(InputError, match="two snapshots of the same bytes"):
        JobMaker(trace, ReplayOptions()).job(3)


@pytest.mark.parametrize(
    ("members", "depth", "message"), [("x", 600, "nested too deeply"), ("x, y", 28, "65,536")]
)
def test_structs_within_structs(members, depth, message):
    source = "struct s0 { int x; };"
    source += "".join(f"struct s{n + 1} {{ s{n} {members}; }};" for n in range(depth))
    with pytest.raises(InputError, match=message):
        compile_program(f"{source} __global__ void k(s{depth} *a) {{ a[0] = a[1]; }}", "a.cu")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits another process")
@pytest.mark.parametrize(
    ("limit", "most", "message"),
    [("OUTPUT_BYTES", 4096, "wrote more than 4"), ("MEMORY_BYTES", 500 << 20, "out of memory")],
)
def test_macros_that_never_end(monkeypatch, limit, most, message):
    monkeypatch.setattr(tools, limit, most)
    depth = 3 if limit == "OUTPUT_BYTES" else 9
    source = "#define F(a)" + " a" * 20 + "\n" + "F(" * depth + "x" + ")" * depth
    with pytest.raises(InputError, match=message):
        compile_program(source, "a.cu")


def test_lines_that_are_skipped():
    assert split_sources("#line 999999\nx", "a")["a"].count("\n") == 999_998
    with pytest.raises(InputError, match="a million lines"):
        split_sources("".join(f'#line 999999 "{n}"\nx\n' for n in range(9999)), "a")


def test_a_picture_that_claims_to_be_huge(tmp_path):
    content = (V2 / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 9000, 9000) + content[24:29]
    huge = content[:12] + header + zlib.crc32(header).to_bytes(4) + content[33:]
    (tmp_path / "a.png").write_bytes(huge)
    text = f"program = '{V2}/blend.cl'\nglobal = 1\nimages.a.file = 'a.png'"
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match="9,000 by 9,000 pixels"):
        simulate(read_launch(tmp_path / "a.toml"))


def test_a_stack_is_followed_only_so_far():
    assert len(Frames(caller=range(-1, 4999)).stack(4999)) == 1024


def test_a_cursor_that_is_no_pair(tmp_path):
    (path := tmp_path / "a.toml").write_text((V2 / "answers.toml").read_text().replace("5, 1", "5"))
    with pytest.raises(InputError, match="answer 3: cursor must be a list of 2"):
        read_hand_in(path)


def test_a_trace_that_lacks_the_step_of_a_store_is_refused():
    source = "kernel void k(global int *a) { a[0] = 1; }"
    (dispatch,) = run(source, 1, 1, buffers=zeros(1, "a")).dispatches
    lines = np.where(dispatch.code.kind == CodeKind.STORE, 0, dispatch.code.listing_line)
    with pytest.raises(InputError, match="the trace has no step for it"):
        decoded_again(dispatch.changed(code=dispatch.code.replace(listing_line=lines)))
