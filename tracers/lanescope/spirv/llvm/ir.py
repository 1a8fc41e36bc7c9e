"""Reads LLVM's text, as far as clang 15 and later write it for CUDA and OpenCL C."""

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from lanescope.trace.errors import InputError

_MOST_MEMBERS = 1 << 16
_TOKEN = re.compile(r'[%@!#$c]?"[^"]*"|[%@!#$]?[-+\w.$]+|<\{|\}>|\S')
_FLOAT_BITS = {"half": 16, "float": 32, "double": 64}
_NUMBER = re.compile(r"-?\d.*|true|false")
_TYPE = re.compile(r"void|ptr|i\d+|half|b?float|double|opaque|target|%.*|<?\{|[\[<]")
_NOTHING = ("null", "zeroinitializer", "undef", "poison")
_DECLARE = re.compile(r"dbg[._]declare\((?:metadata )?ptr (%\S+), (?:metadata )?(!\d+)")
_VALUE = re.compile(
    r"dbg[._]value\((?!target)[^%!]*(%\S+), (?:metadata )?(!\d+), (?![^)]*fragment)"
)
_LOCATION = re.compile(r"!dbg (!\d+)")
CASTS = frozenset(
    {"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
    | {"ptrtoint", "inttoptr", "bitcast", "addrspacecast"}
)
_EXPRESSIONS = CASTS | {"getelementptr", "add", "sub", "mul", "and", "or", "xor", "shl", "icmp"}


class Type(NamedTuple):
    kind: str  # void, int, float, pointer, array, vector, struct, or opaque
    length: int = 0  # in bits, or in elements
    parts: tuple["Type", ...] = ()  # the element, the members, or a pointee that was inferred
    name: str = ""  # a struct's, a pointer's storage class, or an opaque type's with its numbers
    packed: bool = False

    @property
    def scalar(self) -> "Type":
        return self.parts[0] if self.kind == "vector" else self

    @property
    def is_bare(self) -> bool:
        """A pointer as LLVM has it, with no pointee."""
        return self.kind == "pointer" and not self.parts

    def walk(self) -> Iterator["Type"]:
        """It, and the types within. A few nested structs can hold billions."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def of(self, scalar: "Type") -> "Type":
        """A vector of the same length, or for a scalar, the other."""
        return self._replace(parts=(scalar,)) if self.kind == "vector" else scalar

    @property
    def alignment(self) -> int:
        if self.kind in ("array", "struct"):
            return 1 if self.packed else max((each.alignment for each in self.parts), default=1)
        return self.size

    @property
    def size(self) -> int:
        if self.kind == "array":
            return self.length * self.parts[0].size
        if self.kind == "vector":
            return (1 << (self.length - 1).bit_length()) * self.parts[0].size
        if self.kind == "struct":
            end = self._layout()[1]
            return end + -end % self.alignment
        if self.kind in ("pointer", "opaque"):
            return 8
        return 1 << (max(self.length, 8) - 1).bit_length() - 3

    @property
    def offsets(self) -> list[int]:
        """Of a struct's members."""
        return self._layout()[0]

    def _layout(self) -> tuple[list[int], int]:
        """The members' offsets, and where the last ends."""
        found, end = [], 0
        for member in self.parts:
            found.append(end if self.packed else end + -end % member.alignment)
            end = found[-1] + member.size
        return found, end

    def part(self, index: int) -> "Type":
        return self.parts[index if self.kind == "struct" else 0]

    def leaves(self, offset: int = 0, *path: int) -> Iterator[tuple[int, tuple[int, ...], "Type"]]:
        """Each scalar's offset, the indexes that lead to it, and its type."""
        if self.kind == "struct":
            for index, start in enumerate(self.offsets):
                yield from self.parts[index].leaves(offset + start, *path, index)
        elif self.kind == "array":
            for index in range(self.length):
                yield from self.parts[0].leaves(offset + index * self.parts[0].size, *path, index)
        else:
            yield offset, path, self


VOID, POINTER = Type("void"), Type("pointer")
BOOL, BYTE, SHORT, INT, LONG = (Type("int", bits) for bits in (1, 8, 16, 32, 64))
HALF = Type("float", 16)


class Value(NamedTuple):
    """A constant that has no name is its `bits`, or its `parts`, or an `expression`."""

    type: Type
    name: str = ""  # with its % or @
    bits: int = 0
    parts: tuple["Value", ...] = ()
    expression: "Instruction | None" = None
    is_undefined: bool = False


@dataclass(eq=False)
class Instruction:
    op: str
    result: str = ""
    type: Type = VOID  # of the result
    operands: list[Value] = field(default_factory=list)
    held: Type = VOID  # what an alloca holds, or a getelementptr counts in
    word: str = ""  # a comparison's predicate, a callee, or inline assembly's text
    labels: list[str] = field(default_factory=list)
    indexes: list[int] = field(default_factory=list)  # of an extractvalue or an insertvalue
    alignment: int = 0
    volatile: bool = False
    location: str = ""


class Parameter(NamedTuple):
    name: str
    type: Type
    by_value: Type | None


@dataclass(eq=False)
class Function:
    name: str
    result: Type
    parameters: list[Parameter]
    description: str  # its DISubprogram
    is_kernel: bool
    blocks: dict[str, list[Instruction]] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)  # each address's DILocalVariable
    values: dict[str, str] = field(default_factory=dict)  # the same, where it has no address
    is_optimised: bool = False

    @property
    def instructions(self) -> list[Instruction]:
        return [each for block in self.blocks.values() for each in block]


class Global(NamedTuple):
    name: str
    address_space: int
    is_constant: bool
    type: Type
    initial: Value | None  # None if it is defined elsewhere
    description: str


class Unit:
    """Functions and variables are read when they are asked for.

    `storages` has each address space's storage class, in a language whose pointers say theirs.
    """

    def __init__(self, text: str, storages: Sequence[str] = ()) -> None:
        self.storages = storages
        self._is_optimised = "isOptimized: true" in text
        self.metadata: dict[str, str] = dict(re.findall(r"(?m)^(!\d+) = (.*)", text))
        self._structs = dict(re.findall(r'(?m)^(%"[^"]*"|%\S+) = type (.*)', text))
        self.variables = dict(re.findall(r'(?m)^(@"[^"]*"|@\S+) = (.*)', text))
        bodies = re.finditer(r'(?ms)^define [^@]*(@"[^"]*"|@[^(]+).*?^\}', text)
        self._bodies = {each[1]: each[0] for each in bodies}
        annotated = set(re.findall(r'!\{ptr (@\S+), !"kernel"', text))
        self.kernels = [
            name
            for name, body in self._bodies.items()
            if name in annotated or "_kernel " in body.partition("@")[0]
        ]
        self._types: dict[str, Type] = {}

    def struct(self, name: str) -> Type:
        if name not in self._types:
            made = _Line(self, self._structs[name]).type()
            if next(islice(made.walk(), _MOST_MEMBERS, None), None):
                raise InputError(f"{name[1:]} has over {_MOST_MEMBERS:,} members, with theirs")
            # Not every clang has a half type for this target, so the header keeps its bits.
            self._types[name] = made._replace(
                name=name, parts=(HALF,) if name == "%struct.__half" else made.parts
            )
        return self._types[name]

    def variable(self, name: str) -> Global | None:
        text = self.variables.get(name)
        head = text and re.match(r"(.*?)\b(global|constant) ", text)
        if not text or not head:
            return None
        line, space = _Line(self, text[head.end() :]), re.search(r"addrspace\((\d)", head[1])
        held = line.type()
        initial = None if "external " in head[1] else line.value(held)
        number = int(space[1]) if space else 0
        return Global(name, number, head[2] == "constant", held, initial, _location(text))

    def has_body(self, name: str) -> bool:
        return name in self._bodies

    def calls(self, function: str, callee: str) -> bool:
        return f" {callee}(" in self._bodies[function]

    def attachments(self, function: str) -> dict[str, str]:
        """The text of its metadata, by name."""
        found = re.findall(r"!(\w+) (!\d+)", self._bodies[function].partition("\n")[0])
        return {name: self.metadata[reference] for name, reference in found}

    def description_of(self, function: str) -> str:
        return _location(self._bodies[function].partition("\n")[0])

    def function(self, name: str) -> Function:
        head, *lines = (
            self._bodies[name].replace("\n    i", " i").replace("\n  ]", " ]").split("\n")
        )
        line = _Line(self, head)
        result = line.type()
        line.skip_past("(")
        function = Function(name, result, line.parameters(), _location(head), name in self.kernels)
        function.is_optimised = self._is_optimised
        block: list[Instruction] = []
        for text in lines[:-1]:
            if declared := _DECLARE.search(text):
                function.variables[declared[1]] = declared[2]
            elif held := _VALUE.search(text):
                function.values[held[1]] = held[2]
            elif text.startswith(" ") and not text.lstrip().startswith("#"):
                block.append(_Line(self, text).statement())
                block[-1].location = _location(text)
            elif text and not text.startswith(" "):
                block = function.blocks["%" + text.partition(":")[0]] = []
        return function


def _location(text: str) -> str:
    return found[1] if (found := _LOCATION.search(text)) else ""


def unescaped(quoted: str) -> bytes:
    text = quoted[quoted.index('"') + 1 : -1].replace("\\\\", "\\5C")
    return re.sub(r"\\(..)", lambda found: chr(int(found[1], 16)), text).encode("latin-1")


def _bits(text: str, of: Type) -> int:
    if of.kind != "float":
        return int({"true": "1", "false": "0"}.get(text, text)) % (1 << of.length)
    if text.startswith(("0xH", "f0x")):
        return int(text[3:], 16)
    # A float in hexadecimal has the bits of a double.
    given = int(text, 16).to_bytes(8, "little") if text.startswith("0x") else b""
    number = struct.unpack("<d", given)[0] if given else float(text)
    code = {16: "<e", 32: "<f", 64: "<d"}[of.length]
    return int.from_bytes(struct.pack(code, number), "little")


class _Line:
    """Flags and attributes, of which each release adds some, are whatever is no type or value."""

    def __init__(self, unit: Unit, text: str) -> None:
        self.unit = unit
        self.tokens: list[str] = _TOKEN.findall(text)
        self.at = 0
        self.alignments: list[int] = []
        self.by_value: Type | None = None

    @property
    def next(self) -> str:
        return self.tokens[self.at] if self.at < len(self.tokens) else ""

    def take(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, token: str) -> bool:
        found = self.next == token
        self.at += found
        return found

    def skip_past(self, token: str) -> None:
        self.at = self.tokens.index(token, self.at) + 1

    def skip_attribute(self) -> None:
        word = self.take()
        if word == "align":
            self.alignments.append(int(self.take()))
        elif word == "byval":
            self.take()
            self.by_value = self.type()
            self.take()
        elif self.next == "(":
            depth = 0
            while depth := depth + {"(": 1, ")": -1}.get(self.take(), 0):
                pass

    def type(self) -> Type:
        while not _TYPE.fullmatch(self.next):
            self.skip_attribute()
        word = self.take()
        if word == "ptr":
            space = int(self.tokens[self.at + 2]) if self.next == "addrspace" else 0
            if self.next == "addrspace":
                self.skip_attribute()
            return self.pointer_into(space)
        if word == "target":  # such as target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)
            start = self.at
            self.skip_past(")")
            name, *rest = self.tokens[start + 1 : self.at]
            name = " ".join([name.strip('"').partition(".")[2], *filter(str.isdecimal, rest)])
            return Type("opaque", name=name)
        if word in ("[", "<"):
            count, element = int(self.take()), self.type()
            self.take()
            if word == "<":  # SPIR-V has no vector of one.
                return Type("vector", count, (element,)) if count > 1 else element
            return Type("array", count, (element,))
        if word in ("{", "<{"):
            members = []
            while not (self.accept("}") or self.accept("}>")):
                members.append(self.type())
                self.accept(",")
            return Type("struct", 0, tuple(members), packed=word == "<{")
        if word[0] == "%":
            return self.unit.struct(word)
        if word[0] == "i":
            return Type("int", int(word[1:]))
        return Type("float", _FLOAT_BITS[word]) if word in _FLOAT_BITS else VOID

    def pointer_into(self, space: int) -> Type:
        return POINTER._replace(name=self.unit.storages[space]) if self.unit.storages else POINTER

    def value(self, of: Type) -> Value:
        while True:
            word = self.next
            if word[0] in "%@":
                return Value(of, self.take())
            if word in _NOTHING:
                return Value(of, is_undefined=self.take() in ("undef", "poison"))
            if word == "splat":
                self.skip_past("(")
                (part,) = self.values(")")
                return Value(of, parts=(part,) * of.length) if of.kind == "vector" else part
            if _NUMBER.fullmatch(word):
                return Value(of, bits=_bits(self.take(), of))
            if word.startswith('c"'):
                return Value(of, parts=tuple(Value(BYTE, bits=n) for n in unescaped(self.take())))
            if word in ("[", "{", "<{", "<"):
                self.take()
                parts = tuple(self.values("]", "}", "}>", ">"))
                return parts[0] if word == "<" and len(parts) == 1 else Value(of, parts=parts)
            if word in _EXPRESSIONS:
                return self.expression(of)
            self.skip_attribute()

    def typed(self) -> Value:
        return self.value(self.type())

    def values(self, *ends: str) -> list[Value]:
        found = []
        while not any(map(self.accept, ends)):
            found.append(self.typed())
            self.accept(",")
        return found

    def expression(self, of: Type) -> Value:
        made = Instruction(self.take(), type=of)
        made.word = self.next
        while self.next != "(":
            self.skip_attribute() if self.next == "inrange" else self.take()
        self.take()
        if made.op in CASTS:
            made.operands = [self.typed()]
            self.type()
            self.take()
        else:
            if made.op == "getelementptr":
                made.held = self.type()
            made.operands = self.values(")")
        return made.operands[0] if made.op == "addrspacecast" else Value(of, expression=made)

    def parameters(self) -> list[Parameter]:
        found = []
        while not self.accept(")") and self.next != "...":
            self.by_value = None
            value = self.typed()
            found.append(Parameter(value.name, value.type, self.by_value))
            self.accept(",")
        return found

    def statement(self) -> Instruction:
        result = self.take() if self.tokens[1:2] == ["="] else ""
        self.accept("=")
        self.accept("tail")
        made = Instruction(self.take(), result, volatile="volatile" in self.tokens)
        try:
            self.read_operands(made)
        except (IndexError, KeyError, ValueError):
            made.op, made.operands = f"LLVM's {made.op}", []  # which the translator refuses
        if made.op != "call" and "align" in self.tokens:
            self.alignments = [int(self.tokens[self.tokens.index("align") + 1])]
        made.alignment = min(self.alignments, default=0)
        return made

    def labels(self) -> list[str]:
        return [self.tokens[at + 1] for at, each in enumerate(self.tokens) if each == "label"]

    def read_operands(self, made: Instruction) -> None:
        op = made.op
        if op == "alloca":
            made.type, made.held = self.pointer_into(0), self.type()
        elif op == "load":
            made.type, made.operands = self.type(), [self.typed()]
        elif op == "store":
            made.operands = [self.typed(), self.typed()]
        elif op == "getelementptr":
            made.held = self.type()
            while self.accept(",") and self.next[0] != "!":
                made.operands.append(self.typed())
            made.type = made.operands[0].type
        elif op in CASTS:
            made.operands, made.type = [self.typed()], self.type()
        elif op == "call":
            self.read_call(made)
        elif op == "phi":
            made.type = self.type()
            while self.accept("["):
                made.operands.append(self.value(made.type))
                made.labels.append(self.tokens[self.at + 1])
                self.skip_past("]")
                self.accept(",")
        elif op in ("br", "switch"):
            made.labels = self.labels()
            for _ in range(len(made.labels) if op == "switch" else len(made.labels) - 1):
                made.operands.append(self.typed())
                self.skip_past("label")
                self.at += 2 if self.tokens[self.at + 1 :][:1] == ["["] else 1
        elif op == "ret":
            made.operands = [] if self.next == "void" else [self.typed()]
        elif op in ("extractvalue", "insertvalue"):
            made.operands = [self.typed() for _ in range(1 + (op == "insertvalue"))]
            made.type = made.operands[0].type
            while self.accept(",") and self.next.isdecimal():
                made.indexes.append(int(self.take()))
                made.type = made.type.part(made.indexes[-1]) if op[0] == "e" else made.type
        elif op in ("extractelement", "insertelement", "shufflevector"):
            made.operands = [self.typed() for _ in range(2 if op[0] == "e" else 3)]
            first, last = made.operands[0].type, made.operands[-1].type
            made.type = {"e": first.scalar, "i": first, "s": last.of(first.scalar)}[op[0]]
        elif op in ("select", "fneg", "freeze"):
            made.operands = [self.typed() for _ in range(3 if op == "select" else 1)]
            made.type = made.operands[-1].type
        elif op != "unreachable":
            while not _TYPE.fullmatch(self.next):  # The last flag is a comparison's predicate.
                made.word = self.take()
            given = self.type()
            made.operands = [self.value(given), self.value(given)]
            made.type = given.of(BOOL) if op in ("icmp", "fcmp") else given

    def read_call(self, made: Instruction) -> None:
        made.type = self.type()
        while self.next[0] not in '%@"':
            self.take()
        made.word = self.take()
        if made.word[0] == '"':
            made.op, made.word = "asm", unescaped(made.word).decode("latin-1")
        elif not made.word.startswith(("@llvm.dbg", "@llvm.experimental.noalias")):
            self.skip_past("(")
            made.operands = self.values(")")
