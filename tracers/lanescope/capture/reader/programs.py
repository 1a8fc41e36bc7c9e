"""A log's programs, with their includes put in place and their binaries traced to their code."""

import hashlib
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lanescope.capture.reader import metadata
from lanescope.capture.reader.log import Log
from lanescope.spirv.includes import inline_includes, named_units
from lanescope.spirv.linking import Part, link_modules
from lanescope.trace.api_trace import Program, SpecConstant, Unit
from lanescope.trace.errors import InputError
from lanescope.trace.table import NONE

_DEPTH = 8  # how far an include's name may climb with ".."


Origins = dict[str, tuple[Log, int]]
"""By a binary's hash, the program with source or SPIR-V that gave it out."""


def find_origins(log: Log) -> Origins:
    code = _Code(log, {})
    return {
        binary.hash: (log, logged_id)
        for logged_id in log.of(metadata.Binary)
        if not code.is_binary(logged_id)
        for binary in log.many(metadata.Binary, logged_id)
    }


class Programs:
    """Rows for the programs that are asked for: one for each sort of device that compiled one."""

    def __init__(self, log: Log, origins: Origins) -> None:
        self._code = _Code(log, origins)
        self._devices = log.one(metadata.Device)
        self._rows: dict[tuple[int, str, str], int] = {}
        self._made_from: list[tuple[int, metadata.Device]] = []
        self.programs: list[Program] = []

    def row(self, logged_id: int, device_id: int | None = None) -> int:
        if logged_id not in self._code.logged:
            return NONE
        first = next(iter(self._devices.values()), metadata.Device())
        device = self._devices.get(device_id or self._code.logged[logged_id].device, first)
        key = (logged_id, device.name, device.driver)
        if key not in self._rows:
            self._rows[key] = len(self.programs)
            self._made_from.append((logged_id, device))
            self.programs.append(self._code.read(logged_id))
        return self._rows[key]

    def device_of(self, row: int) -> metadata.Device:
        return self._made_from[row][1]

    def loaded_by(self, row: int) -> str:
        return self._code.lineage(self._made_from[row][0])[-1].loaded_by


class _Code:
    def __init__(self, log: Log, origins: Origins) -> None:
        self._log, self._origins = log, origins
        self._others: dict[Path, _Code] = {}
        self.logged = log.one(metadata.Program)

    def lineage(self, logged_id: int) -> list[metadata.Program]:
        """This build, then each earlier one of the same program. The last holds the code."""
        lineage = [self._record(logged_id)]
        while 0 < (earlier := lineage[-1].rebuilds) < lineage[-1].id:
            lineage.append(self._record(earlier))
        return lineage

    def is_binary(self, logged_id: int) -> bool:
        code = self.lineage(logged_id)[-1]
        return code.source is None and code.spirv is None and code.linked is None

    def read(self, logged_id: int) -> Program:
        lineage = self.lineage(logged_id)
        code = lineage[-1]
        program = Program(options=lineage[0].options, log=lineage[0].log)
        if code.linked is not None:
            _link(program, [self.read(int(n)) for n in code.linked.split() if int(n) < code.id])
        elif code.source is not None:
            program.source = self._with_includes(self._text(code), logged_id)
        elif code.spirv is not None:
            program.spirv = self._log.blob(code.spirv) or b""
        elif origin := self._origin(code.id):
            # Loading a binary does not repeat the build that made it.
            return replace(origin, digest=_digest(origin.digest.encode(), "loaded"))
        else:
            program.is_vendor_binary = True
        constants = {
            constant.index: bytes.fromhex(constant.value)
            for each in reversed(lineage)
            for constant in self._log.many(metadata.Constant, each.id)
        }
        program.constants += [SpecConstant(*each) for each in sorted(constants.items())]
        if contents := program.source.encode() + program.spirv + code.binary.encode():
            program.digest = _digest(contents, (program.constants, code.linked is not None))
        return program

    def _record(self, logged_id: int) -> metadata.Program:
        return self.logged.get(logged_id) or metadata.Program(id=logged_id)

    def _origin(self, logged_id: int) -> Program | None:
        for binary in self._log.many(metadata.Binary, logged_id):
            if binary.hash in self._origins:
                log, origin = self._origins[binary.hash]
                if log.path not in self._others:
                    self._others[log.path] = _Code(log, {})
                return self._others[log.path].read(origin)
        return None

    def _text(self, logged: metadata.Program | metadata.Header) -> str:
        content = self._log.blob(logged.source or "") or b""
        return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def _with_includes(self, source: str, logged_id: int) -> str:
        """The stored files are laid out in a scratch folder, each where its includer will look."""
        if "include" not in source:
            return source
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch).resolve()
            top = root.joinpath(*["_"] * _DEPTH)
            top.mkdir(parents=True)
            places: dict[str, Path] = {}
            for header in self._log.many(metadata.Header, logged_id):
                text = self._text(self.logged.get(header.program, header))
                for folder in (places.get(header.includer, top), top):
                    path = (folder / header.name).resolve()
                    places.setdefault(header.path, path.parent)
                    if path.is_relative_to(root) and not path.exists():
                        with suppress(OSError):
                            path.parent.mkdir(parents=True, exist_ok=True)
                            path.write_text(text, "utf-8")
            return inline_includes(source, "", top)


def _digest(contents: bytes, salt: object) -> str:
    return hashlib.sha256(contents + repr(salt).encode()).hexdigest()[:32]


def _link(program: Program, parts: list[Program]) -> None:
    """Each source becomes a unit, and is shown as a file. SPIR-V modules become one."""
    options = dict.fromkeys([*(part.options for part in parts), program.options])
    program.options = " ".join(filter(None, options))
    program.is_vendor_binary = any(part.is_vendor_binary for part in parts)
    if all(part.source for part in parts):
        units = [unit for part in parts for unit in part.compiled_units]
        program.units = [Unit(each.source, each.options) for each in units]
        program.source = "\n".join(named_units([each.source for each in units]))
    elif len(parts) == 1:
        program.spirv, program.constants = parts[0].spirv, parts[0].constants
    elif all(part.spirv for part in parts):
        program.units = [Unit(options=part.options) for part in parts]
        modules = [Part(each.spirv, {c.spec_id: c.value for c in each.constants}) for each in parts]
        with suppress(InputError):  # The program then has no code, and a replay says so.
            program.spirv, constants = link_modules(modules)
            program.constants = [SpecConstant(*each) for each in sorted(constants.items())]
