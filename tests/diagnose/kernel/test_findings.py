"""Each kind of finding where it belongs, and none on sound kernels."""

import pytest

from lanescope.diagnose.kernel.findings import kernel_findings
from tests.replay.kernels import line_of, run, zeros

HEAD = """kernel void k(global float *a, global float *b, int n) {
    int i = get_global_id(0), l = get_local_id(0), y = get_global_id(1), m = get_local_id(1);
"""
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
FULL_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
WORK = "b[i] = a[i] * a[i] + a[i] * 3 + sqrt(a[i]);"
TRANSPOSE = f"""local float t[32][%d];
    t[m][l] = a[y * 32 + i]; {BARRIER}
    b[y * 32 + i] = t[l][m]; // here"""


def found_in(body, size=256, local=64, n=250, device="h100", **launch):
    buffers = zeros(16384, "b") | {"a": {"count": 16384, "series": [0, 1]}}
    options = {"device": device, "buffers": buffers, "args": {"n": n}} | launch
    return kernel_findings(run(HEAD + body + "\n}", size, local, **options))


SOUND = {
    "vector add": ("b[i] += a[i];", {}),
    "vector add, in small groups": ("b[i] += a[i];", {"size": 16, "local": 4}),
    "vector add, optimised": ("if (i < n) b[i] += a[i];", {"build_options": "-O2"}),
    "a guard": (f"if (i < n) {{ {WORK} }}", {"size": 32, "local": 32, "n": 5}),
    "a guard that returns": (f"if (i >= n) return; {WORK}", {"size": 64, "n": 33}),
    "a guard in two dimensions": (
        "if (i < n && y < n) b[y * 16 + i] = a[y * 16 + i] * 2;",
        {"size": [16, 16], "local": [16, 16], "n": 9},
    ),
    "a grid-stride loop": (
        "for (; i < n; i += 32) b[i] = a[i];",
        {"size": 32, "local": 32, "n": 35},
    ),
    "a stencil": ("if (i > 0 && i < n) b[i] = a[i - 1] + a[i + 1];", {"device": "classroom"}),
    "a branch that subgroups agree on": (f"if (i / 32 % 2) {{ {WORK} }} else b[i] = 1;", {}),
    "a naive matrix product": (
        "float s = 0; for (int k = 0; k < 32; k++) s += a[y * 32 + k] * a[k * 32 + i];"
        "b[y * 32 + i] = s;",
        {"size": [32, 32], "local": [16, 16]},
    ),
    "a padded transpose": (TRANSPOSE % 33, {"size": [32, 32], "local": [32, 32]}),
    "a sum": (
        f"local float t[256]; t[l] = a[i]; {BARRIER}"
        f"for (int s = 128; s; s /= 2) {{ if (l < s) t[l] += t[l + s]; {BARRIER} }}"
        "if (l == 0) b[i] = t[0];",
        {"size": 512, "local": 256},
    ),
    "wide elements": (
        f"local float4 t[64]; t[l] = vload4(i, a); {BARRIER} vstore4(t[63 - l], i, b);",
        {},
    ),
    "a default that is sometimes replaced": ("b[i] = 0; if (i < 128) b[i] = 1;", {}),
    "a sum in place": ("b[i] = 0; for (int k = 0; k < 20; k++) b[i] += a[k];", {}),
    "a global fence that is needed": (f"b[i] = i; {FULL_BARRIER} a[i] = b[i ^ 1];", {}),
    "a histogram": (
        f"local int h[64]; h[l] = 0; {BARRIER} atomic_inc(h + i * 7 % 5); {BARRIER}"
        "atomic_add((global int *)b + l, h[l]);",
        {},
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_kernel_has_no_finding(name):
    body, launch = SOUND[name]
    assert [each.message for each in found_in(body, **launch)] == []


WASTEFUL = [
    (
        "divergence",
        "if (i % 2 == 0) // here\n b[i] = a[i] + 1;",
        {"size": 16, "local": 8, "device": "classroom"},
    ),
    (
        "divergence",
        f"if (i < 16) // here\n {{ {WORK} }} else b[i] = a[i] + 1;",
        {"size": 32, "local": 32},
    ),
    (
        "divergence",
        "float s = 0;\n for (int k = 0; k < l % 32; k++) // here\n s += k; b[i] = s;",
        {},
    ),
    ("divergence", "if (l == 0) // here\n for (int k = 0; k < 99; k++) b[i] += a[k];", {}),
    ("divergence", f"if (i < n)\n if (i & 2) // here\n {{ {WORK} }}", {"schedule": "random"}),
    ("uncoalesced", "b[i] = a[i * 2]; // here", {}),
    ("uncoalesced", "b[i] = a[i * 2]; // here", {"device": "classroom"}),
    ("uncoalesced", "b[i * i % 4099] = 1; // here", {"size": 64}),
    ("bank-conflict", TRANSPOSE % 32, {"size": [32, 32], "local": [32, 32]}),
    ("redundant-store", "b[y] = n; // here", {}),
    ("redundant-store", f"local int t;\n t = n; // here\n {BARRIER} b[i] = t;", {}),
    ("unread-store", "b[i] = 1; // here\n b[i] = a[i];", {}),
    ("unread-store", "float s = 0; for (int k = 0; k < 20; k++)\n b[i] = s += a[k]; // here", {}),
    ("unread-store", "local float t[64];\n if (i >= 192) t[l] = i; // here\n b[i] = 1;", {}),
    (
        "barrier-too-strong",
        f"local int t[64]; t[l] = b[i]++;\n {FULL_BARRIER} // here\n b[i] += t[63 - l];",
        {},
    ),
    (
        "barrier-too-strong",
        f"b[i] = i;\n {FULL_BARRIER} // here\n {FULL_BARRIER} a[i] = b[i ^ 1];",
        {},
    ),
]


@pytest.mark.parametrize(("kind", "body", "launch"), WASTEFUL)
def test_waste_is_found_at_its_line(kind, body, launch):
    (found,) = found_in(body, **launch)
    assert (found.kind, found.severity) == (kind, "warning")
    assert found.line == line_of(HEAD + body, "// here")
    assert found.step > 0
    assert found.fix


def test_low_occupancy_names_the_resource_and_how_much_to_give_up():
    body = f"local float t[%d]; t[l] = a[i]; {BARRIER} b[i] = t[31 - l];"
    launch = {"size": 1024, "local": 32, "device": "classroom"}
    (found,) = found_in(body % 4097, **launch)
    assert (found.kind, found.severity, found.confidence) == ("low-occupancy", "warning", "proven")
    assert "Use 4 fewer bytes of local memory: at 16,384 bytes, 4 work-groups fit" in found.fix
    assert found_in(body % 3276, **launch) == []
    assert found_in(body % 4097, **launch | {"size": 64})[0].severity == "note"
    (found,) = found_in("b[i] = a[i];", **launch, registers=200)
    assert "at 170 registers, 3 work-groups fit" in found.fix
    (found,) = found_in("b[i] = a[i];", size=1024, local=1)
    assert "97% of the lanes" in found.message


FAULTY = [
    ("out-of-bounds", "b[i + 16380] = 1; // here", 252, "b", 16384),
    ("misaligned", "b[i] = *(global float *)((global char *)a + 1); // here", 256, "a", 0),
    ("uninitialised-read", "local float t[64];\n b[i] = t[l] + 1; // here", 256, "t", 0),
    ("barrier-divergence", f"if (l < 60)\n {BARRIER} // here", 240, None, None),
    ("deadlock", "while (atomic_or((global int *)b, 0) == 0) {} // here", 256, None, None),
    ("event-misuse", "local float t[4]; async_work_group_copy(t, a, 4, 0); // here", 4, None, None),
]


@pytest.mark.parametrize(("kind", "body", "count", "buffer", "element"), FAULTY)
def test_a_fault_is_one_finding_with_a_count(kind, body, count, buffer, element):
    (found,) = [each for each in found_in(body) if each.severity == "error"]
    assert (found.kind, found.count, found.buffer, found.element) == (kind, count, buffer, element)
    assert found.line == line_of(HEAD + body, "// here")
    assert str(found.work_items[0]) in found.message


def test_a_place_is_reported_once_over_calls_and_dispatches():
    source = """void put(global int *a, int at) { a[at] = 1; }
    kernel void k(global int *a) { put(a, 4); put(a, 5); }"""
    trace = run(source, 1, 1, buffers={"a": {"count": 8, "access": "read", "fill": 0}}, repeat=3)
    (found,) = kernel_findings(trace)
    assert (found.kind, found.line, found.count) == ("access-violation", 1, 6)
    assert found.commands == [0, 1, 2]
    assert trace.dispatches[0].code.line[trace.dispatches[0].code_at(found.step)] == 1


@pytest.mark.parametrize("launch", [{}, {"max_steps": 1}, {"off": [[0], [1]]}])
def test_a_kernel_that_does_nothing(launch):
    assert kernel_findings(run("kernel void k() {}", 2, 2, **launch)) == []


@pytest.mark.parametrize("body", ["b[i % 4]++;", "float old = b[0];\n b[0] = old + 1;"])
def test_a_lost_update_is_a_race_and_no_redundant_store(body):
    assert [each.kind for each in found_in(body)] == ["data-race"]


@pytest.mark.parametrize(
    ("update", "advice"),
    [("if (l < s) t[l] += t[l + s];", "inside the loop"), ("t[l % 4]++;", "atomic")],
)
def test_the_fix_for_a_race_within_one_line_fits_its_cause(update, advice):
    body = f"local int t[64]; t[l] = i; {BARRIER}\n for (int s = 32; s; s /= 2)\n {update}"
    (race,) = [each for each in found_in(body) if each.kind == "data-race"]
    assert advice in race.fix


@pytest.mark.parametrize(("space", "kinds"), [("LOCAL", []), ("GLOBAL", ["data-race"])])
def test_a_barrier_may_take_its_flags_from_a_variable(space, kinds):
    body = f"""local int t[64]; t[l] = i; cl_mem_fence_flags flags = CLK_{space}_MEM_FENCE;
    barrier(flags); mem_fence(flags); b[i] = t[63 - l];"""
    assert [each.kind for each in found_in(body)] == kinds


def test_all_the_races_between_a_loops_passes_have_one_fix():
    body = f"""local int t[64], u[64]; t[l] = i; {BARRIER}
    for (int s = 32; s; s /= 2) if (l < s) {{
        t[l] += t[l + s];
        u[l] = t[l + s];
    }}"""
    races = [each for each in found_in(body) if each.kind == "data-race"]
    assert len(races) == 2
    assert all("at the end of its body" in race.fix for race in races)


def test_an_index_below_zero_gets_advice_on_the_lower_edge():
    (found,) = found_in("if (i < n) b[i] = a[i] - a[i - 1];")
    assert "lower edge" in found.fix
