"""What a kernel does with its pointers, as far as its OpenCL C text plainly shows.

A pointer is understood only where it is indexed or dereferenced on the spot. One that is passed
on, or that a macro could touch, is left unknown unless it points to constants.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from lanescope.trace.api_trace import Access

_COMMENT_OR_TEXT = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)+'""", re.S
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)[ \t]*(\w*)(.*)", re.M)
_TOKEN = re.compile(r"\w+|\+\+|--|->|&&|\|\||##|<<=|>>=|[-+*/%&|^<>=!]=|\S")
UPDATES = {"++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}
_RISKY = UPDATES | {"=", "&", "##", "{", "}"}
_COMPONENTS = re.compile(r"[xyzw]{1,4}|[rgba]{1,4}|[sS][0-9a-fA-F]+|lo|hi|even|odd")
_SCALAR = r"(u?(char|short|int|long)|half|float|double)\d*|unsigned|size_t|sampler_t"
_OPENING = {"(": ")", "[": "]", "{": "}"}
_CONDITION = "#"  # stands for an #if, #else or the like
_BOTH = Access.READ | Access.WRITE


@dataclass(frozen=True)
class Parameter:
    name: str = ""
    access: Access | None = None  # None if it is not known


@dataclass
class _Text:
    tokens: list[str]
    partner: dict[int, int]  # of each bracket, both ways
    macros: dict[str, set[str]]  # the tokens of all of a name's definitions


@dataclass
class Definition:
    text: _Text
    declarations: list[list[str]]  # each parameter's tokens
    body: range  # of the text's tokens


def source_parameters(source: str, options: str, kernel: str) -> list[Parameter]:
    """Empty if there is no `definition_of` it."""
    if (found := definition_of(source, options, kernel)) is None:
        return []
    text, body = found.text, found.body
    expansions = _expansions(text.macros, {text.tokens[at] for at in body})
    return [_study(text, declaration, body, expansions) for declaration in found.declarations]


def definition_of(source: str, options: str, kernel: str) -> Definition | None:
    """None unless the kernel has exactly one, with a plain parameter list."""
    text = _read(source, options)
    tokens, partner = text.tokens, text.partner
    definitions = [
        at + 1
        for at, token in enumerate(tokens)
        if token == kernel and at + 1 in partner and tokens[partner[at + 1] + 1] == "{"
    ]
    if len(definitions) != 1 or partner[definitions[0]] + 1 not in partner:
        return None
    opening = definitions[0]
    declarations: list[list[str]] = [[]]
    for token in tokens[opening + 1 : partner[opening]]:
        if token in (_CONDITION, "(") or "," in text.macros.get(token, ()):
            return None
        if token == ",":
            declarations.append([])
        else:
            declarations[-1].append(token)
    if any(len(declaration) < 2 for declaration in declarations):
        return None
    body = range(partner[opening] + 1, partner[partner[opening] + 1])
    return Definition(text, declarations, body)


@lru_cache(maxsize=8)
def _read(source: str, options: str) -> _Text:
    macros: dict[str, set[str]] = {}

    def take_directive(found: re.Match[str]) -> str:
        if found[1] == "define":
            macros.setdefault(found[2], set()).update(_TOKEN.findall(found[3]))
        return _CONDITION if found[1].startswith(("if", "el", "end")) else ""

    for name, value in re.findall(r"-D\s*[\"']?(\w+)(?:\([^)]*\))?=?((?:(?!\s-[\w-]).)*)", options):
        macros.setdefault(name, set()).update(_TOKEN.findall(value))
    bare = _COMMENT_OR_TEXT.sub(" ", source.replace("\\\n", ""))
    tokens = [*_TOKEN.findall(_DIRECTIVE.sub(take_directive, bare)), "", ""]
    partner: dict[int, int] = {}
    unclosed: list[int] = []
    for at, token in enumerate(tokens):
        if token in _OPENING:
            unclosed.append(at)
        elif token in _OPENING.values():
            if not unclosed or _OPENING[tokens[unclosed[-1]]] != token:
                return _Text([], {}, macros)
            partner[at] = unclosed.pop()
            partner[partner[at]] = at
    return _Text([] if unclosed else tokens, partner, macros)


def _expansions(macros: dict[str, set[str]], used: set[str]) -> set[str]:
    """Every token that the macros among `used` could expand to."""
    found: set[str] = set()
    pending = list(used & macros.keys())
    while pending:
        fresh = macros[pending.pop()] - found
        found |= fresh
        pending += fresh & macros.keys()
    return found


def _study(text: _Text, declaration: list[str], body: range, expansions: set[str]) -> Parameter:
    marks = [at for at, token in enumerate(declaration) if token in ("*", "[")]
    name = declaration[declaration.index("[") - 1 if "[" in declaration else -1]
    words = {word.removeprefix("__") for word in declaration[: marks[0] if marks else -1]}
    if not marks:
        return Parameter(name, _access_without_pointer(words))
    if "local" in words:
        return Parameter(name, Access(0))
    obscure = len(marks) > 1 or name in expansions or expansions & _RISKY
    access = None if obscure else _all_uses(text, name, body)
    if access is None and "constant" in words:
        return Parameter(name, Access.READ)
    if access is None and "const" in words and not _casts_pointers(text, body, expansions):
        return Parameter(name, Access.READ)
    return Parameter(name, access)


def _access_without_pointer(words: set[str]) -> Access | None:
    """Of an image or a value. Another type may be a typedef or a macro that hides a pointer."""
    if "write_only" in words:
        return Access.WRITE
    if "read_write" in words:
        return _BOTH
    if "read_only" in words or any(re.fullmatch(r"image\dd\w*_t", word) for word in words):
        return Access.READ
    return Access(0) if any(re.fullmatch(_SCALAR, word) for word in words) else None


def _all_uses(text: _Text, name: str, body: range) -> Access | None:
    access = Access(0)
    for at in body:
        if text.tokens[at] == name and text.tokens[at - 1] not in (".", "->"):
            if (use := _use(text, at)) is None:
                return None
            access |= use
    return access


def _casts_pointers(text: _Text, body: range, expansions: set[str]) -> bool:
    """Whether `const` could be cast away."""
    tokens = text.tokens
    return bool(expansions & {"global", "__global"}) or any(
        tokens[at] == "*"
        and tokens[at + 1] == ")"
        and "const" not in tokens[text.partner[at + 1] : at]
        for at in body
    )


def _use(text: _Text, at: int) -> Access | None:
    """What one mention of a pointer does."""
    tokens, first, last = text.tokens, at, at
    if tokens[at + 1] == "[":
        last = text.partner[at + 1]
    elif tokens[at - 1] == "*" and tokens[at - 2] in {";", "{", "}", "=", "(", ","}:
        first = at - 1
        if tokens[at + 1] in ("++", "--", "->"):
            return None
    else:
        return None
    plain = True  # a member or an element may be an array, and so stand for its address
    while True:
        if tokens[last + 1] == ".":
            plain &= bool(_COMPONENTS.fullmatch(tokens[last + 2]))
            last += 2
        elif tokens[last + 1] == "[":
            plain, last = False, text.partner[last + 1]
        elif (
            tokens[first - 1] == "(" and tokens[last + 1] == ")" and not _is_word(tokens[first - 2])
        ):
            first, last = first - 1, last + 1
        else:
            break
    before, after = tokens[first - 1], tokens[last + 1]
    if after == "->" or (
        before == "&" and not _is_word(tokens[first - 2]) and tokens[first - 2] != "]"
    ):
        return None
    if after in UPDATES or before in ("++", "--"):
        return _BOTH
    if after == "=":
        return None if before == "*" else Access.WRITE
    return Access.READ if plain else None


def _is_word(token: str) -> bool:
    """A name or a number, but not a keyword that an expression can follow."""
    return (token[:1].isalnum() or token[:1] == "_") and token not in ("else", "do", "return")
