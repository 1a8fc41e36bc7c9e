"""The ranges of single kernels, worked out by hand; and kernels made to wear the analysis out."""

import random
from contextlib import suppress

import numpy as np
import pytest

from lanescope.capture.access import evaluation
from lanescope.capture.access.kernel import kernel_accesses
from lanescope.spirv.compilers import compile_program
from lanescope.spirv.reader import read_module
from lanescope.trace.errors import InputError
from lanescope.trace.ranges import UNBOUNDED, Touch
from tests.capture.access.support import Launch, analysed, compared
from tests.capture.support import needs_compiler
from tests.sturdy.instructions import made_up

pytestmark = needs_compiler
PRELUDE = """
typedef struct { int cells[2]; global int *link; } Node;
typedef int row[4];
global int carried;
void put(int *p, int v) { p[1] = v; }
int get(global int *p) { return *p; }
global int *pick(global int *p, global int *q, int n) { return n ? p : q; }
"""
# For 16 work-items in groups of 4, with n = 10: what is read and written, as first:end in ints,
# or first:end:stride*rows. "!" must be touched as well, and "*" could be anywhere.
CASES = {
    "a[i] = b[n];": "a w 0:16!, b r 10:11!",
    "if (i < n) a[n + i] += 1;": "a rw 10:20!",
    "if (n < 3) a[i] = 1;": "",
    "if ((uint)(i - 2) < n) a[i] = 1;": "a w 2:12!",
    "for (int k = i; k < 10 * n; k += get_global_size(0)) a[k] = 1;": "a w 0:100!",
    "for (int k = 0; k < n; k++) a[k * 10 * n + i] = 1;": "a w 0:16:100*10!",
    "i = get_group_id(0) * get_local_size(0) + get_local_id(0); if (i < n) a[i] = 1;": "a w 0:10!",
    "if (!get_local_id(0)) a[get_group_id(0)] = 1;": "a w 0:4!",
    "a[(uchar)(i + 256)] = 1;": "a w 0:16!",
    "a[(uchar)(i + 250)] = 1;": "a w 0:256",
    "a[clamp(i - 1, 0, n)] = 1;": "a w 0:11",
    "a[b[i]] = 1;": "a w -2147483648:2147483648, b r 0:16!",
    "uint k = b[0]; if (k < n) a[k] = 1;": "a w 0:10, b r 0:1!",
    "put(a, get(b));": "a w 1:2!, b r 0:1!",
    "*pick(a, b, n) = 1;": "a w 0:1!",
    "*pick(a, b, i) = 1;": "a w *, b w *",
    "global int *r = ((global row *)a)[i]; r[1] = 1;": "a w 1:2:4*16!",
    "atomic_add(a, b[0]);": "a rw 0:1, a rw 0:1 atomic, b r 0:1!",
    "vstore2(vload2(i, b), n, a);": "a w 20:22!, b r 0:32!",
    "*(global int *)((ulong)a + 4) = 1;": "a w 1:2!",
    "((global Node *)a)[0] = ((global Node *)b)[1];": "a w 0:4!, b r 4:8!",
    "local int t[4]; event_t e = async_work_group_strided_copy(t, b, 4, n, 0); *a = t[0];": (
        "a w 0:1!, b r 0:1:10*4!"
    ),
    "*((global Node *)b)->link = 1;": "anywhere w *, b r 2:4!",
    "Node copy = s; copy.link[s.cells[1] + i] = 1;": "s w 7:23!",
    "a[0] = carried++;": "a w 0:1!, variable rw 0:1!",
}
NUMBERS = np.zeros(1024, np.int32)
ARGUMENTS = [NUMBERS, NUMBERS, np.int32(10).tobytes(), np.int32([0, 7, 8, 0]).tobytes()]
LAUNCH = Launch((16,), (4,), (0,), ARGUMENTS)


def kernel(body, name="k"):
    parameters = "global int *a, global int *b, int n, Node s"
    return f"kernel void {name}({parameters}) {{ int i = get_global_id(0); {body} }}\n"


def compiled(source, level="-O0"):
    return compile_program(PRELUDE + source, "k.cl", f"-w -cl-std=CL2.0 {level}")


def formatted(roots, found):
    for root, offset, size, stride, count, access, touch in zip(
        *list(found.columns().values())[1:], strict=True
    ):
        name = "abns"[roots[root].value[0]] if roots[root].op == "pointer" else roots[root].op
        place = "*" if size >= UNBOUNDED else f"{offset // 4}:{(offset + size) // 4}"
        place += f":{stride // 4}*{count}" if count > 1 else ""
        marks = {Touch.MAY: "", Touch.MAY | Touch.MUST: "!", Touch.MUST | Touch.ATOMIC: " atomic"}
        yield f"{name} {['r', 'w', 'rw'][access - 1]} {place}{marks.get(touch, ' must')}"


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def module(request):
    return compiled("".join(kernel(body, f"k{n}") for n, body in enumerate(CASES)), request.param)


@pytest.mark.parametrize(("number", "body"), list(enumerate(CASES)))
def test_each_way_of_using_a_pointer(module, number, body):
    assert ", ".join(sorted(formatted(*analysed(module, f"k{number}", [LAUNCH])))) == CASES[body]


def test_launches_evaluated_together_keep_their_own_ranges():
    module = compiled(kernel("if (i < n) a[n + i] = 1; else if (n) b[0] = 1;"))
    launches = [
        LAUNCH._replace(arguments=[*ARGUMENTS[:2], np.int32(n).tobytes(), ARGUMENTS[3]])
        for n in (0, 3, 16, 40, -5)
    ]
    results = compared(module, "k", launches).values()
    assert results and all((may == must).all() for may, must, _ in results)


@pytest.mark.parametrize(
    "source",
    [
        "void f0(global int *a) { a[0]++; }"
        + "".join(f"void f{n + 1}(global int *a) {{ f{n}(a); f{n}(a + 1); }}" for n in range(40))
        + kernel("f40(a);"),
        "int again(int n) { return n ? again(n - 1) : 0; }" + kernel("a[again(n)] = 1;"),
        kernel("if (n) goto in; while (i < 5) { i++; in: a[i] = 1; }"),
        kernel("".join(f"for (int k{n} = 0; k{n} < n; k{n}++)" for n in range(80)) + "a[i]++;"),
    ],
    ids=["a trillion calls", "recursion", "a jump into a loop", "deep loops"],
)
def test_the_walk_gives_up(source):
    module = compiled(source)
    assert kernel_accesses(module, module.entry_point("k")) is None


def test_long_chains_of_values_and_guards_are_bounded():
    body = "i = i * n % 7 + 1; if (i == 40) return;" * 400 + "a[i & 7] = 1;"
    results = compared(compiled(kernel(body)), "k", [LAUNCH]).values()
    assert 0 < sum(each.may.sum() for each in results) <= 8 * 4


def test_sites_past_the_budget_may_touch_their_whole_arguments(monkeypatch):
    monkeypatch.setattr(evaluation, "_MAX_STEPS", 15)
    module = compiled(kernel("a[0] = 1;" + "".join(f"b[i + {n}] = 1;" for n in range(20))))
    assert {"a w 0:1!", "b w *"} <= {*formatted(*analysed(module, "k", [LAUNCH]))}


@pytest.mark.parametrize("seed", range(4))
def test_a_strangers_instruction_is_followed_or_given_up_on(seed):
    followed = 0
    for number in range(300):
        with suppress(InputError):
            module = read_module(made_up(random.Random(1000 * seed + number)), "made_up.spvasm")
            if kernel_accesses(module, module.entry_point("k")):
                followed += len(analysed(module, "k", [LAUNCH])[1]) > 0
    assert followed > 100
