"""PoCL's results are allowed what their own computation can make of them, and no more."""

import numpy as np
import pytest
from msgspec.structs import replace

from lanescope import diff, rerun
from lanescope.cli.main import main
from lanescope.compare.contents import simulated
from lanescope.diagnose.checking import outcome
from lanescope.diagnose.replaying import replay
from lanescope.sim import tiers
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.comparer import reference
from lanescope.sim.comparer.bounded_runs import BoundedRuns
from lanescope.sim.comparer.tolerances import Rule, Tolerance
from lanescope.sim.comparer.values import compare_values
from lanescope.sim.operations.accuracy import ROUGH_ULPS
from lanescope.trace.chunks import set_stored
from lanescope.trace.file import load_trace
from tests.faulty.support import miscompiling
from tests.oracles.drivers import environment, host_command
from tests.replay.kernels import run, zeros
from tests.rerunning.test_reproducer import DIFFERENT, NOT_COMPARED, SAME
from tests.rerunning.test_reproducer import run as run_reproducer
from tests.support import lanescope

ITEMS = 512
# Each leaves a float in `r`, which nothing legal moves by a thousandth of 1 + its size.
BODIES = {
    "cancels": "r = exp(x) * exp(-x) - 1;",
    "dot_loop": "r = 0; for (int j = 0; j < 64; j++) r += sin(in[j] + x) * in[511 - j];",
    "through_local": "local float t[64]; int l = get_local_id(0); t[l] = exp(x);"
    "barrier(CLK_LOCAL_MEM_FENCE); r = t[l ^ 1] - exp(in[i ^ 1] + 1e-6f);",
    "through_private": "float t[4]; for (int j = 0; j < 4; j++) t[j] = log(5 + x + j);"
    "r = t[i & 3] - log1p(4 + x + (i & 3));",
    "vectors": "float4 v = tan((float4)(x, 1, 2, x) / 4); r = dot(v, v.wzyx) - 2 * v.x * v.w"
    "+ length(cross(v, v * 3)) + mix(v.x, -v.x, 0.5f) - 2 * v.y * v.z;",
    "doubles": "r = exp((double)x) * exp((double)-x) - 1;",
    "two_results": "float c, s = sincos(x, &c); r = s * s + c * c - 1;",
    "clamped": "r = fmax(pow(x + 4, 3.f) - (x + 4) * (x + 4) * (x + 4), 0.f);",
    "natives": "r = (native_sin(x) - sin(x)) / 8;",
}
CHAOS = "x = x / 8 + 0.5f; for (int j = 0; j < 40; j++) x = 3.9f * x - 3.9f * x * x;"
TURNS = (
    "float y = 1, c = cos(x), s = sin(x);"
    "for (int j = 0; j < 200; j++) { float t = c * x - s * y; y = s * x + c * y; x = t; }"
)
OTHERS = {
    "small": "out[i] = i == 7 ? x * 0.5f : x * 1e7f;",
    "chaotic": CHAOS + "out[i] = x;",
    "chaotic_integer": CHAOS + "((global int *)out)[i] = x * 1e6f;",
    "chaotic_stair": CHAOS + "out[i] = floor(x * 1e6f);",
    "chaotic_choice": CHAOS + "out[i] = x > 0.5f ? 1000 : 0;",
    "turns": TURNS + "out[i] = x;",
    "turns_integer": TURNS + "((global int *)out)[i] = x * 1e5f;",
    "either_sign": "((global int *)out)[i] = exp(x) * exp(-x) - 1 > 0;",
    "wraps": "float whole; out[i] = fract(exp(log(i + 2.f)), &whole);",
    "bits": "out[i] = as_float(i & 1 ? i : -1 - i);",
    "truncated": "((global int *)out)[i] = exp(log(i + 1.f));",
    "chosen": "((global int *)out)[i] = i < 256 && exp(log(i + 1.f)) < i + 1 ? 200 : 100;",
}
KERNELS = {name: f"float r; {body} out[i] = r;" for name, body in BODIES.items()} | OTHERS
SOURCE = "\n".join(
    f"kernel void {name}(global const float *in, global float *out) "
    f"{{ int i = get_global_id(0); float x = in[i]; {body} }}"
    for name, body in KERNELS.items()
)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bounds")
    buffers = {"in": np.linspace(-3, 3, ITEMS, dtype="f4").tobytes(), "out": bytes(4 * ITEMS)}
    dispatches = [(name, (ITEMS,), (64,), (), ["in", "out"]) for name in KERNELS]
    plan = {"source": SOURCE, "options": "", "buffers": buffers, "dispatches": dispatches}
    path, command = folder / "run.lanescope", host_command([plan], folder)
    lanescope("record", "-o", path, "--capture", "*", "--", *command, env=environment("pocl"))
    return path


def replayed(recorded, kernel, change=None, dtype="f4", rules=()):
    trace = load_trace(recorded)
    [capture] = [each for each in trace.captures if trace.command_name(each.command) == kernel]
    if change:
        snapshot = capture.snapshots[capture.arguments[1].snapshot]
        after = np.array(snapshot.after)
        change(after.view(dtype))
        set_stored(snapshot, after=after)
    return replay(trace, ReplayOptions([capture.command], rules=rules))


def verdict(*given, **more):
    return replayed(*given, **more).replayed[0].verdict


def adding(index, amount):
    return lambda values: np.add.at(values, index, amount)


@pytest.mark.parametrize("kernel", BODIES)
def test_only_the_value_that_rounding_cannot_reach_differs(recorded, kernel):
    found = verdict(recorded, kernel, adding(300, 0.01))
    assert (found.agreement, found.differing_elements, found.element) == ("different", 1, 300)


@pytest.mark.parametrize("engine", ["compiled", "numpy"])
def test_a_sum_that_cancels_is_excused_and_counted(recorded, monkeypatch, engine):
    monkeypatch.setenv("LANESCOPE_ENGINE", engine)
    found = verdict(recorded, "cancels", adding(300, 3e-7))
    assert found.agreement == "within tolerance"
    assert found.caveats[-1].judged and not found.caveats[-1].unbounded


def test_a_bound_that_allows_any_value_compares_nothing(recorded):
    found = verdict(recorded, "chaotic", adding(7, 2))
    assert (found.outcome, found.caveats[-1].unbounded) == ("not compared", 1)
    assert "1 value could not be compared" in found.message
    checked = outcome(replayed(recorded, "chaotic", adding(7, 2)).trace, [], some_left_out=True)
    assert replace(checked, unbounded=0, unchecked=0).passed
    assert not replace(checked, unchecked=0).passed


@pytest.mark.parametrize(
    ("kernel", "dtype", "value"),
    [
        ("chaotic_integer", "i4", 2_000_000_000),
        ("chaotic_stair", "f4", 3e6),
        ("chaotic_choice", "f4", 400),
    ],
)
def test_nor_does_what_such_a_float_decides(recorded, kernel, dtype, value):
    assert verdict(recorded, kernel).outcome in ("identical", "within tolerance")
    found = verdict(recorded, kernel, lambda values: values.put(7, value), dtype)
    assert (found.outcome, found.caveats[-1].unbounded) == ("not compared", 1)


def test_ignoring_unbounded_values_leaves_the_others_judged(recorded):
    def found(kernel):
        rules = (Rule("*", Tolerance(ignore_unbounded=True)),)
        return verdict(recorded, kernel, adding(7, 2), rules=rules)

    assert found("cancels").outcome == "different"
    ignored = found("chaotic")
    assert ignored.outcome == "within tolerance" and "as asked: 1 value" in ignored.message


def test_a_sum_that_cancels_may_have_either_sign(recorded):
    found = verdict(recorded, "either_sign", lambda values: np.bitwise_xor(values, 1, values), "i4")
    assert found.outcome == "within tolerance" and found.caveats[-1].judged > 400


def test_a_chaotic_kernel_may_still_round_every_product(recorded):
    def uncontracted(values):
        x = np.linspace(-3, 3, ITEMS, dtype="f4") / 8 + np.float32(0.5)
        for _ in range(40):
            x = np.float32(3.9) * x - np.float32(3.9) * x * x
        assert abs(values - x).max() > 0.01
        values[:] = x

    assert verdict(recorded, "chaotic", uncontracted).outcome == "within tolerance"


def test_trials_judge_a_loop_whose_errors_undo_each_other(recorded):
    assert verdict(recorded, "turns", adding(64, 1e-5)).outcome == "within tolerance"
    assert verdict(recorded, "turns", adding(64, 0.1)).outcome == "not compared"
    assert verdict(recorded, "turns_integer", adding(64, 1), "i4").outcome == "within tolerance"
    assert verdict(recorded, "turns_integer", adding(64, 9999), "i4").outcome == "not compared"


def test_a_fraction_may_wrap_round(recorded):
    for value in (0, 1 - 2**-17):
        found = verdict(recorded, "wraps", lambda values, v=value: values.put(range(70, 99), v))
        assert found.outcome == "within tolerance"


def test_a_small_value_beside_large_ones_is_not_excused(recorded):
    assert verdict(recorded, "small", adding(7, 1e-4)).element == 7


@pytest.mark.parametrize("index", [100, 101], ids=["a NaN", "a subnormal"])
def test_bits_among_floats_are_exact(recorded, index):
    assert verdict(recorded, "bits").agreement == "identical"
    assert verdict(recorded, "bits", adding(index, 1), "i4").agreement == "different"


@pytest.mark.parametrize(
    ("kernel", "index", "value", "agrees"),
    [
        ("truncated", 99, 99, True),
        ("truncated", 99, 100, True),
        ("truncated", 99, 101, False),
        ("chosen", 99, 100, True),
        ("chosen", 99, 200, True),
        ("chosen", 300, 200, False),
    ],
)
def test_an_integer_may_differ_as_its_float_may(recorded, kernel, index, value, agrees):
    found = verdict(recorded, kernel, lambda values: values.put(index, value), "i4")
    assert (found.agreement != "different") == agrees


def test_with_little_time_the_worst_are_judged(recorded, monkeypatch):
    monkeypatch.setattr(tiers, "SMALL_ACCESSES", 0)
    monkeypatch.setattr(reference, "MOST_WORK", 1)
    assert verdict(recorded, "cancels", adding(500, 0.01)).agreement == "different"

    def nudge(values):
        values[:] = 0
        values[[10, 500]] = 3e-7, 2e-7

    found = verdict(recorded, "cancels", nudge)
    assert found.agreement == "within tolerance" and found.caveats[-1].presumed


@pytest.mark.parametrize(
    ("a", "b", "tolerance", "agree"),
    [
        (np.float16([100]), np.float16([101]), Tolerance(), False),
        (np.float16([100]), np.float16([100.06]), Tolerance(), True),
        (np.float32([np.finfo("f4").max]), np.float32([np.inf]), Tolerance(), False),
        (np.float32([0.0]), np.float32([-0.0]), Tolerance(0), True),
        (np.float32([0.0]), np.float32([-0.0]), Tolerance(exact=True), False),
        (np.float32([np.nan]), np.float32([-np.nan]), Tolerance(exact=True), False),
    ],
)
def test_what_counts_as_close(a, b, tolerance, agree):
    sides, kinds = (a.view("u1"), b.view("u1")), np.ones(a.nbytes, "u1")
    kinds[0] = a.itemsize
    compared = compare_values(*sides, np.ones(a.nbytes, bool), kinds, tolerance, ROUGH_ULPS)
    assert compared.differs.any() != agree


@pytest.mark.parametrize("engine", ["compiled", "numpy"])
@pytest.mark.parametrize(
    "body",
    [
        "out[i] = sub_group_reduce_add(e);",
        "out[i] = work_group_scan_inclusive_max(e);",
        "out[i] = sub_group_broadcast(e, 1);",
        "half h[2]; vstore_half(e, 1, h); out[i] = vload_half(1, h) + (float)sqrt((half)e * 3.1h);",
        "local float t[8]; t[i] = e; barrier(CLK_LOCAL_MEM_FENCE);"
        "event_t v = async_work_group_copy(out, t, 8, 0); wait_group_events(1, &v);",
        "struct S { float a[9]; } s = {{0}}, t; s.a[i] = e; t = s; out[i] = t.a[i];",
        "out[i] = shuffle2((float2)(1, e), (float2)(3, 4), (uint2)(1, i)).x;",
        "float4 v = 0; v[i & 3] = e; out[i] = normalize(v + 1)[i & 3];",
        "out[i] = select((float2)1, (float2)e, (int2)-1).y + bitselect(1.f, e, as_float(-1));",
        "int n; float w; out[i] = ldexp(frexp(e, &n), n) + fract(e, &w) + pown(e, 2) + ilogb(e);",
        "out[i] = as_float2(as_ulong((float2)(1, e))).y;",
        "out[i] = as_float(as_uint(e) ^ 0x80000000) + step(1.5f, e) + smoothstep(0.f, 9.f, e);",
        "global uint *p = (global uint *)out + i; uint o = *p;"
        "atomic_cmpxchg(p, o, as_uint(as_float(o) + e));",
        "atomic_xchg(out + i, e);",
    ],
)
def test_a_bound_follows_its_value_everywhere(body, engine, monkeypatch):
    monkeypatch.setenv("LANESCOPE_ENGINE", engine)
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global float *out) {{
        int i = get_global_id(0); float e = exp(i * .1f + .05f); {body} }}"""
    trace = run(source, 8, 8, buffers=zeros(8, "out"), build_options="-cl-std=CL2.0")
    dispatch = trace.dispatches[0]
    row = dispatch.arguments[0].allocation
    for relaxed, most in ((False, 0.01), (True, 0.05)):
        values, bounds, _ = next(BoundedRuns(dispatch, relaxed=relaxed).of(row, np.arange(1)))
        assert (values == simulated(dispatch, row).after).all()
        assert (bounds.view("f4") > 0).all()
        assert (bounds.view("f4") < most * abs(values.view("f4")) + 0.01).all()


def test_what_no_bound_can_judge_passes_no_gate_without_a_tolerance(recorded, monkeypatch):
    trace = load_trace(recorded)
    command = command_of(recorded, "chaotic")
    driver = miscompiling(monkeypatch, "* x * x;out[i] = x;", "* x * x;out[i] = x / 2;")
    done = rerun(trace, driver, commands=[command])
    assert (done.passed, done.launches[0].outcome) == (False, "not compared")
    failed = [each.title for each in diff(trace, done.trace).differences if each.matters]
    assert "1 launch of chaotic could not be compared" in failed
    assert rerun(trace, driver, commands=[command], atol=1).passed


def command_of(recorded, kernel):
    trace = load_trace(recorded)
    return next(c.command for c in trace.captures if trace.command_name(c.command) == kernel)


@pytest.mark.parametrize(
    ("kernel", "text", "into", "status"),
    [
        ("chaotic", "* x * x;out[i] = x;", "* x * x;out[i] = x / 2;", NOT_COMPARED),
        ("chaotic_integer", "= x * 1e6f;", "= x * 5e5f;", NOT_COMPARED),
        ("truncated", "= exp(log(i + 1.f));", "= i + 1;", SAME),
        ("truncated", "= exp(log(i + 1.f));", "= i + 7;", DIFFERENT),
    ],
)
def test_a_reproducer_allows_no_more(recorded, monkeypatch, tmp_path, kernel, text, into, status):
    words = ["reproducer", recorded, "--command", command_of(recorded, kernel), "-o", tmp_path]
    assert main(list(map(str, words))) == 0
    assert ("NOT COMPARED" in (tmp_path / "README.txt").read_text()) == (status == NOT_COMPARED)
    assert run_reproducer(tmp_path, miscompiling(monkeypatch, text, into))[0] == status


def test_check_takes_a_tolerance_for_what_no_bound_can_judge(monkeypatch, tmp_path, capfd):
    buffers = {"in": np.linspace(-3, 3, 64, dtype="f4").tobytes(), "out": bytes(256)}
    source = next(line for line in SOURCE.splitlines() if "void chaotic(" in line)
    dispatches = [("chaotic", (64,), (64,), (), ["in", "out"])]
    plan = {"source": source, "options": "", "buffers": buffers, "dispatches": dispatches}
    driver = miscompiling(monkeypatch, "out[i] = x;", "out[i] = x * 1.001f;")

    def check(*options):
        words = ["check", "--driver", driver, *options, "--", *host_command([plan], tmp_path)]
        return main(list(map(str, words))), " ".join(capfd.readouterr().out.split())

    status, said = check()
    assert status == 1 and "chaotic was not compared (#0)" in said and "--rtol" in said
    assert said.index("Against the device") < said.index("Kernel time")
    assert check("--rtol", 0.01)[0] == 0
    (limits := tmp_path / "limits.toml").write_text("[chaotic]\nany_order = false")
    status, said = check("--tolerances", limits, "--ignore-unbounded", "chaotic:out")
    assert status == 0 and "in 1, values that differ were ignored" in said
    assert "2 transfers were not checked" in said
