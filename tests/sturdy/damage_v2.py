"""Seeded damage to the files that came with format 2. The trials are like those of `damage`."""

import gzip
import io
import json
import re
import shutil
import struct
import zlib
from contextlib import suppress
from functools import cache
from unittest.mock import patch

import numpy as np

from lanescope.compare.suite import files as suite_files
from lanescope.diagnose.baseline import read_baseline
from lanescope.files import open_trace
from lanescope.lessons import progress as kept
from lanescope.lessons.reading import read_lesson
from lanescope.marking.lesson_checks import check_lesson
from lanescope.marking.markers import marker_for
from lanescope.marking.model import MarkOptions
from lanescope.rerunning.launch import Probe
from lanescope.rerunning.probes.ptx import PtxError, read_ptx
from lanescope.rerunning.probes.rewriting import add_probes
from lanescope.sim.comparer.tolerances import rules_from
from lanescope.sim.launch.model import KernelSource
from lanescope.sim.launch.reading import read_launch
from lanescope.spirv.compilers import toolchain_for
from lanescope.spirv.cuda import compiling
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, save_trace
from tests.importers.test_other_vendors import JAX, rocprof_events, rocprofv3_process
from tests.importers.test_stacks import function
from tests.importers.test_stacks import launch as _launched
from tests.sturdy.changes import (
    NUMBERS,
    changed_bytes,
    changed_somewhere,
    changed_word,
    command,
    damage_toml,
    damage_trace,
    read_zip,
    write_zip,
)
from tests.sturdy.damage import load_again, simulated
from tests.support import ROOT

V2 = ROOT / "tests" / "fixtures" / "v2"
SORTS = {  # a buffer, one of its elements, and a kernel's command
    "recorded": ("dst", "dst(3, 1).g", 3),
    "replayed": ("dst", "dst(3, 1).g", 3),
    "summary": ("out", "out(3, 1).g", 0),
    "cuda": ("total", "total[0]", 0),
    "rerun": ("buffer0", "buffer0[1]", 1),
}
_NEW_PARTS = ("frames", "images", "boxes", "transfer_ends", "host_data", "captures", "measurements")
_VIEWS = ("window", "timeline", "grid", "lanes", "occupancy", "memory", "cost", "time", "host")


def _damaged_trace(chance, folder, sorts):
    def part_of(manifest):
        trace = manifest["trace"]
        parts = [(trace, key) for key in _NEW_PARTS if trace[key]] + [(manifest, "trace")] * 2
        for row, dispatch in enumerate(trace["dispatches"]):
            keys = ("arguments", "allocations", "device", "summary")
            parts += [(trace["dispatches"], row)]
            parts += [(dispatch, key) for key in keys if dispatch.get(key)]
        return chance.choice(parts)

    sort = chance.choice(sorts)
    damage_trace(chance, V2 / f"{sort}.lanescope", path := folder / "damaged.lanescope", part_of)
    return sort, path


def every_command(chance, sort, path):
    opened, whole, folder = load_trace(path), V2 / f"{sort}.lanescope", path.parent
    buffer, element, launch = SORTS[sort]
    command("report", path, *chance.choice([["--all"], ["--json"], ["--kernel", "*"]]))
    command("list", path, "--why", *chance.choice([[], ["--json"]]))
    command("export", path, "-o", folder / chance.choice(["a.json", "a.csv"]))
    cut = chance.choice([["--from", "1ns", "--to", "1s"], ["--strip"]])
    command("export", path, *cut, "-o", folder / "a.lanescope")
    command("merge", path, whole, "-o", folder / "b.lanescope")
    command("source", path, "--command", launch)
    is_long = sort == "rerun"  # Its kernels take minutes to simulate.
    page = ["--html", folder / "a.html", *["--no-replay"] * is_long]
    command("diff", *chance.sample([whole, path], 2), *page)
    if is_long:
        return
    command("dump", path, buffer, "-o", folder / chance.choice(["a.png", "a.npy"]))
    command("who", path, element, "--all")
    command("origin", path, element, "--depth", 4)
    command("values", path, "--item", "1", "--step", opened.steps.count // 2)
    command("versions", whole, path, *chance.choice([[], ["--json"], ["--device", "h200"]]))
    if opened.captures:
        command("replay", path, "--max-steps", 2000, "-o", folder / "c.lanescope")
        command("reproducer", path, "--command", launch, "-o", folder / "reproducer")


def recording(chance, folder):
    every_command(chance, *_damaged_trace(chance, folder, ["recorded", "replayed"]))


def simulation(chance, folder):
    every_command(chance, *_damaged_trace(chance, folder, ["summary", "cuda"]))


def measured(chance, folder):
    every_command(chance, *_damaged_trace(chance, folder, ["rerun"]))


def chunks(chance, folder):
    members = read_zip(V2 / "replayed.lanescope")
    (name,) = (each for each in members if each.startswith("chunks"))
    store = np.load(io.BytesIO(members[name]))
    store[chance.randrange(len(store))] = chance.choice([0, 1, 255, chance.randrange(256)])
    np.save(stream := io.BytesIO(), store)
    write_zip(path := folder / "damaged.lanescope", members | {name: stream.getvalue()})
    every_command(chance, "replayed", path)


def _delete_closed_windows():
    """`shot` leaves that to the end of its process. Hundreds would use up the fuzzer's memory."""
    from PySide6.QtCore import QEvent
    from PySide6.QtWidgets import QApplication, QMainWindow

    for window in QApplication.topLevelWidgets():
        if isinstance(window, QMainWindow) and not window.isVisible():
            window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def views(chance, folder):
    _delete_closed_windows()
    sort, path = _damaged_trace(chance, folder, [*SORTS, "replayed"])
    load_trace(path)
    picture = ["--size", "800x500", "-o", folder / chance.choice(["a.png", "a.svg"])]
    place = [] if sort == "rerun" else ["--go", SORTS[sort][1]]
    for view in chance.sample(_VIEWS, 3):
        command("shot", path, "--view", view, *chance.choice([[], place]), *picture)
    pair = V2 / f"{sort}.lanescope", path
    if sort != "rerun":
        command("shot", *pair, "--view", chance.choice(["versions", "compare"]), *picture)


def _with_damaged(chance, folder, name):
    shutil.copytree(V2, folder, dirs_exist_ok=True)
    damage_toml(chance, folder / name)
    return folder / name


def _run(path, like):
    """With the kernel of the trace `like`, which is compiled already."""
    launch = read_launch(path)
    launch.dispatches[0].program = KernelSource("a.spv", _module_of(like))
    simulated(launch, path.parent)
    command("report", path.parent / "made.lanescope", "--kernel", "*")


@cache
def _module_of(sort):
    return load_trace(V2 / f"{sort}.lanescope").dispatches[0].module


def image_launch(chance, folder):
    _run(_with_damaged(chance, folder, "images.toml"), "summary")


def cuda_launch(chance, folder):
    _run(_with_damaged(chance, folder, "cuda.toml"), "cuda")


def cost_keys(chance, folder):
    _with_damaged(chance, folder, "device.toml")
    _run(folder / "images.toml", "summary")


def image_file(chance, folder):
    shutil.copytree(V2, folder, dirs_exist_ok=True)
    path = folder / chance.choice(["a.png", "b.npy"])
    content = path.read_bytes()
    if chance.random() < 0.4:
        path.write_bytes(changed_bytes(chance, content))
    elif path.suffix == ".png":  # Another size, depth or sort of colour, with the right checksum.
        header = list(struct.unpack(">IIBBBBB", content[16:29]))
        at = chance.choice([0, 1, 2, 3, 6])
        header[at] = chance.choice([0, 1, 2, 3, 4, 6, 16, *NUMBERS[10:13] * (at < 2)])
        chunk = b"IHDR" + struct.pack(">IIBBBBB", *header)
        path.write_bytes(content[:12] + chunk + zlib.crc32(chunk).to_bytes(4) + content[33:])
    else:
        shape = [chance.choice([0, 1, 2, 4, 4]) for _ in range(chance.randrange(5))]
        dtype = chance.choice(["?", "u1", ">i2", "u8", "f2", ">f4", "f8", "c8", "U2", "m8[s]"])
        with np.errstate(all="ignore"), suppress(ValueError):
            np.save(path, np.full(shape, chance.choice([0, 1, -3, 1e300, np.nan])).astype(dtype))
    _run(folder / "images.toml", "summary")


def cuda_source(chance, folder):
    launch, text = read_launch(V2 / "cuda.toml"), (V2 / "sum.cu").read_text()
    if chance.random() < 0.5:
        text = changed_word(chance, text)
    else:
        at = chance.choice(list(re.finditer(r"[^\w\s]", text))).start()
        text = text[:at] + chance.choice([*"{}()<>;*&#\"'\\", "", "/*", 'R"(']) + text[at + 1 :]
    launch.dispatches[0].program = KernelSource("sum.cu", text.encode())
    simulated(launch, folder)


@cache
def _clangs_output():
    launch = read_launch(V2 / "cuda.toml")
    with patch.object(compiling, "translate", wraps=compiling.translate) as translate:
        source = (V2 / "sum.cu").read_text()
        compiling.compile_cuda(
            toolchain_for("sum.cu"), source, "sum.cu", "", None, launch.dispatches[0].kernel
        )
    return translate.call_args.args


def llvm_text(chance, folder):
    """As another release of clang might write it."""
    text, *rest = _clangs_output()
    lines = text.split("\n")
    at = chance.choice([n for n, line in enumerate(lines) if line[:1] != "!" or n % 8 == 0])
    lines[at] = chance.choice([changed_word(chance, lines[at])] * 4 + ["", lines[at - 1]])
    launch = read_launch(V2 / "cuda.toml")
    launch.dispatches[0].program = KernelSource(
        "a.spv", compiling.translate("\n".join(lines), *rest)
    )
    simulated(launch, folder)


def ptx(chance, folder):
    text = (ROOT / "tests/rerunning/ptx/kernels.ptx").read_text()
    kernel = chance.choice(re.findall(r"\.entry (\w+)", text))
    for _ in range(3):
        text = changed_word(chance, text)
    try:
        add_probes(read_ptx(text), kernel, chance.choice(list(Probe)))
    except PtxError as error:
        raise InputError(error) from error


@cache
def _foreign_traces():
    events = json.loads(gzip.decompress(JAX.read_bytes()))["traceEvents"]
    stacked = [function("a.py(5): step", 10, 100), function("b.py(7): load", 12, 9)]
    stacked += _launched(1, 13)
    return [
        [each for each in events if each.get("ph") == "M"] + events[-120:],
        rocprof_events(0),
        stacked,
    ]


def foreign_trace(chance, folder):
    if chance.random() < 0.4:
        whole = {"rocprofiler-sdk-tool": [changed_somewhere(chance, rocprofv3_process(5))]}
    else:
        events = list(chance.choice(_foreign_traces()))
        for at in chance.choices(range(len(events)), k=1 + len(events) // 10):
            events[at] = changed_somewhere(chance, events[at] or {"ph": "X"})
        whole = {"schemaVersion": 1} if len(events) < 9 else {}
        whole["traceEvents"] = events
    (path := folder / "a.json").write_text(json.dumps(whole))
    open_trace(path)
    command("report", path, "--all")
    command("list", path, "--why", "--json")
    command("export", path, "-o", folder / "a.lanescope")
    load_again(folder / "a.lanescope")


def baseline(chance, folder):
    content = (V2 / "baseline.txt").read_bytes().splitlines()[-1]
    content = changed_bytes(chance, content)
    (path := folder / "baseline.txt").write_bytes(content)
    read_baseline(path)
    command("report", V2 / "replayed.lanescope", "--baseline", path, "--write-baseline", path)


def tolerances(chance, folder):
    path = _with_damaged(chance, folder, "tolerances.toml")
    path.write_text(path.read_text().replace("blur*", "*").replace("append", "halve"))
    rules_from((), path)
    command("diff", V2 / "replayed.lanescope", _other_outputs(folder), "--tolerances", path)


def _other_outputs(folder):
    trace = load_trace(V2 / "replayed.lanescope")
    for snapshot in trace.captures[0].snapshots:
        snapshot.after = snapshot.after[::-1].copy()
    save_trace(trace, path := folder / "other.lanescope")
    return path


def suite(chance, folder):
    """Its cases are not run: a damaged one could name any program."""
    _with_damaged(chance, folder, chance.choice(["suite.toml", "known.toml"]))
    suite_files.read_cases(folder / "suite.toml")
    known = suite_files.read_baseline(folder / "known.toml")
    suite_files.write_baseline(folder / "again.toml", known)
    assert suite_files.read_baseline(folder / "again.toml") == known


def lesson_keys(chance, folder):
    path = _with_damaged(chance, folder, "lesson.toml")
    read_lesson(path, cuda=True)
    for result in check_lesson(path):
        result.to_json()


@cache
def _marker():
    return marker_for(V2 / "lesson.toml", MarkOptions())


def answers(chance, folder):
    _marker().mark(_with_damaged(chance, folder, "answers.toml")).to_json()


def progress(chance, folder):
    lesson, path = read_lesson(V2 / "lesson.toml"), folder / "kept.json"
    launch = lesson.steps[2].end
    with patch.object(kept, "_path_of", lambda _: path):
        work = {
            1: kept.Work("8", 1, True),
            2: kept.Work("", 2, True, False, (5, 1), launch, launch),
        }
        kept.save_progress(lesson, work)
        path.write_text(json.dumps(changed_somewhere(chance, json.loads(path.read_text()))))
        work = kept.load_progress(lesson, len)
        kept.save_progress(lesson, work)
    kept.write_hand_in(folder / "answers.toml", lesson, work)
    try:
        kept.read_hand_in(folder / "answers.toml")
    except InputError as error:
        raise AssertionError(error) from error
