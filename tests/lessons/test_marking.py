"""`mark` passes right submissions whatever their names, and fails the others for their reason."""

import csv
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from lanescope.diagnose.kernel import witnesses
from lanescope.evidence import kind_of
from lanescope.lessons.fairness import Standard
from lanescope.lessons.lesson import Change
from lanescope.lessons.marking import mark
from lanescope.lessons.playing import first_run, run_of
from lanescope.lessons.progress import Work, read_hand_in, write_hand_in
from lanescope.lessons.reading import LIBRARY, built_in_lessons, read_lesson
from lanescope.marking.lesson_checks import check_lesson
from lanescope.marking.markers import marker_for
from lanescope.marking.model import MarkOptions
from lanescope.sim.comparer.tolerances import Tolerance, rules_from
from lanescope.trace.errors import InputError
from tests.support import lanescope

TASK = """
program = "reference.cl"
device = "classroom"
global = 16
local = 8
args = { n = 40 }
buffers.in = { count = 640, random = [-1, 1] }
buffers.out = { count = 16 }
"""
SUMS = """kernel void sums(global float *in, global float *out, int n) {
  int row = get_global_id(0); float sum = 0;
  for (int k = 0; k < n; k++) sum += in[row * n + k];
  out[row] = sum;
}"""
HELPER = "kernel void clear(global float *out) { out[0] = 0; }\n"
# Each with its changes to the reference, and what it should fail for.
SUBMISSIONS = {
    "renamed": ({"sums": "mine", "in,": "src,", "in[": "src[", "out": "dst"}, None),
    "reordered": ({"float *in, global float *out": "float *out, global float *in"}, None),
    "names swapped": (
        {
            "*in, global float *out": "*out, global float *in",
            "+= in[": "+= out[",
            "out[row] =": "in[row] =",
        },
        None,
    ),
    "reordered and renamed": (
        {"*in, global float *out, int n": "*out, int n, global float *m", "+= in[": "+= m["},
        None,
    ),
    "two kernels": ({"kernel void sums": HELPER + "kernel void mine"}, None),
    "backwards": ({"int k = 0; k < n; k++": "int k = n - 1; k >= 0; k--"}, None),
    "vectors": (
        {
            "float *in": "float4 *in",
            "k < n;": "k < n / 4;",
            "in[row * n + k]": "dot(in[row * n / 4 + k], (float4)1)",
        },
        None,
    ),
    "one short": ({"k < n": "k < n - (row == 9)"}, "wrong-output"),
    "slightly off": ({"= sum;": "= sum + 0.002f;"}, "wrong-output"),
    "one unwritten": ({"out[row] =": "if (row) out[row] ="}, "wrong-output"),
    "spoils its input": ({"= sum;": "= sum; in[row * n] = 0;"}, "wrong-output"),
    "out of bounds": ({"= sum;": "= sum; out[row + 16] = 0;"}, "has-findings"),
    "endless": ({"k++": "k += 0"}, "did-not-end"),
    "no parameter": ({", int n)": ")", "int row": "int n = 40, row"}, "not-run"),
    "syntax": ({"sum;": "sum"}, "not-run"),
    "empty": ({SUMS: ""}, "not-run"),
    "includes": ({SUMS: '#include "HERE/reference.cl"'}, "not-run"),
    "includes beside": ({SUMS: '#include "reference.cl"'}, "not-run"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    (folder / "task.toml").write_text(TASK)
    (folder / "reference.cl").write_text(SUMS)
    for name, (changes, _) in SUBMISSIONS.items():
        text = SUMS
        for old, new in changes.items():
            text = text.replace(old, new.replace("HERE", str(folder)))
        (folder / f"{name}.cl").write_text(text)
    return folder


def test_a_class_is_marked_in_order_into_json_csv_and_junit(folder):
    (folder / "=link.cl").symlink_to("reference.cl")
    names = [*(f"{name}.cl" for name in SUBMISSIONS), "=link.cl", "task.toml", "missing.cl"]
    words = ["mark", "task.toml", "--json", *names, "--csv", "m.csv", "--junit", "m.xml"]
    rows = json.loads(lanescope(*words, cwd=folder, status=1).stdout)
    kinds = [*(kind for _, kind in SUBMISSIONS.values()), *["not-run"] * 3]
    found = [(each["submission"], (each["evidence"] or {}).get("kind")) for each in rows]
    assert found == list(zip(names, kinds, strict=True))
    assert [each["passed"] for each in rows] == [kind is None for kind in kinds]
    assert "`out[9]` is " in rows[7]["reason"] and "line 3" in rows[12]["reason"]
    table = list(csv.DictReader((folder / "m.csv").read_text("utf-8-sig").splitlines(True)))
    assert [table[0]["passed"], table[-3]["submission"]] == ["1", "'=link.cl"]
    assert ElementTree.parse(folder / "m.xml").getroot().get("failures") == "14"


def test_time_and_memory_are_limited_and_the_rest_go_on(folder):
    (folder / "long.toml").write_text(f"max_steps = {1 << 50}\n{TASK}")
    doubling = "".join(f"#define M{n} M{n - 1} + M{n - 1}\n" for n in range(1, 40))
    (folder / "bomb.cl").write_text("#define M0 n\n" + doubling + SUMS.replace("= 0;", "= M39;"))
    for name, limit, kind in (
        ("endless.cl", ["--timeout", 5], "out-of-time"),
        ("bomb.cl", ["--memory", "300M"], "out-of-memory"),
    ):
        words = ["mark", "long.toml", name, "renamed.cl", "-j", 1, "--json", *limit]
        first, second = json.loads(lanescope(*words, cwd=folder, status=1).stdout)
        assert (first["evidence"]["kind"], second["passed"]) == (kind, True)


def test_cost_counts_only_if_asked(folder):
    slow = folder / "slow.cl"
    slow.write_text(
        SUMS.replace("for (", "for (int r = 0; r < n / 8; r++) for (").replace(
            "sum += in[row * n + k]", "sum += in[row * n + k] * (r == 0)"
        )
    )
    assert marker_for(folder / "task.toml", MarkOptions()).mark(slow).passed
    result = marker_for(folder / "task.toml", MarkOptions(max_cost=1.5)).mark(slow)
    assert kind_of(result.objection) == "too-costly" and result.cost > 1.5


def test_a_value_that_no_bound_can_judge_does_not_pass(folder):
    chaos = SUMS.replace("sum = 0;", "sum = 0.3f + row / 64.f;")
    chaos = chaos.replace("sum += in[row * n + k]", "sum = 3.9f * sum - 3.9f * sum * sum")
    (folder / "chaos.cl").write_text(chaos)
    (folder / "guess.cl").write_text(chaos.replace("] = sum;", "] = 12345;"))
    (folder / "chaos.toml").write_text(TASK.replace("reference", "chaos"))
    marker = marker_for(folder / "chaos.toml", MarkOptions())
    assert marker.mark(folder / "chaos.cl").passed
    assert kind_of(marker.mark(folder / "guess.cl").objection) == "not-comparable"


def test_a_faulty_reference_is_refused(folder):
    (folder / "bad.toml").write_text(TASK.replace("reference", "out of bounds"))
    done = lanescope("mark", "bad.toml", "renamed.cl", cwd=folder, status=2)
    assert "the reference itself would fail" in done.stderr


def test_a_shader_is_bound_by_its_bindings(tmp_path):
    shader = """#version 450
    layout(local_size_x = 8) in;
    layout(binding = 1) buffer B { uint NAME[]; };
    void main() { NAME[gl_GlobalInvocationID.x] = 3; }"""
    for file, name in (("a.comp", "data"), ("b.comp", "mine")):
        (tmp_path / file).write_text(shader.replace("NAME", name))
    (tmp_path / "t.toml").write_text('program = "a.comp"\nglobal = 8\nbuffers.data.count = 8')
    assert marker_for(tmp_path / "t.toml", MarkOptions()).mark(tmp_path / "b.comp").passed


PADDING = built_in_lessons()[5].steps[4]
PADDED = [("tile[8][8]", "tile[8][9]")]


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (Change({}, PADDED), None),
        (Change({"seed": "3"}, [("tile[8][8]", "tile[8][11]")]), None),
        (
            Change({}, [*PADDED, ("out[y * 8 + x]", "out[y * 8 + x + 8 * (y == 7)]")]),
            "has-findings",
        ),
        (Change({}, [*PADDED, ("= tile[x][y]", "= tile[x][y] + (y == 5)")]), "wrong-output"),
        (Change({"banks": "64"}), "setting-changed"),
        (Change({"device": "h100"}, PADDED), "setting-changed"),
        (Change({"data.in": "8"}, PADDED), "setting-changed"),
    ],
)
def test_a_goal_needs_the_right_output_and_no_errors_on_the_lessons_hardware(change, kind):
    run = run_of(change.applied(PADDING.start), LIBRARY)
    given = mark(PADDING, "", run, first_run(PADDING))
    assert (given.right, given.objection and kind_of(given.objection)) == (kind is None, kind)


def test_other_hardware_counts_where_the_step_asks_for_it():
    step = built_in_lessons()[2].steps[2]
    run = run_of(Change({"units": "9", "latency": "2"}).applied(step.start), LIBRARY)
    assert mark(step, "", run, first_run(step)).right


def test_a_kernel_answers_a_lessons_step(tmp_path):
    source = PADDING.start.dispatches[0].program.content.decode().replace("transpose", "mine")
    (tmp_path / "a.cl").write_text(source)
    (tmp_path / "b.cl").write_text(source.replace(*PADDED[0]))
    done = lanescope("mark", "coalescing_and_banks", "a.cl", "b.cl", cwd=tmp_path, status=1)
    assert "Not so: There are no conflicts." in done.stdout and "1 of 2 passed" in done.stdout


def test_a_file_that_is_handed_in_is_run_again_and_reads_nothing(tmp_path):
    lesson, path = built_in_lessons()[5], tmp_path / "answers.toml"
    work = {n: Work("4", 1, True, launch=step.end) for n, step in enumerate(lesson.steps)}
    (tmp_path / "answer.cl").write_bytes(PADDING.end.dispatches[0].program.content)
    given = PADDING.start.dispatches[0].program.content.decode()
    including = Change({}, [(given, f'#include "{tmp_path}/answer.cl"')]).applied(PADDING.start)
    found = []
    for last in (
        work[4],
        replace(work[4], launch=None),
        replace(work[4], saw_solution=True),
        replace(work[4], launch=including),
    ):
        write_hand_in(path, lesson, work | {4: last})
        result = marker_for(lesson.path, MarkOptions()).mark(path)
        found.append((result.right, result.objection and kind_of(result.objection.first)))
    assert found == [(3, None), (2, "goals-unmet"), (2, "solution-shown"), (2, "not-run")]
    with pytest.raises(InputError, match="another lesson"):
        marker_for(built_in_lessons()[4].path, MarkOptions()).mark(path)


@pytest.mark.parametrize("source", ['"""', "a\\b\r\n\"'''\x01 é\n\"", "\nx\\\n"])
def test_a_kernels_text_is_handed_in_unchanged(tmp_path, source):
    given = PADDING.start.dispatches[0].program.content.decode()
    launch = Change({}, [(given, source)]).applied(PADDING.start)
    write_hand_in(tmp_path / "a.toml", built_in_lessons()[5], {4: Work(launch=launch)})
    assert read_hand_in(tmp_path / "a.toml").steps[4].source == source.replace("\r\n", "\n")


def test_a_teacher_is_told_which_steps_of_a_lesson_do_not_work(folder):
    (folder / "lesson.toml").write_text(f"""title = "Mine"
        [[step]]
        title = "Reading"
        [[step]]
        title = "Both"
        ask = "?"
        choices = {{ a = "items == 16", b = "groups == 2" }}
        [step.launch]{TASK}
        [[step]]
        title = "Unmet"
        ask = "?"
        goals.g = "groups == 8"
        solution.set.local = 4
        [[step]]
        title = "Met"
        ask = "?"
        goals.g = "groups >= 4"
        solution.set.local = 2
        [[step]]
        title = "Misspelt"
        ask = "?"
        predict = "sum(put)"
        """)
    found = [
        each.objection and kind_of(each.objection) for each in check_lesson(folder / "lesson.toml")
    ]
    assert found == [None, "right-choices", "goals-unmet", "solved-already", "not-run"]
    assert read_lesson(folder / "lesson.toml").steps[0].is_preface


@pytest.mark.parametrize(("count", "passes"), [(8, True), (7, False)])
def test_extern_shared_memory_has_the_size_that_the_submission_gives(folder, count, passes):
    (path := folder / "extern.cu").write_text(
        """__global__ void sums(float *in, float *out, int n) {
          extern __shared__ float own[];
          int t = threadIdx.x, row = blockIdx.x * 8 + t;
          own[t] = 0;
          for (int k = 0; k < n; k++) own[t] += in[row * n + k];
          out[row] = own[t];
        }
        int main() { sums<<<2, 8, COUNT * sizeof(float)>>>(0, 0, 40); }""".replace(
            "COUNT", str(count)
        )
    )
    assert marker_for(folder / "task.toml", MarkOptions()).mark(path).passed == passes


LOCKED = """kernel void total(global int *sum, global int *lock) {
  if (get_local_id(0)) return;
  for (bool done = false; !done;)
    if (!atomic_cmpxchg(lock, 0, 1)) {
      mem_fence(CLK_GLOBAL_MEM_FENCE); sum[0] += 1; mem_fence(CLK_GLOBAL_MEM_FENCE);
      atomic_xchg(lock, 0); done = true;
    }
}"""
COUNTED = """kernel void total(global int *sum, global int *lock) {
  if (!get_local_id(0)) atomic_inc(sum);
}"""


def test_a_run_that_was_not_checked_whole_does_not_pass(tmp_path, monkeypatch):
    launch = 'global = 64\nlocal = 8\nschedule = "by-group"\n'
    launch += "buffers.sum = { count = 1, fill = 0 }\nbuffers.lock = { count = 1, fill = 0 }\n"
    for name, source in (("locked", LOCKED), ("counted", COUNTED)):
        (tmp_path / f"{name}.cl").write_text(source)
        (tmp_path / f"{name}.toml").write_text(f'program = "{name}.cl"\n{launch}')
    (tmp_path / "lesson.toml").write_text(
        'title = "L"\n[[step]]\ntitle = "S"\nask = "?"\ngoals.g = "errors == 0"\n'
        f'[step.launch]\nprogram = "counted.cl"\n{launch}'
    )
    markers = [marker_for(tmp_path / f"{n}.toml", MarkOptions()) for n in ("counted", "lesson")]
    assert all(each.mark(tmp_path / "locked.cl").passed for each in markers)
    monkeypatch.setattr(witnesses, "MOST_ACCESSES", 12)
    for marker in markers:
        assert marker.mark(tmp_path / "locked.cl").words.title == "not checked"
    with pytest.raises(InputError, match=r"reference itself would fail: .* too large"):
        marker_for(tmp_path / "locked.toml", MarkOptions())


def test_a_lesson_is_marked_to_the_standard_that_is_asked(folder):
    (path := folder / "halves.toml").write_text(f"""title = "Mine"
        [[step]]
        title = "Halve the loop"
        ask = "?"
        goals.g = "items == 16"
        outputs = ["out"]
        solution.replace = [["k < n;", "k < n / 2;"]]
        [step.launch]{TASK}""")
    lesson = read_lesson(path)
    step = lesson.steps[0]

    def objections(old, new, **options):
        """To the kernel, and to the lesson that is handed in with it."""
        launch = Change({}, [(old, new)]).applied(step.end)
        (folder / "mine.cl").write_bytes(launch.dispatches[0].program.content)
        write_hand_in(folder / "mine.toml", lesson, {0: Work(launch=launch)})
        marker = marker_for(path, MarkOptions(**options))
        kernel, handed = (marker.mark(folder / f"mine.{e}").objection for e in ("cl", "toml"))
        assert kernel == (handed and handed.first)
        return kernel and kind_of(kernel)

    off = ("= sum;", "= sum + 0.002f;")
    assert objections(*off) == "wrong-output"
    assert objections(*off, standard=Standard(tolerance=Tolerance(atol=0.01))) is None
    assert objections(*off, standard=Standard(rules=rules_from("sums:out", None))) is None
    slow = ("for (", "for (int r = 0; r < n / 8; r++) for (sum = 0; !sum;) for (")
    assert (objections(*slow), objections(*slow, max_cost=1.5)) == (None, "too-costly")


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        ('goals.g = "errors == 0"', "did-not-end"),
        ('goals.g = "findings(data-race) == 0"\nsolution.set.global = 1', "did-not-end"),
        ('goals.g = "stopped == 1"', None),
    ],
)
def test_a_goal_about_errors_is_not_met_by_a_run_that_was_cut_short(tmp_path, keys, kind):
    (tmp_path / "lesson.toml").write_text(
        f'title = "L"\n[[step]]\ntitle = "S"\nask = "?"\n{keys}\n[step.launch]\nprogram = "k.cl"\n'
        "global = 8\nmax_steps = 5000\nbuffers.o = { count = 8, fill = 0 }"
    )
    kernel = "kernel void k(global int *o) { %s }"
    (tmp_path / "k.cl").write_text(kernel % "o[0] = get_global_id(0); o[8] = 1;")
    (tmp_path / "endless.cl").write_text(kernel % "for (;;) o[get_global_id(0)]++;")
    result = marker_for(tmp_path / "lesson.toml", MarkOptions()).mark(tmp_path / "endless.cl")
    assert (result.objection and kind_of(result.objection)) == kind
