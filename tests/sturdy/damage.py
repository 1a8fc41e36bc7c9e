"""Seeded damage to each sort of file. Whatever reads it may refuse, but only with an InputError.

Each trial takes a `random.Random` and an empty folder. `python -m tests.sturdy` runs many more.
"""

import json
import re
import shutil
from functools import cache

import numpy as np

from lanescope.capture.reader.folder import read_logs
from lanescope.lessons.reading import read_lesson
from lanescope.sim.launch.model import KernelSource
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, save_trace
from tests.replay.kernels import run, zeros
from tests.replay.test_structs import moved
from tests.sturdy.changes import (
    NUMBERS,
    changed_somewhere,
    changed_word,
    command,
    damage_toml,
    damage_trace,
    read_zip,
    write_zip,
)
from tests.sturdy.instructions import run_made_up
from tests.support import ROOT, SAMPLES

FIXTURES = ROOT / "tests" / "fixtures" / "v1"
ELEMENTS = {
    "simulated": "out[3]",
    "replayed": "totals[0]",
    "captured": "totals[0]",
    "opencl": "out[0]",
    "level_zero": "buffer0[0]",
    "imported": "buffer0[0]",
}


def inconsistent_trace(chance, path):
    """Writes a well-formed file in which one cell or field is wrong. Gives its fixture's name."""
    name = chance.choice([*ELEMENTS, "simulated", "simulated", "replayed"])
    damage_trace(chance, FIXTURES / f"{name}.lanescope", path, lambda manifest: (manifest, "trace"))
    return name


def trace(chance, folder):
    name = inconsistent_trace(chance, path := folder / "damaged.lanescope")
    opened, whole = load_trace(path), FIXTURES / f"{name}.lanescope"
    command("report", path, *chance.choice([[], ["--json"]]))
    command("list", path, "--why", *chance.choice([[], ["--json"]]))
    command("export", path, "-o", folder / chance.choice(["a.json", "a.csv"]))
    command("export", path, "--from", "1ns", "--to", "1s", "-o", folder / "a.lanescope")
    command("merge", path, whole, "-o", folder / "b.lanescope")
    command("diff", whole, path, "--html", folder / "a.html", "--junit", folder / "a.xml")
    command("who", path, ELEMENTS[name], "--all")
    if opened.dispatches:
        command("values", path, "--item", "1", "--step", opened.steps.count // 2)
        command("origin", path, ELEMENTS[name], "--depth", 3)
    elif opened.captures:
        command("replay", path, "--max-steps", 2000, "-o", folder / "c.lanescope")


SUMMARISED = """kernel void k(global int *a, global int *out) {
    local int t[64]; int i = get_global_id(0), l = get_local_id(0);
    t[l * 8] = i; t[l * 8] = a[i * 16];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (l % 2) for (int k = 0; k < 9; k++) out[i] += t[k % 8 * 8];
"""


@cache
def _summarised(ending):
    buffers = zeros(512, "a", "out")
    return run(SUMMARISED + ending + "}", 32, 8, buffers=buffers, schedule="by-group")


def summary(chance, folder):
    """With patches, witnesses and faults."""
    ending = chance.choice(["", "out[40] += 1; a[1] = 2;", "atomic_inc(out + 40); a[i * 99] = 1;"])
    save_trace(_summarised(ending), whole := folder / "whole.lanescope")

    def part_of(manifest):
        dispatches = manifest["trace"]["dispatches"]
        return chance.choice([(dispatches, 0), (dispatches[0], "summary")])

    damage_trace(chance, whole, path := folder / "damaged.lanescope", part_of)
    opened = load_trace(path)
    command("report", path, "--json")
    command("list", path, "--json")
    command("merge", path, whole, "-o", folder / "b.lanescope")
    command("diff", whole, path)
    command("who", path, chance.choice(["out[3]", "out[40]"]), "--all")
    command("values", path, "--item", "9", "--step", opened.steps.count // 2)
    command("origin", path, "out[11]", "--depth", 3)


def structs(chance, folder):
    """The frozen fixtures hold no struct."""
    save_trace(moved(), path := folder / "damaged.lanescope")
    members = read_zip(path)
    manifest = json.loads(members["manifest.json"])
    allocations = manifest["trace"]["dispatches"][0]["allocations"]
    memory = chance.choice([each for each in allocations if each["struct"]])
    memory["struct"] = changed_somewhere(chance, memory["struct"])
    write_zip(path, members | {"manifest.json": json.dumps(manifest)})
    load_trace(path)
    command("report", path)
    command("values", path, "--item", "3")
    for element in ("ps[7]", "ps[3].pos.z", "points[1]", "v[63]", "tile[1][2]", "ids[3]"):
        command(chance.choice(["who", "origin"]), path, element, *chance.choice([[], ["--json"]]))


def window(chance, folder):
    inconsistent_trace(chance, path := folder / "damaged.lanescope")
    load_trace(path)
    view = chance.choice(["window", "timeline", "lanes", "occupancy", "memory"])
    command("shot", path, "--view", view, "--size", "800x500", "-o", folder / "a.png")


def load_again(path):
    """What Lanescope makes of anything must open."""
    try:
        load_trace(path)
    except InputError as error:
        raise AssertionError(error) from error


def simulated(launch, folder):
    launch.max_steps = 1000
    save_trace(simulate(launch, output=len), folder / "made.lanescope")
    load_again(folder / "made.lanescope")


@cache
def _module():
    return load_trace(FIXTURES / "simulated.lanescope").dispatches[0]


def _run_program(name, content, folder, launch=FIXTURES / "launch.toml"):
    launch = read_launch(launch)
    launch.dispatches[0].program = KernelSource(name, content)
    simulated(launch, folder)


def spirv_binary(chance, folder):
    words = np.frombuffer(_module().module, np.uint32).copy()
    at = chance.randrange(chance.choice([0, len(words) * 2 // 3]), len(words))
    near = int(words[at]) + chance.randint(-6, 6)
    words[at] = chance.choice([near, near, chance.randrange(words[3]), *NUMBERS[3::5]]) % 2**32
    _run_program("count.spv", words.tobytes(), folder)


def spirv_text(chance, folder):
    if chance.random() < 0.5:
        text = changed_word(chance, (SAMPLES / "sources" / "fill_idx.spvasm").read_text())
        _run_program("a.spvasm", text.encode(), folder, SAMPLES / "sources" / "fill_idx.toml")
    else:
        lines = [line for line in _module().listing.splitlines() if "Debug" not in line]
        at = chance.randrange(len(lines) // 3, len(lines))
        words, other = lines[at].split(), chance.choice(lines[at - 20 : at + 5]).split()
        if words and other:
            index = chance.randrange(len(words))
            words[index] = other[min(index, len(other) - 1)]
        lines[at] = " ".join(words)
        _run_program("a.spvasm", "\n".join(lines).encode(), folder)


def spirv_instruction(chance, folder):
    run_made_up(chance)


def _with_one_damaged(chance, folder, name):
    """The fixtures' text files, with the kernel compiled already where that will do."""
    source = (FIXTURES / "count.cl").read_bytes()
    (folder / "count.cl").write_bytes(source if name == "lesson.toml" else _module().module)
    for each in FIXTURES.glob("*.toml"):
        shutil.copy(each, folder)
    damage_toml(chance, folder / name)


def launch(chance, folder):
    _with_one_damaged(chance, folder, "launch.toml")
    simulated(read_launch(folder / "launch.toml"), folder)


def device(chance, folder):
    _with_one_damaged(chance, folder, "device.toml")
    simulated(read_launch(folder / "launch.toml"), folder)


def lesson(chance, folder):
    _with_one_damaged(chance, folder, "lesson.toml")
    read_lesson(folder / "lesson.toml")


FOREIGN_LAUNCHES = {
    "a.sim": "fill.spvasm\nfill_idx\n16 1 1\n8 1 1\n<size=64 uint range=0:1:15 dump>\n",
    "b.sim": "fill.spvasm\nfill_idx\n2 1 1\n2 1 1\n<size=8 float hex dump> 1 2\n",
    "a.tcf": "MODULE fill.spvasm\nENTRY fill_idx\nBUFFER buf0 64 SERIES INT32 1 2\n"
    "BUFFER b 8 DATA FLOAT 1 2\nDESCRIPTOR_SET 0 0 0 buf0\nSPECIALIZE 1 INT32 4\n"
    "LOOP 2 DISPATCH 4 1 1 ENDLOOP\nDUMP UINT32v2 buf0\n",
}


def foreign_launch(chance, folder):
    shutil.copy(SAMPLES / "sources" / "fill_idx.spvasm", folder / "fill.spvasm")
    name = chance.choice(list(FOREIGN_LAUNCHES))
    (folder / name).write_text(changed_word(chance, FOREIGN_LAUNCHES[name]))
    simulated(read_launch(folder / name), folder)


def tracer_log(chance, folder, logs):
    """`logs` is a real recording's folder. What is made of it must open again."""
    for each in logs.iterdir():
        if each.suffix == ".blob":
            shutil.copy(each, folder)
    (log,) = logs.glob("*.log")
    content = bytearray(log.read_bytes().rstrip(b"\0") + bytes(64))
    if chance.random() < 0.5:
        at = chance.choice(list(re.finditer(rb'(?<=[":])\w', content))).start()
        content[at] = chance.choice(b"09-x")
    else:
        at = chance.randrange(len(content) // 4) * 4
        content[at : at + 4] = (chance.choice(NUMBERS) % 2**32).to_bytes(4, "little")
    (folder / log.name).write_bytes(content)
    save_trace(read_logs(folder), folder / "made.lanescope")
    load_again(folder / "made.lanescope")
    command("report", folder / "made.lanescope")
