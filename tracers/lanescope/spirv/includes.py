"""Makes OpenCL C source stand alone, so that a trace can carry it to another machine."""

import re
from collections.abc import Sequence
from pathlib import Path

from lanescope.spirv.build_options import parse_build_options
from lanescope.spirv.encoding import decode_source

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


def includes_a_file(source: str) -> bool:
    """Whether any spelling of a directive could make the compiler read a file."""
    source = source.replace("??=", "#").replace("??/", "\\")
    return bool(_READS_A_FILE.search(re.sub(r"\\[^\S\r\n]*(\r\n|\n\r|\r|\n)", "", source)))


def inline_includes(source: str, options: str, folder: Path, name: str = "program.cl") -> str:
    """The source with each included file in its place, between #line directives.

    `folder` is the program's working directory. Needs no compiler. A file that is not found becomes
    an #error, which does no harm in a branch that is not compiled.
    """
    folders = [folder / each for each in parse_build_options(options).include_folders]
    return _inline(source, name, [folder, *folders], ())


def _inline(source: str, name: str, folders: Sequence[Path], open_files: tuple[Path, ...]) -> str:
    bare = _COMMENT_OR_TEXT.sub(
        lambda found: found[0] if found[0][0] == '"' else re.sub(r"[^\n]", " ", found[0]), source
    )
    lines = source.split("\n")
    size = len(source)
    for index, code in enumerate(bare.split("\n")):
        directive = _DIRECTIVE.match(code)
        if not directive:
            if _DIRECTIVE.match(lines[index]):  # Inside a comment.
                lines[index] = lines[index].replace("#", "", 1)
            elif size > len(source) and _BRANCH.fullmatch(code):
                # The compiler skips a #line in a branch that it does not take.
                lines[index] += f'\n#line {index + 2} "{name}"'
            continue
        wanted = directive[1] or directive[2]
        beside = [open_files[-1].parent] if open_files and directive[1] else []
        path = next((f / wanted for f in (*beside, *folders) if (f / wanted).is_file()), None)
        if path is None or size + path.stat().st_size > _LARGEST:
            text = f"#error {wanted} was not found when the program was recorded"
        elif path.resolve() in open_files:
            text = ""
        else:
            text = decode_source(path.read_bytes())
            text = _inline(text, wanted, folders, (*open_files, path.resolve()))
            text, once = _ONCE.subn("", f'#line 1 "{wanted}"\n{text}')
            if once:
                guard = "LANESCOPE_ONCE_" + re.sub(r"\W", "_", "_".join(path.resolve().parts[-2:]))
                text = f"#ifndef {guard}\n#define {guard}\n{text}\n#endif"
        size += len(text)
        lines[index] = f'{text}\n#line {index + 1} "{name}"\n{lines[index][directive.start(3) :]}'
    return "\n".join(lines)


def split_sources(source: str, name: str) -> dict[str, str]:
    """Undoes `inline_includes`: each file's text, with its lines where #line puts them."""
    files: dict[str, list[str]] = {name: []}
    lines, number = files[name], 1
    for line in source.split("\n"):
        if directive := _LINE.fullmatch(line):
            number = max(1, int(directive[1]))
            if directive[2] is not None:
                lines = files.setdefault(directive[2].removeprefix("./"), [])
            continue
        lines += [""] * (number - len(lines))
        lines[number - 1] = line
        number += 1
    return {file: "\n".join(text) for file, text in files.items()}
