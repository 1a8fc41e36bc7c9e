"""Makes random kernels that index buffers as real ones do, and in some ways that none should."""

import random

import numpy as np

from tests.capture.access.support import Launch

ELEMENTS = 1 << 13
IDS = (
    "get_global_id(0)",
    "get_global_id(0)",
    "get_global_id(1)",
    "get_group_id(0) * get_local_size(0) + get_local_id(0)",
    "get_local_id(0)",
    "get_group_id(0)",
)
SIZES = ("n", "m", "s.low", "s.more[1]", "3", "8", "(int)get_global_size(0)")
LINEAR = (
    "{v} + {u}",
    "{v} * {u} + {w}",
    "{v} * 2 + 1",
    "{u} * 9 - {v}",
    "mad24((int){v}, {u}, (int){w})",
)
AWKWARD = (
    *("{v} / ({u} + 1)", "{v} % ({u} + 1)", "{v} >> 1", "({v} - {u}) >> 2", "{v} & 7", "{v} & ~3"),
    *("{v} << 2 | 1", "{v} ^ 5", "{v} | {w}", "{v} * {w}", "({v} - 5) / 3", "({v} - {u}) % 4"),
    *(
        "min((int){v}, {u})",
        "max((int){v} - 4, 0)",
        "clamp((int){v} - 2, 0, {u})",
        "abs((int){v} - 6)",
    ),
    *("(uchar)({v} + 250)", "(char)({v} * 9)", "(short)({v} - 3)", "(uint)({v} - 2) / 0x1000000"),
    *("(int)({v} + 0x7ffffffau) - 0x7ffffff0", "(uint){v} * 0x80000001u % 64", "1 << ({v} & 3)"),
    *("({v} > {u} ? {v} : {w} + 9)", "(n > m ? {v} : {w})", "table[{v} & 63]", "~{v} + 90"),
    *("(int)(((long){v} << 32) >> 31)", "(int)((float){v} * 0.5f)", "same({v}, {u})"),
)
PLAIN_TESTS = ("{v} < {u}", "{v} >= {u}", "{v} + {w} <= {u}", "{v} == 0", "n > m", "{v} != 0")
AWKWARD_TESTS = (
    *("(uint)({v} - 2) < {u}", "{v} % 2", "{v} != {u}", "table[{v} & 63] > 9", "{v} == {w}"),
    *("(size_t){v} - 1 < {u}", "({v} < {u}) & ({w} > 1)", "(char)({v} * 20) < 0", "2 * {v} > {w}"),
)
PLAIN_LOOPS = (
    "for (int {k} = 0; {k} < {u}; {k}++)",
    "for ({t} {k} = {v}; {k} < {u} * 4; {k} += get_global_size(0))",
    "for (int {k} = {u}; {k} >= 0; {k} -= 2)",
    "for (int {k} = 0; {k} != {u}; {k}++)",
)
AWKWARD_LOOPS = (
    "for (int {k} = {v} & 7; {k} > 0; {k} >>= 1)",
    "for (int {k} = 0; {k} <= ({v} & 3); {k}++)",
    "for (uchar {k} = 250; {k} != 3; {k}++)",
    "for (int {k} = {v} & 15; {k} < min((int)({v} & 15) + 3, {u}); {k}++)",
    "for (int {k} = 0; {k} < 5; {k}++, p += {u})",
    "for (int {k} = 0; {k} < 4; {k}++, x += 2)",
    "for (int {k} = 0; {k} < table[1] % 4; {k}++, swap(&p, &q))",
)
PLAIN_ACCESSES = ("{p}[{i}] = 1;", "sum += {p}[{i}];", "{p}[{i}] += 2;", "put({p} + {u}, {i});")
AWKWARD_ACCESSES = (
    *("vstore3((int3)(1), {i}, {p});", "sum += vload4({i}, {p}).y;", "atomic_inc(&{p}[{i}]);"),
    *("((global char *){p})[{i}] = 1;", "((global Pair *){p})[{i}].more[1] = 1;", "p = q + {u};"),
    *("*(global int *)((ulong){p} + 4 * ({i})) = 1;", "((global Pair *){p})[{i}] = s;", "x = {i};"),
    *("({c} ? a : b)[{i} + 512] = 1;", "own[{v} & 1] = {w}; {p}[own[0]] = 1;", "if ({c}) return;"),
)
PRELUDE = """
typedef struct { int low; short tag; int more[2]; } Pair;
void put(global int *to, int at) { to[at] = 1; }
int same(int v, int limit) { if (v > limit) return limit; return v; }
void swap(global int **p, global int **q) { global int *t = *p; *p = *q; *q = t; }
"""


class Generator:
    """With `plain`, indexes and guards are linear, so that an analysis can be exact."""

    def __init__(self, seed, plain):
        self.random, self.plain = random.Random(seed), plain
        self.variables = ["x", "y"]

    def filled(self, plain, awkward, **fields):
        pick = self.random.choice
        text = pick(plain if self.plain or self.random.random() < 0.4 else awkward)
        v, w = pick(self.variables[-2:]), pick(self.variables)
        return text.format(v=v, w=w, u=pick(SIZES), t=pick(("int", "uint", "size_t")), **fields)

    def condition(self):
        test = self.filled(PLAIN_TESTS, AWKWARD_TESTS)
        if self.random.random() < 0.3:
            joint = "&&" if self.plain else self.random.choice(("&&", "||"))
            return f"({test} {joint} {self.filled(PLAIN_TESTS, AWKWARD_TESTS)})"
        return f"({test})"

    def statement(self, depth):
        kind = self.random.choice(["access", "if", "loop"] if depth else ["access"])
        if kind == "access":
            index = self.random.choice([self.variables[-1], self.filled(LINEAR, AWKWARD)])
            fields = {"p": self.random.choice("pq"), "i": f"(int)({index})", "c": self.condition()}
            return self.filled(PLAIN_ACCESSES, AWKWARD_ACCESSES, **fields)
        if kind == "if":
            otherwise = f" else {self.block(depth - 1)}" if self.random.random() < 0.2 else ""
            return f"if {self.condition()} {self.block(depth - 1)}{otherwise}"
        head = self.filled(PLAIN_LOOPS, AWKWARD_LOOPS, k=f"k{depth}")
        self.variables.append(f"k{depth}")
        leave = f"if {self.condition()} {self.random.choice(('break', 'continue', 'return'))};"
        body = self.block(depth - 1, "" if self.plain or self.random.random() < 0.6 else leave)
        self.variables.pop()
        return f"{head} {body}"

    def block(self, depth, more=""):
        statements = [self.statement(depth) for _ in range(1 if self.plain else 2)] + [more]
        self.random.shuffle(statements)
        return "{\n" + "\n".join(statements) + "\n}"

    def kernel(self, name):
        x, y = self.random.sample(IDS, 2)
        return f"""kernel void {name}(global int *a, global int *b, global const int *table,
global int *out, int n, int m, Pair s) {{
{self.random.choice(("int", "uint", "long"))} x = {x};
int y = {y}, sum = 0, own[2] = {{1, 2}};
global int *p = a + 512, *q = b + 512 + m;
{self.block(2)}
if (sum == 12345) *out = 1;
}}
"""

    def launch(self):
        pick = self.random.choice
        local = pick([(4, 1), (8, 2), (1, 1)])
        whole = (pick([8, 16, 24, 21]), local[1] * pick([1, 2]))
        n, m, low, more = (np.int32(pick([0, 1, 2, 5, 8, 13])).tobytes() for _ in range(4))
        table = np.array([self.random.randrange(20) for _ in range(64)], np.int32)
        buffers = np.zeros(ELEMENTS, np.int32), np.zeros(ELEMENTS, np.int32), table, table[:1]
        return Launch(whole, local, pick([(0, 0), (3, 1)]), [*buffers, n, m, low + bytes(8) + more])
