"""clang makes a `return` a jump to the kernel's end, where its lanes would wait for the rest.

On the GPU they exit, which a warp function's mask may rely on. So each gets an end of its own.
"""

import re
from dataclasses import replace

from lanescope.spirv.llvm.debug import DebugInfo
from lanescope.spirv.llvm.ir import Function, Instruction

_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:.*\\\r?\n)*.*)", re.MULTILINE)
_CLEANUP = re.compile(r"%cleanup\d*")  # a block that runs a scope's destructors
_DESTINATION = "%cleanup.dest.slot"  # which says where the lanes go after those


def exit_at_once(kernels: list[Function], debug: DebugInfo, source: str) -> None:
    lines, leaving = source.encode(errors="replace").split(b"\n"), _words_that_leave(source)

    def may_leave(location: str) -> bool:
        line, column = (int(debug.node(location).get(key, 1)) - 1 for key in ("line", "column"))
        word = re.match(rb"\w*", b"".join(lines[line : line + 1])[column:])
        return word is not None and word[0].decode() in leaving

    for kernel in kernels:
        ends = {
            label: _own_end(kernel, label)
            for label, (*_, last) in kernel.blocks.items()
            if last.op == "br" and not last.operands and may_leave(last.location)
        }
        for label, end in ends.items():
            kernel.blocks[label][-1:] = end or kernel.blocks[label][-1:]


def _words_that_leave(source: str) -> set[str]:
    """With the macros that hold one: all their code has the place of their name."""
    words = {"return", "goto"}
    for name, body in _MACRO.findall(source):
        if words.intersection(re.findall(r"\w+", body)):
            words.add(name)
    return words


def _own_end(kernel: Function, label: str) -> list[Instruction] | None:
    """For a block's jump: copies of the destructors' calls, and a `ret`. None if more follows."""
    *before, jump = kernel.blocks[label]
    stores = (each.operands for each in before if each.op == "store")
    destination = next((value.bits for value, to in stores if to.name == _DESTINATION), None)
    target, passed = jump.labels[0], list[Instruction]()
    for _ in kernel.blocks:
        *body, last = kernel.blocks[target]
        if body and not _CLEANUP.fullmatch(target):
            break
        passed += body
        if last.op == "ret":
            return [*_copies(passed, label), Instruction("ret", location=jump.location)]
        if last.op == "switch" and destination is not None:
            cases = zip((each.bits for each in last.operands[1:]), last.labels[1:], strict=True)
            target = dict(cases).get(destination, last.labels[0])
        elif last.op == "br" and not last.operands and body:
            target = last.labels[0]
        else:
            break
    return None


def _copies(code: list[Instruction], label: str) -> list[Instruction]:
    names = {each.result: f"{each.result} {label}" for each in code if each.result}
    return [
        replace(
            each,
            result=names.get(each.result, ""),
            operands=[n._replace(name=names.get(n.name, n.name)) for n in each.operands],
        )
        for each in code
    ]
