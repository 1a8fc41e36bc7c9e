"""Each kind's fix is followed: the finding goes, no error comes, and the output is right."""

from typing import NamedTuple

import numpy as np
import pytest

from lanescope.api.moment import at
from lanescope.diagnose.kernel.findings import kernel_findings
from lanescope.evidence import kernel, kernel_faults, kernel_races
from lanescope.evidence.kernel import KernelEvidence
from tests.cuda import support as cuda
from tests.diagnose.kinds import kinds_in
from tests.replay.kernels import run, zeros

COUNT = 4096
HEAD = """kernel void k(global int *a, global int *b) {
    int i = get_global_id(0), l = get_local_id(0), g = get_group_id(0);
"""
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
I = np.arange(128)  # noqa: E741
A = np.arange(COUNT)


class Case(NamedTuple):
    """`body` has a %s, for `wrong` and then for `mended`. `expected` is how `b` must begin."""

    kind: str
    advice: str
    body: str
    wrong: str
    mended: str
    expected: object
    launch: dict = {}  # noqa: RUF012
    mended_launch: dict = {}  # noqa: RUF012


def scoped(kind, body, narrow, wide, expected, **launch):
    scopes = f"memory_scope_{narrow}", f"memory_scope_{wide}"
    return Case(kind, scopes[1], f"\n#define SCOPE %s\n{body}", *scopes, expected, launch)


ADD = "atomic_fetch_add_explicit((%s atomic_int *)%s, 1, memory_order_relaxed, SCOPE);"
FLAG = """global atomic_int *flag = (global atomic_int *)a;
    if (g == 0) {
        b[1] = 7;
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, SCOPE);
        atomic_store_explicit(flag, 1, memory_order_relaxed, memory_scope_device);
    } else {
        while (!atomic_load_explicit(flag, memory_order_relaxed, memory_scope_device)) {}
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, SCOPE);
        b[0] = b[1];
    }"""
EXCHANGE = """int seen = %s, old;
    do seen = atomic_cmpxchg(b, old = seen, seen + 2); while (seen != old);"""
TWO_ITEMS = {"size": 2, "local": 1}

# fmt: off
CASES = {
    "neighbour": Case(
        "data-race", BARRIER[:-1], "local int t[64]; t[l] = i;\n%s\nb[i] = t[l ^ 1];", "", BARRIER,
        I ^ 1),
    "narrow atomic": scoped("data-race", ADD % ("global", "b"), "work_group", "device", [128]),
    "subgroup's atomic": scoped(
        "data-race", f"local int n; if (!l) n = 0; {BARRIER} {ADD % ('local', '&n')} {BARRIER}"
        "b[i] = n;", "sub_group", "work_group", [64] * 128),
    "narrow fence": scoped("data-race", FLAG, "work_group", "device", [7], **TWO_ITEMS),
    "first guess": Case(
        "data-race", "atomic_or(p, 0)", EXCHANGE, "*b", "atomic_or(b, 0)", [8],
        {"size": 4, "local": 4}),
    "past the end": Case(
        "out-of-bounds", "if (i < n)", "%s b[i] = a[i + 4000];", "", "if (i < 96)", I[:96] + 4000),
    "misaligned": Case(
        "misaligned", "vloadn", "b[i] = %s.y;", "(*(global int2 *)(a + 1))", "vload2(0, a + 1)",
        [2] * 128),
    "read-only": Case(
        "access-violation", "take this access out", "b[i] = a[i]; %s", "a[i] = 0;", "", I,
        {"access": "read"}),
    "unwritten": Case(
        "uninitialised-read", "on every path", "int x %s; if (i & 1) x = 5; b[i] = x;", "", "= 0",
        I % 2 * 5),
    "guarded barrier": Case(
        "barrier-divergence", "out of the branch", "if (l < 9) %s",
        f"{{ b[i] = 1; {BARRIER} }}", f"b[i] = 1; {BARRIER}", I % 64 < 9),
    "lock": Case(
        "deadlock", "inside the branch", "%s",
        "while (atomic_xchg(a, 1)) {} atomic_inc(b); atomic_xchg(a, 0);",
        "for (bool done = false; !done;) if (!atomic_xchg(a, 1)) "
        "{ atomic_inc(b); atomic_xchg(a, 0); done = true; }", [4],
        {"size": 4, "local": 4, "device": "classroom"}),
    "copy": Case(
        "event-misuse", "wait_group_events",
        "local int t[64]; event_t e = async_work_group_copy(t, a, 64, 0); %s b[i] = t[l];", "",
        "wait_group_events(1, &e);", I % 64),
    "conversion": Case(
        "undefined-result", "convert_uchar_sat", "b[i] = %s(a[i] * 4.f - 8);", "convert_uchar",
        "convert_uchar_sat", (I * 4 - 8).clip(0, 255)),
    "division": Case(
        "undefined-result", "b != 0 ?", "b[i] = %s;", "99 / a[i]", "a[i] != 0 ? 99 / a[i] : 0",
        [0, *99 // I[1:]]),
    "odd and even": Case(
        "divergence", "select", "%s", "if (i & 1) b[i] = a[i] * 3 + 1; else b[i] = a[i] / 2;",
        "b[i] = select(a[i] / 2, a[i] * 3 + 1, i & 1);", np.where(I & 1, I * 3 + 1, I // 2)),
    "columns": Case(
        "uncoalesced", "varies fastest", "int at = %s; b[at] = a[at];", "l * 2 + g", "g * 64 + l",
        I),
    "short rows": Case(
        "uncoalesced", "wider", "int at = get_global_id(1) * 64 + i; b[at] = a[at]; %s", "", "",
        A[:1024], {"size": [64, 16], "local": [4, 16]}, {"local": [64, 1]}),
    "tile": Case(
        "bank-conflict", "one element longer",
        f"local int t[64][%s]; t[l][0] = i; {BARRIER} b[i] = t[63 - l][0];", "32", "33", I ^ 63),
    "one counter": Case(
        "atomic-contention", "one atomic for each address", "%s", "atomic_add(b + i / 999, i);",
        "i = work_group_reduce_add(i); if (l == 0) atomic_add(b, i);", [8128]),
    "one for all": Case(
        "redundant-store", "if (get_global_id(0) == 0)", "%s b[0] = 3;", "",
        "if (get_global_id(0) == 0)", [3]),
    "one for each group": Case(
        "redundant-store", "if (get_local_id(0) == 0)", "%s b[g] = g + 1;", "",
        "if (get_local_id(0) == 0)", [1, 2]),
    "one for each subgroup": Case(
        "redundant-store", "if (get_sub_group_local_id() == 0)", "%s b[i / 32] = i / 32;", "",
        "if (get_sub_group_local_id() == 0)", range(4)),
    "one for each pair": Case(
        "redundant-store", "to each element", "%s b[i / 2] = i / 2;", "", "if (i % 2 == 0)",
        I[:64]),
    "a flag that some raise": Case(
        "redundant-store", "to each element", "if (%s) b[0] = 1;", "a[i] > 5", "a[i] == 6", [1]),
    "sum in memory": Case(
        "unread-store", "only the last", "int s = 0; for (int k = 0; k < 20; k++) %s",
        "b[i] = s += a[k];", "s += a[k]; b[i] = s;", [190] * 128),
    "both fences": Case(
        "barrier-too-strong", "`CLK_LOCAL_MEM_FENCE` alone",
        "local int t[64]; t[l] = a[i]++; barrier(CLK_LOCAL_MEM_FENCE %s); b[i] = t[63 - l];",
        "| CLK_GLOBAL_MEM_FENCE", "", I ^ 63),
    "lone item": Case(
        "low-parallelism", "grid-stride", "for (int k = %s) b[k] = a[k];", "0; k < 4096; k++",
        "i; k < 4096; k += get_global_size(0)", A, {"size": 1, "local": 1},
        {"size": 1024, "local": 64}),
    "large tile": Case(
        "low-occupancy", "fewer bytes", f"local int t[%s]; t[l] = i; {BARRIER} b[i] = t[31 - l];",
        "4097", "32", I ^ 31, {"size": 1024, "local": 32, "device": "classroom"}),
}
# fmt: on


def simulated(body, size=128, local=64, device="h100", access=None):
    a = {"count": COUNT, "series": [0, 1]} | ({"access": access} if access else {})
    options = {"buffers": zeros(COUNT, "b") | {"a": a}, "build_options": "-cl-std=CL2.0"}
    return run(f"{HEAD}{body}\n}}", size, local, device=device, **options)


def output(trace):
    return at(trace, trace.steps.count).memory("b").values.ravel()


@pytest.mark.parametrize("name", CASES)
def test_following_the_advice_mends_it(name):
    case = CASES[name]
    found = kernel_findings(simulated(case.body % case.wrong, **case.launch))
    assert case.advice in next(each.fix for each in found if each.kind == case.kind)
    mended = simulated(case.body % case.mended, **case.launch | case.mended_launch)
    left = kernel_findings(mended)
    assert not [each for each in left if each.kind == case.kind or each.severity == "error"]
    assert output(mended)[: len(case.expected)].tolist() == list(case.expected)


# By kind: a CUDA kernel's body, a part of the advice, and the body once that is followed.
IN_CUDA = {
    "warp-mask": (
        "if (i % 2) __syncwarp(); __syncthreads();",
        "__ballot_sync",
        "unsigned mask = __ballot_sync(~0u, i % 2); if (i % 2) __syncwarp(mask); __syncthreads();",
    ),
    "assertion": ("assert(i != 7);", "Step back", "assert(i != 77);"),
}


@pytest.mark.parametrize("kind", IN_CUDA)
def test_following_the_advice_mends_it_in_cuda(kind):
    wrong, advice, mended = IN_CUDA[kind]
    source = "__global__ void k(int *out) { int i = threadIdx.x; %s out[i] = i; }"
    (found,) = cuda.errors_of(cuda.run(source % wrong))
    assert found.kind == kind and advice in found.fix
    assert not cuda.errors_of(cuda.run(source % mended))


def test_every_kind_has_a_case():
    kinds = kinds_in(KernelEvidence, kernel, kernel_faults, kernel_races)
    assert kinds == {each.kind for each in CASES.values()} | IN_CUDA.keys()


def test_packed_vectors_of_three_are_named_and_a_launch_that_is_too_large_is_not():
    source = (
        "kernel void k(global %s *rgb, global int *b) { int i = get_global_id(0); b[i] = %s.z; }"
    )

    def simulate(parts, size_bytes, items):
        rgb = {"type": "uchar", "count": size_bytes, "series": [0, 1]}
        return run(source % parts, items, items, buffers=zeros(8, "b") | {"rgb": rgb})

    padded = ("uchar3", "rgb[i]")
    assert "`uchar3` takes 4 bytes" in kernel_findings(simulate(padded, 12, 4))[0].fix
    assert "if (i < n)" in kernel_findings(simulate(padded, 24, 7))[0].fix
    mended = simulate(("uchar", "vload3(i, rgb)"), 12, 4)
    assert output(mended)[:4].tolist() == [2, 5, 8, 11]


@pytest.mark.parametrize(
    "body",
    [
        "atomic_inc(b);",
        "atomic_inc(b);\n#define SCOPE memory_scope_work_group\n" + ADD % ("global", "a + g"),
        "\n#define COUNT atomic_inc(b)\n#define SCOPE memory_scope_work_group\nCOUNT;",
    ],
    ids=["OpenCL 1.2's", "beside one for each work-group", "in a macro"],
)
def test_atomics_that_are_wide_enough_do_not_race(body):
    assert "data-race" not in [each.kind for each in kernel_findings(simulated(body))]
