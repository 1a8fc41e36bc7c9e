"""What a CUDA file's own host code says of a kernel's first launch.

That code is never run. A name has a value only if it is given one once, from constants, in the
launching function or outside all functions. Whatever else it leaves open is left to the trials.
"""

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lanescope.spirv.module import EntryPoint, bare_name

_MOST_NAMES = 100  # Each takes a pass over the code.
_NOT_CODE = re.compile(r"""//.*|/\*(?s:.*?)\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'""")
_BYTES = {"char": 1, "short": 2, "int": 4, "unsigned": 4, "float": 4, "double": 8, "long": 8}
_AS_PYTHON = (
    (r"\(\s*(float|double)\s*\)", "1.0*"),
    (r"(?<!sizeof)\(\s*(int|unsigned|unsigned int|long|size_t)\s*\)", ""),
    (r"\b(\d[\d.]*)[uUlLfF]+\b", r"\1"),
    (r"std::", ""),
    (r"\s+", " "),
)
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: int(a / b) if isinstance(a * b, int) else a / b,
    ast.LShift: lambda a, b: a << min(b, 64),
    ast.RShift: operator.rshift,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "dim3": lambda *sides: sides,
    "ceil": math.ceil,
    "ceilf": math.ceil,
    "float": float,
    "int": int,
    "min": min,
    "max": max,
}


@dataclass(frozen=True)
class HostLaunch:
    """Empty, or 0, where the code does not say."""

    groups: tuple[int, ...] = ()
    local: tuple[int, ...] = ()
    shared_bytes: int = 0
    numbers: dict[str, int | float] = field(default_factory=dict)  # by parameter
    buffer_bytes: dict[str, int] = field(default_factory=dict)  # likewise


def host_launch(source: str, entry: EntryPoint) -> HostLaunch:
    code, name = _NOT_CODE.sub(" ", source), re.escape(bare_name(entry.name))
    found = re.search(rf"\b{name}\s*(?:<[^;<>]*>\s*)?<<\s*<([^;]*?)>>\s*>\s*\(([^;]*)", code)
    if not found:
        return HostLaunch()
    scope = _Scope(code[: found.start()])
    groups, local, shared = (*map(scope.value, _arguments(found[1])), None, None)[:3]
    numbers, buffer_bytes = {}, {}
    for parameter, given in zip(entry.parameters, _arguments(found[2]), strict=False):
        if parameter.type.kind in ("int", "float"):
            if isinstance(number := scope.value(given), int | float):
                numbers[parameter.name] = int(number) if parameter.type.kind == "int" else number
        elif size := _sizes(scope.allocated(given)):
            buffer_bytes[parameter.name] = size[0]
    return HostLaunch(_sizes(groups), _sizes(local), sum(_sizes(shared)), numbers, buffer_bytes)


def _sizes(value: object) -> tuple[int, ...]:
    sides: list[Any] = list(value) if isinstance(value, tuple) else [value]
    while len(sides) > 1 and sides[-1] == 1:
        sides.pop()
    return tuple(sides) if all(isinstance(each, int) and each > 0 for each in sides) else ()


def _arguments(text: str) -> list[str]:
    """Up to the bracket that closes them, or the statement's end."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "([{") - (letter in ")]}")
        if depth < 0 or letter == ";":
            break
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [each.strip() for each in parts]


class _Scope:
    def __init__(self, before: str) -> None:
        kept, opened = list[str](), list[int]()
        for part in re.split(r"([{}])", before):
            if part == "{":
                opened.append(len(kept))
            kept.append(part)
            if part == "}" and opened:
                start = opened.pop()
                if not opened:  # Other functions are out of sight.
                    kept[start:] = [";"]
        self._code = "".join(kept)
        self._values: dict[str, object] = {}

    def value(self, text: str) -> object:
        """A number, a tuple for a `dim3`, or None."""
        text = re.sub(r"sizeof\s*\((.*?)\)", lambda of: str(_BYTES.get(of[1].split(" ")[-1])), text)
        for pattern, replacement in _AS_PYTHON:
            text = re.sub(pattern, replacement, text)
        try:
            found = self._evaluate(ast.parse(text.strip(), mode="eval").body)
        except (SyntaxError, TypeError, ValueError, ArithmeticError, RecursionError, MemoryError):
            return None  # The last two are the parser's words for nesting too deep.
        overflows = isinstance(found, int | float) and not abs(found) < 1 << 64
        return None if overflows else found

    def allocated(self, pointer: str) -> object:
        call = rf"\bcudaMalloc(?:Managed)?\s*\([^;,&]*&\s*{re.escape(pointer)}\s*,([^;]*)"
        sizes = re.findall(call, self._code)
        return self.value(_arguments(sizes[0])[0]) if len(sizes) == 1 else None

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return number
            case ast.Name(name):
                return self._named(name)
            case ast.Attribute(owner, "x" | "y" | "z" as axis):
                return (*self._evaluate(owner), 1, 1)["xyz".index(axis)]
            case ast.UnaryOp(ast.USub(), operand):
                return -self._evaluate(operand)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                operands = self._evaluate(left), self._evaluate(right)
                if all(isinstance(each, int | float) for each in operands):
                    return _OPERATORS[type(op)](*operands)
            case ast.Call(ast.Name(name), arguments) if name in _FUNCTIONS:
                return _FUNCTIONS[name](*map(self._evaluate, arguments))
        return None

    def _named(self, name: str) -> object:
        if name not in self._values and len(self._values) < _MOST_NAMES:
            self._values[name] = None  # while it is worked out, as it may name itself
            texts = self._given_to(name)
            self._values[name] = self.value(texts[0]) if len(texts) == 1 else None
        return self._values.get(name)

    def _given_to(self, name: str) -> list[str]:
        """An empty text stands for each change that cannot be followed."""
        code = self._code
        macros = re.findall(rf"#\s*define\s+{name}[ \t]+(.*)", code)
        assigned = re.findall(rf"(?<![\w.]){name}\s*=(?!=)(?=([^;]*))", code)
        built = re.findall(rf"(?:\bdim3\s|\bdim3\s[^;]*,)\s*{name}\s*[({{]([^;]*)", code)
        changed = (
            rf"(?:\+\+|--|[(,]\s*&|\bcin\b[^;]*>>)\s*{name}\b"
            rf"|\b{name}\s*(?:\+\+|--|(?:[-+*/%|&^]|<<|>>)=)|\b{name}\.[xyz]\s*(?:[-+*/]|<<|>>)?=(?!=)"
        )
        return [
            *macros,
            *(_arguments(each)[0] for each in assigned),
            *(f"dim3({', '.join(_arguments(each))})" for each in built),
            *("" for _ in re.findall(changed, code)),
        ]
