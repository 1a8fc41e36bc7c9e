"""A log's programs, with their includes put in place."""

import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path

from lanescope.capture.reader.log import Fact, Log
from lanescope.trace.run import Program, SpecConstant
from lanescope.trace.table import NONE

_DEPTH = 8  # how far an include's name may climb with ".."


class Programs:
    """Rows for the programs that are asked for."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._facts = log.one("program")
        self._rows: dict[int, int] = {}
        self.programs: list[Program] = []

    def row(self, logged_id: int) -> int:
        if logged_id not in self._facts:
            return NONE
        if logged_id not in self._rows:
            self._rows[logged_id] = len(self.programs)
            self.programs.append(self._read(logged_id))
        return self._rows[logged_id]

    def build_log(self, logged_id: int) -> str:
        return str(self._facts.get(logged_id, {}).get("log", ""))

    def _read(self, logged_id: int) -> Program:
        # This build, then each earlier one of the same program. The first holds the code.
        lineage = [self._facts.get(logged_id, {"id": logged_id})]
        while 0 < (earlier := lineage[-1].get("rebuilds", 0)) < lineage[-1]["id"]:
            lineage.append(self._facts.get(earlier, {"id": earlier}))
        code = lineage[-1]
        program = Program(options=lineage[0].get("options", ""))
        if "linked" in code:
            self._link(program, [int(part) for part in code["linked"].split()], code["id"])
        elif "source" in code:
            program.source = self._with_includes(self._text(code), logged_id)
        else:
            program.spirv = self._log.blob(code.get("spirv", "")) or b""
            program.is_vendor_binary = "spirv" not in code
        constants = {
            fact["index"]: bytes.fromhex(fact["value"])
            for each in reversed(lineage)
            for fact in self._log.many("constant", each["id"])
        }
        program.constants = [SpecConstant(*each) for each in sorted(constants.items())]
        contents = program.source.encode() + program.spirv + code.get("binary", "").encode()
        if contents:
            salt = repr((program.constants, "linked" in code)).encode()
            program.digest = hashlib.sha256(contents + salt).hexdigest()[:32]
        return program

    def _link(self, program: Program, part_ids: list[int], linked_id: int) -> None:
        """Sources are joined into one; SPIR-V modules cannot be."""
        parts = [self._read(part) for part in part_ids if part < linked_id]
        options = dict.fromkeys([*(part.options for part in parts), program.options])
        program.options = " ".join(filter(None, options))
        if all(part.source for part in parts):
            program.source = "\n".join(part.source for part in parts)
        elif len(parts) == 1:
            program.spirv = parts[0].spirv
        program.is_vendor_binary = any(part.is_vendor_binary for part in parts)

    def _text(self, fact: Fact) -> str:
        content = self._log.blob(fact.get("source", "")) or b""
        return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def _with_includes(self, source: str, logged_id: int) -> str:
        """The stored files are laid out in a scratch folder, each where its includer will look."""
        if "include" not in source:
            return source
        from lanescope.spirv.includes import inline_includes

        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch).resolve()
            top = root.joinpath(*["_"] * _DEPTH)
            top.mkdir(parents=True)
            places: dict[str, Path] = {}
            for header in self._log.many("header", logged_id):
                text = self._text(self._facts.get(header.get("program", 0), header))
                for folder in (places.get(header.get("includer", ""), top), top):
                    path = (folder / header["name"]).resolve()
                    places.setdefault(header.get("path", "?"), path.parent)
                    if path.is_relative_to(root) and not path.exists():
                        with suppress(OSError):
                            path.parent.mkdir(parents=True, exist_ok=True)
                            path.write_text(text, "utf-8")
            return inline_includes(source, "", top)
