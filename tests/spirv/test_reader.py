import contextlib
import random
import struct
import subprocess

import pytest

from lanescope.spirv.compilers import compile_program
from lanescope.spirv.reader import read_module, specialise
from lanescope.trace.errors import InputError
from tests.support import SAMPLES

FILL_IDX = (SAMPLES / "sources/fill_idx.spvasm").read_text()
KERNEL = """\
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct __attribute__((packed)) { char a; int b; } Packed;
typedef struct Node { char tag; float3 v; global struct Node *next; } Node;
kernel void k(global const Node *restrict nodes, local int *tmp, Packed p, long n, global half *h)
{
  for (uint j = 0; j < n; j++) {
    short q = j * -3;
    tmp[j] = fmax(nodes->next->v.x, INFINITY) + q * 1e-40f + p.b * 0.1 + h[0] * 0.3h;
  }
  switch (n) { case -5000000000L: printf("a \\"b\\"\\n"); break; case 2: tmp[0] = NAN; }
}
"""
SHADER = """\
#version 450
layout(local_size_x_id = 1) in;
layout(constant_id = 0) const int N = 4;
layout(binding = 0, std140) buffer Block {
  float a[3]; layout(row_major) mat2x3 m; vec3 v; int tail[];
};
shared float tile[N * 2 - 1];
void main() { int i = -7; tile[0] = sin(a[1]); tail[0] = i + int(tile[0] + m[1][2]); }
"""


@pytest.fixture(scope="module")
def kernel():
    return compile_program(KERNEL, "k.cl")


@pytest.fixture(scope="module")
def shader():
    return compile_program(SHADER, "s.comp")


def tool(*command, given):
    return subprocess.run(command, input=given, capture_output=True, check=True, timeout=60).stdout


def code(module):
    """Each instruction, with ids replaced by their order of definition."""
    order = {each.result: at for at, each in enumerate(module.instructions)} | {0: None}
    return [
        (
            each.op,
            order[each.type],
            [order.get(x) if each.kinds[at] == "id" else x for at, x in enumerate(each.operands)],
        )
        for each in module.instructions
    ]


@pytest.mark.parametrize("which", ["kernel", "shader"])
def test_assembling_what_spirv_dis_prints_gives_the_same_words(which, request):
    module = request.getfixturevalue(which)
    text = tool("spirv-dis", "--raw-id", "-", given=module.binary)
    assert read_module(text).binary[20:] == module.binary[20:]


@pytest.mark.parametrize("which", ["kernel", "shader"])
def test_spirv_as_and_we_both_read_our_listing_back(which, request):
    module = request.getfixturevalue(which)
    theirs = tool("spirv-as", "-", "-o", "-", given=module.listing.encode())
    assert code(read_module(theirs)) == code(module) == code(read_module(module.listing))
    lines = module.listing.splitlines()
    assert all(e.op.rpartition(".")[2] in lines[e.listing_line - 1] for e in module.instructions)


def test_either_byte_order_reads(shader):
    count = len(shader.binary) // 4
    swapped = struct.pack(f">{count}I", *struct.unpack(f"<{count}I", shader.binary))
    assert read_module(swapped).listing == shader.listing


def test_text_keeps_the_users_names_and_lines():
    module = read_module(FILL_IDX.replace("%value", "%40"), "mine.spvasm")
    store = module.entry_point().function.blocks[0].instructions[-2]
    assert FILL_IDX.splitlines()[store.line - 1].strip() == "OpStore %slot %value"
    assert (store.file, module.names[store.operands[0]], store.operands[1]) == (
        "mine.spvasm",
        "slot",
        40,
    )


@pytest.mark.parametrize(("end", "encoding"), [("\r\n", "utf-16"), ("\r", "latin-1")])
def test_text_reads_the_same_however_it_was_saved(end, encoding):
    saved = FILL_IDX.replace("is x", "é x").replace("\n", end).encode(encoding)
    assert code(read_module(saved)) == code(read_module(FILL_IDX))


def test_opencl_layout_parameters_and_variables(kernel):
    nodes, _, packed, *_ = parameters = kernel.entry_point("k").parameters
    assert [each.type_name for each in parameters] == ["Node*", "int*", "Packed", "long", "half*"]
    assert (nodes.type.pointee.offsets[:3], nodes.type.pointee.size) == ([0, 16, 32], 48)
    assert nodes.type.pointee.members[2].kind == "pointer"
    assert (packed.by_value, packed.type.pointee.offsets, packed.type.pointee.size) == (
        True,
        [0, 1],
        5,
    )
    variables = {each.name: each for each in kernel.source_variables.values()}
    assert (variables["q"].signed, variables["q"].scope) == (True, (7, 9))
    assert (variables["j"].signed, variables["j"].file) == (False, "k.cl")
    assert not any(text.startswith("/usr") for text in kernel.strings.values())


def test_vulkan_layout_and_specialisation(shader):
    block = next(each for each in shader.types.values() if each.kind == "struct")
    assert [at for at, _ in block.leaves] == [0, 16, 32, 48, 64, 80, 52, 68, 84, 96, 100, 104]
    special = specialise(shader, {0: 10, 1: 64})
    tiles = [next(k for k, v in m.names.items() if v == "tile") for m in (shader, special)]
    assert shader.type_of(tiles[0]).pointee.count == 7
    assert special.type_of(tiles[1]).pointee.count == 19
    assert special.entry_point().local_size == (64, 1, 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("OpStore", "OpStor", r":28: .*did you mean OpStore"),
        ("%slot %value", "%slot %valu", r":28: %valu is used here but never defined"),
        ("%slot %value", "%slot 3", r":28: expected an id"),
        ("%slot %value", "%slot", r":28: OpStore lacks an operand"),
        ("%uint 0 ", "%uint 1.5 ", r":19: expected a whole number"),
        ("%uint 0 ", "%uint 4294967296 ", r":19: 4294967296 does not fit in 32 bits"),
        ("%value  =", "%idx =", r":26: %idx is defined twice"),
        ("    OpReturn\n", "", r":29: the block above must end"),
        ("OpUConvert %uint", "OpUConvert %idx", r":26: %idx is not a type"),
        ('"fill_idx"', '"fill_idx', r":6: this string has no closing quote"),
    ],
)
def test_a_mistake_in_text_is_named_at_its_line(old, new, message):
    with pytest.raises(InputError, match=message):
        read_module(FILL_IDX.replace(old, new), "mine.spvasm")


def test_a_damaged_module_is_read_or_refused_but_never_crashes(shader, kernel):
    chance = random.Random(1)
    for content in [shader.binary] * 150 + [kernel.binary] * 40 + [FILL_IDX.encode()] * 150:
        damaged = bytearray(content)
        damaged[chance.randrange(len(content)) & ~3] = chance.randrange(64)
        with contextlib.suppress(InputError):
            assert read_module(bytes(damaged)).listing
    with pytest.raises(InputError, match="cut short"):
        read_module(shader.binary[:-6])
