"""Assembles SPIR-V's text form, keeping the user's names and line numbers."""

import difflib
import re
import struct
from dataclasses import dataclass

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.literals import parse_number
from lanescope.trace.errors import InputError

_TOKEN = re.compile(r';[^\n]*|"(?:[^"\\]|\\.)*"|=|[^\s;"=]+|"|\n', re.DOTALL)
_OPCODE = re.compile(r"Op[A-Z]\w*")
_NUMBERED_ID = re.compile(r"%[1-9][0-9]{0,5}")
_VERSION = 0x00010600


@dataclass
class Assembly:
    binary: bytes
    names: dict[int, str]
    """Each id's name, without its %."""
    lines: list[int]
    """Each instruction's line in the text."""


def assemble(text: str, name: str) -> Assembly:
    """An id written as a number keeps that number."""
    statements = _statements(text, name)
    assembler = _Assembler({token for _, tokens in statements for token in tokens})
    words: list[int] = []
    for line, tokens in statements:
        try:
            words += assembler.instruction(tokens)
        except CannotRun as error:
            raise InputError(f"{name}:{line}: {error}") from None
    words[:0] = [grammar.MAGIC, _VERSION, 0, max(assembler.ids.values(), default=0) + 1, 0]
    return Assembly(
        struct.pack(f"<{len(words)}I", *words),
        {number: token[1:] for token, number in assembler.ids.items()},
        [line for line, _ in statements],
    )


def _statements(text: str, name: str) -> list[tuple[int, list[str]]]:
    """Splits the text before each `%result =` and each opcode that has no result."""
    tokens = []
    line = 1
    for token in _TOKEN.findall(text):
        if token == '"':
            raise InputError(f"{name}:{line}: this string has no closing quote")
        if token[0] not in ";\n":
            tokens.append((line, token))
        line += token.count("\n")
    statements: list[tuple[int, list[str]]] = []
    for at, (line, token) in enumerate(tokens):
        assigns = at + 1 < len(tokens) and tokens[at + 1][1] == "="
        if assigns or not statements or (_OPCODE.fullmatch(token) and tokens[at - 1][1] != "="):
            statements.append((line, []))
        statements[-1][1].append(token)
    return statements


def _look_up(table: str, word: str, what: str) -> tuple[int, str]:
    rows = grammar.by_name(table)
    if word not in rows:
        near = difflib.get_close_matches(word, rows, n=1)
        hint = f"; did you mean {near[0]}?" if near else ""
        raise CannotRun(f"{word[:60]!r} is not {what}{hint}")
    return rows[word]


class _Assembler:
    def __init__(self, tokens: set[str]) -> None:
        self.ids = {token: int(token[1:]) for token in tokens if _NUMBERED_ID.fullmatch(token)}
        self.numbered = set(self.ids.values())
        self.last_id = 0
        self.sets: dict[int, str] = {}
        self.number_types: dict[int, tuple[bool, int, bool]] = {}  # is float, bits, signed
        self.type_of: dict[int, int] = {}

    def id(self, token: str) -> int:
        if token not in self.ids:
            if len(token) < 2 or token[0] != "%":
                raise CannotRun(
                    f"expected an id such as %name, but found {token!r}; "
                    "a number needs an OpConstant of its own"
                )
            self.last_id += 1
            while self.last_id in self.numbered:
                self.last_id += 1
            self.ids[token] = self.last_id
        return self.ids[token]

    def instruction(self, tokens: list[str]) -> list[int]:
        result = None
        if tokens[1:2] == ["="]:
            if len(tokens) == 2:
                raise CannotRun(f"an instruction must follow '{tokens[0]} ='")
            result, tokens = tokens[0], tokens[2:]
        op, *operands = tokens
        opcode, signature = _look_up("core", op, "a SPIR-V instruction")
        pending = grammar.stacked(signature)
        if result is None and "result" in pending:
            raise CannotRun(f"{op} gives a result: write '%name = {op} ...'")
        if result is not None:
            if "result" not in pending:
                raise CannotRun(f"{op} gives no result to call {result}")
            operands.insert(int("type" in pending), result)
        words: list[int] = []
        for token in operands:
            if not pending:
                raise CannotRun(f"{op} has an operand too many: {token}")
            words += self.operand(grammar.next_kind(pending), token, words, pending)
        if grammar.lacks_operand(pending):
            wanted = {"id": "an id", "result": "a type", "int": "a number"}.get(pending[-1])
            raise CannotRun(f"{op} lacks an operand: {wanted or 'a ' + pending[-1]}")
        if len(words) >= 0xFFFF:
            raise CannotRun(f"{op} is longer than SPIR-V allows")
        if op == "OpExtInstImport":
            self.sets[words[0]] = operands[1][1:-1]
        elif op in ("OpTypeInt", "OpTypeFloat"):
            signed = op == "OpTypeInt" and bool(words[2])
            self.number_types[words[0]] = (op == "OpTypeFloat", words[1], signed)
        elif signature.startswith("type"):
            self.type_of[words[1]] = words[0]
        return [(len(words) + 1) << 16 | opcode, *words]

    def operand(self, kind: str, token: str, before: list[int], pending: list[str]) -> list[int]:
        """The words of one operand. Pushes the kinds of the operands that it calls for."""
        if kind in ("id", "type", "result"):
            return [self.id(token)]
        if kind == "int":
            return [parse_number(token, False, 32)]
        if kind == "string":
            if token[0] != '"':
                raise CannotRun(f"expected a string in quotes, but found {token}")
            text = re.sub(r"\\(.)", r"\1", token[1:-1], flags=re.DOTALL).encode()
            count = len(text) // 4 + 1
            return list(struct.unpack(f"<{count}I", text.ljust(4 * count, b"\0")))
        if kind in ("number", "case"):
            return self.number(
                token, before[0] if kind == "number" else self.type_of.get(before[0])
            )
        if kind == "extended":
            if before[-1] not in self.sets:
                raise CannotRun("OpExtInst needs the result of an OpExtInstImport")
            if token.isdecimal():
                return [parse_number(token, False, 32)]
            set_name = self.sets[before[-1]]
            number, signature = _look_up(set_name, token, f"an instruction of {set_name}")
            pending[:] = grammar.stacked(signature)
        elif kind == "opcode":
            number, signature = _look_up("core", f"Op{token}", "a SPIR-V instruction")
            pending[:] = grammar.stacked_without_result(signature)
        else:
            number = 0
            for word in token.split("|") if kind in grammar.MASKS else [token]:
                if word.isdecimal():
                    number |= parse_number(word, False, 32)
                else:
                    number |= _look_up(kind, word, f"a {kind}")[0]
            pending += reversed(grammar.parameters_of(kind, number))
        return [number]

    def number(self, token: str, type_id: int | None) -> list[int]:
        if type_id not in self.number_types:
            raise CannotRun(f"{token} needs an integer or float type that is declared above it")
        is_float, bits, signed = self.number_types[type_id]
        value = parse_number(token, is_float, bits)
        if signed and bits < 32 and value >> (bits - 1):
            value |= 0xFFFFFFFF >> bits << bits
        return [value & 0xFFFFFFFF, value >> 32] if bits > 32 else [value]
