"""Joins SPIR-V modules into one, as a driver does with a SYCL kernel and the libraries it calls."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lanescope.spirv import grammar
from lanescope.spirv.binary import Encoded, decode_with_words
from lanescope.spirv.instruction import Instruction

# The sections that come before types, constants and variables, in the order that SPIR-V demands.
_SECTIONS = (
    "OpCapability",
    "OpExtension",
    "OpExtInstImport",
    "OpMemoryModel",
    "OpEntryPoint",
    "OpExecutionMode OpExecutionModeId",
    "OpString OpSource OpSourceContinued OpSourceExtension",
    "OpName OpMemberName",
    "OpModuleProcessed",
    "OpDecorate OpDecorateId OpDecorateString OpMemberDecorate OpMemberDecorateString "
    "OpDecorationGroup OpGroupDecorate OpGroupMemberDecorate",
)
_SECTION_OF = {op: number for number, ops in enumerate(_SECTIONS) for op in ops.split()}
_GLOBALS, _DECLARATIONS, _FUNCTIONS = range(len(_SECTIONS), len(_SECTIONS) + 3)
_ABOUT_AN_ID = ("OpName", "OpMemberName", "OpDecorate", "OpMemberDecorate")
_MERGED = ("OpType", "OpConstant", "OpExtInstImport")
_LINKAGE = grammar.number_of("Decoration", "LinkageAttributes")
_SPEC_ID = grammar.number_of("Decoration", "SpecId")
_CALL, _BITCAST = (grammar.number_of("core", op) for op in ("OpFunctionCall", "OpBitcast"))
_IMPORT = grammar.number_of("LinkageType", "Import")


class Part(NamedTuple):
    spirv: bytes
    constants: Mapping[int, bytes]  # its specialisation constants, by SpecId


def link_modules(parts: Sequence[Part]) -> Part:
    """The parts that have kernels, and those that they import from. Raises InputError.

    A SpecId that two parts use is changed in the later one.
    """
    modules = [_Module(part, f"module {number}") for number, part in enumerate(parts, 1)]
    needed = [each for each in modules if each.has_kernels]
    for module in needed:  # which grows
        for name in module.imports.values():
            owner = next((each for each in modules if name in each.exports), None)
            if owner and owner not in needed:
                needed.append(owner)
    if len(needed) < 2:
        return needed[0].part if needed else parts[0]
    return _Linker(needed).link()


class _Module:
    def __init__(self, part: Part, name: str) -> None:
        self.part = part
        self.code = decode_with_words(part.spirv, name)
        self.has_kernels = any(each.instruction.op == "OpEntryPoint" for each in self.code)
        self.imports: dict[int, str] = {}
        self.exports: dict[str, int] = {}
        self.marks: defaultdict[int, list[tuple[int, ...]]] = defaultdict(list)
        self.new_ids: dict[int, int] = {}
        self.dropped: set[int] = set()  # ids that another definition stands for
        for instruction, words, _ in self.code:
            if instruction.op not in ("OpDecorate", "OpMemberDecorate"):
                continue
            self.marks[words[1]].append(tuple(words[2:]))
            match instruction.operands:
                case [target, kind, str(symbol), way] if kind == _LINKAGE and way == _IMPORT:
                    self.imports[target] = symbol
                case [target, kind, str(symbol), _] if kind == _LINKAGE:
                    self.exports[symbol] = target


class _Linker:
    def __init__(self, modules: list[_Module]) -> None:
        self.modules = modules
        self.bound = 1
        self.sections: defaultdict[int, list[list[int]]] = defaultdict(list)
        self.constants: dict[int, bytes] = {}
        self.spec_ids: set[int] = set()
        self.type_of: dict[int, int] = {}
        self.parameter_types: dict[int, list[int]] = {}  # by function
        self.pointer_types: set[int] = set()

    def link(self) -> Part:
        self.resolve_imports()
        self.merge_types()
        for module in self.modules:
            self.place(module)
        self.sections[_FUNCTIONS] = list(self.with_casts(self.sections[_FUNCTIONS]))
        del self.sections[_SECTION_OF["OpMemoryModel"]][1:]
        version = max(int.from_bytes(each.part.spirv[4:8], "little") for each in self.modules)
        words = [grammar.MAGIC, version, 0, self.bound, 0]
        for _, section in sorted(self.sections.items()):
            words += [word for instruction in section for word in instruction]
        return Part(struct.pack(f"<{len(words)}I", *words), self.constants)

    def new_id(self, module: _Module, old: int) -> int:
        if old not in module.new_ids:
            module.new_ids[old] = self.bound
            self.bound += 1
        return module.new_ids[old]

    def renumbered(self, module: _Module, encoded: Encoded) -> list[int]:
        words = list(encoded.words)
        for at in encoded.id_places:
            words[at] = self.new_id(module, words[at])
        return words

    def resolve_imports(self) -> None:
        """What no module exports stays imported: built-ins are."""
        for module in self.modules:
            for target, name in module.imports.items():
                if owner := next((each for each in self.modules if name in each.exports), None):
                    module.new_ids[target] = self.new_id(owner, owner.exports[name])
                    module.dropped.add(target)

    def merge_types(self) -> None:
        """Equal types and constants become one, so that a call's arguments fit its function."""
        seen: dict[object, int] = {}
        for module in self.modules:
            earlier = dict(seen)  # A module's own equal structs stay apart, with their names.
            for instruction, words, id_places in module.code:
                result = instruction.result
                if not result or not instruction.op.startswith(_MERGED) or result in module.new_ids:
                    continue
                shape = list(words)
                for at in id_places:
                    shape[at] = 0 if words[at] == result else self.new_id(module, words[at])
                key = (tuple(shape), tuple(sorted(module.marks.get(result, ()))))
                if key in earlier:
                    module.new_ids[result] = earlier[key]
                    module.dropped.add(result)
                else:
                    seen.setdefault(key, self.new_id(module, result))

    def place(self, module: _Module) -> None:
        taken, own = set(self.spec_ids), {}
        for section, encoded in _by_section(module):
            words = self.renumbered(module, encoded)
            if encoded.instruction.op == "OpDecorate" and words[2] == _SPEC_ID:
                if (old := words[3]) not in own:
                    own[old] = max(self.spec_ids) + 1 if old in taken else old
                    self.spec_ids.add(own[old])
                    taken.add(own[old])
                words[3] = own[old]
            self.note_types(encoded.instruction, words)
            self.sections[section].append(words)
        given = module.part.constants
        self.constants |= {new: given[old] for old, new in own.items() if old in given}

    def note_types(self, instruction: Instruction, words: list[int]) -> None:
        if instruction.type:
            self.type_of[words[2]] = words[1]
        if instruction.op == "OpTypePointer":
            self.pointer_types.add(words[1])
        elif instruction.op == "OpFunction":
            self.parameter_types[words[2]] = []
        elif instruction.op == "OpFunctionParameter" and self.parameter_types:
            next(reversed(self.parameter_types.values())).append(words[1])

    def with_casts(self, code: list[list[int]]) -> Iterator[list[int]]:
        """LLVM's pointers have no types, so two modules may have guessed differently at one."""
        for words in code:
            wanted = self.parameter_types.get(words[3], []) if words[0] & 0xFFFF == _CALL else []
            for at, kind in zip(range(4, len(words)), wanted, strict=False):
                given = self.type_of.get(words[at])
                if given != kind and {given, kind} <= self.pointer_types:
                    yield [4 << 16 | _BITCAST, kind, self.bound, words[at]]
                    words[at] = self.bound
                    self.bound += 1
            yield words


def _by_section(module: _Module) -> Iterator[tuple[int, Encoded]]:
    """Without what defines or describes an id that was dropped."""
    functions: list[list[Encoded]] = []
    outside: list[Encoded] = []
    for each in module.code:
        if each.instruction.op == "OpFunction":
            functions.append([])
        (functions[-1] if functions else outside).append(each)
    for function in functions:
        if function[0].instruction.result in module.dropped:
            module.dropped.update(each.instruction.result for each in function)
            continue
        has_body = any(each.instruction.op == "OpLabel" for each in function)
        yield from ((_FUNCTIONS if has_body else _DECLARATIONS, each) for each in function)
    module.dropped.discard(0)
    for each in outside:
        op = each.instruction.op
        subject = each.words[1] if op.startswith(_ABOUT_AN_ID) else each.instruction.result
        if subject not in module.dropped:
            yield _SECTION_OF.get(op, _GLOBALS), each
