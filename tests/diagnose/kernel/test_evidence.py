"""Kernel findings as data: their words in each dialect, their ids, and what a trace keeps."""

import re
from dataclasses import replace
from functools import cache

import msgspec
import pytest

from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.kernel.findings import kernel_findings
from lanescope.evidence import kernel, kernel_faults, kernel_races
from lanescope.evidence.problems import LaunchGuessed
from lanescope.trace.api_trace import Problem
from lanescope.trace.file import load_trace, save_trace
from lanescope.wording.dialects import CUDA, GLSL, LEVEL_ZERO, OPENCL
from tests.cuda import support as cuda
from tests.diagnose.kernel.test_advice import ADD, FLAG, TWO_ITEMS
from tests.diagnose.kernel.test_findings import BARRIER, FULL_BARRIER, HEAD, TRANSPOSE
from tests.replay.kernels import run, zeros
from tests.sim.images.support import traced
from tests.sim.images.test_shaders import STORAGE, STORAGE_LAUNCH

TILE = "local float t[64];"
COPY = "event_t e = async_work_group_copy(t, a, 64, 0);"
WAIT = "wait_group_events(1, &e);"
ONE_GROUP = {"size": 64}
TIGHT = {"size": 1024, "local": 32, "device": "classroom"}
NEIGHBOUR = TILE + "t[l] = i;\n %s\n b[i] = t[63 - l];"
NARROW = "\n#define SCOPE memory_scope_work_group\n"
NARROW_FLAG = NARROW + FLAG.replace("*)a", "*)b + 9").replace("g == 0", "i == 0")
CASES = [
    ("divergence", "if (i % 2) for (int k = 0; k < 9; k++) b[i] += a[k];", {}),
    ("uncoalesced", "b[i] = a[i * 2];", {"repeat": 2}),
    ("bank-conflict", TRANSPOSE % 32, {"size": [32, 32], "local": [32, 32]}),
    ("atomic-contention", "atomic_max((global int *)b + i / 999, i);", {}),
    ("redundant-store", "b[y] = n;", {}),
    ("redundant-store", f"local int t;\n t = n;\n {BARRIER} b[i] = t;", {}),
    ("unread-store", "b[i] = 1;\n b[i] = a[i];", {}),
    ("unread-store", TILE + "t[l] = i;", {}),
    ("barrier-too-strong", NEIGHBOUR % FULL_BARRIER, {}),
    ("low-parallelism", "for (int k = 0; k < 999; k++) b[k] = k;", {"size": 1, "local": 1}),
    ("low-occupancy", f"local float t[4097]; t[l] = i; {BARRIER} b[i] = t[31 - l];", TIGHT),
    ("low-occupancy", "b[i] = a[i];", TIGHT | {"registers": 200}),
    ("low-occupancy", "b[i] = a[i];", {"size": 1024, "local": 1}),
    ("out-of-bounds", "b[i + 4090] = 1;", {}),
    ("out-of-bounds", "b[i] = a[i - 1];", {}),
    ("out-of-bounds", "int t[2][2] = {0}; b[i] = t[0][i + 2];", {}),
    ("out-of-bounds", "b[i] = *(global int *)(size_t)(4 * i);", {}),
    ("misaligned", "b[i] = *(global float *)((global char *)a + 1);", {}),
    ("access-violation", "a[i] = 1;", {}),
    ("uninitialised-read", TILE + "b[i] = t[l];", {}),
    ("uninitialised-read", "int x; if (i) x = 1; b[i] = x;", {}),
    ("uninitialised-read", "int x; while (n) x += n; b[i] = x;", {"max_steps": 99}),
    ("barrier-divergence", f"if (l < 60) {BARRIER}", {}),
    ("barrier-divergence", "if (l < 3) sub_group_barrier(CLK_LOCAL_MEM_FENCE);", {}),
    ("barrier-divergence", TILE + COPY + "wait_group_events(l & 1, &e);", {}),
    ("deadlock", "while (atomic_or((global int *)b, 0) == 0) {}", {}),
    ("event-misuse", TILE + COPY, {}),
    ("event-misuse", "event_t e = 0;" + WAIT, {}),
    ("data-race", "if (i == 0) b[0] = 1;\n if (i == 99) b[0] = 2;", {}),
    ("data-race", "b[0] = i;", ONE_GROUP),
    ("data-race", "b[0] = i;", {"schedule": "by-group"}),
    ("data-race", "b[0]++;", ONE_GROUP),
    ("data-race", "b[i] += b[i + 1] + i;", {}),
    ("data-race", "b[0] = 7;\n b[i + 1] = b[0];", {}),
    ("data-race", "for (int s = 32; s; s /= 2) if (l < s) b[l] += b[l + s] + 1;", ONE_GROUP),
    ("data-race", NEIGHBOUR % "", {}),
    ("data-race", NEIGHBOUR % "barrier(CLK_GLOBAL_MEM_FENCE);", {}),
    ("data-race", NEIGHBOUR % "sub_group_barrier(CLK_LOCAL_MEM_FENCE);", {}),
    (
        "data-race",
        NEIGHBOUR % "work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_sub_group);",
        {},
    ),
    ("data-race", f"{TILE} {COPY}\n b[i] = t[l]; {WAIT}", {}),
    ("data-race", f"{TILE} t[l] = -1;\n {COPY} {WAIT}", {}),
    ("data-race", NEIGHBOUR % "if (atomic_inc((global int *)b + 999))", {}),
    ("data-race", NARROW + ADD % ("global", "b"), {}),
    ("data-race", NARROW_FLAG, TWO_ITEMS),
    (
        "data-race",
        "atomic_cmpxchg((global int *)b, ((global int *)b)[0], i + 1);",
        {"size": 4, "local": 1},
    ),
    ("undefined-result", "b[i] = n / i;", {}),
    ("undefined-result", "b[i] = (uchar)a[i + 99];", {}),
    ("uncoalesced", "b[y * 64 + i] = 1;", {"size": [64, 16], "local": [4, 16]}),
    ("redundant-store", "b[i / 32] = n;", {}),
]
FOREIGN = {
    OPENCL: r"thread|warp|\bblock|invocation|gl_|shared memory",
    LEVEL_ZERO: r"thread|warp|\bblock|invocation|gl_|shared memory",
    GLSL: r"work-item|work-group|local memory|CLK_|get_\w+\(|vload|wait_group|thread|warp",
    CUDA: r"work.?item|work.?group|subgroup|local memory|unit\b|CLK_|get_\w+\(|barrier\(|vload|gl_"
    r"|wait_group|invocation",
}


def simulated(body, size=256, local=64, head=HEAD, **launch):
    buffers = zeros(4096, "b") | {"a": {"count": 4096, "series": [0, 1], "access": "read"}}
    options = {"device": "h100", "build_options": "-cl-std=CL2.0", "args": {"n": 9}} | launch
    return run(f"{head}{body}\n}}", size, local, buffers=buffers, **options)


def of_kind(kind, trace):
    return next(each for each in kernel_findings(trace) if each.kind == kind)


@cache
def case(number):
    kind, body, launch = CASES[number]
    trace = simulated(body, **launch)
    return trace, of_kind(kind, trace)


def subclasses(family):
    return [kind for each in family.__subclasses__() for kind in (each, *subclasses(each))]


def every_finding():
    found = [case(number)[1] for number in range(len(CASES))]
    trace = simulated("b[i] = a[i];", **TIGHT, registers=200)
    guessed = [replace(trace.dispatches[0], registers_estimated=True)]
    trace = replace(trace, dispatches=guessed, shapes=trace.shapes.replace(local_x=[0]))
    return [*found, of_kind("low-occupancy", trace)]


@cache
def image_findings():
    """CUDA has none. The first launch counts as a guess."""
    unbound = STORAGE_LAUNCH.replace("'1[0]' = 'even', ", "")
    misused = STORAGE_LAUNCH.replace("size = 7,", "size = 8, format = 'rgba16',")
    traces = [traced(STORAGE, each) for each in (STORAGE_LAUNCH, unbound, misused)]
    traces[0].problems = [Problem.of(LaunchGuessed())]
    return [found for trace in traces for found in all_findings(trace)]


def test_the_cases_cover_every_record():
    only_cudas = cuda.run(
        "__global__ void k(int *out) { assert(0); threadIdx.x ? __syncwarp() : __syncwarp();\n"
        "int i = threadIdx.x; out[i] = 1; __syncwarp(1 << i % 32); out[i ^ 1] = 2; }"
    )
    found = every_finding() + image_findings() + cuda.errors_of(only_cudas)
    records = [part for each in found for part in (each.evidence, *each.caveats)]
    records += [each.cause for each in records if isinstance(each, kernel_faults.FaultEvidence)]
    families = (kernel.Evidence, kernel.Caveat)
    modules = {each.__name__ for each in (kernel, kernel_faults, kernel_races)}
    kinds = {
        kind for family in families for kind in subclasses(family) if kind.__module__ in modules
    }
    assert set(map(type, records)) == {kind for kind in kinds if not kind.__subclasses__()}
    races = [each for each in records if isinstance(each, kernel_races.DataRace)]
    assert {race.why for race in races} == set(kernel_races.WhyUnordered)


@pytest.mark.parametrize("dialect", FOREIGN, ids=lambda each: each.name)
def test_every_kind_is_worded_in_a_dialects_own_terms(dialect):
    for found in every_finding() + ([] if dialect is CUDA else image_findings()):
        words = found.words(dialect)
        assert all(words) and words.message.endswith(".") and words.fix.endswith(".")
        assert not re.search(FOREIGN[dialect] + r"|\ba (invocation|SM)", " ".join(words), re.I)


def test_a_race_in_cudas_words():
    race = of_kind("data-race", simulated(NEIGHBOUR % ""))
    assert race.dialect == OPENCL and "`barrier(CLK_LOCAL_MEM_FENCE)`" in race.fix
    assert race.words(CUDA) == (
        "Thread (63, 0, 0) writes t[63] on line 3, and thread (0, 0, 0) reads it on line 5. No "
        "barrier for shared memory lies between them. The result depends on which comes first; "
        "256 accesses to shared memory race in this way.",
        "Data race on t",
        "Put `__syncthreads()` after line 3 and before line 5 runs, outside any branch that only "
        "some threads take.",
    )


def test_a_shaders_finding_speaks_glsl():
    source = """#version 450
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer Data { int a[]; };
        void main() {
            if (gl_LocalInvocationIndex < 3) barrier();
            a[gl_LocalInvocationIndex] = 1;
        }"""
    options = {"program": "k.comp", "descriptors": {"0": "a"}, "dispatch": [{}]}
    found = of_kind("barrier-divergence", run(source, 8, 8, buffers=zeros(8, "a"), **options))
    assert found.message.startswith("Only 3 of a workgroup's 8 invocations reach this barrier")


def test_only_a_doubt_makes_a_finding_likely():
    found = {type(caveat): each for each in every_finding() for caveat in each.caveats}
    proven = [kind for kind, each in found.items() if each.confidence == "proven"]
    assert proven == [kernel.SeveralDispatches, kernel.CountedAtLeast]


def test_details_keep_the_keys_of_the_release():
    where = {"kernel", "lane", "allocation", "space", "offset_bytes"}
    keys = {
        "data-race": where | {"race", "same_value", "other_step"},
        "uncoalesced": where | {"sectors", "wasted_sectors", "stride_bytes"},
        "bank-conflict": where | {"conflicts", "stride_bytes"},
        "redundant-store": where | {"stores"},
        "unread-store": where | {"stores"},
        "misaligned": where,
        "divergence": {"kernel", "lane", "lost_share", "simt_efficiency"},
        "low-occupancy": {"kernel", "occupancy", "groups_per_unit", "limited_by"},
    }
    assert keys.keys() <= {found.kind for found in every_finding()}
    for found in every_finding():
        details = msgspec.json.decode(msgspec.json.encode(found.to_json()))["details"]
        assert details.keys() >= keys.get(found.kind, {"kernel"})


def test_a_trace_keeps_a_faults_evidence_and_can_do_without_it(tmp_path):
    cases = map(case, range(len(CASES)))
    faults = [each for each in cases if isinstance(each[1].evidence, kernel_faults.FaultEvidence)]
    assert faults
    for trace, found in faults:
        save_trace(trace, tmp_path / "t.lanescope")
        opened = load_trace(tmp_path / "t.lanescope")
        assert of_kind(found.kind, opened).evidence == found.evidence
        if found.kind == "undefined-result":  # which the first release did not know
            continue
        for fault in opened.dispatches[0].faults:
            fault.evidence = None  # as the first release saved it
        old = of_kind(found.kind, opened)
        if found.kind == "uninitialised-read":  # whose value that release did not follow
            assert old.confidence == "likely"
            old.caveats = found.caveats
        assert old.words() == found.words()


def test_an_id_follows_the_kind_the_kernel_and_the_text_of_the_lines():
    def race_id(body, **launch):
        return of_kind("data-race", simulated(body, **launch)).to_json()["id"]

    body = NEIGHBOUR % ""
    moved = "\n\n" + body.replace("\n", "\n\t\t")
    assert race_id(body) == race_id(moved, size=64, device="classroom", schedule="random")
    assert race_id(body) != race_id(body.replace("63 - l", "l ^ 1"))
    assert race_id(body) != race_id(body, head=HEAD.replace("void k", "void other"))
    first, second = kernel_findings(simulated("b[i * 16 + 999] = 1;"))
    assert first.lines == second.lines and first.id != second.id


def test_a_comment_that_names_an_atomics_result_does_not_use_it():
    (dispatch,) = simulated(NEIGHBOUR % "atomic_inc((global int *)b + 999);").dispatches
    (result,) = re.findall(r"(%\S+) = OpAtomicIIncrement", dispatch.listing)
    text = f"{dispatch.listing}\n; {result} is dropped\n"
    args = {"a": "a", "b": "b", "n": 9}
    trace = run(text, 256, 64, program="k.spvasm", buffers=zeros(4096, "a", "b"), args=args)
    race = of_kind("data-race", trace)
    assert (race.severity, race.confidence) == ("error", "proven")
