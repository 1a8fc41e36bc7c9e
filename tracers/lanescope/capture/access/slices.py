"""Whether a kernel's by-value arguments choose which part of a buffer it uses, as in `a[off + i]`.

This is a guess from the code's shape, to soften a finding. Nothing is proved by it.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

from lanescope.capture.access.kernel import module_of
from lanescope.capture.access.source import UPDATES, Definition, definition_of
from lanescope.trace.api_trace import Program
from lanescope.trace.errors import InputError

if TYPE_CHECKING:
    from lanescope.spirv.module import Instruction, Module

_LOOSER_THAN_SUMS = {",", "?", ":", "<", ">", "<=", ">=", "==", "!=", "&&", "||"}
_ENDS = {";", ",", ")", "]", "}", ""}
_OPENS = ("(", "[", "{")
_MOST_PASSES = 8
_MOST_STEPS = 500_000  # through the text: the work is quadratic in the length of a statement


@dataclass(frozen=True)
class Slicing:
    takes_values: bool = False  # which could choose its elements in a way that is not seen here
    pointers: frozenset[str] = frozenset()  # those whose every use is moved by such an argument


class _Value(IntEnum):
    """What a number rests on. A product is the greater of its factors."""

    FIXED = 0
    GIVEN = 1  # on arguments alone
    VARYING = 2  # on the work-item, or on a loop's turn
    MOVED = 3  # it varies, from a start that arguments give

    @property
    def slices(self) -> bool:
        return self in (_Value.GIVEN, _Value.MOVED)


def _sum(*terms: _Value) -> _Value:
    return _Value.MOVED if {_Value.GIVEN, _Value.VARYING} <= {*terms} else max(terms)


def kernel_slicing(program: Program, kernel: str) -> Slicing:
    """Reads the text or the SPIR-V that the trace holds, and compiles nothing."""
    try:
        if definition := definition_of(program.source, program.options, kernel):
            return _Text(definition).slicing()
        module = module_of(program.spirv)
        if module and any(entry.name == kernel for entry in module.entry_points):
            return _Code(module, kernel).slicing()
    except InputError:  # `kernel_parameters` has noted it
        pass
    except RecursionError:  # too deeply nested, or too long
        pass
    return Slicing()


class _Text:
    """Follows assignments without regard to their order, and does not enter other functions."""

    def __init__(self, definition: Definition) -> None:
        self.tokens, self.partner = definition.text.tokens, definition.text.partner
        self.body, self.steps_left = definition.body, _MOST_STEPS
        self.values: dict[str, _Value] = defaultdict(lambda: _Value.FIXED)
        self.pointers, self.takes_values = set[str](), False
        for words in definition.declarations:
            if "[" in words or "*" in words:
                self.pointers.add(words[words.index("[") - 1 if "[" in words else -1])
            else:
                self.values[words[-1]], self.takes_values = _Value.GIVEN, True

    def slicing(self) -> Slicing:
        for _ in range(_MOST_PASSES):
            before = dict(self.values)
            self._assign()
            if before == self.values:
                break
        uses: dict[str, list[bool]] = defaultdict(list)
        for at in self.body:
            if self.tokens[at] in self.pointers and self.tokens[at + 1] not in {"=", *UPDATES}:
                uses[self.tokens[at]].append(self._place(at).slices)
        return Slicing(self.takes_values, frozenset(name for name in uses if all(uses[name])))

    def _assign(self) -> None:
        tokens, values, depth = self.tokens, self.values, 0
        for at in self.body[1:]:
            name, sign = tokens[at], tokens[at + 1]
            depth += (name in _OPENS) - (name in (")", "]", "}"))
            if not name.isidentifier():
                continue
            if sign == "=":
                new = self._expression(at + 2, self._end(at + 2))
            elif sign in ("+=", "-=") and not depth:
                new = _sum(values[name], self._expression(at + 2, self._end(at + 2)))
            elif sign in UPDATES or tokens[at - 1] in ("++", "--"):  # a loop's stride is no start
                new = _sum(values[name], _Value.VARYING)
            else:
                continue
            values[name] = max(values[name], new)

    def _place(self, at: int) -> _Value:
        """Where one mention of a pointer points."""
        if self.tokens[at + 1] == "[":
            index = self._expression(at + 2, self.partner[at + 1])
            return _sum(self.values[self.tokens[at]], index)
        end = self._end(at)
        place = self._expression(at, end)
        if self.tokens[end] == ")":
            opening = self.partner[end]
            if self.tokens[opening - 1].startswith("vstore"):
                opening = self._end(opening + 1)
            elif not self.tokens[opening - 1].startswith("vload"):
                return place
            return _sum(place, self._expression(opening + 1, self._end(opening + 1)))
        return place

    def _end(self, at: int) -> int:
        while self.tokens[at] not in _ENDS:
            at = self._past(at)
        return at

    def _past(self, at: int) -> int:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise RecursionError
        return (self.partner[at] if self.tokens[at] in _OPENS else at) + 1

    def _expression(self, at: int, end: int) -> _Value:
        sums = [[_Value.FIXED]]
        while at < end:
            if self.tokens[at] in _LOOSER_THAN_SUMS:
                sums.append([_Value.FIXED])
            elif self.tokens[at] in ("+", "-"):
                sums[-1].append(_Value.FIXED)
            else:
                sums[-1][-1] = max(sums[-1][-1], self._factor(at))
            at = self._past(at)
        return max(_sum(*terms) for terms in sums)

    def _factor(self, at: int) -> _Value:
        token = self.tokens[at]
        if token not in _OPENS:
            is_id = re.fullmatch(r"get_\w+_id", token)
            return _Value.VARYING if is_id else self.values.get(token, _Value.FIXED)
        end = self.partner[at]
        if self.tokens[at - 1] == "mad24":
            last = self._end(self._end(at + 1) + 1)
            return _sum(self._expression(at + 1, last), self._expression(last + 1, end))
        return self._expression(at + 1, end)


class _Code:
    """The same through SPIR-V, where a pointer's value is how far it has moved."""

    def __init__(self, module: "Module", kernel: str) -> None:
        self.module = module
        self.entry = {entry.name: entry for entry in module.entry_points}[kernel]
        self.values: dict[int, _Value] = defaultdict(lambda: _Value.FIXED)
        self.roots: dict[int, set[int]] = defaultdict(set)  # the parameters that it points into
        self.changing: set[int] = set()
        for variable in module.variables:
            if (module.built_in(variable.result) or "").endswith(("Id", "Index")):
                self.values[variable.result] = _Value.VARYING

    def slicing(self) -> Slicing:
        names, code = {}, self.module.code_of(self.entry)
        for each in self.entry.parameters:
            if each.type.kind == "pointer" and not each.by_value:
                names[each.id] = "" if each.name.isdigit() else each.name
                self.roots[each.id].add(each.id)
            else:
                self.values[each.id] = _Value.GIVEN
        self.changing = self._changing(code)
        self.values.update(dict.fromkeys(self.changing, _Value.VARYING))
        for _ in range(_MOST_PASSES):
            before = dict(self.values)
            for instruction in code:
                self._step(instruction)
            if before == self.values:
                break
        uses: dict[str, list[bool]] = defaultdict(list)
        for place in filter(None, map(self._place, code)):
            for root in self.roots[place[-1]]:
                uses[names[root]].append(_sum(*(self.values[part] for part in place)).slices)
        takes_values = len(names) < len(self.entry.parameters)
        return Slicing(takes_values, frozenset(name for name in uses if all(uses[name])))

    def _changing(self, code: list["Instruction"]) -> set[int]:
        """The numbers that take several values, as a loop's counter does."""
        stores = Counter(
            each.operands[0]
            for each in code
            if each.op == "OpStore" and self.module.type_of(each.operands[1]).kind != "pointer"
        )
        phis = {each.result for each in code if each.op == "OpPhi"}
        return phis | {to for to, count in stores.items() if count > 1 and self._is_variable(to)}

    def _place(self, each: "Instruction") -> list[int]:
        """The index, if any, and the pointer that it reads or writes through."""
        if each.op.startswith(("OpLoad", "OpStore", "OpAtomic", "OpCopyMemory")):
            return [] if self._is_variable(each.operands[0]) else each.operands[:1]
        return each.used[-2:] if each.op.startswith("OpenCL.std.v") else []

    def _is_variable(self, pointer: int) -> bool:
        made = self.module.definitions.get(pointer)  # A module that is not valid may have none.
        return made is not None and made.op == "OpVariable"

    def _step(self, each: "Instruction") -> None:
        op, used = each.op, each.used
        values = [_Value.FIXED, *(self.values[value] for value in used)]
        if op == "OpStore" and self._is_variable(used[0]):
            self._set(used[0], values[2], used[1:2])
        elif op == "OpLoad":
            self._set(each.result, values[1], used[:1] if self._is_variable(used[0]) else [])
        elif op == "OpFunctionCall":
            callee = self.module.functions[used[0]]
            for parameter, argument in zip(callee.parameters, used[1:], strict=False):
                self._set(parameter.result, self.values[argument], [argument])
            is_id = re.search(r"get_\w+_id|BuiltIn\w+Id", callee.imported)
            self._set(each.result, _Value.VARYING if is_id else max(values), [])
        elif op in ("OpIAdd", "OpISub", "OpPhi") or op.endswith("AccessChain"):
            self._set(each.result, _sum(*values), used)
        elif each.result:
            self._set(each.result, max(values), used if re.search("Cast|cast|Ptr", op) else [])

    def _set(self, target: int, value: _Value, sources: list[int]) -> None:
        if target in self.changing:
            value = _sum(value, _Value.VARYING)
        self.values[target] = max(self.values[target], value)
        self.roots[target].update(*(self.roots[source] for source in sources))
