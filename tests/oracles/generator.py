"""Makes random kernels that have one right answer: no races, and no undefined behaviour."""

import random

VARIABLES = ("a", "b", "c", "d")
OPERATIONS = (
    *(f"({{}} {operator} {{}})" for operator in ("+", "-", "*", "^", "&", "|", "<<", ">>")),
    "({} / ({} | 1))",
    "({} % (1 + {} % 9))",
    "(uint)((int){} >> {})",
    "(uint)((char){} / (1 + (uchar){}))",
    "(uint)((ulong){} * {} >> 20)",
    "(uint)((int){} < (short){})",
    "min({}, {})",
    "rotate({}, {})",
    "((uint4)({}, 1, {}, 2) * 3).z",
)


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.functions = []

    def variable(self):
        return self.random.choice(VARIABLES)

    def value(self, depth=2):
        kind = self.random.random()
        if depth == 0 or kind < 0.15:
            constant = f"{self.random.choice([0, 1, 3, 7, 200, 2**31, 2**32 - 1])}u"
            return self.random.choice([*VARIABLES, constant, "uniform"])
        if kind < 0.25:
            return self.random.choice(["own[{} % 4]", "in[{} % 64]"]).format(self.value(depth - 1))
        if kind < 0.33:
            return f"({self.condition()} ? {self.value(depth - 1)} : {self.value(depth - 1)})"
        return self.random.choice(OPERATIONS).format(self.value(depth - 1), self.value(depth - 1))

    def condition(self):
        test = f"{self.value(1)} % {self.random.randint(2, 5)} {self.random.choice(['==', '>'])} 0"
        if self.random.random() < 0.25:
            return f"{test} {self.random.choice(['&&', '||'])} {self.variable()} & 4"
        return test

    def block(self, depth, exits):
        count = self.random.randint(1, 3)
        return "{\n" + "".join(f"{self.statement(depth, exits)}\n" for _ in range(count)) + "}"

    def statement(self, depth, exits):
        """`exits` are the statements that may leave it."""
        kinds = ["assign", "store", "exit", "call"]
        kind = self.random.choice(kinds + ["if", "else", "for", "do", "switch"] * min(depth, 2))
        in_loop = [*exits, "break;", "continue;"]
        counter = f"i{depth}"
        if kind == "store":
            return f"own[{self.value(1)} % 4] ^= {self.value()};"
        if kind == "exit" and exits:
            return f"if ({self.condition()}) {self.random.choice(exits)}"
        if kind == "call" and self.functions:
            name = self.random.choice(self.functions)
            return (
                f"{self.variable()} += {name}({self.value(1)}, {self.value(1)}, own, in, uniform);"
            )
        if kind in ("if", "else"):
            otherwise = f" else {self.block(depth - 1, exits)}" if kind == "else" else ""
            return f"if ({self.condition()}) {self.block(depth - 1, exits)}{otherwise}"
        if kind == "for":
            head = f"uint {counter} = {self.value(1)} % 4; {counter}; {counter}--, a += {counter}"
            return f"for ({head}) {self.block(depth - 1, in_loop)}"
        if kind == "do":
            again = f"++{counter} < 3 && ({self.condition()})"
            loop = f"do {self.block(depth - 1, in_loop)} while ({again});"
            return f"{{ uint {counter} = 0; {loop} }}"
        if kind == "switch":
            cases = "".join(
                f"{label}: {self.block(depth - 1, exits)} {self.random.choice(['break;', ''])}\n"
                for label in ("case 0", "case 3", "default")
            )
            return f"switch ({self.value(1)} % 5) {{\n{cases}}}"
        return f"{self.variable()} {self.random.choice(['=', '+=', '^='])} {self.value()};"

    def function(self):
        name = f"helper{len(self.functions)}"
        body = self.block(1, ["return a;", "return b + c;"])
        self.functions.append(name)
        parameters = "uint a, uint b, uint *own, global const uint *in, uint uniform"
        return f"uint {name}({parameters}) {{\nuint c = 1, d = a;\n{body}\nreturn c ^ d;\n}}\n"

    def kernel(self):
        return f"""{self.function()}{self.function()}
kernel void generated(global const uint *in, global uint *out, local uint *shared) {{
uint id = get_global_id(0), lid = get_local_id(0), size = get_local_size(0);
uint a = in[id % 64], b = id, c = lid % 3, d = 5, uniform = get_group_id(0), own[4] = {{1, id}};
for (uint round = 0; round <= get_group_id(0) % 2; round++) {{
{self.block(2, [])}
shared[lid] = {self.value()};
barrier(CLK_LOCAL_MEM_FENCE);
{self.variable()} += shared[{self.value(1)} % size];
barrier(CLK_LOCAL_MEM_FENCE);
}}
{self.block(2, ["goto done;", "return;"])}
d++;
done: out[id] = a + 3 * b + 5 * c + 7 * d + own[0] + 2 * own[1] + 3 * own[2] + 4 * own[3];
}}
"""
