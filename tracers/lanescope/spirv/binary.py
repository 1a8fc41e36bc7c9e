"""Decodes SPIR-V's binary form into instructions."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun, Instruction
from lanescope.trace.errors import InputError

HEADER_WORDS = 5
_BYTE_ORDERS = {grammar.MAGIC.to_bytes(4, "little"): "<", grammar.MAGIC.to_bytes(4, "big"): ">"}
_PLAIN_KINDS = {"id", "int", "number", "case", "opcode", "StorageClass", "GroupOperation"}


class Encoded(NamedTuple):
    instruction: Instruction
    words: Sequence[int]
    id_places: list[int]  # which of the words are ids


def is_binary(content: bytes) -> bool:
    return content[:4] in _BYTE_ORDERS


def decode(content: bytes, name: str) -> list[Instruction]:
    """Every instruction, in order. One that we do not know is named by its opcode."""
    return [instruction for instruction, _, _ in _decoded(content, name)]


def decode_with_words(content: bytes, name: str) -> list[Encoded]:
    return [Encoded(*each) for each in _decoded(content, name)]


def _decoded(content: bytes, name: str) -> Iterator[tuple[Instruction, Sequence[int], list[int]]]:
    if len(content) % 4 or len(content) < 4 * HEADER_WORDS:
        raise InputError(f"{name}: the SPIR-V binary is cut short")
    words = struct.unpack(f"{_BYTE_ORDERS[content[:4]]}{len(content) // 4}I", content)
    decoder = _Decoder(name)
    at = HEADER_WORDS
    while at < len(words):
        end = at + (words[at] >> 16)
        if end == at or end > len(words):
            raise InputError(f"{name}: the SPIR-V binary is damaged or cut short at word {at}")
        opcode = words[at] & 0xFFFF
        try:
            instruction = decoder.instruction(opcode, words[at + 1 : end])
        except CannotRun as error:
            op = grammar.name_of("core", opcode)
            raise InputError(f"{name}: {op} at word {at} has the wrong operands: {error}") from None
        yield instruction, words[at:end], decoder.id_places
        at = end


class _Decoder:
    """Raises CannotRun for words that do not fit the grammar."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.core = grammar.by_number("core")
        self.sets: dict[int, str] = {}  # the name of each extended set, by its id
        self.wide: set[int] = set()  # 64-bit types and their values: literals take two words.
        self.id_places: list[int] = []  # in the last instruction

    def instruction(self, opcode: int, words: Sequence[int]) -> Instruction:
        op, signature = self.core.get(opcode) or (f"Op#{opcode}", "int*")
        made, pending = Instruction(op), grammar.stacked(signature)
        at, self.id_places = 0, []
        while at < len(words):
            if pending and pending[-1] in ("id", "int"):  # Most are, and this spares two calls.
                made.operands.append(words[at])
                made.kinds.append(kind := pending.pop())
                at += 1
                if kind == "id":
                    self.id_places.append(at)
            else:
                at += self.operand(made, pending, words, at)
        # Compilers disagree about the operands of debug instructions, and nothing runs them.
        if grammar.lacks_operand(pending) and "Debug" not in made.op:
            raise CannotRun("an operand is missing")
        bits = made.operands[0] if op in ("OpTypeInt", "OpTypeFloat") else 0
        if bits > 64:
            raise InputError(f"{self.name}: a type of {bits} bits is not supported")
        if op == "OpExtInstImport":
            self.sets[made.result] = made.operands[0]
        elif bits > 32 or made.type in self.wide:
            self.wide.add(made.result)
        return made

    def operand(self, made: Instruction, pending: list[str], words: Sequence[int], at: int) -> int:
        """Adds the operand at `words[at]`, and gives the number of words that it takes."""
        if not pending and _has_fixed_operands(made):
            raise CannotRun("it has an operand too many")
        kind = grammar.next_kind(pending) if pending else "int"
        word = words[at]
        if kind in ("type", "result", "id"):
            self.id_places.append(at + 1)
        if kind in ("type", "result"):
            if not word:
                raise CannotRun("0 is not an id")
            setattr(made, kind, word)
            return 1
        if kind == "extended":  # The set, which came just before, becomes part of the name.
            if (set_name := self.sets.get(made.operands.pop())) is None:
                raise CannotRun("its set is not the result of an OpExtInstImport")
            made.kinds.pop()
            name, signature = grammar.by_number(set_name).get(word) or (str(word), "id*")
            made.op, pending[:] = f"{set_name}.{name}", grammar.stacked(signature)
            return 1

        value: int | str = word
        taken = 1
        if kind == "string":
            text = struct.pack(f"<{len(words) - at}I", *words[at:])
            if (length := text.find(0)) < 0:
                raise CannotRun("a string has no end")
            value, taken = text[:length].decode(errors="replace"), length // 4 + 1
        elif kind in ("number", "case"):
            if (made.type if kind == "number" else made.operands[0]) in self.wide:
                if at + 1 == len(words):
                    raise CannotRun("a 64-bit number is cut short")
                value, taken = word | words[at + 1] << 32, 2
        elif kind == "opcode":
            if not self.core.get(word, ("", ""))[1].startswith("type result"):
                raise CannotRun(f"opcode {word} gives no value")
            pending[:] = grammar.stacked_without_result(self.core[word][1])
        elif kind not in ("id", "int"):
            pending += reversed(grammar.parameters_of(kind, word))
        made.operands.append(value)
        made.kinds.append(kind)
        return taken


def _has_fixed_operands(made: Instruction) -> bool:
    """An enumerant that is newer than our grammar may call for more, and debug ones vary."""
    plain = _PLAIN_KINDS.issuperset(made.kinds)
    return plain and "Debug" not in made.op and not made.op.startswith("OpType")
