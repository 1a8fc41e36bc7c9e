"""Asks everything of traces that name the files of a folder, wherever a trace can name a file.

PRIVATE=FOLDER python -m tests.sturdy.local_files names|programs
"""

import os
import sys
from dataclasses import replace

from lanescope.trace.api_trace import Unit
from lanescope.trace.file import load_trace, save_trace
from tests.sturdy.changes import command
from tests.sturdy.damage_v2 import SORTS, V2
from tests.sturdy.hostile import hostile_trace

# None of these looks like an #include, so each reaches clang.
DIRECTIVES = r"""
#line 1 "@/line.cl"
#if __has_include("@/a.h") || __has_include(<../../../../../../../..@/b.h>) || __has_include(<c.h>)
#endif
#ifdef __has_embed
#if __has_embed("@/embedded")
#endif
#endif
"""
REFUSED = (
    '#include "@/a.h"',
    '#pragma GCC dependency "@/dependency"',
    '_Pragma("clang module import a")\n#pragma clang module build a\n',
    '__asm__(".include \\"@/a.s\\"\\n.incbin \\"@/a.bin\\"");',
)
OPTIONS = (
    "-I @ -I@ -include @/a.h -imacros @/a.h --config @/a.cfg -fplugin=@/p.so -isystem @ -B @ "
    "-Xclang -load -Xclang @/p.so -fmodule-map-file=@/a.map -o @/a.o -D @@/options @@/options"
)


def naming(folder, text):
    return text.replace("@@", f"\0{folder}").replace("@", folder).replace("\0", "@")


def names(folder, path, shot):
    for sort in ("replayed", "cuda", "rerun"):
        launch = SORTS[sort][2]
        save_trace(hostile_trace(f"v2/{sort}", f"{folder}/"), path)
        command("report", path, "--all")
        command("source", path, "--command", launch)
        command("diff", path, V2 / f"{sort}.lanescope")
        command(*shot, "--go", f"#{launch}")
        if sort != "rerun":
            command("versions", path, path)
            command(*shot, "--view", "host" if sort == "replayed" else "cost")
    print(load_trace(path).source)


def programs(folder, path, shot):
    trace, out = load_trace(V2 / "recorded.lanescope"), ["-o", "out.lanescope"]
    (program,), options = trace.programs, naming(folder, OPTIONS)
    source = naming(folder, DIRECTIVES) + program.source
    macros = {"A": f'"{folder}/macro"', f'B\n#include "{folder}/a.h"': "1"}
    sound = replace(program, source=source, options=options, macros=macros, spirv=b"")
    linked = replace(
        sound, units=[Unit(source, options), Unit(naming(folder, DIRECTIVES), options)]
    )
    broken = [replace(sound, source=f"{naming(folder, each)}\n{source}") for each in REFUSED]
    for each in (*broken, linked, sound):
        save_trace(replace(trace, programs=[each]), path)
        command("replay", path, *out)
    print(load_trace(out[1]).dispatches[0].verdict.agreement)
    command("report", path)
    command("diff", V2 / "recorded.lanescope", path)
    command("versions", path, out[1])
    command(*shot, "--go", SORTS["recorded"][1])
    command("reproducer", path, "--command", 3, "-o", "reproducer")


if __name__ == "__main__":
    ask = {"names": names, "programs": programs}[sys.argv[1]]
    shot = ["shot", "t.lanescope", "--size", "800x500", "-o", "a.svg"]
    ask(os.environ["PRIVATE"], "t.lanescope", shot)
