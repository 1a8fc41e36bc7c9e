"""docs/format.md is true, and what each version stored still opens whole."""

import hashlib
import json
import re
import zipfile
import zlib
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum

import numpy as np
import pytest

from lanescope.cli.main import main
from lanescope.devices.model import load_device
from lanescope.lessons.reading import read_lesson
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace import (
    api_trace,
    captures,
    geometry,
    images,
    kernels,
    lanes,
    measured,
    model,
    ranges,
    stacks,
    structs,
    summary,
    verdict,
)
from lanescope.trace.file import load_trace
from lanescope.trace.manifest import encode
from lanescope.trace.table import Table
from tests.support import ROOT

V1 = ROOT / "tests" / "fixtures" / "v1"
V2 = V1.with_name("v2")
TRACES = sorted([*V1.glob("*.lanescope"), *V2.glob("*.lanescope")])


def described(kind):
    if issubclass(kind, Table):
        for name, column in kind.schema.items():
            dtype, usual = column.dtype.str[1:], "i4" if column.into else "i8"
            yield (
                f"`{name}`" + f" {dtype}" * (dtype != usual) + f"→{column.into}" * bool(column.into)
            )
    elif issubclass(kind, Enum):
        for number, each in enumerate(kind):
            if isinstance(each, str):
                yield f"`{each}`"
            else:
                yield f"{each.value} " * (each.value != number) + each.name.lower()
    elif is_dataclass(kind):
        for each in fields(kind):
            yield f"`{each.name}`" + r"\*" * (each.default is each.default_factory is MISSING)


def test_the_page_lists_the_schema():
    page = (ROOT / "docs" / "format.md").read_text()
    schema = {
        name: text
        for module in (
            model,
            api_trace,
            captures,
            kernels,
            measured,
            stacks,
            lanes,
            ranges,
            summary,
            structs,
            images,
            geometry,
            verdict,
        )
        for name, kind in vars(module).items()
        if isinstance(kind, type) and kind.__module__ == module.__name__
        if kind is not images.Encoding  # which is never saved
        if (text := ", ".join(described(kind)))
    }
    assert dict(re.findall(r"(?m)^- `(\w+)`(?: \(.*?\))?: (.*?)(?:\.(?: .*)?)?$", page)) == schema


def test_the_page_gives_the_defaults_of_columns():
    defaults = {
        (kind.__name__, name): column.default
        for kind in Table.__subclasses__()
        if kind.__module__.startswith("lanescope.trace.")
        for name, column in kind.schema.items()
        if column.default != (-1 if column.into else 0)
    }
    times = ("queued_ns", "submitted_ns", "start_ns", "end_ns")
    assert defaults == {
        **{("Commands", name): -(2**63) for name in times},
        ("Calls", "end_ns"): -(2**63),
        ("Ranges", "count"): 1,
        ("Barriers", "subgroup"): -1,
        ("Barriers", "lanes"): -1,
        ("AsyncCopies", "waited_step"): -1,
        ("Residency", "last_step"): -1,
        ("Sites", "unread_group"): -1,
    }


@pytest.mark.parametrize("folder", [V1, V2])
def test_the_fixtures_are_as_they_were_frozen(folder):
    sums = dict(n.split()[::-1] for n in folder.with_suffix(".sha256").read_text().splitlines())
    assert sums == {f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in folder.iterdir()}


def unpacked(contents, store):
    """By the page's words, and not by the product's code."""
    whole = b""
    for at in contents["chunks"]:
        chunk = store[at + 4 :][: int.from_bytes(store[at : at + 4], "little")]
        is_plain = len(chunk) == min(contents["size_bytes"] - len(whole), 64 << 10)
        whole += chunk if is_plain else zlib.decompress(chunk)
    return whole


def assert_holds(opened, stored, members, place):
    """Later releases may add fields, but must keep every one that was stored."""
    if isinstance(opened, np.ndarray) and isinstance(stored, dict):
        assert opened.tobytes() == unpacked(stored, members["chunks"].tobytes()), place
    elif isinstance(opened, np.ndarray):
        assert np.array_equal(opened, members[stored]), place
    elif isinstance(stored, dict | list):
        assert len(opened) >= len(stored), place
        for key in stored if isinstance(stored, dict) else range(len(stored)):
            assert_holds(opened[key], stored[key], members, f"{place}.{key}")
    else:
        assert opened == stored, place


@pytest.mark.parametrize("path", TRACES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_nothing_that_was_stored_is_lost(path):
    with zipfile.ZipFile(path) as archive, np.load(path) as members:
        stored = json.loads(archive.read("manifest.json"))["trace"]
        for row, each in enumerate(dispatches := stored["dispatches"]):
            if "like" in each:
                dispatches[row] = dispatches[each.pop("like")] | each
        assert_holds(encode(load_trace(path), np.asarray), stored, members, "trace")


@pytest.fixture
def ask(capsys):
    def answer(command, sort, *words):
        assert main([command, str(V1 / f"{sort}.lanescope"), *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return answer


@pytest.mark.parametrize(
    ("sort", "commands", "kernel_time_ns", "finding"),
    [
        ("opencl", 6, 6176, "unordered-access"),
        ("level_zero", 4, 118769948, "host-scope-event"),
        ("captured", 3, 32110, None),
        ("replayed", 3, 32110, "data-race"),
        ("simulated", 1, 312, "out-of-bounds"),
        ("imported", 3, 240000, None),
    ],
)
def test_its_summary_and_finding(ask, sort, commands, kernel_time_ns, finding):
    report = ask("report", sort)
    totals = report["summary"]
    assert (totals["commands"], totals["kernel_time_ns"]) == (commands, kernel_time_ns)
    assert finding is None or finding in [each["kind"] for each in report["findings"]]


@pytest.mark.parametrize(
    ("sort", "element", "value", "line"),
    [
        ("simulated", "out[3]", 4 * 3 + 1, 14),
        ("replayed", "totals[0]", 64, 12),
        ("captured", "totals[0]", 7, None),
    ],
)
def test_who_wrote(ask, sort, element, value, line):
    found = ask("who", sort, element, "--type", "int")
    assert (found["value"], found["writes"][-1]["line"]) == (value, line)


def test_values_are_still_worked_out(ask):
    found = ask("values", "simulated", "--item", "3", "--step", "100")
    assert (found["line"], found["values"]["mine"], found["values"]["by"]) == (12, 10, [3, 1])
    assert ask("values", "replayed", "--item", "5", "--step", "150")["values"]["i"] == 5


def test_a_capture_still_replays(ask, tmp_path):
    ask("replay", "captured", "-o", str(tmp_path / "t"))
    assert load_trace(tmp_path / "t").dispatches[0].verdict.differing_elements == 4


def test_the_launch_device_and_lesson_files():
    device = load_device(V1 / "device.toml")
    assert (device.name, device.units, device.subgroup_width, device.banks) == ("narrow", 2, 4, 8)
    printed = []
    (dispatch,) = simulate(read_launch(V1 / "launch.toml"), output=printed.append).dispatches
    assert "above[0] = 9" in "".join(printed)
    assert (dispatch.device, dispatch.schedule) == (device.to_dict(), "round-robin")
    assert [fault.kind for fault in dispatch.faults] == ["out-of-bounds"]
    first, second, third = read_lesson(V1 / "lesson.toml").steps
    assert first.predict and list(second.choices) == ["Yes", "No"] and len(third.goals) == 1
    assert b"by.x + 2" in second.start.dispatches[0].program.content
