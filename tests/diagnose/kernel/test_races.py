"""Data races, against a check of every pair of accesses, and case by case."""

import itertools
import random
from dataclasses import replace

import pytest

from lanescope.diagnose.kernel.findings import kernel_findings
from tests.replay.kernels import SCHEDULES, SMALL_DEVICE, line_of, run, zeros

SCRIPTED = """\
#define ACCESS(space, op) (plan[0] == op && plan[1] == space)
kernel void scripted(global const int *plans, global const int *waits, global uchar *far, int n) {
    local int tile[4];
    local uchar *near = (local uchar *)tile;
    if (get_local_id(0) == 0) tile[0] = tile[1] = tile[2] = tile[3] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    for (int round = 0; round < n; round++) {
        global const int *plan = plans + 4 * (round * get_global_size(0) + get_global_id(0));
        int at = plan[2], value = plan[3];
        if (ACCESS(0, 1)) sum += far[at];
        if (ACCESS(0, 2)) far[at] = value;
        if (ACCESS(0, 3)) sum += *(global int *)(far + at);
        if (ACCESS(0, 4)) *(global int *)(far + at) = value;
        if (ACCESS(0, 5)) atomic_inc((global int *)(far + at));
        if (ACCESS(1, 1)) sum += near[at];
        if (ACCESS(1, 2)) near[at] = value;
        if (ACCESS(1, 3)) sum += *(local int *)(near + at);
        if (ACCESS(1, 4)) *(local int *)(near + at) = value;
        if (ACCESS(1, 5)) atomic_inc((local int *)(near + at));
        if (waits[round] == 1) barrier(CLK_LOCAL_MEM_FENCE);
        if (waits[round] == 2) barrier(CLK_GLOBAL_MEM_FENCE);
        if (waits[round] == 3) sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (waits[round] == 4) work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_sub_group);
    }
}"""
ITEMS, GROUP, WIDTH, ROUNDS = 16, 8, 4, 4
# For each of those waits: the spaces that it orders, and among how many work-items.
ORDERS = {0: ((), 1), 1: ((1,), GROUP), 2: ((0,), GROUP), 3: ((0, 1), WIDTH), 4: ((1,), WIDTH)}


def random_script(seed):
    draw, plans = random.Random(seed), {}
    for _ in range(draw.choice([3, 6, 12, 30])):
        op = draw.randint(1, 5)
        at = draw.randrange(6) if op < 3 else draw.choice([0, 4])
        who = draw.randrange(ROUNDS), draw.randrange(draw.choice([WIDTH, GROUP, ITEMS]))
        plans[who] = op, draw.randint(0, 1), at, draw.choice([0, 1, 256])
    return plans, [draw.randint(0, 4) for _ in range(ROUNDS)]


def racing_lines(plans, waits):
    """From the script alone, with no look at the record."""

    def bytes_of(op, _, at, value):
        return dict(enumerate(value.to_bytes(4, "little")[: 1 if op < 3 else 4], at))

    found = set()
    for ((r, i), a), ((s, j), b) in itertools.combinations(sorted(plans.items()), 2):
        space, ops = a[1], {a[0], b[0]}
        common = bytes_of(*a).keys() & bytes_of(*b).keys()
        if i == j or b[1] != space or not common or (space and i // GROUP != j // GROUP):
            continue
        same = ops <= {2, 4} and all(bytes_of(*a)[at] == bytes_of(*b)[at] for at in common)
        ordered = any(
            space in ORDERS[w][0] and i // ORDERS[w][1] == j // ORDERS[w][1] for w in waits[r:s]
        )
        if not (same or ordered or ops <= {1, 3} or ops == {5}):
            found.add(frozenset(line_of(SCRIPTED, f"ACCESS({space}, {op})") for op in ops))
    return found


@pytest.mark.parametrize(
    ("schedule", "seeds"), [("lockstep", range(50)), ("random", range(100, 110))]
)
def test_random_scripts_race_exactly_where_a_check_of_all_pairs_says(schedule, seeds):
    scripts = [random_script(seed) for seed in seeds]
    buffers, dispatches = zeros(16, "far"), []
    for number, (plans, waits) in enumerate(scripts):
        everyone = itertools.product(range(ROUNDS), range(ITEMS))
        buffers[f"plans{number}"] = {"values": [list(plans.get(who, [0] * 4)) for who in everyone]}
        buffers[f"waits{number}"] = {"values": waits}
        args = {"plans": f"plans{number}", "waits": f"waits{number}", "far": "far", "n": ROUNDS}
        dispatches.append({"args": args})
    options = {"device": SMALL_DEVICE, "schedule": schedule, "build_options": "-cl-std=CL2.0"}
    trace = run(SCRIPTED, ITEMS, GROUP, buffers=buffers, dispatch=dispatches, **options)
    clean = 0
    for script, dispatch in zip(scripts, trace.dispatches, strict=True):
        races = [
            f
            for f in kernel_findings(replace(trace, dispatches=[dispatch]))
            if f.kind == "data-race"
        ]
        assert {frozenset(race.lines) for race in races} == racing_lines(*script), script
        assert all(race.confidence == "proven" for race in races)
        clean += not races
    assert len(scripts) / 10 < clean < len(scripts) * 0.7


def races(body, size=16, local=8, **launch):
    source = f"""kernel void k(global int *a, global int *b, global int *flag) {{
        local int tile[16];
        int i = get_global_id(0), l = get_local_id(0);
        {body}
    }}"""
    buffers = zeros(64, "b", "flag") | {"a": {"count": 64, "series": [1, 1]}}
    trace = run(source, size, local, buffers=buffers, **launch)
    assert not trace.dispatches[0].faults
    return [each for each in kernel_findings(trace) if each.kind == "data-race"]


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_race_names_its_work_items_address_lines_and_step(schedule):
    (race,) = races("if (i == 3) a[5] = 9;\n if (i == 12) b[0] = a[5];", schedule=schedule)
    assert (race.severity, race.confidence, race.count) == ("error", "proven", 1)
    assert dict(zip(race.lines, race.work_items, strict=True)) == {4: (3, 0, 0), 5: (12, 0, 0)}
    assert (race.buffer, race.element, race.file) == ("a", 5, "kernel.cl")
    assert race.step > race.details["other_step"] > 0
    assert "different work-groups" in race.message


COPY_IN = "event_t e = async_work_group_copy(tile, a + i - l, 8, 0);"
COPY_OUT = "event_t f = async_work_group_copy(b + i - l, tile, 8, 0);"
WAIT_IN, WAIT_OUT = "wait_group_events(1, &e);", "wait_group_events(1, &f);"
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


@pytest.mark.parametrize("schedule", SCHEDULES[:2])
@pytest.mark.parametrize(
    ("body", "fix"),
    [
        (f"{COPY_IN} {WAIT_IN} a[i] = tile[7 - l];", None),
        (f"{COPY_IN} {WAIT_IN} {COPY_OUT} {WAIT_OUT}", None),
        (f"tile[l] = i; {BARRIER} {COPY_OUT} a[i] = tile[0]; {WAIT_OUT} b[i]++;", None),
        (f"{COPY_IN} tile[8 + l] = i; {BARRIER} b[i] = tile[15 - l]; {WAIT_IN}", None),
        (f"{COPY_IN} {BARRIER} if (l == 0) b[i] = tile[0]; {WAIT_IN}", "wait_group_events"),
        (f"{COPY_IN} {COPY_OUT} {WAIT_IN} {WAIT_OUT}", "wait_group_events"),
        (f"tile[l] = i; {COPY_OUT} {WAIT_OUT}", "before the copy"),
        (f"a[i] = 1; {BARRIER} {COPY_IN} {WAIT_IN}", "CLK_GLOBAL_MEM_FENCE"),
        (f"event_t e = async_work_group_copy(tile, a, 8, 0); {WAIT_IN} a[i] = 0;", "two launches"),
    ],
)
def test_async_copies(body, fix, schedule):
    found = races(body, schedule=schedule, device=SMALL_DEVICE)
    assert [fix in race.fix for race in found] == ([True] if fix else [])


LOCK = """for (bool done = false; !done;)
    if (atomic_cmpxchg(flag, 0, 1) == 0) {
        a[0] += i;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        %s;
        done = true;
    }"""
LAST_GROUP_SUMS = """b[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (l == 0) tile[0] = atomic_inc(flag);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (tile[0] == 1) { a[l] = b[l] + b[l + 8]; if (l == 0) *flag = 0; }"""
FLAG = """if (i == 0) { a[0] = 7; mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_xchg(flag, 1); }
    if (i == 8) { while (%s == 0) {} b[0] = a[0]; }"""


@pytest.mark.parametrize("schedule", ["lockstep", "random"])
@pytest.mark.parametrize(
    "body",
    [
        LOCK % "atomic_xchg(flag, 0)",
        LOCK % "*(volatile global int *)flag = 0",
        LAST_GROUP_SUMS,
        FLAG % "atomic_or(flag, 0)",
        FLAG % "*(volatile global int *)flag",
    ],
)
def test_code_that_synchronises_through_atomics_has_no_proven_race(body, schedule):
    found = races(body, schedule=schedule)
    assert {(race.severity, race.confidence) for race in found} == {("note", "likely")}


@pytest.mark.parametrize("schedule", ["lockstep", "random"])
@pytest.mark.parametrize(
    ("between", "severity"), [("", "error"), ("barrier(CLK_GLOBAL_MEM_FENCE);", "note")]
)
def test_one_work_item_signals_for_its_group_only_after_a_barrier(between, severity, schedule):
    body = f"b[i] = a[0]; {between}\n if (l == 0 && atomic_inc(flag) == 1) a[0] = 7;"
    found = races(body, schedule=schedule, device=SMALL_DEVICE)
    assert [race.severity for race in found] == [severity]


SPIN = """for (bool done = false; !done;)
    if (%s) {
        %s; a[0] += i; %s;
        done = true;
    }"""
FENCE, LOCAL_FENCE = "mem_fence(CLK_GLOBAL_MEM_FENCE)", "mem_fence(CLK_LOCAL_MEM_FENCE)"
TAKE, OPEN = "atomic_cmpxchg(flag, 0, 1) == 0", "atomic_xchg(flag, 0)"
EXPLICIT = "atomic_exchange_explicit((global atomic_int *)flag, %d, memory_order_%s, %s)"


def c11_lock(taking, opening, scope="memory_scope_device"):
    return SPIN % (EXPLICIT % (1, taking, scope) + " == 0", "", EXPLICIT % (0, opening, scope))


LOCKS = {
    "two fences": (SPIN % (TAKE, FENCE, f"{FENCE}; {OPEN}"), True),
    "acquire and release": (c11_lock("acquire", "release"), True),
    "a flag": (FLAG.replace("{} b[0]", f"{{}} {FENCE}; b[0]") % "atomic_or(flag, 0)", True),
    "no release fence": (SPIN % (TAKE, FENCE, OPEN), False),
    "a fence too late": (SPIN % (TAKE, FENCE, f"{OPEN}; {FENCE}"), False),
    "fences of the wrong space": (SPIN % (TAKE, LOCAL_FENCE, f"{LOCAL_FENCE}; {OPEN}"), False),
    "relaxed": (c11_lock("relaxed", "release"), False),
    "too narrow": (c11_lock("acquire", "release", "memory_scope_work_group"), False),
    "two locks": (
        (SPIN % (TAKE, FENCE, f"{FENCE}; {OPEN}")).replace("flag", "flag + i % 2"),
        False,
    ),
    "one that skips it": (
        SPIN % (f"i == 9 || {TAKE}", FENCE, f"{FENCE}; if (i != 9) {OPEN}"),
        False,
    ),
    "a counter": (f"a[i] = i; {FENCE}; if (atomic_inc(flag)) {{ {FENCE}; b[i] = a[0]; }}", False),
}


@pytest.mark.parametrize("schedule", ["lockstep", "random"])
@pytest.mark.parametrize("name", LOCKS)
def test_only_a_lock_with_its_fences_is_cleared(name, schedule):
    body, sound = LOCKS[name]
    assert (races(body, schedule=schedule, build_options="-cl-std=CL2.0") == []) == sound


@pytest.mark.parametrize("schedule", ["lockstep", "random"])
@pytest.mark.parametrize(
    ("body", "same_value"),
    [
        ("tile[0] = a[3];\n b[i] = tile[0];", True),
        ("b[63] = 7;\n b[i] = b[63];", True),
        ("if (l) b[63] = 0;\n b[i] = b[63];", False),
        ("tile[0] = l / 7;\n b[i] = tile[0];", False),
    ],
)
def test_a_race_in_which_all_store_one_value_says_so(body, same_value, schedule):
    found = races(body, schedule=schedule)
    assert {race.details["same_value"] for race in found} == {same_value}
    assert {"The result depends" in race.message for race in found} == {not same_value}


@pytest.mark.parametrize(
    "body",
    [
        "a[i] = i; atomic_inc(flag); if (l) b[i] = a[15 - i];",
        "b[atomic_inc(flag)] = i; a[0] = i;",
        "if (l == 0) flag[i] = 0; b[i] = atomic_inc(flag + i - l);",
        "atomic_inc(flag); if (i == 15) b[0] = *flag;",
        "volatile local int *t = tile; t[l] = i; b[i] = t[7 - l]; atomic_inc(flag);",
    ],
)
def test_an_atomic_that_orders_nothing_hides_no_race(body):
    assert [(race.severity, race.confidence) for race in races(body)] == [("error", "proven")]


@pytest.mark.parametrize(("fence", "count"), [("", 1), ("memoryBarrierBuffer();", 0)])
def test_a_shaders_barrier_orders_buffers_only_with_a_fence(fence, count):
    source = f"""#version 450
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer Data {{ int a[]; }};
        void main() {{
            uint l = gl_LocalInvocationIndex;
            a[l] = int(l);
            {fence} barrier();
            a[8 + l] = a[7 - l];
        }}"""
    options = {"program": "k.comp", "descriptors": {"0": "a"}, "dispatch": [{}]}
    found = kernel_findings(run(source, 8, 8, buffers=zeros(16, "a"), **options))
    assert ["memoryBarrierBuffer" in each.fix for each in found] == [True] * count


def test_a_race_that_rests_on_an_assumed_group_size_is_only_likely():
    source = """kernel void k(global int *a) {
        int i = get_global_id(0);
        a[i] = i;
        barrier(CLK_GLOBAL_MEM_FENCE);
        a[16 + i] = a[15 - i];
    }"""
    trace = run(source, 16, 8, buffers=zeros(32, "a"))
    (race,) = kernel_findings(replace(trace, shapes=trace.shapes.replace(local_x=[0])))
    assert race.confidence == "likely"
    assert "assumes work-groups of 8" in race.message
