from types import SimpleNamespace

import pytest

from lanescope import findings
from lanescope.lessons.beside import launch_beside
from lanescope.lessons.editing import bare_launch, with_source
from lanescope.lessons.fields import fields_of, with_field
from lanescope.lessons.guessing.guess import SIZES, Guess, guessed
from lanescope.lessons.guessing.host_launch import host_launch
from lanescope.session.loading import load_with_launch
from lanescope.trace.progress import ignore_progress

TILES = """kernel void turn(global const float *in, global float *out, int n) {
    local float tile[12][13];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * 12, top = get_group_id(1) * 12;
    tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * n + top + x] = tile[x][y];
}"""
KERNELS = {
    "tiles.cl": (TILES, {"global": "24x24", "local": "12x12", "args.n": "24", "size.out": "24x24"}),
    "blur.cl": (
        """kernel void blur(global uchar *in, global uchar *out, int w, int h, int pitch, int r) {
            int x = get_global_id(0), y = get_global_id(1);
            if (x >= w || y < r || y >= h - r) return;
            for (int c = 3 * x; c < 3 * x + 3; c++)
                out[y * pitch + c] = in[(y - r) * pitch + c] + in[(y + r) * pitch + c];
        }""",
        {"global": "32x32", "args.w": "32", "args.pitch": "128", "args.r": "1", "data.out": ""},
    ),
    "rows.cu": (
        """__global__ void rows(const float *m, float *sums, int n) {
            extern __shared__ float pairs[];
            int row = blockIdx.x * blockDim.x + threadIdx.x, at = 2 * threadIdx.x;
            pairs[at] = pairs[at + 1] = 0;
            for (int i = 0; i < n; i++) pairs[at + i % 2] += m[row * n + i];
            atomicAdd(sums, pairs[at] + pairs[at + 1]);
        }""",
        {"groups": "4", "shared": "128", "size.m": "4096", "size.sums": "1", "data.sums": "0"},
    ),
    "bins.cu": (
        """__global__ void count(int *v, int *bins) { atomicAdd(bins + v[threadIdx.x], 1); }
        void f(int *a, int *b) { cudaMalloc(&a, 160); cudaMalloc(&b, 12); count<<<1, 40>>>(a, b); }
        """,
        {"local": "40", "size.v": "40", "size.bins": "3"},
    ),
    "large.cu": (
        """__global__ void fill(int *v, int n) { for (int i = threadIdx.x; i < n; i += 48)
            v[i] = 1; }
        int main() { int *a; cudaMalloc(&a, 4 << 24); fill<<<1, 48>>>(a, 1 << 24); }""",
        {"local": "48", "args.n": "48"},
    ),
    "warp.cu": (
        "__global__ void swap(int *v) { v[threadIdx.x] = __shfl_xor_sync(~0u, threadIdx.x, 16); }",
        {"local": "32", "lanes": "32"},
    ),
    "picture.comp": (
        """#version 450
        layout(local_size_x = 16) in;
        layout(binding = 0) uniform usampler2D ids;
        layout(binding = 1, r32f) writeonly uniform image2D picture;
        layout(push_constant) uniform Constants { int width; float gain; };
        void main() {
            ivec3 at = ivec3(gl_GlobalInvocationID);
            if (at.x < width) imageStore(picture, at.xy, vec4(texelFetch(ids, at.xy, 0)) * gain);
        }""",
        {"groups": "2x2", "push": "32, 1", "format.ids": "rgba32ui", "size.picture": "32x2"},
    ),
    "alone.cl": (
        "kernel void count(global int *p, int n) { while (n--) p[n] = n; }",
        {"global": "1", "size.p": "64"},
    ),
}


def texts(launch):
    return {field.key: field.text for field in fields_of(launch)}


def errors(trace):
    return [each for each in findings(trace) if each.severity == "error"]


@pytest.mark.parametrize("name", KERNELS)
def test_a_sound_kernel_is_given_a_launch_in_which_it_has_no_errors(name, tmp_path):
    source, expected = KERNELS[name]
    (tmp_path / name).write_text(source)
    loaded = load_with_launch(tmp_path / name, ignore_progress)
    assert not loaded.error
    assert {key: texts(loaded.launch)[key] for key in expected} == expected
    assert not errors(loaded.trace)


def test_a_kernel_is_blamed_only_with_a_word_on_the_guess(tmp_path):
    (path := tmp_path / "tiles.cl").write_text(TILES.replace("barrier(CLK_LOCAL_MEM_FENCE);", ""))
    (race,) = errors(load_with_launch(path, ignore_progress).trace)
    assert (race.kind, race.confidence) == ("data-race", "likely")
    assert "are a guess" in race.message


def test_a_guess_follows_what_the_user_gives_and_outlasts_a_new_bug(tmp_path):
    (path := tmp_path / "tiles.cl").write_text(TILES)
    launch, guess = guessed(bare_launch(path), Guess(SIZES), ignore_progress)
    buggy = with_source(launch, TILES.replace("top + x]", "top + x + 1]"))
    assert texts(guessed(buggy, guess, ignore_progress)[0]) == texts(launch)

    larger = with_field(launch, "global", "36x36")
    larger, guess = guessed(larger, guess.after_edit(launch, larger), ignore_progress)
    assert [texts(larger)[key] for key in ("global", "args.n", "size.in")] == [
        "36x36",
        "36",
        "36x36",
    ]
    assert "global" not in guess.keys


ADD = """#define N 1000
__global__ void add(const float *a, float *c, int n, float k) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) c[i] = a[i] * k;
}
void other() { int n = 5; }
int main(int argc, char **argv) {
    int n = N; size_t bytes = n * sizeof(float);  // n = 7;
    float *in, *out;
    cudaMalloc(&in, bytes); CHECK(cudaMalloc((void **)&out, bytes));
    dim3 block(128), grid((n + block.x - 1) / block.x, 1);
    add<<<grid, block>>>(in, out, n, 2.5f);
}"""

SQUARES = "".join(f"int a{n + 1} = a{n} * a{n};" for n in range(40))


def test_a_cuda_hosts_own_sizes_are_used_and_show_the_bug_that_it_has(tmp_path):
    (path := tmp_path / "add.cu").write_text(ADD)
    loaded = load_with_launch(path, ignore_progress)
    keys = ("groups", "local", "args.n", "args.k", "size.a", "size.c")
    assert [texts(loaded.launch)[key] for key in keys] == [
        "8",
        "128",
        "1000",
        "2.5",
        "1000",
        "1000",
    ]
    assert {each.kind for each in errors(loaded.trace)} == {"out-of-bounds"}

    more = with_field(loaded.launch, "args.n", "1010")
    more, _ = guessed(more, loaded.guess.after_edit(loaded.launch, more), ignore_progress)
    assert texts(more)["size.a"] == "1024"


@pytest.mark.parametrize(
    ("old", "new", "groups", "local"),
    [
        ("<<<grid, block>>>", "<<<(int)ceil((float)n / 256), 1u << 8>>>", (4,), (256,)),
        ("<<<grid, block>>>", " <<< dim3(2, 3), dim3(8, 4) >>> ", (2, 3), (8, 4)),
        ("int n = N;", "int n = N; if (argc > 1) n = atoi(argv[1]);", (), (128,)),
        ("int n = N;", 'int n = N; scanf("%d", &n);', (), (128,)),
        ("int n = N;", "int n = n / 0;", (), (128,)),
        ("int n = N;", f"int a0 = 3; {SQUARES} int n = a40;", (), (128,)),
        ("int n = N;", f"int n = {'-' * 9000}1;", (), (128,)),
        ("add<<<", "block.x *= 2; add<<<", (), ()),
        ("add<<<", "// add<<<", (), ()),
    ],
    ids=lambda each: str(each)[:40],
)
def test_only_what_the_host_code_fixes_is_taken_from_it(old, new, groups, local):
    found = host_launch(ADD.replace(old, new), SimpleNamespace(name="add", parameters=[]))
    assert (found.groups, found.local) == (groups, local)


def test_only_a_launch_file_that_runs_the_program_is_used(tmp_path):
    for name in ("tiles.cl", "old_tiles.cl"):
        (tmp_path / name).write_text(TILES)
    (tmp_path / "a.toml").write_text('program = "old_tiles.cl"\nglobal = 1')
    (tmp_path / "tiles.toml").write_text('program = "tiles.cl"\nglobal = ')
    launch, _, note = launch_beside(tmp_path / "tiles.cl")
    assert launch is None and note.startswith("tiles.toml could not be used")

    dispatches = '[{ program = "old_tiles.cl" }, { program = "tiles.cl" }]'
    (tmp_path / "both.toml").write_text(f"global = 5\ndispatch = {dispatches}")
    launch, index, note = launch_beside(tmp_path / "tiles.cl")
    assert (launch.dispatches[index].global_size, index) == ((5,), 1) and "both.toml" in note
