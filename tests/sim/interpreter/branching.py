"""Generated kernels with tangled control flow, and a slow reference that runs them lane by lane.

A statement is a tuple. A `mark` folds its line into the work-item's element of `out`. Two lanes run
a mark together exactly when they reach it in the same iteration of every loop around it.
"""

import random
from collections import Counter, defaultdict
from contextlib import suppress

WORD = (1 << 32) - 1


class Leave(Exception):
    """A `break`, a `continue` or a `return`."""


class Kernel:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.helper = self.function("void helper(global uint *out)", calls=False)
        self.body = self.function("kernel void k(global uint *out)", calls=True)
        self.source = "\n".join(self.lines)

    def function(self, head, calls):
        self.lines.append(head + " { uint i = get_global_id(0);")
        body = self.block(3 if calls else 1, in_loop=False, calls=calls)
        self.lines.append("}")
        return body

    def block(self, depth, in_loop, calls):
        return [self.statement(depth, in_loop, calls) for _ in range(self.random.randint(2, 3))]

    def statement(self, depth, in_loop, calls):
        kinds = ["mark"] * 2 + ["call"] * calls + ["break", "continue"] * in_loop
        kinds += ["if", "if", "for", "while", "do", "switch", "return"] * (depth > 0)
        kind, salt = self.random.choice(kinds), self.random.randrange(1, 1000)
        roll, line, write = f"((out[i] + i * {salt}u) >> 2)", len(self.lines) + 1, self.lines.append
        if kind == "mark":
            write(f"out[i] = out[i] * 31 + {line};")
            return kind, line, []
        if kind == "call":
            write("helper(out);")
            return kind, line, []
        if kind in ("break", "continue", "return"):
            write(f"if ({roll} % 5 == 0) {kind};")
            return kind, salt, []
        n = f"n{line}"
        parts = {
            "if": [f"if ({roll} % 2 == 0) {{", "} else {", "}"],
            "switch": [
                f"switch ({roll} % 3) {{ case 0:;",
                "break; case 1:;",
                "break; default:;",
                "}",
            ],
            "for": [f"for (int {n} = {roll} % 4; {n} > 0; {n}--) {{", "}"],
            "while": [f"int {n} = {roll} % 4; while ({n}-- > 0) {{", "}"],
            "do": [f"int {n} = {roll} % 4; do {{", f"}} while ({n}-- > 0);"],
        }[kind]
        inside = {"if": in_loop, "switch": False}.get(kind, True)
        blocks = []
        for part in parts[:-1]:
            write(part)
            blocks.append(self.block(depth - 1, inside, calls))
        write(parts[-1])
        return kind, salt, blocks

    def reference(self, items, width):
        """The final `out`, and how often each subgroup runs each mark's line under each mask."""
        out, together = [0] * items, defaultdict(int)

        def run(block, item, path):
            for kind, number, blocks in block:
                roll = ((out[item] + item * number) & WORD) >> 2
                if kind == "mark":
                    out[item] = (out[item] * 31 + number) & WORD
                    together[item // width, number, path] |= 1 << item % width
                elif kind == "call":
                    call(self.helper, item, (*path, number))
                elif kind in ("if", "switch"):
                    run(blocks[roll % len(blocks)], item, path)
                elif blocks:
                    loop(blocks[0], roll % 4 + (kind == "do"), item, path)
                elif roll % 5 == 0:
                    raise Leave(kind)

        def loop(block, trips, item, path):
            for trip in range(trips):
                try:
                    run(block, item, (*path, trip))
                except Leave as leave:
                    if str(leave) == "return":
                        raise
                    if str(leave) == "break":
                        return

        def call(block, item, path):
            with suppress(Leave):
                run(block, item, path)

        for item in range(items):
            call(self.body, item, ())
        return out, Counter(
            (subgroup, line, mask) for (subgroup, line, _), mask in together.items()
        )
