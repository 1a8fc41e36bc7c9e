"""Contents that are stored as chunks: what they give, what they hold, and damaged ones."""

import io
import json
import tracemalloc
import zipfile
import zlib
from dataclasses import replace

import numpy as np
import pytest

from lanescope.trace import chunks, members
from lanescope.trace.api_trace import Buffers
from lanescope.trace.captures import Capture, Snapshot
from lanescope.trace.chunks import CHUNK_BYTES, pack
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, save_trace
from tests.support import ROOT

MIB = 1 << 20


def saved(path, *snapshots):
    trace = load_trace(ROOT / "tests/fixtures/v1/opencl.lanescope")
    buffers = Buffers(size_bytes=[1 << 40] * len(trace.buffers))
    captures = [Capture(0, snapshots=[each]) for each in snapshots]
    save_trace(replace(trace, buffers=buffers, captures=captures), path)
    return path


def damaged(path, before=None, store=None):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(parts["manifest.json"])
    manifest["trace"]["captures"][0]["snapshots"][0]["before"].update(before or {})
    parts["manifest.json"] = json.dumps(manifest)
    if store is not None:
        np.save(stream := io.BytesIO(), np.frombuffer(store, np.uint8))
        parts["chunks.npy"] = stream.getvalue()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize("size", [0, 1, CHUNK_BYTES - 1, CHUNK_BYTES, 3 * CHUNK_BYTES + 5])
def test_they_give_the_same_arrays_and_survive_another_save(tmp_path, size):
    noise = np.random.default_rng(size).integers(0, 256, size, np.uint8)
    arrays = noise, noise // 64, noise > 200
    trace = load_trace(saved(tmp_path / "a", Snapshot(0, 0, *map(pack, arrays))))
    save_trace(trace, tmp_path / "b", compress=True)
    (snapshot,) = load_trace(tmp_path / "b").captures[0].snapshots
    for found, array in zip(
        (snapshot.before, snapshot.after, snapshot.defined), arrays, strict=True
    ):
        assert found.dtype == array.dtype and np.array_equal(found, array)
    assert np.array_equal(replace(snapshot, offset_bytes=1).after, arrays[1])


def test_the_format_page_is_enough_to_read_them(tmp_path):
    data = np.arange(2 * CHUNK_BYTES // 4 + 1, dtype="u4").view("u1")
    with np.load(saved(tmp_path / "t", Snapshot(0, 0, pack(data)))) as file:
        listed = json.loads(file["manifest.json"])["trace"]["captures"][0]["snapshots"][0]["before"]
        store, found = file["chunks"].tobytes(), b""
    for at in listed["chunks"]:
        stored = store[at + 4 :][: int.from_bytes(store[at : at + 4], "little")]
        size = min(64 << 10, listed["size_bytes"] - len(found))
        found += stored if len(stored) == size else zlib.decompress(stored)
    assert found == data.tobytes()


def test_saving_opening_and_reading_hold_few_of_them(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_CACHE_BYTES", 4 * MIB)
    snapshots = [Snapshot(0, 0, pack(np.full(MIB, value, np.uint8))) for value in range(64)]
    tracemalloc.start()
    try:
        trace = load_trace(saved(tmp_path / "t", *snapshots))
        assert [each.snapshots[0].before[-1] for each in trace.captures] == list(range(64))
        assert tracemalloc.get_traced_memory()[1] < 8 * MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("before", "cause"),
    [
        ({"size_bytes": CHUNK_BYTES + 1}, "cannot hold"),
        ({"size_bytes": -1, "chunks": []}, "cannot hold"),
        ({"chunks": [1 << 40]}, "does not exist"),
        ({"chunks": [-1]}, "does not exist"),
        ({"chunks": ["0"]}, "should be of type int"),
        ({"size_bytes": CHUNK_BYTES << 16, "chunks": [0] * (1 << 16)}, "would inflate to 4"),
    ],
)
def test_a_wrong_list_is_refused_on_opening(tmp_path, before, cause):
    path = saved(tmp_path / "t", Snapshot(0, 0, pack(np.zeros(CHUNK_BYTES, np.uint8))))
    with pytest.raises(InputError, match=cause):
        load_trace(damaged(path, before))


@pytest.mark.parametrize(
    ("length", "stored"),
    [
        (None, zlib.compress(bytes(60 * MIB))),
        (None, zlib.compress(bytes(100))),
        (None, zlib.compress(bytes(CHUNK_BYTES))[:-2]),
        (None, b"no stream at all"),
        (1000, b"cut short"),
        (0, b""),
    ],
    ids=["bomb", "short", "cut stream", "garbage", "past the end", "empty"],
)
def test_a_damaged_chunk_is_refused_when_it_is_read(tmp_path, length, stored):
    path = saved(tmp_path / "t", Snapshot(0, 0, pack(np.zeros(CHUNK_BYTES, np.uint8))))
    store = (length or len(stored)).to_bytes(4, "little") + stored
    (snapshot,) = load_trace(damaged(path, store=store)).captures[0].snapshots
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="damaged"):
            snapshot.before.sum()
        assert tracemalloc.get_traced_memory()[1] < MIB
    finally:
        tracemalloc.stop()


def test_what_we_pack_is_never_taken_for_a_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(members, "FREE_BYTES", 1 << 16)
    path = saved(tmp_path / "t", Snapshot(0, 0, pack(np.zeros(32 * MIB, np.uint8))))
    assert not load_trace(path).captures[0].snapshots[0].before.any()
