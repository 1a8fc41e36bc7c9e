import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.trace import file, upgrades
from lanescope.trace.api_trace import NO_TIME, Buffers, Commands, Device, Problem, Queue
from lanescope.trace.captures import Capture, CapturedArgument, Snapshot
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, save_trace
from lanescope.trace.model import Source, Trace
from lanescope.trace.output import replacing


def small_trace():
    contents = np.arange(4096).astype(np.uint8)
    return Trace(
        Source.RECORDED,
        title='naïve "run"',
        names=["blur", "in"],
        devices=[Device("cpu", units=2, clock_error_ns=40)],
        queues=[Queue("queue 0", in_order=True)],
        commands=Commands(name=[0, 0], queue=[0, 0], start_ns=[5, 2**62 + 1], end_ns=[9, NO_TIME]),
        buffers=Buffers(name=[1], size_bytes=[4096]),
        captures=[
            Capture(
                0, [CapturedArgument(value=b"\0\1")], [Snapshot(0, 0, contents, contents.copy())]
            )
        ],
        problems=[Problem("1 line could not be read")],
    )


@pytest.fixture
def saved(tmp_path):
    save_trace(small_trace(), tmp_path / "t.lanescope")
    return tmp_path / "t.lanescope"


def edit_manifest(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest)
    members["manifest.json"] = json.dumps(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)


@pytest.mark.parametrize("compress", [False, True])
def test_a_trace_comes_back_whole(tmp_path, compress):
    before = small_trace()
    save_trace(before, tmp_path / "t", compress=compress)
    after = load_trace(tmp_path / "t")
    assert (after.title, after.devices, after.queues) == (
        before.title,
        before.devices,
        before.queues,
    )
    assert after.problems == before.problems
    assert after.captures[0].arguments == before.captures[0].arguments
    for name, column in before.commands.columns().items():
        np.testing.assert_array_equal(after.commands.columns()[name], column, strict=True)


def test_columns_are_mapped_in_place_and_aligned(saved):
    columns = load_trace(saved).commands.given
    assert "start_ns" in columns
    for column in columns.values():
        assert not column.flags.writeable and column.ctypes.data % 64 == 0


def test_equal_contents_are_stored_once(saved):
    snapshot = load_trace(saved).captures[0].snapshots[0]
    assert snapshot.before is snapshot.after
    assert saved.stat().st_size < 2 * 4096


def test_numpy_alone_reads_the_columns(saved):
    with np.load(saved) as members:
        name = json.loads(members["manifest.json"])["trace"]["commands"]["start_ns"]
        assert members[name].tolist() == [5, 2**62 + 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(version=99), "newer Lanescope"),
        (lambda m: m["trace"].update(names=[]), "commands.name names row 0"),
        (lambda m: m["trace"].update(title=3), "trace.title should be of type str"),
        (lambda m: m["trace"]["commands"].update(kind="nothing.npy"), "nothing.npy is missing"),
        (lambda m: m["trace"]["commands"].update(kind=3), "trace.commands.kind should be of"),
        (lambda m: m["trace"]["queues"][0].pop("name"), r"trace.queues\[0\]: .* `name`"),
        (lambda m: m["trace"].update(source="dreamt"), "trace.source: .*dreamt"),
        (
            lambda m: m["trace"]["problems"][0]["evidence"].update(text=1),
            r"trace.problems\[0\].evidence.text should be of type str",
        ),
        (lambda m: m.update(trace=[]), "holds no trace"),
    ],
)
def test_a_wrong_manifest_is_refused_with_its_cause(saved, change, message):
    edit_manifest(saved, change)
    with pytest.raises(InputError, match=message):
        load_trace(saved)


def test_unknown_keys_are_passed_over(saved):
    def add(manifest):
        for record in (manifest["trace"], manifest["trace"]["commands"]):
            record["later"] = {"a": 1}

    edit_manifest(saved, add)
    assert len(load_trace(saved).commands) == 2


@pytest.mark.parametrize(("ahead", "starts"), [(0, [12, 2]), (1, [10, 0]), (2, [5, 0])])
def test_each_later_upgrade_is_applied_in_turn(tmp_path, monkeypatch, ahead, starts):
    def changing(change):
        def step(trace, members):
            column = members.fetch(trace["commands"]["start_ns"])
            trace["commands"]["start_ns"] = members.add(change(column))

        return step

    path, version = tmp_path / "t", file.VERSION
    save_trace(Trace(Source.RECORDED, commands=Commands(start_ns=[5, 0])), path)
    edit_manifest(path, lambda manifest: manifest.update(version=version + ahead))
    steps = [*upgrades.STEPS, changing(lambda t: t + 1), changing(lambda t: t * 2)]
    monkeypatch.setattr(upgrades, "STEPS", steps)
    monkeypatch.setattr(file, "VERSION", version + 2)
    assert load_trace(path).commands.start_ns.tolist() == starts


def test_a_cut_file_is_refused(saved):
    saved.write_bytes(saved.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        load_trace(saved)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_damaged_byte_opens_or_gives_a_message(tmp_path_factory, place, flip, compress):
    path = tmp_path_factory.getbasetemp() / "damaged.lanescope"
    save_trace(small_trace(), path, compress=compress)
    contents = bytearray(path.read_bytes())
    contents[int(place * len(contents))] ^= flip
    path.write_bytes(contents)
    try:
        assert len(load_trace(path).commands) == 2
    except InputError as error:
        assert str(path) in str(error)


def test_a_failed_write_leaves_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(InputError, match="No space left"), replacing(saved) as stream:
        stream.write(b"half")
        raise OSError(28, "No space left on device")
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
