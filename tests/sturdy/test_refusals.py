"""Files that must be refused, and the words in which they are."""

import os
import resource
import struct
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from lanescope.files import open_trace
from lanescope.sim.launch.model import KernelSource
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace import input as inputs
from lanescope.trace import members
from lanescope.trace.captures import Payload
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, save_trace
from lanescope.trace.geometry import Geometry
from lanescope.trace.lanes import AsyncCopies
from tests.sturdy.damage import FIXTURES
from tests.support import SAMPLES, lanescope

SIMULATED = FIXTURES / "simulated.lanescope"


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("code.kind", 99, "code.kind is 99"),
        ("code.call", 0, "code.depth"),
        ("runs.lane_set", -1, "runs.lane_set names row -1"),
        ("runs.steps_before", 5, "runs.steps_before is not the sum"),
        ("masks.mask", 0, "masks.mask is 0"),
        ("masks.subgroup", 4, "masks.subgroup is 4, and must be from 0 to 3"),
        ("batches.first_value", 10**6, "batches.first_value"),
        ("async_copies", AsyncCopies(), "names no async copy"),
        ("accesses.lane", 16, "accesses.lane is 16"),
        ("accesses.lane", 15, "batches has lanes out of order, at row 0"),
        ("accesses.offset", 61, "outside its allocation, at row 0"),
        ("barriers.group", 2, "barriers.group is 2"),
        ("residency.unit", 2, "residency.unit is 2"),
        ("geometry", Geometry((2**31, 2**31, 1), (8, 1, 1), 4), "the number of lanes"),
    ],
)
def test_lanes_that_disagree_are_refused_by_place(tmp_path, place, value, message):
    trace = load_trace(SIMULATED)
    name, _, column = place.partition(".")
    if column:
        table = getattr(trace.dispatches[0], name)
        value = table.replace(**{column: [value, *getattr(table, column)[1:].tolist()]})
    setattr(trace.dispatches[0], name, value)
    save_trace(trace, tmp_path / "t")
    with pytest.raises(InputError, match=rf"damaged: in dispatches\[0\], .*{message}"):
        load_trace(tmp_path / "t")


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [("commands", "end_ns", 2**63 - 1), ("uses", "size_bytes", 2**62), ("uses", "buffer", -1)],
)
def test_a_run_that_cannot_be_is_refused_by_place(tmp_path, name, column, value):
    trace = load_trace(FIXTURES / "opencl.lanescope")
    table = getattr(trace, name)
    setattr(trace, name, table.replace(**{column: [value] * len(table)}))
    save_trace(trace, tmp_path / "t")
    with pytest.raises(InputError, match=f"damaged: {name}.{column}"):
        load_trace(tmp_path / "t")


def test_a_flipped_bit_in_a_mapped_column_is_noticed(tmp_path):
    contents = SIMULATED.read_bytes()
    numbers = np.arange(16, dtype=np.int32).tobytes()
    (tmp_path / "t").write_bytes(contents.replace(numbers, b"\1" + numbers[1:]))
    with pytest.raises(InputError, match="fails its checksum"):
        load_trace(tmp_path / "t")


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))


@pytest.mark.parametrize("member", ["manifest.json", "arrays/0.npy"])
def test_a_bomb_is_refused_under_a_cap_on_memory(tmp_path, member):
    contents = bytearray((FIXTURES / "opencl.lanescope").read_bytes())
    entry = contents.rindex(member.encode()) - 46  # in the table of contents
    struct.pack_into("<I", contents, entry + 24, 3 << 30)
    (tmp_path / "t").write_bytes(contents)
    done = lanescope("report", tmp_path / "t", status=2, timeout=30, preexec_fn=capped)
    assert "would inflate to 3 GiB" in done.stderr


def test_a_method_that_cannot_be_bounded_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("manifest.json", "{}")
    with pytest.raises(InputError, match="neither stored nor deflated"):
        load_trace(tmp_path / "t")


def test_what_we_compress_is_never_taken_for_a_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(members, "FREE_BYTES", 1 << 16)
    monkeypatch.setattr("lanescope.trace.file.FREE_MANIFEST_BYTES", 1 << 16)
    trace = load_trace(FIXTURES / "opencl.lanescope")
    zeros = Payload(0, 0, 0, 1, np.zeros(8 << 20, np.uint8))
    for changes in ({"payloads": [zeros]}, {"title": " " * (8 << 20)}):
        save_trace(replace(trace, **changes), tmp_path / "t", compress=True)
        assert len(load_trace(tmp_path / "t").commands) == len(trace.commands)


@pytest.mark.parametrize("read", [open_trace, load_trace, read_launch])
def test_what_is_no_file_is_refused(tmp_path, monkeypatch, read):
    monkeypatch.setattr(inputs, "PIPE_WAIT_S", 0.01)
    os.mkfifo(pipe := tmp_path / "pipe")
    for path, cause in (("/dev/zero", "a device"), (tmp_path, "directory"), (pipe, "a pipe")):
        with pytest.raises(InputError, match=cause):
            read(path)


def test_an_endless_pipe_and_a_huge_file_are_refused(tmp_path):
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        with pytest.raises(InputError, match="too large"):
            inputs.read_bytes(f"/dev/fd/{endless.stdout.fileno()}", 1 << 20)
        endless.kill()
    with (tmp_path / "huge.toml").open("wb") as sparse:
        sparse.truncate(1 << 32)
    with pytest.raises(InputError, match="up to 64 MiB"):
        read_launch(tmp_path / "huge.toml")


def test_spirv_that_fails_only_when_it_runs_is_named():
    launch = read_launch(SAMPLES / "sources" / "fill_idx.toml")
    text = launch.dispatches[0].program.content
    text = text.replace(b"%uint_ptr   =", b"%float = OpTypeFloat 32\n%uint_ptr =").replace(
        b"OpUConvert %uint %idx",
        b"OpUConvert %uint %idx\n%real = OpConvertUToF %float %idx\n"
        b"%bad = OpBitwiseAnd %uint %real %value",
    )
    text = text.replace(b"OpStore %slot %value", b"OpStore %slot %bad")
    launch.dispatches[0].program = KernelSource("bad.spvasm", text)
    with pytest.raises(InputError, match=r"bad.spvasm:\d+: OpBitwiseAnd"):
        simulate(launch)


@pytest.mark.parametrize(
    ("redirection", "status", "said"),
    [
        (">&-", 0, ""),
        (">/dev/full", 2, "lanescope: cannot write the output, or a temporary file: No space left"),
    ],
)
def test_stdout_may_be_closed_or_full(redirection, status, said):
    command = [sys.executable, "-m", "lanescope.cli", "list", FIXTURES / "opencl.lanescope"]
    shell = ["sh", "-c", f'"$@" {redirection}', "sh", *command]
    done = subprocess.run(shell, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.removesuffix(" on device\n")) == (status, said)
