"""An address's history across a real program's whole run, recorded on PoCL."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lanescope.files import open_trace
from lanescope.replay.address import Address, Region
from lanescope.replay.contents import Status
from lanescope.replay.history import bytes_at, history, last_write
from lanescope.replay.memory import memory_at
from lanescope.replay.origin import origin_of_element
from lanescope.replay.regions import element_at, find_element, find_layout
from lanescope.replay.stepping import Stride, step_to
from lanescope.sim import simulator
from lanescope.trace.api_trace import Access, BufferKind, Buffers, CommandKind, Commands, Uses
from lanescope.trace.captures import Payload
from lanescope.trace.model import Source, Trace
from lanescope.trace.table import NONE
from tests.support import lanescope, lanescope_json

UPLOAD, UNMAP, TWICE, FILL, COPY, BUMP, LAST_COPY, RECTANGLE = 0, 2, 3, 4, 5, 6, 7, 8
LAST = "buffer4"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline")
    flags = ["-Wall", "-Wextra", "-Werror", "-o", folder / "pipeline"]
    subprocess.run(
        ["cc", *flags, Path(__file__).with_name("pipeline.c"), "-lOpenCL"], check=True, timeout=120
    )
    for name, options in {"plain": [], "captured": ["--capture", "*"]}.items():
        done = lanescope(
            "record", "--driver", "pocl", *options, "-o", name, "--", "./pipeline", cwd=folder
        )
    (folder / "printed").write_text(done.stdout)
    lanescope("replay", "captured", "-o", "replayed", cwd=folder)
    lanescope("replay", "captured", "-o", "partly", "--kernel", "bump", "--groups", "0", cwd=folder)
    return folder


def story(trace, text, step=None):
    element = find_element(trace, text)
    writes = history(trace, element.address, step)
    return [(each.by, each.command, element.value(each.data), each.certain) for each in writes]


def test_without_a_capture_it_says_who_wrote_and_who_may_have(folder):
    trace = open_trace(folder / "plain")
    assert story(trace, "in[6]") == [("host", each, None, True) for each in (NONE, UPLOAD, UNMAP)]
    assert story(trace, "data[1]") == [
        ("fill", FILL, None, True),
        ("copy", COPY, None, True),
        ("kernel", BUMP, None, False),
    ]
    assert story(trace, f"{LAST}[24]") == [("copy", RECTANGLE, None, True)]
    assert story(trace, f"{LAST}[22]") == []  # between its rows
    status = memory_at(trace, find_layout(trace, LAST).region).status
    assert status[[15, 16]].tolist() == [Status.UNKNOWN, Status.UNDEFINED]
    said = lanescope("who", folder / "plain", "data[1]").stdout
    assert "bump (command 6) may have written it" in said
    assert "record with --capture" in said


def test_a_capture_gives_values_and_shows_what_a_kernel_changed(folder):
    trace = open_trace(folder / "captured")
    assert [each[2] for each in story(trace, "in[7]")] == [7, 70]
    assert story(trace, "data[1]")[1:] == [("copy", COPY, 100, True), ("kernel", BUMP, 1100, True)]
    assert story(trace, "data[9]") == [("fill", FILL, 7, True), ("kernel", BUMP, 7, False)]
    assert story(trace, "data[1]", trace.steps.last(FILL)) == [("fill", FILL, 7, True)]


@pytest.mark.parametrize("name", ["captured", "replayed", "partly"])
def test_memory_at_the_end_is_what_the_program_read(folder, name):
    trace = open_trace(folder / name)
    memory = memory_at(trace, find_layout(trace, LAST).region, elements=range(16))
    assert memory.values.tolist() == [int(n) for n in (folder / "printed").read_text().split()]
    assert (memory.status == Status.KNOWN).all()
    assert (memory.write_counts == 1).all() and (memory.read_counts == 1).all()
    assert (memory.writers.command == LAST_COPY).all()


def test_from_the_last_buffer_back_to_the_upload(folder):
    trace = open_trace(folder / "replayed")
    address, step, access, walked = find_element(trace, f"{LAST}[1]").address, None, None, []
    while (write := last_write(trace, address, step, access)).by != "host":
        walked.append((element_at(trace, address).name, write.command, write.item))
        if write.source:
            address, step, access = write.source, write.step - 1, None
        else:
            step, access = write.step, write.access
            if write.command == TWICE:
                address = find_element(trace, f"in[{write.item[0]}]").address
    assert walked == [
        (f"{LAST}[1]", LAST_COPY, None),
        ("data[1]", BUMP, (1, 0, 0)),
        ("data[1]", COPY, None),
        ("doubled[5]", TWICE, (5, 0, 0)),
    ]
    assert (write.command, write.data[0]) == (UPLOAD, 50)
    assert story(trace, "data[9]") == [("fill", FILL, 7, True)]
    fill, copy, kernel = lanescope_json("who", folder / "replayed", "data[1]")["writes"]
    assert (fill["by"], copy["source"], kernel["line"]) == ("fill", "doubled[5]", 6)


def test_counts_and_writers_across_commands(folder):
    trace = open_trace(folder / "replayed")
    data = find_layout(trace, "data")
    memory = memory_at(trace, data.region)
    assert memory.write_counts.tolist() == [3] * 8 + [2, 1] + [2] * 6
    assert memory.writers.command[8:10].tolist() == [BUMP, FILL]
    stops = [step := trace.steps.count]
    while step := step_to(trace, step, Stride.WATCH, back=True, watches=[data.address(1)]):
        stops.append(step)
    assert [trace.steps.locate(each)[0] for each in stops[1:]] == [BUMP, COPY, FILL]


def test_work_groups_that_were_not_replayed_may_have_written(folder):
    trace = open_trace(folder / "partly")
    assert history(trace, find_element(trace, "data[1]").address)[-1].item == (1, 0, 0)
    assert story(trace, "data[1]")[2:] == [("kernel", BUMP, 1100, True)]
    assert story(trace, "data[9]")[1:] == [("kernel", BUMP, 7, False)]
    assert story(trace, "data[12]")[1:] == [("kernel", BUMP, 1007, True)]


def test_a_buffers_type_comes_from_the_source_or_else_the_spirv(folder):
    captured = open_trace(folder / "captured")
    only_spirv = replace(captured, programs=[replace(p, source="") for p in captured.programs])
    for trace in (open_trace(folder / "plain"), only_spirv):
        assert {find_layout(trace, name).dtype.name for name in ("data", LAST)} == {"int32"}
    assert lanescope_json("who", folder / "captured", "in[28]", "--type", "uchar")["value"] == 70


def test_a_later_capture_shows_an_upload_whose_data_was_not_kept(folder):
    trace = replace(open_trace(folder / "captured"), payloads=[])
    assert [each[2] for each in story(trace, "in[5]")] == [None, 50]
    assert [each[2] for each in story(trace, "in[2]")] == [2]


def commands_of(kinds):
    times = np.arange(len(kinds))
    return Commands(kind=kinds, start_ns=times, end_ns=times + 1)


def test_a_value_is_followed_through_more_copies_than_pythons_stack_holds():
    count = 1200
    command = np.arange(count).repeat(2)
    trace = Trace(
        Source.RECORDED,
        commands=commands_of([CommandKind.COPY] * count),
        buffers=Buffers(size_bytes=[4, 4], from_host=[True, False]),
        uses=Uses(
            command=command,
            buffer=(command + np.arange(2 * count)) % 2,
            size_bytes=np.full(2 * count, 4),
            access=[Access.READ, Access.WRITE] * count,
            certain=np.ones(2 * count),
        ),
        payloads=[Payload(NONE, 0, 0, 4, np.uint8([1, 2, 3, 4]))],
    )
    address = Address(Region(0), 1, 2)
    assert bytes_at(trace, address) == b"\2\3"
    assert [each.data for each in history(trace, address)] == [b"\2\3"] * (count // 2 + 1)


def test_a_kernel_may_write_shared_memory_that_is_not_its_argument():
    buffers = Buffers(size_bytes=[4, 4], kind=[BufferKind.BUFFER, BufferKind.SHARED_POINTER])
    trace = Trace(Source.RECORDED, commands=commands_of([CommandKind.KERNEL]), buffers=buffers)
    assert story(trace, "buffer0[0]") == []
    assert story(trace, "buffer1[0]") == [("kernel", 0, None, False)]


def without_steps(answer):
    if isinstance(answer, list):
        return list(map(without_steps, answer))
    if isinstance(answer, dict):
        return {key: without_steps(each) for key, each in answer.items() if key != "step"}
    return answer


@pytest.mark.parametrize(
    "question",
    [
        ("origin", f"{LAST}[1]", "--depth", "20", "--indexes"),
        ("who", "data[1]"),
        ("who", "data[9]"),
        ("values", "--item", "1"),
    ],
)
def test_a_capture_answers_as_its_replay_does_but_in_its_own_steps(folder, question):
    ours, replayed = (
        lanescope_json(question[0], folder / name, *question[1:])
        for name in ("captured", "replayed")
    )
    assert without_steps(ours) == without_steps(replayed)
    steps = re.findall(r"'step': (\d+)", str(ours))
    assert set(map(int, steps)) <= {TWICE + 1, BUMP + 1}


def test_origin_simulates_only_the_kernels_that_it_reaches(folder, monkeypatch):
    trace, ran, run = open_trace(folder / "captured"), [], simulator.run
    monkeypatch.setattr(simulator, "run", lambda job, _: ran.append(job.kernel) or run(job))
    origin = origin_of_element(trace, find_element(trace, "data[1]"))
    assert (origin.item, ran) == ((1, 0, 0), ["bump"])
    assert origin.sources[0].sources[0].item == (5, 0, 0)
    assert ran == ["bump", "twice"] and not trace.dispatches
