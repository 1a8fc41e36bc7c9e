"""Takes out of a preprocessed file the host code, whose headers we do not have.

Most of it goes at once. A function that may launch a template stays, for that is what instantiates
the template; whichever of its statements clang finds fault with is then cut down, and so is any
declaration that is not the device's. Lines keep their numbers throughout.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""R"([^(\s]*)\((?s:.*?)\)\1"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\.?\d[\w.']*|\w+"""
    r"|::|->|[-+*/%&|^=!]=|<=|(?<!>)>=|\S"
)
_CONFIGURATION = re.compile(r"(?<!operator)<<\s*<[^;{}]{3,2000}?>>\s*>(?=\s*\()")
_DEVICE = frozenset({"__global__", "__device__", "__shared__", "__constant__"})
_CLASSES = frozenset({"struct", "class", "union"})
_ATTRIBUTES = frozenset({"__attribute__", "__declspec", "alignas", "decltype", "noexcept"})
_ONLY_PARTS = "its lambdas"  # in place of a statement
_RAW = "auto &{1} = []() -> auto & {{ __shared__ __Raw<{0}{2}> {1}; return {1}.held; }}();"
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(eq=False)
class Piece:
    """A declaration, or a part of one: the tokens from `start` up to `end`."""

    start: int
    end: int
    instead: list[str] = field(default_factory=list)  # texts to try in its place, in turn
    parts: list["Piece"] = field(default_factory=list)
    name: str = ""  # a function's
    parameters: int = 0  # where a function's open
    body: int = 0  # where a function's opens, if it has one
    is_device: bool = False
    is_kernel: bool = False
    is_template: bool = False
    is_parameter: bool = False
    is_shared: bool = False  # a `__shared__` variable, which can do without its constructor
    launches: bool = False  # a statement that may launch a template
    replaced: str | None = None


class File:
    def __init__(self, text: str, *, keep_launches: bool) -> None:
        self._text = _CONFIGURATION.sub(_plain_configuration, text)
        self._spans = [each.span() for each in _TOKEN.finditer(self._text)]
        self._words = [self._text[start:end] for start, end in self._spans] + [""]
        self._closers = _closers(self._words)
        self.declarations = list(self._declarations(0, len(self._spans), in_template=False))
        self._shown: list[tuple[int, int, Piece]] = []
        self._take_out_functions(keep_launches)
        for each in self.declarations:
            if each.is_device and each.body:
                each.parts += self._shared_variables(each.body, each.end)

    def text(self) -> str:
        """As it now stands."""
        self._shown.clear()
        return self._render(0, len(self._text), self.declarations, 0)

    def pieces_at(self, offset: int) -> list[Piece]:
        """Those around an offset into the last `text`, the innermost first."""
        return [piece for start, end, piece in self._shown if start <= offset <= end]

    def names_in(self, piece: Piece) -> set[str]:
        """All that it may declare."""
        return {piece.name} if piece.name else set(self._words[piece.start : piece.end])

    def _render(self, start: int, end: int, pieces: list[Piece], offset: int) -> str:
        parts = []
        for piece in pieces:
            first, last = self._spans[piece.start][0], self._spans[piece.end - 1][1]
            if not start <= first <= last <= end:  # Unmatched brackets make pieces overlap.
                continue
            parts.append(self._text[start:first])
            offset += first - start
            if piece.replaced == _ONLY_PARTS:
                parts.append(self._render_only(first, last, piece.parts, offset))
            elif piece.replaced is None:
                parts.append(self._render(first, last, piece.parts, offset))
            else:
                parts.append(piece.replaced + "\n" * self._text.count("\n", first, last))
            self._shown.append((offset, offset + len(parts[-1]), piece))
            start, offset = last, offset + len(parts[-1])
        return "".join([*parts, self._text[start:end]])

    def _render_only(self, start: int, end: int, lambdas: list[Piece], offset: int) -> str:
        text = "{"
        for each in lambdas:
            first, last = self._spans[each.start][0], self._spans[each.end - 1][1]
            if not start <= first <= last <= end:
                continue
            text += "\n" * self._text.count("\n", start, first)
            text += self._render(first, last, [each], offset + len(text)) + ";"
            start = last
        return text + "}" + "\n" * self._text.count("\n", start, end)

    # Tokens

    def _after(self, at: int) -> int:
        """The token after this one, or after all that it opens."""
        return self._closers.get(at, at) + 1

    def _outermost(self, start: int, end: int) -> Iterator[int]:
        while start < end:
            yield start
            start = self._after(start)

    def _after_angles(self, at: int) -> int:
        """After the template's arguments or parameters that open here, if any do."""
        depth = 0
        for each in self._outermost(at, len(self._spans)):
            word = self._words[each]
            depth += (word == "<") - (word == ">")
            if word in (";", "{") or self._words[at] != "<":
                break
            if not depth:
                return each + 1
        return at

    def _source(self, start: int, end: int) -> str:
        text = self._text[self._spans[start][0] : self._spans[end - 1][1]] if start < end else ""
        return text.replace("\n", " ")

    # Declarations

    def _declarations(self, at: int, end: int, in_template: bool) -> Iterator[Piece]:
        words = self._words
        while at < end:
            if words[at] in (";", "}", ":", "public", "private", "protected"):
                at += 1
            elif scope := re.match(
                r'(inline )?namespace [\w :]*\{|extern "C(\+\+)?" \{', " ".join(words[at : at + 12])
            ):
                at += scope[0].count(" ") + 1
            else:
                yield (piece := self._declaration(at, end, in_template))
                at = piece.end

    def _declaration(self, start: int, end: int, in_template: bool) -> Piece:
        words, at, piece = self._words, start, Piece(start, end, [""], is_template=in_template)
        head: set[str] = set()
        while at < end and (word := words[at]) != ";":
            is_open = not piece.name and "=" not in head
            if word == "template" or (word == "<" and is_open):
                piece.is_template |= (
                    word == "template" and words[at + 1] == "<" and words[at + 2] != ">"
                )
                at = max(self._after_angles(at + (word == "template")), at + 1)
                continue
            if word == "operator" and is_open:
                at = next((n for n in range(at + 2, end) if words[n] == "("), at)
                piece.name, piece.parameters = word, at
            elif word == "(" and is_open and words[at - 1] not in _ATTRIBUTES:
                piece.name, piece.parameters = self._name_before(at, start), at
            elif word == "{" and piece.name and not head & {"=", "typedef"}:
                # In `Vec() : x{0} {}` the first braces are a member's.
                if ":" not in head or words[at - 1] in (")", "}"):
                    piece.body, at = at, self._after(at) - 1
                    break
            elif word == "{" and head & _CLASSES and "enum" not in head and "=" not in head:
                members = self._declarations(at + 1, self._after(at) - 1, piece.is_template)
                piece.parts += [each for each in members if each.name]
            head.add(word)
            at = self._after(at)
        piece.end = min(at + 1, end)
        piece.is_kernel = "__global__" in head
        piece.is_device = bool(head & _DEVICE)
        if piece.body and not piece.is_device and "constexpr" in head:
            piece.body = 0  # The device may call it.
        if head & {"typedef", "using"}:
            piece.name = ""
        return piece

    def _name_before(self, parenthesis: int, start: int) -> str:
        at = parenthesis - 1
        if self._words[at] == ">":
            opens = (n for n in range(start, at) if self._after_angles(n) == parenthesis)
            at = next(opens, parenthesis) - 1
        return self._words[at] or "?"

    def _take_out_functions(self, keep_launches: bool) -> None:
        def within(pieces: list[Piece]) -> Iterator[Piece]:
            for piece in pieces:
                yield piece
                yield from within(piece.parts)

        every = list(within(self.declarations))
        hosts = {each for each in every if each.body and not each.is_device}
        launchers = {each.name for each in every if each.is_kernel and each.is_template}
        kept: set[Piece] = set()
        while keep_launches and (
            more := {
                each for each in hosts - kept if self._mentions(each.body, each.end, launchers)
            }
        ):
            kept |= more
            launchers |= {each.name for each in more if each.is_template}
        # A kernel that calls a host function should be told so, and not that there is none.
        called = {w for e in every if e.is_device for w in self._words[e.start : e.end]}
        outermost = set(self.declarations)
        for each in hosts:
            closed = self._after(each.parameters)
            if each in kept:
                each.parts += self._parameters(each.parameters + 1, closed - 1)
                each.parts += self._statements(each.body + 1, each.end - 1, launchers)
            elif each.name in called or each not in outermost:
                ends = (n for n in self._outermost(closed, each.body) if self._words[n] == ":")
                each.parts.append(Piece(next(ends, each.body), each.end, replaced="{}"))
            else:
                each.replaced = ""

    def _mentions(self, start: int, end: int, names: set[str]) -> bool:
        return not names.isdisjoint(self._words[start:end])

    def _shared_variables(self, start: int, end: int) -> Iterator[Piece]:
        """nvcc leaves out a constructor that clang would refuse to run for one."""
        words = self._words
        for at in (n for n in range(start, end) if words[n] == "__shared__"):
            last = next((n for n in self._outermost(at, end) if words[n] == ";"), at)
            declarators = [self._source(*each) for each in self._separated(at + 1, last)]
            found = [re.fullmatch(r"([^=(]*?)(\w+)\s*(\[.*\])?", each) for each in declarators]
            if (parts := [each for each in found if each]) and all(found):
                text = "".join(_RAW.format(parts[0][1], e[2], e[3] or "") for e in parts)
                yield Piece(at - (words[at - 1] == "static"), last + 1, [text], is_shared=True)

    # Host functions that stay

    def _separated(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The stretches between commas."""
        at = start
        while at < end:
            if self._words[at] == ",":
                yield start, at
                start = at + 1
            at = max(self._after_angles(at), self._after(at))
        yield start, end

    def _parameters(self, start: int, end: int) -> Iterator[Piece]:
        for first, last in self._separated(start, end):
            if first < last:
                default = " = 0" * ("=" in self._words[first:last])
                yield Piece(first, last, [f"__Unknown{default}"], is_parameter=True)

    def _statements(self, at: int, end: int, launchers: set[str]) -> Iterator[Piece]:
        """Flat: the head of an `if` or a loop is one piece, and what it governs are others."""
        words = self._words
        while at < end:
            word, start = words[at], at
            if word in ("{", "}", ";", "else", "do", "try", "constexpr") and (
                word != "constexpr" or words[at - 1] == "if"
            ):
                at += 1
            elif word in ("if", "while", "switch", "for", "catch"):
                opens = at + 1 + (words[at + 1] == "constexpr")
                at = self._after(opens)
                yield Piece(
                    opens, min(at, end), [{"for": "(;;)", "catch": "(...)"}.get(word, "(1)")]
                )
            else:
                last = ":" if word in ("case", "default") else ";"
                at = next((n + 1 for n in self._outermost(at, end) if words[n] == last), end)
                simpler = self._simpler(start, at - 1, launchers) if last == ";" else []
                lambdas = list(self._lambdas(start, at, launchers))
                instead = [*[_ONLY_PARTS] * bool(lambdas), *simpler, ";"]
                launches = self._mentions(start, at, launchers)
                yield Piece(start, at, instead, lambdas, launches=launches)

    def _lambdas(self, at: int, end: int, launchers: set[str]) -> Iterator[Piece]:
        """Those that may launch a template, as in `time([&] { add<float><<<1, 32>>>(a); })`."""
        words = self._words
        while at < end:
            start, at = at, at + 1
            if words[start] != "[" or words[start - 1] not in ("(", ",", "="):
                continue
            opens = self._after(start)
            body = next((n for n in self._outermost(opens, end) if words[n] == "{"), end)
            if self._mentions(body, min(self._after(body), end), launchers):
                given = self._parameters(opens + 1, self._after(opens) - 1)
                at = self._after(body)
                yield Piece(
                    start, at, parts=[*given, *self._statements(body + 1, at - 1, launchers)]
                )

    def _simpler(self, start: int, end: int, launchers: set[str]) -> list[str]:
        """What of a statement may be saved: its launches, their templates, or what it declares."""
        calls, instances = [], []
        for at in (n for n in range(start, end) if self._words[n] in launchers):
            first = at
            while self._words[first - 1] == "::":
                first -= 2
            is_bare = self._words[at + 1 : at + 4] == ["<"] * 3
            named = at + 1 if is_bare else self._after_angles(at + 1)
            opens = named + 9 * (self._words[named] == "<")  # after <<<1,1>>>
            if opens < end and self._words[opens] == "(":
                calls.append(f"{self._source(first, self._after(opens))};")
            if named > at + 1:
                instances.append(f"(void)&{self._source(first, named)};")
        declared = []
        for first, last in self._separated(start, end):
            cut = next((n for n in self._outermost(first, last) if self._words[n] == "="), last)
            declared.append(self._source(first, cut) + " = __unknown" * (cut < last))
        ways = [f"{{{''.join(each)}}}" for each in (calls, instances) if each]
        return ways or [f"{', '.join(declared)};"] * ("=" in self._words[start:end])


def _plain_configuration(found: re.Match[str]) -> str:
    return "<<<1,1>>>" + "\n" * found[0].count("\n")


def _closers(words: list[str]) -> dict[int, int]:
    """Where each bracket closes. A brace that never does holds the rest of the file."""
    found: dict[int, int] = {}
    opened: list[int] = []
    for at, word in enumerate(words):
        if word in _CLOSERS:
            opened.append(at)
        elif word in _CLOSERS.values():
            while word == "}" and opened and words[opened[-1]] != "{":
                opened.pop()
            if opened and _CLOSERS[words[opened[-1]]] == word:
                found[opened.pop()] = at
    return found | {at: len(words) - 2 for at in opened if words[at] == "{"}
