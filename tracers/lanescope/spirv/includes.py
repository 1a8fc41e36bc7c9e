"""Makes source stand alone, so that a trace can carry it to another machine."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from zlib import crc32

from lanescope.spirv.build_options import parse_build_options
from lanescope.trace.errors import InputError
from lanescope.trace.input import decode_source

_DIRECTIVE = re.compile(r'\s*#\s*include\s*(?:"([^"\n]+)"|<([^>\n]+)>)(.*)')
_BRANCH = re.compile(r"\s*#\s*(else|elif|endif)\b[^\\]*")
_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b", re.MULTILINE)
_LINE = re.compile(r'\s*#\s*(?:line\s+)?([0-9]{1,6})(?:\s+"([^"]*)")?[\s0-9]*')
_COMMENT_OR_TEXT = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:[^"\\\n]|\\.)*"', re.DOTALL)
# No possessive quantifiers: Python 3.11.2, which Debian 12 has, matches them wrongly on groups.
_GAP = r"(?:[^\S\r\n]|\0|/\*[^*]*\*+(?:[^/*][^*]*\*+)*/)*"
_READS_A_FILE = re.compile(
    rf"(?:^|[\r\n\ufeff]|\*/)(?:[^\S\r\n]|\0)*(?:#|%:){_GAP}(?:include|import|embed|__include)"
)
_LARGEST = 1 << 24
_MOST_SKIPPED_LINES = 1 << 20
_Missing = Callable[[str, bool], str]  # text for a header that is not found, and if it was "quoted"


@lru_cache(16)
def includes_a_file(source: str) -> bool:
    """Whether any spelling of a directive could make the compiler read a file."""
    source = source.replace("??=", "#").replace("??/", "\\")
    return bool(_READS_A_FILE.search(re.sub(r"\\[^\S\r\n]*(\r\n|\n\r|\r|\n)", "", source)))


def _error_for(header: str, is_quoted: bool) -> str:
    return f"#error {header} was not found"


def inline_includes(
    source: str,
    options: str,
    folder: Path | None,
    name: str = "program.cl",
    missing: _Missing = _error_for,
) -> str:
    """The source with each included file in its place, between #line directives.

    `folder` is the program's working directory; with none, no file is read. Needs no compiler.
    A file that is not found becomes an #error, which does no harm in a branch that is not compiled.
    """
    given = parse_build_options(options).include_folders
    folders = [folder / each for each in ("", *given)] if folder else []
    return _inline(source, name, folders, (), missing)


def _inline(
    source: str, name: str, folders: Sequence[Path], open_files: tuple[Path, ...], missing: _Missing
) -> str:
    """`open_files` are those that are being inlined, the outermost first."""
    lines, size = source.split("\n"), len(source)
    for index, code in enumerate(without_comments(source).split("\n")):
        if directive := _DIRECTIVE.match(code):
            quoted, bracketed, _ = directive.groups()
            beside = [open_files[-1].parent] if open_files and quoted else []
            header = quoted or bracketed
            # A compiled program may lie beside its source with the name of one of C++'s headers.
            is_standard = not quoted and "." not in header
            text = None
            if not is_standard:
                text = _included(header, beside, folders, open_files, _LARGEST - size, missing)
            text = missing(header, bool(quoted)) if text is None else text
            size += len(text)
            rest = lines[index][directive.start(3) :]  # It may open a comment.
            lines[index] = f'{text}\n#line {index + 1} "{name}"\n{rest}'
        elif _DIRECTIVE.match(lines[index]):  # In a comment, which `includes_a_file` cannot tell.
            lines[index] = lines[index].replace("#", "", 1)
        elif size > len(source) and _BRANCH.fullmatch(code):
            # The compiler skips a #line in a branch that it does not take.
            lines[index] += f'\n#line {index + 2} "{name}"'
    return "\n".join(lines)


def _included(
    name: str,
    beside: list[Path],
    folders: Sequence[Path],
    open_files: tuple[Path, ...],
    room: int,
    missing: _Missing,
) -> str | None:
    """What takes the place of one directive, if its file is found."""
    path = next((each / name for each in (*beside, *folders) if (each / name).is_file()), None)
    if path is None or path.stat().st_size > room:
        return None
    path = path.resolve()
    if path in open_files:
        return ""
    content = path.read_bytes()
    text = _inline(decode_source(content), name, folders, (*open_files, path), missing)
    text, once = _ONCE.subn("", f'#line 1 "{name}"\n{text}')
    if not once:
        return text
    # Libraries often have headers of one name, and the whole path would tell of this machine.
    guard = "LANESCOPE_ONCE_" + re.sub(r"\W", "_", "_".join(path.parts[-2:]))
    guard += f"_{crc32(content):08x}"
    return f"#ifndef {guard}\n#define {guard}\n{text}\n#endif"


def without_comments(source: str) -> str:
    """Comments become spaces, so that all else keeps its line and column."""

    def blanked(found: re.Match[str]) -> str:
        return found[0] if found[0].startswith('"') else re.sub(r"[^\n]", " ", found[0])

    return _COMMENT_OR_TEXT.sub(blanked, source)


def split_sources(source: str, name: str) -> dict[str, str]:
    """Undoes `inline_includes`: each file's text, with its lines where #line puts them."""
    files: dict[str, list[str]] = {name: []}
    lines, number, room = files[name], 1, len(source) + _MOST_SKIPPED_LINES
    for line in source.split("\n"):
        if directive := _LINE.fullmatch(line):
            number = max(1, int(directive[1]))
            if directive[2] is not None:
                lines = files.setdefault(directive[2].removeprefix("./"), [])
            continue
        if (room := room - max(number - len(lines), 0)) < 0:
            raise InputError("the source's #line directives skip more than a million lines")
        lines += [""] * (number - len(lines))
        lines[number - 1] = line
        number += 1
    return {file: "\n".join(text) for file, text in files.items()}


def named_units(sources: Sequence[str], name: str = "program.cl") -> list[str]:
    """The units of a linked program, each as a file of its own: unit1.cl, unit2.cl and so on."""
    names = [f"unit{n + 1}.cl" for n in range(len(sources))] if len(sources) > 1 else [name]
    return [
        f'#line 1 "{own}"\n'
        + re.sub(rf'(?m)^(#line \d+) "{re.escape(name)}"$', rf'\1 "{own}"', source)
        for source, own in zip(sources, names, strict=False)
    ]


def files_of(sources: Sequence[str]) -> dict[str, str]:
    """The text of each file in a program's units, under the names that `named_units` leads to."""
    files = split_sources("\n".join(named_units(sources)), "")
    return {name: text for name, text in files.items() if name}
