import csv
import gzip
import zipfile
import zlib
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.summary import summarise
from lanescope.files import open_trace
from lanescope.files.cropping import crop
from lanescope.files.exporting import export_trace
from lanescope.files.spreadsheet import as_text
from lanescope.files.stripping import strip, without_folders
from lanescope.trace.api_trace import CommandFlag, CommandKind
from lanescope.trace.check import check_trace
from lanescope.trace.errors import Cancelled
from lanescope.trace.model import Source
from tests.diagnose.script import Script, kinds, one_queue, serialisation
from tests.importers.support import names
from tests.perfetto import load_in_perfetto, perfetto_folder
from tests.support import SAMPLES, lanescope, shared_file

CAPTURED = SAMPLES / "warp_sum_nvidia.lanescope"


def awkward():
    """Overlaps, shared edges, edges of events, and commands that cannot be slices."""
    script, random = Script(), np.random.default_rng(0)
    queues = [script.queue(in_order=False), script.queue()]
    for start, length in random.integers(1, 10**6, (200, 2)).tolist():
        script.kernel(queues[0], start / 1e6, (start + length // 20) / 1e6, name='a "b" \\ é')
    edges = np.cumsum(random.integers(1, 9999, 200)).tolist()
    for start, end in pairwise(edges):
        script.add(CommandKind.WRITE, queues[1], start / 1e6, end / 1e6, size_bytes=64, after=[3])
    script.kernel(queues[1], None, None, flags=CommandFlag.UNKNOWN_OUTCOME, after=[1, 2])
    script.kernel(queues[1], 9, 8, flags=CommandFlag.SUSPECT)
    script.add(CommandKind.MARKER, queues[1], 5, 5)
    script.wait(7, until=2)
    script.finish(queues[1], until=3)
    return script.trace()


def traces():
    yield pytest.param(awkward, id="awkward")
    for name in ("small_kernels_out_of_order_pocl", "ze_one_index", "edges_nvidia", "matmul"):
        yield pytest.param(lambda name=name: open_trace(SAMPLES / f"{name}.lanescope"), id=name)
    for name in ("cli_ooq.json", "cli_abrupt_exit.json", "hta_alexnet.json.gz"):
        yield pytest.param(lambda name=name: open_trace(shared_file(f"traces/{name}")), id=name)


@pytest.mark.parametrize("make", list(traces()))
def test_our_json_imports_back_the_same(tmp_path, make):
    trace = make()
    export_trace(trace, tmp_path / "out.json")
    back = open_trace(tmp_path / "out.json")
    check_trace(back)
    assert summarise(back) == summarise(trace)
    assert (names(back), back.problems) == (names(trace), trace.problems)
    assert (back.devices, back.queues) == (trace.devices, trace.queues)
    for column in ("kind", "queue", "queued_ns", "start_ns", "end_ns", "flags", "size_bytes"):
        assert np.array_equal(getattr(back.commands, column), getattr(trace.commands, column))

    def links(t):
        called = t.calls.take(t.commands.call[t.commands.call >= 0])
        return (
            sorted(zip(t.waits.command, t.waits.on, strict=True)),
            sorted(zip(t.calls.start_ns[t.syncs.call], t.syncs.command, strict=True)),
            list(zip(called.start_ns, called.kind, called.queue, strict=True)),
        )

    assert links(back) == links(trace)


@pytest.mark.skipif(not perfetto_folder(), reason="needs Node and viztracer: see tests/perfetto.py")
@pytest.mark.parametrize("make", [list(traces())[index] for index in (0, -1)])
def test_perfetto_opens_our_json_with_the_same_slices(tmp_path, make):
    trace = make()
    export_trace(trace, tmp_path / "out.json")
    commands = trace.commands.take(trace.commands.timed())
    _, _, answers = load_in_perfetto(
        tmp_path / "out.json",
        ("count(*)", "slice where category like 'call,%'"),
        ("count(*)", "slice where category not like 'call,%'"),
        ("sum(ts)", "slice where category not like 'call,%'"),
        ("sum(dur)", "slice where category not like 'call,%'"),
        ("count(*)", "flow"),
        ("count(*)", "stats where value > 0 and severity in ('error', 'data_loss')"),
    )
    lengths, called = commands.end_ns - commands.start_ns, commands.take(commands.call >= 0)
    linked = (trace.calls.start_ns[called.call] <= called.start_ns).sum()  # no arrow points back
    expected = [len(trace.calls), len(commands), commands.start_ns.sum(), lengths.sum(), linked, 0]
    assert list(map(int, answers)) == expected


@pytest.mark.parametrize(
    "name", ["=1+1", "+cmd", "-2", "@SUM(A1)", " =x", "\tx", "1e5", "007", "1/2", "TRUE", "mar1"]
)
def test_a_name_that_a_spreadsheet_would_change_stays_text(name):
    assert as_text(name) == f"'{name}"


def test_csv_holds_the_commands_by_start(tmp_path):
    script = Script()
    queue = script.queue()
    script.kernel(queue, None, None, name="lost", flags=CommandFlag.UNKNOWN_OUTCOME)
    script.kernel(queue, 2, 3, name='gemm<a, "b">\né', groups=2)
    script.kernel(queue, 1, 1.5, name="=HYPERLINK(1)")
    export_trace(script.trace(), tmp_path / "out.csv.gz")
    with gzip.open(tmp_path / "out.csv.gz", "rt", encoding="utf-8-sig", newline="") as file:
        rows = [
            (r["name"], r["duration_ns"], r["global_size"], r["note"]) for r in csv.DictReader(file)
        ]
    assert rows == [
        ("'=HYPERLINK(1)", "500000", "512x1x1", ""),
        ('gemm<a, "b">\né', "1000000", "1024x1x1", ""),
        ("lost", "", "512x1x1", "unknown outcome"),
    ]


def test_a_stripped_file_holds_no_source_contents_or_paths(tmp_path):
    trace = open_trace(CAPTURED)
    private = "/home/ada/secret"
    trace = replace(
        trace,
        title=f"app {private}/input.bin",
        details={"command": [private]},
        names=[*trace.names, f"{private}/train.py(3): step"],
        programs=[replace(trace.programs[0], options=f"-I {private}")],
    )
    export_trace(trace, tmp_path / "whole.lanescope")
    lanescope(
        "export", "whole.lanescope", "--strip", "--compress", "-o", "s.lanescope", cwd=tmp_path
    )

    def everything(name):
        with zipfile.ZipFile(tmp_path / name) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    contents = zlib.compress(trace.captures[0].snapshots[0].before.tobytes(), 1)
    for secret in (b"secret", b"partial", contents):
        assert secret in everything("whole.lanescope")
        assert secret not in everything("s.lanescope")
    assert summarise(open_trace(tmp_path / "s.lanescope")) == summarise(trace)


@pytest.mark.parametrize("sample", ["init_missing_finish", "small_kernels_finish_each_pocl"])
def test_stripping_keeps_the_runs_findings(sample):
    trace = open_trace(SAMPLES / f"{sample}.lanescope")
    assert kinds(all_findings(strip(trace))) == kinds(all_findings(trace)) != []


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("/home/a b/x/train.py(3): f", "train.py(3): f"),
        (r"cannot read C:\Users\ada\k.cl", "cannot read k.cl"),
        ("see ~/work/k.cl and ../up/j.cl", "see k.cl and j.cl"),
        ("operator/<a/b/c>", "operator/<a/b/c>"),
    ],
)
def test_only_the_folders_of_a_path_go(text, left):
    assert without_folders(text) == left


def test_an_exported_rerun_is_not_taken_for_a_programs_times(tmp_path):
    trace = one_queue().trace()
    for source, found in ((Source.RECORDED, ["in-order-queue"]), (Source.RERUN, [])):
        export_trace(replace(trace, source=source), tmp_path / "out.json")
        assert serialisation(all_findings(open_trace(tmp_path / "out.json"))) == found


def test_cropping_keeps_a_capture_with_its_command():
    trace = open_trace(CAPTURED)
    kernel = trace.captures[0].command
    part = crop(trace, trace.commands.start_ns[kernel], trace.commands.end_ns[kernel])
    check_trace(part)
    assert (names(part), part.captures[0].command, set(part.uses.command)) == (["sum"], 0, {0})


def test_a_cancelled_export_leaves_the_old_file(tmp_path):
    def cancel(share):
        raise Cancelled

    (path := tmp_path / "out.json").write_text("old")
    with pytest.raises(Cancelled):
        export_trace(awkward(), path, cancel)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "out.txt"], "end it in .lanescope"),
        (["-o", "out.json", "--compress"], "out.json.gz"),
        (["-o", "no/out.csv"], "cannot write no/out.csv"),
        (["-o", "out.csv", "--from", "5"], "such as 250us"),
        (["-o", "out.csv", "--from", "9999s"], "nothing happens"),
    ],
)
def test_bad_use_names_its_cause(tmp_path, words, cause):
    assert cause in lanescope("export", CAPTURED, *words, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())
