"""A file as people really save it gives the same result, or a message that names the cause."""

import bz2
import gzip
import json
import lzma
import os
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.files import open_trace
from lanescope.files.exporting import export_trace
from lanescope.importers import scan, text
from lanescope.trace.errors import Cancelled, InputError
from tests.importers.support import event, figures, imported, intercept, launch, names, problems
from tests.support import SAMPLES

EVENTS = [
    event(f"blür{n}", 10.001 * n, 15.5, tid=n % 2, cat="kernel", list=[{"a": "},{"}, {"b": n}])
    for n in range(60)
]
WRAPPED = {"before": [{"a": 1}, {"b": 2}], "traceEvents": EVENTS, "after": [{"a": 1}, {"b": 2}]}
LINES = [json.dumps(each, ensure_ascii=False) for each in EVENTS]
PLAIN = "[\n" + ",\n".join(LINES) + "\n]\n"
RIGHT = {
    "commands": 60,
    "kernels": 60,
    "queues": 2,
    "kernel_time_ns": 60 * 15500,
    "max_kernel_concurrency": 2,
}
FORMS = {
    "plain": PLAIN,
    "one line": json.dumps(WRAPPED, separators=(",", ":")),
    "indented": json.dumps(WRAPPED, indent=4),
    "sorted keys": json.dumps(WRAPPED, indent="\t", sort_keys=True),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "no closer": "[\n" + "".join(f"{line},\n" for line in LINES),
    "trailing comma": "[\n" + "".join(f"{line},\n" for line in LINES) + "]",
    "empty last object": "[\n" + "".join(f"{line},\n" for line in LINES) + "{}]",
    "JSON lines": "\n".join(LINES),
    "two arrays": json.dumps(EVENTS[:30]) + json.dumps(EVENTS[30:]),
    "two objects": "\n".join(json.dumps({"traceEvents": e}) for e in (EVENTS[:30], EVENTS[30:])),
    "times as text": json.dumps([e | {"ts": str(e["ts"]), "dur": "15.5"} for e in EVENTS]),
    "exponents": PLAIN.replace("15.5", "1.55e1"),
    "a raw Windows path outside": r'{"traceName": "C:\Users\x", "traceEvents": ' + PLAIN + "}",
    "a replacement character of its own": '{"note": "\ufffd", "traceEvents": ' + PLAIN + "}",
    "gzip": gzip.compress(PLAIN.encode()),
    "gzip of UTF-16": gzip.compress(PLAIN.encode("utf-16")),
    "bzip2": bz2.compress(PLAIN.encode()),
    "xz": lzma.compress(PLAIN.encode()),
    **{code: PLAIN.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
}


@pytest.fixture(params=[61, 1000, text.BLOCK_BYTES], ids=lambda size: f"blocks of {size}")
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", request.param)


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_same_result(tmp_path, any_block_size, form):
    trace = imported(tmp_path, FORMS[form])
    assert (figures(trace), problems(trace)) == (RIGHT, "")
    assert names(trace) == [each["name"] for each in EVENTS]
    assert trace.commands.start_ns.tolist() == [10001 * n for n in range(60)]


@pytest.mark.parametrize(
    ("raw", "name", "said"),
    [
        (b'say "hi" now', 'say "hi" now', "repaired in 1 event"),
        (rb"C:\dir\kernel", r"C:\dir\kernel", "repaired in 1 event"),
        (b"ends in \\", "ends in \\", "repaired in 1 event"),
        (b"caf\xe9", "caf\ufffd", "1 character in the wrong encoding"),
        (b"tab\there", "tab\there", ""),
    ],
)
def test_an_unescaped_name_loses_nothing(tmp_path, any_block_size, raw, name, said):
    simple = json.dumps([event(f"k{n}.", n, 1, cat="kernel") for n in range(30)]).encode()
    trace = imported(tmp_path, simple.replace(b"k17.", raw))
    assert (len(trace.commands), names(trace)[17]) == (30, name)
    assert said in problems(trace)
    assert len(trace.problems) == bool(said)


@pytest.mark.parametrize("kept", [1, 9, 30, 70])
@pytest.mark.parametrize("joint", ["", "\n"])
def test_a_torn_line_loses_that_event_alone(tmp_path, any_block_size, kept, joint):
    lines = [json.dumps(event(f"k{n}", n, 1, cat="kernel")) + ",\n" for n in range(30)]
    lines[11] = lines[11][:kept] + joint
    trace = imported(tmp_path, "[" + "".join(lines) + "]")
    assert names(trace) == [f"k{n}" for n in range(30) if n != 11]
    assert problems(trace) == "1 line could not be read"


def test_text_around_the_array_is_passed_over_and_counted(tmp_path):
    trace = imported(tmp_path, f"Tracing started\n{PLAIN}Tracing done\n")
    assert (figures(trace), problems(trace)) == (RIGHT, "2 lines could not be read")


def test_cut_gzip_gives_what_it_holds(tmp_path):
    trace = imported(tmp_path, gzip.compress(PLAIN.encode())[:-150])
    assert 10 < len(trace.commands) < 60
    assert "compressed data is cut short" in problems(trace)


def test_events_with_no_usable_time_are_counted(tmp_path):
    bad = [None, "soon", float("nan"), float("inf"), 1e300, [1], {"a": 1}]
    trace = imported(tmp_path, EVENTS + [event("k", time, 1, cat="kernel") for time in bad])
    assert figures(trace) == RIGHT
    assert [problem.count for problem in trace.problems] == [len(bad)]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "it is empty"),
        (b"[]", "no slices"),
        (b"[1, 2, 3]", "no slices"),
        (b'{"name": "a package", "version": 1}', "no traceEvents"),
        (b"kernel,start\nk,1\n", "neither a Lanescope trace nor Chrome trace JSON"),
        (b"\x0a\x05\x00\x01\xff\x00", "protobuf"),
        (b"\x1f\x8bnot really", "compressed data is damaged"),
        (b"[" * 100_000, "no slices"),
        (b'[{"a":' * 3000, "no slices"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_trace_is_refused_by_cause(tmp_path, contents, cause):
    with pytest.raises(InputError, match=cause):
        imported(tmp_path, contents)


def test_bombs_and_endless_events_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_FREE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="inflates more than"):
        imported(tmp_path, bz2.compress(b"[" + b" " * (8 << 20)))
    monkeypatch.setattr(scan, "MAX_PIECE_CHARACTERS", 1 << 20)
    with pytest.raises(InputError, match="longer than 1 MiB"):
        imported(tmp_path, '[{"name": "' + "x" * (4 << 20))


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[FORMS["gzip"]], daemon=True)
    writer.start()
    assert figures(open_trace(pipe)) == RIGHT


def test_a_bomb_in_a_pipe_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_FREE_BYTES", 1 << 20)
    os.mkfifo(pipe := tmp_path / "pipe")
    bomb = bz2.compress(b"[" + b" " * (8 << 20))
    threading.Thread(target=pipe.write_bytes, args=[bomb], daemon=True).start()
    with pytest.raises(InputError, match="inflates more than"):
        open_trace(pipe)


def test_an_end_finds_its_beginning_however_the_blocks_fall(tmp_path, any_block_size):
    """An id that is an object, or a thread written as text, must not part the two."""
    begin = {"ph": "B", "pid": 1, "tid": 7, "ts": 0, "name": "outer"}
    load = {"pid": 1, "ts": 1, "name": "load", "id2": {"local": "0x1"}}
    end = {"ph": "E", "pid": 1, "tid": "7", "ts": 900}
    trace = imported(tmp_path, [begin, load | {"ph": "b"}, load | {"ph": "e"}, *EVENTS, end])
    assert (problems(trace), trace.calls.end_ns.tolist()) == ("", [900_000, 1000])


def test_progress_rises_and_can_cancel(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 500)
    shares = []
    imported(tmp_path, PLAIN, progress=shares.append)
    assert shares == sorted(shares)
    assert len(shares) > 10
    assert shares[-1] == 1

    def cancel(share):
        raise Cancelled

    with pytest.raises(Cancelled):
        imported(tmp_path, PLAIN, progress=cancel)


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    from tests.importers import test_dialects

    folder = tmp_path_factory.mktemp("fuzz")
    export_trace(open_trace(SAMPLES / "ze_one_index.lanescope"), folder / "ours.json")
    ours = json.loads((folder / "ours.json").read_text())["traceEvents"]
    dialects = (test_dialects.UNITRACE, test_dialects.ONETRACE, test_dialects.KINETO)
    return folder, [ours[:12] + ours[-12:], intercept(*launch(0, 1, 2, 3)), *dialects]


ODD = [None, True, -1, 0, 2**31, 2**63, -(2**70), 1.5, 1e308, "", "-", "1.1", "²", "\ud800", [], {}]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.data())
def test_no_value_in_any_field_crashes(seeds, data):
    folder, files = seeds
    events = json.loads(json.dumps(data.draw(st.sampled_from(files))))
    for _ in range(data.draw(st.integers(1, 4))):
        place = data.draw(st.sampled_from(events))
        if isinstance(place.get("args"), dict) and place["args"] and data.draw(st.booleans()):
            place = place["args"]
        value = data.draw(st.sampled_from([*ODD, ODD[:8]]))
        place[data.draw(st.sampled_from(sorted(place)))] = value
    try:
        trace = imported(folder, events)
    except InputError as error:
        assert str(error).startswith("cannot import")
    else:
        assert figures(trace)["kernel_time_ns"] >= 0
        export_trace(trace, folder / "out.lanescope")


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(200, 3000), st.integers(0, 40), st.binary(max_size=6))
def test_damage_in_one_place_loses_at_most_the_events_there(seeds, at, length, junk):
    whole = json.dumps([event(f"k{n}", n, 1, cat="kernel") for n in range(40)]).encode()
    trace = imported(seeds[0], whole[:at] + junk + whole[at + length :])
    assert len(trace.commands) >= 38
