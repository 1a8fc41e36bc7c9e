"""What the instructions that touch memory do: to private variables, and as access sites."""

import re
from typing import NamedTuple

from lanescope.capture.access.flow import Flow, NotFollowed
from lanescope.capture.access.guards import Guard, Loop
from lanescope.capture.access.private import Cells, Path, overwritten, part_of, scalar_at
from lanescope.capture.access.terms import ANYWHERE, Term, Terms
from lanescope.capture.access.values import Value, Values, bits_of, leaves_of, unknown_scalar
from lanescope.spirv.module import Instruction, Module
from lanescope.spirv.types import Type
from lanescope.trace.api_trace import Access

BOTH = Access.READ | Access.WRITE
SHARED_ROOTS = ("pointer", "variable", "anywhere")
_VECTORS = re.compile(r"OpenCL\.std\.v(load|store)(a?)(_half)?(n?)(_r)?")
_SECOND_RESULTS = re.compile(r"OpenCL\.std\.(fract|frexp|lgamma_r|modf|remquo|sincos)")
_READS = re.compile(r"Op(Subgroup)?(Image)?(Media)?(Block)?(Read|Sample|Fetch)(?!Pipe).*")
_WRITES = re.compile(r"Op(Subgroup)?(Image)?(Media)?(Block)?Write(?!Pipe).*")
_HARMLESS = re.compile(
    r"OpLifetime.*|OpImageQuery.*|OpGroupWaitEvents|OpPtrDiff|OpGenericPtrMemSemantics|"
    r"OpenCL\.std\.prefetch"
)
_RUNS_OTHER_CODE = ("OpEnqueueKernel", "OpFunctionPointerCallINTEL", "OpAsmCallINTEL")


class Site(NamedTuple):
    """An access to memory that other commands can see."""

    guard: Guard
    address: Term
    size: int  # in bytes; 0 for any part of what the address points into
    access: Access
    sure: bool = True  # whoever passes the guard touches every byte
    atomic: bool = False


def cells_of(value: Value, kind: Type) -> Cells:
    return {at: term for (at, _), term in zip(leaves_of(kind), value, strict=False) if term}


class Memory:
    def __init__(self, module: Module, terms: Terms) -> None:
        self._module, self._terms = module, terms
        self.sites: list[Site] = []
        self.aliased: set[Term] = set()  # private variables to which a pointer may be kept

    def value_of(self, cells: Cells, kind: Type, offset: int = 0) -> Value:
        value: list[Term | None] = []
        for at, leaf in leaves_of(kind):
            bits = bits_of(leaf)
            term = scalar_at(cells, offset + at, bits, self._terms) if bits else None
            if term and leaf.kind == "pointer":
                term = self._terms.as_pointer(term)
            value.append(term or unknown_scalar(leaf, self._terms))
        return tuple(value)

    def execute(self, each: Instruction, path: Path, values: Values, flow: Flow) -> Value | None:
        """Gives the result, if that is known. An instruction that is not known here may do
        anything through its pointers."""
        op, operands = each.op, each.operands
        if op == "OpLoad":
            return self._load(each, path, values, flow)
        if op == "OpStore":
            self._store(each, path, values)
        elif op == "OpCopyMemory":
            whole = self._terms.constant(self._pointee(operands[0]).size)
            self._copy(path, values, operands[0], operands[1], whole)
        elif op == "OpCopyMemorySized":
            self._copy(path, values, operands[0], operands[1], values.scalar(operands[2]))
        elif op == "OpGroupAsyncCopy":
            size, (count, stride) = self._pointee(operands[1]).size, operands[3:5]
            for pointer, access in ((operands[1], Access.WRITE), (operands[2], Access.READ)):
                self._row(path, values, pointer, access, size, *map(values.scalar, (count, stride)))
        elif op.startswith("OpAtomic"):
            self._atomic(each, path, values)
        elif op in _RUNS_OTHER_CODE:
            self.reach_anywhere(path)
        elif found := _VECTORS.fullmatch(op):
            self._vector(each, path, values, found[1] == "load", bool(found[2]))
        elif _SECOND_RESULTS.fullmatch(op):
            size = self._pointee(operands[-1]).size
            self._through(path, values, operands[-1], size, Access.WRITE, sure=False)
        elif pointers := [value for value in each.used if self._is_pointer(value)]:
            access = Access.WRITE if _WRITES.fullmatch(op) else BOTH
            if _READS.fullmatch(op) or op == "OpenCL.std.printf":
                access = Access.READ
            for pointer in [] if _HARMLESS.fullmatch(op) else pointers:
                self._through(path, values, pointer, 0, access, sure=False)
        return None

    def reach_anywhere(self, path: Path) -> None:
        anywhere = self._terms.unknown(64, frozenset([ANYWHERE]))
        self.touch(path, "Generic", Site(path.guard, anywhere, 0, BOTH, sure=False))

    def touch(self, path: Path, storage: str, site: Site, stored: Cells | None = None) -> None:
        if storage in ("Workgroup", "Input"):
            return
        roots = site.address.roots or {ANYWHERE}
        if site.access & Access.WRITE and storage in ("Function", "Generic"):
            variable, offset = _place(site.address)
            if variable.op == "private" and site.size:
                cells = path.variables.get(variable, {})
                path.variables[variable] = overwritten(cells, offset, site.size, stored or {})
                return
            for root in roots | self.aliased if ANYWHERE in roots else roots:
                path.variables.pop(root, None)
        if storage != "Function" and any(root.op in SHARED_ROOTS for root in roots):
            self.sites.append(site)

    def copy_of(self, path: Path, values: Values, pointer: int, size: int) -> Cells:
        self._through(path, values, pointer, size, Access.READ)
        variable, offset = _place(values.scalar(pointer))
        return part_of(path.variables.get(variable, {}), offset, size)

    def _is_pointer(self, value: int) -> bool:
        definition = self._module.definitions.get(value)
        kind = self._module.types.get(definition.type) if definition else None
        return kind is not None and kind.kind in ("pointer", "image", "sampledimage", "pipe")

    def _pointee(self, pointer: int) -> Type:
        if (pointee := self._module.type_of(pointer).pointee) is None:
            raise NotFollowed
        return pointee

    def _through(
        self,
        path: Path,
        values: Values,
        pointer: int,
        size: int,
        access: Access,
        sure: bool = True,
        stored: Cells | None = None,
    ) -> None:
        site = Site(path.guard, values.scalar(pointer), size, access, sure)
        self.touch(path, self._module.type_of(pointer).storage, site, stored)

    def _typed(
        self,
        path: Path,
        values: Values,
        pointer: int,
        kind: Type,
        access: Access,
        sure: bool,
        stored: Cells | None = None,
    ) -> None:
        """Padding, such as a fourth component, may be touched or not."""
        used = sum(leaf.size for _, leaf in leaves_of(kind))
        if sure and used < kind.size and kind.kind == "vector":
            self._through(path, values, pointer, used, access)
        self._through(path, values, pointer, kind.size, access, sure and used == kind.size, stored)

    def _load(self, each: Instruction, path: Path, values: Values, flow: Flow) -> Value:
        pointer, kind = each.operands[0], self._module.types[each.type]
        variable, offset = _place(values.scalar(pointer))
        if variable.op == "input":
            return tuple(
                self._terms.make(
                    "id", bits_of(leaf), value=(variable.value, (offset + at) // leaf.size)
                )
                if leaf.kind == "int"
                else None
                for at, leaf in leaves_of(kind)
            )
        if variable.op != "private":
            # To get at one component, clang loads a whole vector, which a driver need not do.
            self._typed(
                path, values, pointer, kind, Access.READ, each.result not in flow.taken_apart
            )
        return self.value_of(path.variables.get(variable, {}), kind, offset)

    def _store(self, each: Instruction, path: Path, values: Values) -> None:
        (pointer, value), definitions = each.operands[:2], self._module.definitions
        kind, made = self._module.type_of(value), definitions[value]
        # Likewise it stores a whole vector to set one component.
        in_part = made.op.startswith(("OpCompositeInsert", "OpVector")) and any(
            part in definitions
            and definitions[part].op == "OpLoad"
            and definitions[part].operands[0] == pointer
            for part in made.used
        )
        stored = cells_of(values[value], kind)
        self._typed(path, values, pointer, kind, Access.WRITE, not in_part, stored)

    def _copy(self, path: Path, values: Values, target: int, source: int, size: Term) -> None:
        if size.op == "constant" and size.value > 0:
            stored = self.copy_of(path, values, source, size.value)
            self._through(path, values, target, size.value, Access.WRITE, stored=stored)
        else:
            self._row(path, values, source, Access.READ, 1, size, self._terms.constant(1))
            self._row(path, values, target, Access.WRITE, 1, size, self._terms.constant(1))

    def _row(
        self,
        path: Path,
        values: Values,
        pointer: int,
        access: Access,
        size: int,
        count: Term,
        stride: Term,
    ) -> None:
        """`count` elements, `stride` elements apart: as a loop over them would touch them."""
        terms, loop = self._terms, Loop(self._terms.unknown(64, op="iteration"))
        loop.iteration.value = guard = path.guard.inside(loop)
        loop.again = terms.less(loop.iteration, terms.convert(count, 64, False), False)
        index = terms.multiply(loop.iteration, terms.convert(stride, 64, False))
        address = terms.moved(values.scalar(pointer), index, size)
        site = Site(guard.under(loop.again), address, size, access)
        self.touch(path, self._module.type_of(pointer).storage, site)

    def _atomic(self, each: Instruction, path: Path, values: Values) -> None:
        pointer = each.operands[0]
        size, storage = self._pointee(pointer).size, self._module.type_of(pointer).storage
        site = Site(path.guard, values.scalar(pointer), size, Access.READ, atomic=True)
        if each.op not in ("OpAtomicStore", "OpAtomicFlagClear"):
            self.touch(path, storage, site)
        if each.op != "OpAtomicLoad":
            self.touch(
                path, storage, site._replace(access=Access.WRITE, sure="Compare" not in each.op)
            )

    def _vector(
        self, each: Instruction, path: Path, values: Values, loads: bool, aligned: bool
    ) -> None:
        operands = each.used
        if len(operands) != (2 if loads else 3):
            raise NotFollowed
        kind = self._module.types[each.type] if loads else self._module.type_of(operands[0])
        index, pointer = operands[-2:]
        count, element = kind.components, self._pointee(pointer).size
        stride = element * (4 if aligned and count == 3 else count)
        address = self._terms.moved(values.scalar(pointer), values.scalar(index), stride)
        site = Site(path.guard, address, element * count, Access.READ if loads else Access.WRITE)
        self.touch(path, self._module.type_of(pointer).storage, site)


def _place(address: Term) -> tuple[Term, int]:
    """An address as a term and a constant offset from it."""
    if address.op == "add" and address.operands[1].op == "constant":
        return address.operands[0], address.operands[1].value
    return address, 0
