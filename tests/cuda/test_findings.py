"""What goes wrong in CUDA's own functions, under both engines."""

import pytest

from lanescope.compare.comparing import compare
from lanescope.sim.cost.model import cost_of
from tests.cuda.support import errors_of, final, run

SHUFFLE = "out[i] = __shfl_down_sync(%s, i, 1);"
SYNC = "__syncwarp();"
LOOP = "for (int n = 0; n < 4; n++)"
CASES = {
    f"{LOOP} {{ if (i % 8 == n) return; {SYNC} }} {SYNC}": set(),
    f"{LOOP} {{ if (i == n) {{ if (n % 2) out[i] = 1; return; }} {SYNC} }}": set(),
    f"{LOOP} {{ if (i == n) {{ {LOOP} atomicAdd(out, n); return; }} {SYNC} }}": set(),
    f"{LOOP} {{ for (int m = 0; m < 3; m++) {{ if (i == n + m) return; {SYNC} }} }}": set(),
    f"{LOOP} {{ {LOOP} if (i == n) return; {SYNC} }}": set(),
    f"{LOOP} {{ if (i != n) {SYNC} else return; }}": set(),
    f"for (int n = 0;; n++) {{ if (i == n) return; {SYNC} }}": set(),
    f"int n = 0; do {{ {SYNC} if (i == n) return; }} while (++n < 4);": set(),
    f"{LOOP} {{ if (i == n) goto done; {SYNC} }} done:;": set(),
    f"if (i < 40) {SYNC} else return;": set(),
    f"if (i < 40) {{ {SYNC} return; }} else return;": set(),
    f"{LOOP} {{ if (i == n) break; {SYNC} }}": {"warp-mask"},
    f"for (int n = 0;; n++) {{ if (i == n) break; {SYNC} }} out[i] = 1;": {"warp-mask"},
    f"if (i < 64) {{ for (int n = 0; n < i; n++) {SYNC} return; }} out[0] = 1;": {"warp-mask"},
    f"if (i < 48) {SHUFFLE % '~0u'}": {"warp-mask", "undefined-result"},
    f"if (i < 32) {SHUFFLE % '~0u'}": set(),
    "out[i] = __ballot_sync(0xffff, 1);": {"warp-mask"},
    "if (i % 2) __syncwarp();": {"warp-mask"},
    "if (i % 2) __syncwarp(0xaaaaaaaa);": set(),
    "if (i >= 40) return; out[i] = __any_sync(~0u, i == 39);": set(),
    f"if (i >= 40) return; {SHUFFLE % '~0u'}": {"undefined-result"},
    "if (i >= 40) return; int v = __shfl_down_sync(~0u, i, 1); if (i < 39) out[i] = v;": set(),
    "assert(i != 7);": {"assertion"},
    'assert(i < 64 && "in range");': set(),
    "if (i < 9) __syncthreads();": {"barrier-divergence"},
    "s[i] = i; out[i] = s[i ^ 1];": {"data-race"},
    "s[i] = i; __syncwarp(); out[i] = s[i ^ 1];": set(),
    "s[i] = i; __syncwarp(); out[i] = s[i ^ 32];": {"data-race"},
    "s[i + 1] = i;": {"out-of-bounds"},
    "out[i] = s[i];": {"uninitialised-read"},
    "if (i == 0) *(int4 *)(out + 1) = make_int4(1, 2, 3, 4);": {"misaligned"},
    "if (i == 0) table[1] = 3;": {"access-violation"},
    "float4 v; v.x = i; float4 w = v; out[i] = w.x;": set(),
    "float4 v; v.x = i; float4 w = v; out[i] = w.y;": {"uninitialised-read"},
}
KERNEL = """__constant__ int table[2];
__global__ void k(int *out) {
    extern __shared__ int s[];
    int i = threadIdx.x;
    %s
}"""


EVERY_CASE = "__constant__ int table[2];" + "".join(
    f"__global__ void k{n}(int *out) {{ extern __shared__ int s[]; int i = threadIdx.x; {body} }}\n"
    for n, body in enumerate(CASES, 1)
)


@pytest.mark.parametrize(("line", "body"), list(enumerate(CASES, 1)))
def test_an_error_is_found_at_its_line(line, body):
    for schedule in ("lockstep", "by-group"):
        errors = errors_of(run(EVERY_CASE, kernel=f"k{line}", shared=256, schedule=schedule))
        assert {each.kind for each in errors} == CASES[body]
        assert all(each.lines == [line] and each.dialect.name == "CUDA" for each in errors)


def test_a_mask_is_told_how_it_is_wrong():
    (lacks,) = errors_of(run(KERNEL % "out[i] = __ballot_sync(0xffff, 1);"))
    (absent,) = errors_of(run(KERNEL % "if (i % 2) __syncwarp();"))
    assert "leaves it out" in lacks.message and lacks.work_items[0] == (16, 0, 0)
    assert "`__syncwarp` names lanes" in absent.message and "__ballot_sync" in absent.fix


def test_lanes_exit_at_a_return_in_a_macro_or_after_any_letters():
    macros = "#define LEAVE \\\n return\n#define NEED(c) do { if (!(c)) LEAVE; } while (0)\n"
    body = f"NEED(i < 40); {LOOP} {{ NEED(i != n); /* é */ if (i == 9) return; {SYNC} }}"
    assert not errors_of(run(macros + KERNEL % body))


def test_lanes_exit_once_their_destructors_have_run():
    scoped = "struct Adds { int *to, n; __device__ ~Adds() { *to += n; } };"
    body = f"""Adds a{{out + i, 100}}; if (i > 40) return;
        {LOOP} {{ Adds b{{out + i, 1}}; if (i == n) return; if (n == 2) continue; {SYNC} }}"""
    trace = run(scoped + KERNEL % body)
    assert not errors_of(trace)
    assert final(trace)[[0, 1, 3, 40, 41]].tolist() == [101, 102, 104, 104, 100]


def test_a_wrong_mask_explains_a_difference():
    a, b = (run(KERNEL % f"out[i] = __ballot_sync({mask}, 1);") for mask in ("~0u", "0xffff"))
    first = compare(a, b).first_difference
    assert first.cause.kind == "warp-mask" and "a wrong mask on line 5" in first.explanation


def test_calls_on_both_sides_of_a_branch_may_meet():
    (both,) = errors_of(run(KERNEL % "if (i % 2) __syncwarp(); else __syncwarp();"))
    (one,) = errors_of(run(KERNEL % "if (i % 2) { __syncwarp(); __syncwarp(); }"))
    assert (both.confidence, one.confidence) == ("likely", "proven")


def test_a_warp_function_is_not_charged_for_our_checks():
    def issued(value):
        trace = run(KERNEL % f"out[i] = {value};", block=32, device="h200")
        return cost_of(trace.dispatches[0]).code_instructions.sum()

    calls = ("__shfl_down_sync(~0u, i, 1)", "__reduce_add_sync(~0u, i)", "__ballot_sync(~0u, i)")
    assert all(1 <= issued(each) - issued("i") <= 2 for each in calls)


def test_a_warp_is_the_devices_and_need_not_be_full():
    body = "for (int d = warpSize / 2; d; d /= 2) i += __shfl_xor_sync(~0u, i, d);"
    body += "out[threadIdx.x] = i;"
    assert final(run(KERNEL % body, device="classroom", block=16))[7:9].tolist() == [28, 92]
    partly = run(KERNEL % "out[i] = __ballot_sync(~0u, 1);", block=40)
    assert final(partly)[39] == 0xFF and not errors_of(partly)


def test_atomics_of_one_block_race_with_another():
    assert not errors_of(run(KERNEL % "atomicAdd(out, 1);", grid=2))
    (race,) = errors_of(run(KERNEL % "atomicAdd_block(out, 1);", grid=2))
    assert "`_block`" in race.fix


def test_the_last_block_may_read_what_the_others_fenced():
    source = """__device__ unsigned done;
    __global__ void k(int *out) {
        out[1 + blockIdx.x] = 5;
        __threadfence();
        if (atomicInc(&done, gridDim.x) == gridDim.x - 1)
            out[0] = out[1] + out[2] + out[3];
    }"""
    trace = run(source, grid=3, block=1)
    assert final(trace)[0] == 15
    assert not [each for each in errors_of(trace) if each.confidence == "proven"]
