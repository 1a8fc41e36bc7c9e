"""Reads as much of PTX as probes need: functions, their basic blocks, and source lines.

Everything is known by its offset in the text, so that a rewriter only inserts.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_NAME = r"[A-Za-z_$%][\w$]*(?![\w$])"
_COMMENT_OR_TEXT = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"?', re.DOTALL)
_FUNCTION = re.compile(r"\.(entry|func)\b")
_HEADER = re.compile(
    rf"\s*(?:\.attribute\s*\((?:[^()]|\([^()]*\))*\)\s*)?(?:\([^()]*\)\s*)?(?P<name>{_NAME})"
    r"(?:\s*\((?P<parameters>[^()]*)\))?(?:\.pragma[\s,]*;|[^;{}()])*(?P<end>[;{])"
)
_STATEMENT = re.compile(
    rf"\s*(?:(?P<brace>[{{}}])|(?P<loc>\.loc\b[^\n]*)|(?P<label>{_NAME})\s*:(?!:)"
    r"|(?P<directive>\.[^;]*;|;)"
    rf"|(?P<instruction>(?P<guard>@\s*!?\s*{_NAME}\s+)?(?P<opcode>[a-z][\w.:]*)(?![\w.:])[^;]*;))"
)
_PLACE = r"\s+(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})\b"
_LOC = re.compile(rf"\.loc{_PLACE}(?:.*\binlined_at{_PLACE})?")
_FILE = re.compile(r'\.file\s+(\d{1,9})\s+"([^\n]*)"')
_JUMPS = ("bra", "brx", "ret", "exit", "trap")
# Lanes may leave in a call, and subgroups that were split meet again at a barrier.
_ENDS_BLOCK = (*_JUMPS, "call", "bar", "barrier")


class PtxError(ValueError):
    """A clause that says what cannot be read or probed."""


class Position(NamedTuple):
    file: int  # as `.file` numbers them
    line: int  # 0 for what the compiler made up
    column: int


Chain = tuple[Position, ...]
"""An instruction's position, and then those of the calls that it was inlined at."""


class Instruction(NamedTuple):
    at: int
    opcode: str  # with its modifiers, such as "ld.param.u64"
    is_guarded: bool
    chain: Chain

    @property
    def operation(self) -> str:
        return self.opcode.partition(".")[0]


Block = list[Instruction]


@dataclass
class Function:
    name: str
    is_kernel: bool
    name_end: int
    parameters: tuple[int, int] | None  # the span between its brackets, if it has any
    has_parameters: bool
    body: tuple[int, int] = (0, 0)  # and between its braces
    blocks: list[Block] = field(default_factory=list)
    calls: list[set[str]] = field(default_factory=list)  # the names in each

    @property
    def runs_off_its_end(self) -> bool:
        last = self.blocks[-1][-1] if self.blocks else None
        return last is None or last.is_guarded or last.operation not in _JUMPS


@dataclass
class Module:
    text: str
    version: tuple[int, int]
    address_bits: int
    header_end: int  # where declarations may begin
    files: dict[int, str]
    functions: dict[str, Function]  # those with a body
    declared: set[str]  # also those that the driver supplies

    def reached_from(self, kernel: str) -> list[Function]:
        """A kernel, and the functions that it may call: through a pointer, any."""
        if kernel not in self.functions or not self.functions[kernel].is_kernel:
            raise PtxError(f"the driver's PTX has no kernel called {kernel}")
        callable_ = {name for name, each in self.functions.items() if not each.is_kernel}
        names = [kernel]
        for name in names:
            for words in self.functions[name].calls:
                callees = words & callable_ if words & self.declared else callable_
                names += sorted(callees.difference(names))
        return [self.functions[name] for name in names]


def read_ptx(text: str) -> Module:
    code = _COMMENT_OR_TEXT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)
    header = re.match(
        r"\s*\.version\s+(\d{1,4})\.(\d{1,4})\s+\.target[^\n]*(?:\s+\.address_size\s+(\d\d))?", code
    )
    if not header:
        raise PtxError("the driver's binary is not PTX")
    files = {int(each[1]): each[2] for each in _FILE.finditer(text) if code[each.start()] == "."}
    version, bits = (int(header[1]), int(header[2])), int(header[3] or 32)
    module = Module(text, version, bits, header.end(), files, {}, set())
    at = header.end()
    while keyword := _FUNCTION.search(code, at):
        if not (head := _HEADER.match(code, keyword.end())):
            raise _unreadable(text, keyword.start())
        module.declared.add(name := head["name"])
        at = head.end()
        if head["end"] == "{":
            parameters = None if head["parameters"] is None else head.span("parameters")
            has_any = bool((head["parameters"] or "").strip())
            function = Function(name, keyword[1] == "entry", head.end("name"), parameters, has_any)
            statements = list(_statements(text, code, at))
            function.body, at = (at, statements[-1].start("brace")), statements[-1].end()
            _read_body(function, statements, text)
            module.functions[name] = function
    return module


def _statements(text: str, code: str, at: int) -> Iterator[re.Match[str]]:
    """From just inside a body to its closing brace."""
    depth = 1
    while depth:
        if not (statement := _STATEMENT.match(code, at)):
            raise _unreadable(text, len(code) - len(code[at:].lstrip()))
        depth += {"{": 1, "}": -1}.get(statement["brace"], 0)
        at = statement.end()
        yield statement


def _read_body(function: Function, statements: list[re.Match[str]], text: str) -> None:
    targets = {
        name
        for each in statements
        if (each["opcode"] or each["directive"] or "").startswith(("bra", ".branchtargets"))
        for name in re.findall(_NAME, each[0])
    }
    chains: dict[Position, Chain] = {}
    chain: Chain = ()
    has_ended, is_returning = True, False
    for statement in statements:
        if statement["loc"]:
            if not (loc := _LOC.match(statement["loc"])):
                raise _unreadable(text, statement.start("loc"))
            chain = _chain(loc, chains)
        elif statement["label"] in targets:
            has_ended, is_returning = True, False
        elif opcode := statement["opcode"]:
            at, is_guarded = statement.start("instruction"), bool(statement["guard"])
            instruction = Instruction(at, opcode, is_guarded, chain)
            # Nothing may come between a call and the loads of its results.
            if not (is_returning and opcode.startswith("ld.param")):
                if has_ended:
                    function.blocks.append([])
                has_ended = instruction.operation in _ENDS_BLOCK
                is_returning = instruction.operation == "call"
            function.blocks[-1].append(instruction)
            if instruction.operation == "call":
                function.calls.append(set(re.findall(_NAME, statement[0])))


def _chain(loc: re.Match[str], chains: dict[Position, Chain]) -> Chain:
    """`inlined_at` names only the innermost call, whose own `.loc` came earlier. After a line 0,
    the compiler may repeat a position without it."""
    own = Position(*map(int, loc.groups()[:3]))
    if loc[4]:
        call = Position(*map(int, loc.groups()[3:]))
        chains[own] = (own, *chains.get(call, (call,)))
    return chains.get(own, (own,))


def _unreadable(text: str, at: int) -> PtxError:
    if at >= len(text):
        return PtxError("the driver's PTX ends inside a function")
    line, words = text.count("\n", 0, at) + 1, text[at : at + 60].partition("\n")[0].strip()
    return PtxError(f"line {line} of the driver's PTX cannot be read: {words}")
