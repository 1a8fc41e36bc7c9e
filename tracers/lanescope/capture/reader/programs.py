"""A log's programs, with their includes put in place."""

import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path

from lanescope.capture.reader import metadata
from lanescope.capture.reader.log import Log
from lanescope.trace.api_trace import Program, SpecConstant
from lanescope.trace.table import NONE

_DEPTH = 8  # how far an include's name may climb with ".."


class Programs:
    """Rows for the programs that are asked for."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._logged = log.one(metadata.Program)
        self._rows: dict[int, int] = {}
        self.programs: list[Program] = []

    def row(self, logged_id: int) -> int:
        if logged_id not in self._logged:
            return NONE
        if logged_id not in self._rows:
            self._rows[logged_id] = len(self.programs)
            self.programs.append(self._read(logged_id))
        return self._rows[logged_id]

    def build_log(self, logged_id: int) -> str:
        return self._record(logged_id).log

    def _record(self, logged_id: int) -> metadata.Program:
        return self._logged.get(logged_id) or metadata.Program(id=logged_id)

    def _read(self, logged_id: int) -> Program:
        # This build, then each earlier one of the same program. The first holds the code.
        lineage = [self._record(logged_id)]
        while 0 < (earlier := lineage[-1].rebuilds) < lineage[-1].id:
            lineage.append(self._record(earlier))
        code = lineage[-1]
        program = Program(options=lineage[0].options)
        if code.linked is not None:
            self._link(program, [int(part) for part in code.linked.split()], code.id)
        elif code.source is not None:
            program.source = self._with_includes(self._text(code), logged_id)
        else:
            program.spirv = self._log.blob(code.spirv or "") or b""
            program.is_vendor_binary = code.spirv is None
        constants = {
            constant.index: bytes.fromhex(constant.value)
            for each in reversed(lineage)
            for constant in self._log.many(metadata.Constant, each.id)
        }
        program.constants = [SpecConstant(*each) for each in sorted(constants.items())]
        contents = program.source.encode() + program.spirv + code.binary.encode()
        if contents:
            salt = repr((program.constants, code.linked is not None)).encode()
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

    def _text(self, logged: metadata.Program | metadata.Header) -> str:
        content = self._log.blob(logged.source or "") or b""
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
            for header in self._log.many(metadata.Header, logged_id):
                text = self._text(self._logged.get(header.program, header))
                for folder in (places.get(header.includer, top), top):
                    path = (folder / header.name).resolve()
                    places.setdefault(header.path, path.parent)
                    if path.is_relative_to(root) and not path.exists():
                        with suppress(OSError):
                            path.parent.mkdir(parents=True, exist_ok=True)
                            path.write_text(text, "utf-8")
            return inline_includes(source, "", top)
