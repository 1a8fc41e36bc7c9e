"""What goes wrong in CUDA's own functions, under both engines."""

import pytest

from lanescope.compare.comparing import compare
from lanescope.sim.cost.model import cost_of
from tests.cuda.support import errors_of, final, run
from tests.sim.core.parity import engines_compared

SHUFFLE = "out[i] = __shfl_down_sync(%s, i, 1);"
SYNC = "__syncwarp();"
LOOP = "for (int n = 0; n < 4; n++)"
BARRIER = "__syncthreads();"
HALVES = "__syncwarp(i % 32 < 16 ? 0xffff : 0xffff0000);"
# Lanes 0 and 1 of each warp meet, and then lanes 1 and 2.
RELAY = "if (i % 32 < 2) __syncwarp(3); if (i % 32 == 1 || i % 32 == 2) __syncwarp(6);"
CASES = {
    f"{LOOP} {{ if (i % 8 == n) return; {SYNC} }} {SYNC}": set(),
    f"{LOOP} {{ if (i == n) {{ {LOOP} atomicAdd(out, n); return; }} {SYNC} }}": set(),
    f"{LOOP} {{ for (int m = 0; m < 3; m++) {{ if (i == n + m) return; {SYNC} }} }}": set(),
    f"int n = 0; while (n < 4) {{ {SYNC} if (i != n++) continue; return; }} {SYNC}": set(),
    f"int n = 0; do {{ {SYNC} if (i == n) return; }} while (++n < 4); {SYNC}": set(),
    f"{LOOP} {{ if (i == n) break; {SYNC} }} if (i < 4) return; {SYNC}": set(),
    f"auto leaves = [&] {{ {LOOP} {{ if (i == n) return true; {SYNC} }} return false; }};"
    f"if (!leaves()) {SYNC}": set(),
    f"{LOOP} {{ if (i == n) goto done; {SYNC} }} done:;": set(),
    f"if (i % 2) {SYNC} out[i] = 1;": set(),
    f"if (i % 2) {SYNC} else __syncwarp(0x55555555);": set(),
    f"{LOOP} {{ if (i == n) break; {SYNC} }} {BARRIER}": {"warp-mask"},
    f"if (i % 2) {SYNC} out[i] = __ballot_sync(~0u, 1);": {"warp-mask"},
    f"if (i % 2) {SYNC} out[i] = __syncthreads_count(1);": {"warp-mask"},
    f"if (i % 2) {SYNC} if (i % 2 == 0) __syncwarp(0x55555555); {BARRIER}": {"warp-mask"},
    f"if (i == 0) return; {SYNC} if (i > 1) {SYNC} out[i] = __any_sync(~0u, 1);": {"warp-mask"},
    f"if (i < 48) {SHUFFLE % '~0u'} {BARRIER}": {"warp-mask", "undefined-result"},
    f"if (i < 48) {SHUFFLE % '~0u'}": {"undefined-result"},
    f"if (i < 32) {SHUFFLE % '~0u'}": set(),
    "out[i] = __ballot_sync(0xffff, 1);": {"warp-mask"},
    "if (i % 2) __syncwarp(0xaaaaaaaa); __syncthreads();": set(),
    "if (i >= 40) return; out[i] = __any_sync(~0u, i == 39);": set(),
    f"if (i >= 40) return; {SHUFFLE % '~0u'}": {"undefined-result"},
    "if (i >= 40) return; int v = __shfl_down_sync(~0u, i, 1); if (i < 39) out[i] = v;": set(),
    "assert(i != 7);": {"assertion"},
    'assert(i < 64 && "in range");': set(),
    "if (i < 9) __syncthreads();": {"barrier-divergence"},
    "s[i] = i; out[i] = s[i ^ 1];": {"data-race"},
    "s[i] = i; __syncwarp(); out[i] = s[i ^ 1];": set(),
    "s[i] = i; __syncwarp(); out[i] = s[i ^ 32];": {"data-race"},
    f"s[i] = i; {HALVES} out[i] = s[i ^ 8];": set(),
    f"s[i] = i; {HALVES} out[i] = s[i ^ 16];": {"data-race"},
    f"int v = out[i ^ 16]; {HALVES} out[i] = v + i;": {"data-race"},
    f"s[i] = i; {HALVES} {SYNC} out[i] = s[i ^ 16];": set(),
    "s[i] = i; if (i < 16) { __syncwarp(0xffff); out[i] = s[i + 16]; }": {"data-race"},
    "s[i] = i; if (i < 16) __syncwarp(0xffff); else out[i] = s[i ^ 1];": {"data-race"},
    f"s[i] = i; {RELAY} if (i == 2) out[i] = s[0];": set(),
    f"s[i] = i; {RELAY} if (i == 0) out[i] = s[2];": {"data-race"},
    f"if (i > 40) return; s[i] = i; {SYNC} out[i] = s[i & ~1];": set(),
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


def test_the_engines_agree_on_masks_and_what_they_order():
    bodies = [(line, body) for line, body in enumerate(CASES, 1) if "__syncwarp" in body]
    with engines_compared():
        for line, _ in bodies[::2]:
            run(EVERY_CASE, kernel=f"k{line}", shared=256, grid=2)


def test_a_mask_is_told_how_it_is_wrong():
    (lacks,) = errors_of(run(KERNEL % "out[i] = __ballot_sync(0xffff, 1);"))
    (absent,) = errors_of(run(KERNEL % f"if (i % 2) {SYNC}\n{BARRIER}"))
    assert "leaves it out" in lacks.message and lacks.work_items[0] == (16, 0, 0)
    assert "`__syncwarp` names lanes" in absent.message and "__ballot_sync" in absent.fix


@pytest.mark.parametrize("schedule", ["lockstep", "by-group"])
def test_a_run_halts_where_a_mask_turns_out_wrong(schedule):
    body = f"if (i % 2) {SYNC}\nout[i] = 1; {BARRIER} out[i] = 2;"
    trace = run(KERNEL % body, halt_on_fault=True, schedule=schedule)
    (error,) = errors_of(trace)
    assert error.lines == [5] and "`__syncthreads` on line 6" in error.message
    assert set(final(trace)) == {1}


@pytest.mark.parametrize("schedule", ["lockstep", "by-group"])
def test_a_race_past_a_partial_barrier_is_found_in_any_block(schedule):
    body = f"s[i] = i; {HALVES} s[64 + i] = s[i ^ (blockIdx.x == 2 ? 16 : 8)];"
    (race,) = errors_of(run(KERNEL % body, grid=4, shared=512, schedule=schedule))
    assert race.confidence == "proven" and race.evidence.first.work_group == 2
    assert "only the lanes" in race.message and "both in its mask" in race.fix


def test_code_written_for_lockstep_is_one_mistake_with_a_fix_that_works():
    def reduction(step):
        steps = "\n".join(step % each for each in (16, 8, 4))
        return run(KERNEL % f"s[i] = i; {BARRIER} if (i < 32) {{\n{steps} }}", shared=256)

    (fix,) = {each.fix for each in errors_of(reduction("s[i] += s[i + %d];"))}
    assert "`__syncwarp()`" in fix
    assert not errors_of(reduction(f"{{ int v = s[i + %d]; {SYNC} s[i] += v; {SYNC} }}"))


def test_a_constant_that_host_code_would_set_is_told_of():
    buffers = {"out": {"count": 64}}
    (notice,) = run(KERNEL % "out[i] = table[1];", buffers=buffers).problems
    assert "table is all zeros" in notice.message
    buffers["table"] = {"values": [0, 0]}
    assert not run(KERNEL % "out[i] = table[1];", buffers=buffers).problems


def test_a_wrong_mask_explains_a_difference():
    a, b = (run(KERNEL % f"out[i] = __ballot_sync({mask}, 1);") for mask in ("~0u", "0xffff"))
    first = compare(a, b).first_difference
    assert first.cause.kind == "warp-mask" and "a wrong mask on line 5" in first.explanation


def test_calls_on_both_sides_of_a_branch_may_meet():
    swap = f"{{ s[i] = 1; {SYNC} out[i] = __shfl_xor_sync(~0u, s[i ^ 1], 1); }}"
    both = errors_of(run(KERNEL % f"if (i % 2) {swap} else {swap} {BARRIER}", shared=256))
    (one,) = errors_of(run(KERNEL % f"if (i % 2) {{ {SYNC} {SYNC} }} {BARRIER}"))
    assert one.confidence == "proven"
    assert {each.confidence for each in both} == {"likely"}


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
