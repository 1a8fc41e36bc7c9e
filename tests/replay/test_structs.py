"""Structs and vectors are named as the source names them."""

from functools import cache

import pytest

from lanescope.replay.history import bytes_at
from lanescope.replay.origin import origin_of_element, origin_of_value
from lanescope.replay.regions import element_at, find_element
from lanescope.replay.shown import ElementReader, plain
from lanescope.replay.values import values_at
from lanescope.sim.launch.simulate import simulate
from lanescope.sim.launch.toml_reader import launch_from_table
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, save_trace
from tests.replay.kernels import run, zeros
from tests.support import ROOT, lanescope, lanescope_json

SOURCE = """\
typedef struct { float x, y; } Point;
typedef union { uint bits; float real; } Either;
typedef struct { float4 pos; uchar alive; Point at[2]; int id; uint tag; Either e; } Particle;
kernel void move(global Particle *ps, global Point *points, global short8 *v, global int *ids) {
    int i = get_global_id(0);
    local Point tile[2][4];
    Particle p = ps[i];
    p.at[1].y = points[i].y * 2;
    p.id = -i;
    p.tag = 0xF0000000u + i;
    p.alive = 200;
    p.e.bits = 9;
    tile[i / 4][i % 4].y = p.at[1].y;
    ps[i] = p;
    v[i].s6 = -2 * i;
    barrier(CLK_LOCAL_MEM_FENCE);
    ps[i].pos.z = tile[(7 - i) / 4][(7 - i) % 4].y;
    ids[i] = ps[i].id;
}"""


@cache
def moved():
    buffers = zeros(8, "ps", "v", "ids") | {"points": {"count": 8, "series": [0, 1]}}
    return run(SOURCE, 8, 8, buffers=buffers)


def value(trace, text):
    element = find_element(trace, text)
    return plain(ElementReader(trace, element).value(bytes_at(trace, element.address), None))


def names(origin):
    return {origin.what}.union(*map(names, origin.sources))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ps[3].at[1].y", 14.0),
        ("ps[3].id", -3),
        ("ps[3].tag", 0xF0000003),
        ("ps[3].alive", 200),
        ("ps[3].e.bits", 9),
        ("ps[3].pos.z", 18.0),
        ("points[3].y", 7.0),
        ("v[3].s6", -6),
    ],
)
def test_a_member_has_its_own_type_and_name(text, expected):
    trace = moved()
    assert value(trace, text) == expected
    assert element_at(trace, find_element(trace, text).address).name == text


def test_rows_of_structs_in_local_memory():
    assert value(moved(), "tile[1][2].y") == value(moved(), "tile[6].y") == 26.0
    assert element_at(moved(), find_element(moved(), "tile[6].y").address).name == "tile[1][2].y"


def test_a_plain_index_counts_structs_but_not_vectors():
    assert value(moved(), "points[3]") == {"x": 6.0, "y": 7.0}
    assert value(moved(), "ps[3]")["at[1].y"] == 14.0
    assert value(moved(), "v[30]") == value(moved(), "v[3].s6") == -6
    whole = origin_of_element(moved(), find_element(moved(), "ps[3]"))
    assert whole.value["id"] == -3 and "p.id" in names(whole)


def test_with_a_type_it_counts_numbers():
    number = find_element(moved(), "points[7]", dtype="float32")
    assert number.address == find_element(moved(), "points[3].y").address
    padding = find_element(moved(), "ps[18]", dtype="uint8")
    assert element_at(moved(), padding.address).name == "byte 18 of ps[0]"


def test_an_origin_leads_through_members():
    origin = origin_of_element(moved(), find_element(moved(), "ids[3]"))
    (stored,) = origin.sources
    (private,) = stored.sources
    assert [(each.what, each.value) for each in (stored, private)] == [
        ("ps[3].id", -3),
        ("p.id", -3),
    ]
    origin = origin_of_element(moved(), find_element(moved(), "ps[3].pos.z"))
    assert {"tile[1][0].y", "p.at[1].y", "points[4].y"} <= names(origin)


def test_a_variable_shows_its_members_and_no_padding():
    (dispatch,) = moved().dispatches
    seen = {each.name: each for each in values_at(dispatch, dispatch.step_count, 3).variables}
    assert seen["p"].value == {
        "pos": [0, 0, 0, 0],
        "alive": 200,
        "at": [{"x": 0, "y": 0}, {"x": 0, "y": 14}],
        "id": -3,
        "tag": 0xF0000003,
        "e": {"bits": 9},
    }
    assert "id: -3" in seen["p"].text and seen["ps"].text == "&ps[0]"
    parts = origin_of_value(moved(), dispatch, dispatch.step_count, 3, seen["p"]).sources
    assert len(parts) == 12 and {each.what: each.value for each in parts}["p.id"] == -3


def test_optimised_code():
    source = """typedef struct { char tag; int id; } Item;
        kernel void number(global Item *items) {
            items[get_global_id(0)].id = -get_global_id(0);
        }"""
    trace = run(source, 4, 4, buffers=zeros(4, "items"), build_options="-O2")
    assert value(trace, "items[3].id") == -3


def test_a_shaders_structs():
    source = """#version 450
        layout(local_size_x = 4) in;
        struct Item { vec3 at; int id; };
        layout(std430, binding = 0) buffer Items { Item items[]; };
        void main() { items[gl_GlobalInvocationID.x].id = -int(gl_GlobalInvocationID.x); }"""
    table = {"program": "a.comp", "source": source, "global": 4, "descriptors": {"0": "items"}}
    trace = simulate(launch_from_table(table | {"buffers": zeros(64, "items")}, ROOT, "the test"))
    assert value(trace, "items[3].id") == -3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ps[3].pos", r"\.pos is not one number; choose from \.pos\.x, \.pos\.y"),
        ("ps[3].mass", r"ps has no \.mass; choose from .*\.alive"),
        ("ps[8].id", "outside ps, which has 8 structs"),
        ("ids[1].x", "not known to hold structs"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        find_element(moved(), text)


def test_members_are_kept_in_the_file(tmp_path):
    save_trace(moved(), path := tmp_path / "a.lanescope")
    assert value(load_trace(path), "ps[3].id") == -3
    assert "it is v[3].s6" in lanescope("who", path, "v[30]").stderr
    assert not lanescope("who", path, "v[3].s6").stderr
    assert "points[3] = {x: 6.0, y: 7.0}" in lanescope("who", path, "points[3]").stdout
    # Nothing wrote its x.
    assert lanescope_json("who", path, "tile[1][2]")["value"] == {"x": None, "y": 26.0}
