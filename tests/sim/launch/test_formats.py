"""Launch files, as far as the jobs that they make."""

import numpy as np
import pytest

from lanescope.sim.job import Buffer, LocalMemory
from lanescope.sim.launch.binding import Binder
from lanescope.sim.launch.dumps import format_dump
from lanescope.sim.launch.model import Dump
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.toml_reader import parse_launch
from lanescope.sim.launch.toml_writer import launch_to_toml, save_launch
from lanescope.trace.errors import InputError
from tests.sim.interpreter.support import run, zeros
from tests.support import SAMPLES

KERNEL = """\
typedef struct { char tag; float weight; } Pair;
typedef int index;
kernel void k(global float4 *a, global index *b, local int *tmp, Pair p, int2 v, int n,
              global char *none) {}
"""
SHADER = """\
#version 450
layout(local_size_x_id = 3) in;
layout(constant_id = 0) const float scale = 1.0;
layout(set = 1, binding = 2) buffer Block { float data[]; };
layout(push_constant) uniform Push { int n; vec2 shift; };
void main() { data[n] *= scale + shift.x; }
"""
TOML = """\
program = "k.cl"
global = [6, 4]
local = [3, 2]
offset = [1, 0]
off = [[2, 1]]
dump = ["a", { buffer = "b", hex = true }]
device = { base = "classroom", units = 2 }

[args]
tmp = { local = 16 }
p = [1, 0.5]
v = [-1, 2]
n = -3
none = { null = true }

[buffers]
a = { count = 2, series = [0, 0.5], access = "read" }
b = { file = "b.npy" }
"""
SIM = """\
k.cl # the program
k
6 4 1
3 2 1
<size=32 range=0:0.5:3.5 ro dump>
<size=24 hex dump> 0 1 2
3 4 0x5
<size=16>
<size=8 uint> 1 1056964608
<size=8> -1 2
<size=4 fill=-3>
<null>"""
TCF = """\
MODULE fill.spvasm
BUFFER a 8 DATA INT32 1 # one
  -2
BUFFER b#1 12 SERIES FLOAT 1 1e1
DESCRIPTOR_SET 0 1 2 a
DUMP FLOATv2 b#1
LOOP 2 LOOP 3 DISPATCH 4 1 1 ENDLOOP DUMP RAW a ENDLOOP
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "k.cl").write_text(KERNEL)
    (tmp_path / "s.comp").write_text(SHADER)
    (tmp_path / "fill.spvasm").write_text((SAMPLES / "sources/fill_idx.spvasm").read_text())
    np.save(tmp_path / "b.npy", np.asfortranarray(np.arange(6, dtype=">i4").reshape(2, 3)))

    def read(name, text):
        (tmp_path / name).write_text(text)
        return read_launch(tmp_path / name)

    return read


def first_job(launch):
    return Binder(launch).job(launch.dispatches[0])


@pytest.mark.parametrize(("name", "text"), [("l.toml", TOML), ("l.sim", SIM), ("unnamed", SIM)])
def test_each_kind_of_argument_gets_its_bytes(read, name, text):
    job = first_job(read(name, text))
    a, b, *rest = job.arguments
    assert (job.global_size, job.local_size) == ((6, 4, 1), (3, 2, 1))
    assert a.buffer.data.view(a.buffer.dtype).tolist() == [i / 2 for i in range(8)]
    assert (b.buffer.dtype, b.buffer.data.view("i4").tolist()) == ("int32", list(range(6)))
    assert (a.buffer.writable, b.buffer.writable) == (False, True)
    values = [bytes.fromhex(x) for x in ("010000000000003f", "ffffffff02000000", "fdffffff")]
    assert rest == [LocalMemory(16), *values, None]


def test_a_shader_gets_its_descriptors_and_constants(read):
    text = 'program = "s.comp"\ngroups = 2\npush = [1, [2, 0]]\nconstants = { scale = 2, 3 = 16 }\n'
    job = first_job(read("l.toml", text + "buffers.data = { count = 5 }"))
    assert (job.global_size, job.local_size) == ((32, 1, 1), (16, 1, 1))
    assert job.specialisation == {0: np.float32(2).tobytes(), 3: np.int32(16).tobytes()}
    assert job.push_constants == np.array([1, 0, 0x40000000, 0], "u4").tobytes()
    data = job.descriptors[1, 2, 0]
    assert (data.dtype, len(data.data), data.defined.any()) == ("float32", 20, False)
    with pytest.raises(InputError, match=r"nothing is bound to data \(set 1, binding 2\)"):
        first_job(read("l.toml", text))


def test_a_command_file_is_unrolled_with_its_dumps_in_place(read):
    launch = read("l.tcf", TCF)
    assert [each.descriptors for each in launch.dispatches] == [{(0, 1, 2): "a"}] * 6
    assert [each.after for each in launch.dumps] == [0, 3, 6]
    vectors, raw, _ = (format_dump(d, Binder(launch).buffer(d.buffer)) for d in launch.dumps)
    assert vectors == "\nBuffer 'b#1' (12 bytes):\n  b#1[0] = (1, 11)\n  b#1[1] = (21, )\n"
    assert raw.endswith("               0: 01 00 00 00\n               4: FE FF FF FF\n")


def test_an_empty_command_file_does_nothing_as_in_talvos(read):
    assert read("l.tcf", "").dispatches == []


def test_dumps_print_as_oclgrind_does():
    buffer = Buffer("x", np.array([-1, 1234567], "i4").view("u1"), dtype="int32")
    text = "\nArgument 'x': 8 bytes\n  x[0] = {}\n  x[1] = {}\n\n".format
    assert format_dump(Dump("x", hexadecimal=True), buffer) == text("0xffffffff", "0x0012d687")
    assert format_dump(Dump("x", type="float"), buffer) == text("-nan", "1.73e-39")


@pytest.mark.parametrize(("name", "text"), [("l.toml", TOML), ("l.sim", SIM), ("l.tcf", TCF)])
def test_any_launch_is_written_back_as_toml(read, tmp_path, name, text):
    launch = read(name, text)
    for each in launch.dispatches:
        each.arguments = {k: v for k, v in each.arguments.items() if k != v}
    assert parse_launch(launch_to_toml(launch), tmp_path) == launch


@pytest.mark.parametrize("text", ['a """ \\n\t\x01 \'\'\' é\\\n"', "\nstarts with a break\n"])
def test_an_edited_program_is_saved_inside_the_launch(read, tmp_path, text):
    launch = read("l.toml", TOML)
    launch.dispatches[0].program = launch.dispatches[0].program.edited(text)
    (tmp_path / "elsewhere").mkdir()
    save_launch(launch, tmp_path / "elsewhere/saved.toml")
    again = read_launch(tmp_path / "elsewhere/saved.toml")
    assert again.dispatches == launch.dispatches
    assert again.buffers["b"].contents.path.resolve() == tmp_path / "b.npy"


MISTAKES = [
    (TOML, "[6, 4]", "[6000000, 4000000]", "24,000,000,000,000 work-items"),
    (TOML, "[6, 4]", "[6, 0]", "sizes of at least 1"),
    (TOML, "[3, 2]", "[300, 2]", "600 work-items, and classroom takes 1 to 256"),
    (TOML, "count = 2", "count = 2e12", "buffer a: .* TiB is more than"),
    (TOML, "series = [0, 0.5]", "values = [1, 2]", "holds 8 numbers, but is given 2"),
    (TOML, "offset =", "ofset =", "did you mean 'offset'"),
    (TOML, "[args]", "[[step]]", "is a lesson"),
    (TOML, "n = -3", "", r"parameter n \(int\): give its value"),
    (TOML, "n = -3", "n = 0.5", "0.5 is not a whole number"),
    (TOML, "n = -3", "m = 1", "no parameter 'm'"),
    (TOML, "[-1, 2]", "-1", "takes 2 numbers, not 1"),
    (TOML, "n = -3", 'n = 1\na = "b"', "holds int32 and the kernel takes float"),
    (TOML, '"b.npy"', '"c.npy"', "cannot read .*c.npy"),
    (TOML, "[[2, 1]]", "[[0, 0]]", r"no work-item \[0, 0\]"),
    (SIM, "3 2 1", "4 2 1", "line 4: the local size 4 x 2 x 1 must divide"),
    (SIM, ":3.5", ":4", "line 5: a: the range gives 9 values, and its size holds 8"),
    (SIM, "<null>", "", "Unexpected EOF while parsing the argument none"),
    (SIM, "<null>", "<null>\n7", "line 13: '7' comes after the last argument"),
    (SIM, "size=4 ", "size=8 ", "line 11: n takes 4 bytes, not 8"),
    (TCF, "LOOP 3", "LOOP 0", "line 7: loop count must be > 0"),
    (TCF, "LOOP 3", "LOOP 999999999", "the loops run more than"),
    (TCF, "-2", "x", "line 3: Failed to parse data value"),
    (TCF, "2 a", "2 c", "line 5: invalid resource identifier"),
]


@pytest.mark.parametrize(("text", "old", "new", "message"), MISTAKES, ids=[m[3] for m in MISTAKES])
def test_a_mistake_is_refused_in_words_that_name_it(read, text, old, new, message):
    with pytest.raises(InputError, match=message):
        first_job(read("launch", text.replace(old, new)))


@pytest.mark.parametrize("options", ["-O0", "-O2"])
def test_a_typedef_has_its_own_sign_with_or_without_a_launch_file(options):
    source = """typedef int place; typedef uint intensity;
      kernel void k(global place *a, global intensity *b) { *a = *b; }"""
    text = f"global = 1\nbuild_options = '{options}'\nsource = '''{source}'''\n"
    job = first_job(parse_launch(text + "buffers = { a.count = 1, b.count = 1 }"))
    assert [each.buffer.dtype for each in job.arguments] == ["int32", "uint32"]
    dispatch = run(source, 1, 1, zeros(1), zeros(1), options=options)
    assert [each.dtype for each in dispatch.allocations] == ["int32", "uint32"]


def test_random_floats_stay_below_their_high_bound():
    launch = parse_launch(
        "dispatch = []\nbuffers.a = { type = 'half', count = 50000, random = [0, 1] }"
    )
    assert 0.99 < Binder(launch).buffer("a").data.view(np.float16).max() < 1


def test_an_edited_program_still_finds_the_headers_beside_its_file(read, tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/name.h").write_text("#define NAME(end) k_##end\n")
    (tmp_path / "kernels/k.cl").write_text("")
    launch = read("l.toml", 'program = "kernels/k.cl"\nglobal = 1')
    (spec,) = launch.dispatches
    spec.program = spec.program.edited("").edited('#include "name.h"\nkernel void NAME(2)() {}')
    assert first_job(launch).kernel == "k_2"
