"""Splits lines of CUDA, OpenCL C, GLSL, SPIR-V and the host's C or Python into coloured pieces."""

from enum import Enum, auto
from typing import Any, ClassVar

from pygments.lexer import Lexer, RegexLexer, inherit
from pygments.lexers.c_cpp import CLexer, CppLexer
from pygments.lexers.graphics import GLShaderLexer
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, String, Text
from PySide6.QtGui import QColor

from lanescope.gui.theme import mix, theme

_LONGEST_LINE = 1000
_MOST_AT_ONCE = 60_000  # characters; a longer text is coloured a line at a time, as it is shown
_OPENCL_WORDS = {"kernel", "global", "local", "constant", "private", "read_only", "write_only"}
_OPENCL_TYPES = {"char", "short", "int", "long", "half", "float", "double"}
_OPENCL_TYPES |= {"uchar", "ushort", "uint", "ulong"}


class Role(Enum):
    PLAIN = auto()
    KEYWORD = auto()
    TYPE = auto()
    CALL = auto()
    LITERAL = auto()
    COMMENT = auto()

    def colour(self) -> QColor:
        look = theme()
        hues = {Role.KEYWORD: 4, Role.TYPE: 2, Role.CALL: 0, Role.LITERAL: 1}  # in `look.series`
        if self in hues:
            return mix(look.series[hues[self]], look.text, 0.2 if look.is_dark else 0.3)
        return mix(look.muted, look.faint, 0.4) if self == Role.COMMENT else look.text


Piece = tuple[str, Role]
_ROLES = (
    (Comment.Preproc, Role.KEYWORD),
    (Comment, Role.COMMENT),
    (Keyword.Type, Role.TYPE),
    (Keyword, Role.KEYWORD),
    (Name.Function, Role.CALL),
    (Number, Role.LITERAL),
    (String, Role.LITERAL),
)


class SpirvLexer(RegexLexer):
    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r";.*", Comment),
            (r'"(?:\\.|[^"\\\n])*"', String),
            (r"%[\w.]+", Name.Variable),
            (r"Op(?:Label|Branch\w*|Switch|Return\w*|Function\w*|\w*Barrier|\w*Merge)\b", Keyword),
            (r"Op\w+", Name.Function),
            (r"-?\d[\w.+-]*", Number),
            (r"\w+", Keyword.Type),
            (r"\s+|.", Text),
        ]
    }


class CudaLexer(CppLexer):  # Pygments' own lacks C++'s keywords.
    tokens: ClassVar[dict[str, list[Any]]] = {
        "keywords": [(r"__(global|device|host|shared|constant|restrict)__\b", Keyword), inherit]
    }


class Coloured:
    """The pieces of each line of one text."""

    def __init__(self, lines: list[str], name: str, *, spirv: bool = False) -> None:
        self.lines = [line[:_LONGEST_LINE] for line in lines]
        is_glsl = name.endswith((".comp", ".glsl"))
        kind: type[Lexer] = SpirvLexer if spirv else GLShaderLexer if is_glsl else CLexer
        kind = CudaLexer if name.endswith((".cu", ".cuh")) and not spirv else kind
        self._lexer: Lexer = (PythonLexer if name.endswith(".py") else kind)(stripnl=False)
        self._pieces: dict[int, list[Piece]] = {}
        if not spirv and sum(map(len, self.lines)) <= _MOST_AT_ONCE:
            self._lex(0, len(lines))

    def pieces(self, index: int) -> list[Piece]:
        if index not in self._pieces:
            self._lex(index, index + 1)
        return self._pieces[index]

    def _lex(self, first: int, end: int) -> None:
        tokens = list(self._lexer.get_tokens("\n".join(self.lines[first:end]) + "\n"))
        found: list[list[Piece]] = [[]]
        for (kind, text), (_, following) in zip(tokens, [*tokens[1:], (Text, "")], strict=True):
            role = _role(kind, text, following, is_opencl=type(self._lexer) is CLexer)
            for number, part in enumerate(text.split("\n")):
                if number:
                    found.append([])
                line = found[-1]
                if line and (line[-1][1] == role or part.isspace()):
                    line[-1] = (line[-1][0] + part, line[-1][1])
                elif part:
                    line.append((part, role))
        self._pieces |= zip(range(first, end), found, strict=False)


def _role(kind: Any, text: str, following: str, *, is_opencl: bool) -> Role:
    if kind in (Name, Name.Function):
        if is_opencl and text.removeprefix("__") in _OPENCL_WORDS:
            return Role.KEYWORD
        if text.rstrip("0123456789") in _OPENCL_TYPES:
            return Role.TYPE
        if following.startswith("("):
            return Role.CALL
    return next((role for family, role in _ROLES if kind in family), Role.PLAIN)
