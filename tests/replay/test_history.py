"""An address's writes within simulated dispatches, and `lanescope who`."""

import pytest

from lanescope.replay.accesses import requests_at, store_slot
from lanescope.replay.history import Writer, bytes_at, history, last_write
from lanescope.replay.regions import find_element, regions_of
from lanescope.trace.errors import InputError
from lanescope.trace.file import save_trace
from lanescope.trace.lanes import WRITES
from tests.replay.kernels import MIXED, line_of, mixed_trace, run, zeros
from tests.replay.slow import replay_of
from tests.support import SAMPLES, lanescope, lanescope_json


@pytest.mark.parametrize("schedule", ["lockstep", "random"])
def test_every_write_to_every_element(schedule):
    trace = mixed_trace(schedule)
    layouts = regions_of(trace, trace.dispatches[0], 3)
    assert {"data", "sums"} < {each.name for each in layouts}
    for layout in layouts:
        for element in range(min(layout.element_count, 9)):
            address = layout.address(element)
            expected, writes = replay_of(trace).writes_to(address), history(trace, address)
            initial = layout.name in ("data", "sums")
            assert [write.by for write in writes] == [Writer.HOST] * initial + [
                Writer.KERNEL
            ] * len(expected)
            held = bytearray(writes[0].data if initial else address.size_bytes)
            for write, access in zip(writes[initial:], expected, strict=True):
                assert (write.step, write.command, write.lane) == (
                    access.step,
                    access.command,
                    access.lane,
                )
                for at, byte in enumerate(access.data, access.offset - address.offset_bytes):
                    if 0 <= at < len(held):
                        held[at] = byte
                assert write.data == held
            step = expected[len(expected) // 2].step if expected else 1
            so_far = initial + sum(each.step <= step for each in expected)
            assert len(history(trace, address, step)) == writes.count_through(step) == so_far


def test_each_read_saw_the_last_write_before_it():
    trace, checked = mixed_trace("round-robin"), 0
    for step, frame in list(enumerate(replay_of(trace).frames))[1:]:
        for request in requests_at(frame.dispatch, frame.own_step, 1):
            for row, address in enumerate(request.addresses if request.kind not in WRITES else ()):
                write = last_write(trace, address, step, request.first_access + row)
                assert bytes_at(trace, address, step, request.first_access + row) == (
                    write and write.data
                )
                if write:
                    assert (write.data, write.step < step) == (request.data[row].tobytes(), True)
                    checked += write.command == 0 and frame.dispatch.command == 1
    assert checked


def test_a_stores_slot_before_and_after():
    source = "kernel void k(global int *a) { int i = get_global_id(0); a[i / 2] = i + 1; }"
    trace = run(source, 4, 4, buffers={"a": {"values": [7, 8]}})
    step = last_write(trace, find_element(trace, "a[1]").address).step
    slot = store_slot(trace, step, 2)
    assert [each[0] for each in (slot.before, slot.stored, slot.after)] == [8, 3, 4]
    assert store_slot(trace, step - 1, 2) is None


def test_elements_by_parameter_and_by_row_and_column():
    source = """kernel void k(global short *out) {
        local short tile[2][3];
        tile[1][2] = get_group_id(0) + 5;
        out[get_group_id(0)] = tile[1][2];
    }"""
    trace = run(source, 2, 1, buffers=zeros(2, "result"), args={"out": "result"}, dispatch=[{}])
    assert find_element(trace, "out[1]").address == find_element(trace, " result [ 1 ] ").address
    for text in ("tile[1][2]", "tile[1, 2]", "tile[5]"):
        element = find_element(trace, text, group=1)
        assert element.value(bytes_at(trace, element.address)) == 6
    for text, complaint in {
        "out": "BUFFER.INDEX",
        "out[2]": "has 2 int16 elements",
        "out[-1]": "outside",
        "out[1-]": "whole number",
        "out[0][1]": "1 dimension",
        "tile[0][3]": "2 × 3",
        "nothing[0]": "this trace has result",
    }.items():
        with pytest.raises(InputError, match=complaint):
            find_element(trace, text)
    with pytest.raises(InputError, match="no work-group 2"):
        find_element(trace, "tile[0]", group=2)


def test_who(tmp_path):
    save_trace(mixed_trace("lockstep"), path := tmp_path / "mixed.lanescope")
    answer = lanescope_json("who", path, "data[1]")
    host, first, second = answer["writes"]
    assert {
        "by": "host",
        "value": 8,
        "global_id": None,
        "line": None,
        "step": None,
    }.items() < host.items()
    line = line_of(MIXED, "data[i] += sum")
    assert {
        "by": "kernel",
        "command": 0,
        "global_id": [1, 0, 0],
        "line": line,
    }.items() < first.items()
    assert (first["value"], second["command"], second["value"]) == (8 + 16 + 34, 1, answer["value"])
    earlier = lanescope_json("who", path, "data[1]", "--step", second["step"] - 1)
    assert (earlier["value"], earlier["writes"]) == (first["value"], [host, first])
    assert "more; --all lists them" in lanescope("who", path, "sums[2]").stdout
    assert "is unwritten at the end" in lanescope("who", path, "bytes[79]").stdout
    assert "no step 999999" in lanescope("who", path, "data[1]", "--step", 999999, status=2).stderr


def test_who_on_a_sample():
    said = lanescope("who", SAMPLES / "reduction.lanescope", "total[0]").stdout
    assert f"total[0] = {512 * 513 // 2} at the end; 1 write" in said
    assert "(command 1), work-item (0, 0, 0), line" in said


@pytest.mark.parametrize("command", ["who", "origin"])
def test_a_parameter_is_that_of_the_last_kernel_by_the_step(command, tmp_path):
    source = "kernel void k(global int *out, int value) { out[0] = value; }"
    turns = [{"args": {"out": name, "value": value}} for name, value in (("a", 5), ("b", 6))]
    trace = run(source, 1, 1, buffers=zeros(1, "a", "b"), dispatch=turns)
    save_trace(trace, path := tmp_path / "turns.lanescope")
    assert lanescope_json(command, path, "out[0]")["value"] == 6
    assert lanescope_json(command, path, "out[0]", "--step", trace.steps.last(0))["value"] == 5


def test_who_tells_the_devices_own_result_from_the_simulators():
    said = lanescope("who", SAMPLES / "warp_sum_pocl.lanescope", "totals[0]").stdout
    assert "as the device left it" in said and "lanescope replay" not in said


def test_origin_does_not_call_a_rounding_conversion_a_cast(tmp_path):
    source = "kernel void k(global uchar *out, float x) { out[0] = convert_uchar_sat_rte(x); }"
    trace = run(source, 1, 1, buffers=zeros(1, "out"), args={"x": 87.6})
    save_trace(trace, path := tmp_path / "rounded.lanescope")
    found = lanescope_json("origin", path, "out[0]")
    assert (found["value"], found["how"]) == (88, "convert_sat_rte(x)")
