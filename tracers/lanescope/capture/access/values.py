"""What the instructions that touch no memory give, as terms."""

from collections.abc import Callable

from lanescope.capture.access.flow import NotFollowed
from lanescope.capture.access.terms import ANYWHERE, Term, Terms
from lanescope.spirv.module import Instruction, Module
from lanescope.spirv.types import Type

Value = tuple[Term | None, ...]
"""A term for each scalar, and None for a float."""

_MAX_COMPONENTS = 4096
_COPIES = ("OpCopyObject", "OpCopyLogical", "OpExpectKHR", "OpSampledImage", "OpImage")


def bits_of(scalar: Type) -> int:
    """0 for what is not followed. An image, or any other handle, is held as a pointer."""
    return {"int": scalar.bits, "bool": 1, "float": 0}.get(scalar.kind, 64)


def leaves_of(kind: Type) -> list[tuple[int, Type]]:
    if kind.components > _MAX_COMPONENTS:
        raise NotFollowed
    return kind.leaves


def unknown_scalar(scalar: Type, terms: Terms) -> Term | None:
    if not (bits := bits_of(scalar)):
        return None
    is_number = scalar.kind in ("int", "bool")
    return terms.unknown(bits, frozenset() if is_number else frozenset([ANYWHERE]))


def unknown_value(kind: Type, terms: Terms) -> Value:
    return tuple(unknown_scalar(leaf, terms) for _, leaf in leaves_of(kind))


def _of_either_sign(is_signed: bool) -> dict[str, tuple[int, Callable[..., Term]]]:
    s, op, std = is_signed, "OpS" if is_signed else "OpU", f"OpenCL.std.{'us'[is_signed]}_"

    def product24(t: Terms, a: Term, b: Term) -> Term:
        return t.multiply(*(t.make("24 bits", each.bits, each, value=s) for each in (a, b)))

    return {
        f"{op}LessThan": (2, lambda t, a, b: t.less(a, b, s)),
        f"{op}GreaterThan": (2, lambda t, a, b: t.less(b, a, s)),
        f"{op}LessThanEqual": (2, lambda t, a, b: t.negation(t.less(b, a, s))),
        f"{op}GreaterThanEqual": (2, lambda t, a, b: t.negation(t.less(a, b, s))),
        f"{op}Div": (2, lambda t, a, b: t.make("quotient", a.bits, a, b, value=s)),
        "OpSRem" if s else "OpUMod": (
            2,
            lambda t, a, b: t.make("remainder", a.bits, a, b, value=s),
        ),
        f"OpShiftRight{'Arithmetic' if s else 'Logical'}": (
            2,
            lambda t, a, b: t.shift_right(a, b, s),
        ),
        f"{std}min": (2, lambda t, a, b: t.minimum(a, b, s)),
        f"{std}max": (2, lambda t, a, b: t.maximum(a, b, s)),
        f"{std}clamp": (3, lambda t, a, low, high: t.minimum(t.maximum(a, low, s), high, s)),
        f"{std}mul24": (2, product24),
        f"{std}mad24": (3, lambda t, a, b, c: t.add(product24(t, a, b), c)),
    }


def _negative(terms: Terms, a: Term) -> Term:
    return terms.multiply(a, terms.constant(-1, a.bits))


def _differ(terms: Terms, a: Term, b: Term) -> Term:
    return terms.negation(terms.equal(a, b))


# How many operands each takes, and what it makes of one component of each.
_OPERATIONS: dict[str, tuple[int, Callable[..., Term]]] = {
    "OpIAdd": (2, Terms.add),
    "OpISub": (2, Terms.subtract),
    "OpIMul": (2, Terms.multiply),
    "OpSNegate": (1, _negative),
    "OpNot": (1, lambda t, a: t.subtract(t.constant(-1, a.bits), a)),
    "OpShiftLeftLogical": (2, Terms.shift_left),
    "OpBitwiseAnd": (2, lambda t, a, b: t.make("and", a.bits, a, b)),
    "OpBitwiseOr": (2, lambda t, a, b: t.make("or", a.bits, a, b)),
    "OpBitwiseXor": (2, lambda t, a, b: t.make("xor", a.bits, a, b)),
    "OpLogicalAnd": (2, Terms.both),
    "OpLogicalOr": (2, Terms.either),
    "OpLogicalNot": (1, Terms.negation),
    "OpenCL.std.s_abs": (1, lambda t, a: t.maximum(a, _negative(t, a), True)),
    **dict.fromkeys(("OpIEqual", "OpLogicalEqual", "OpPtrEqual"), (2, Terms.equal)),
    **dict.fromkeys(("OpINotEqual", "OpLogicalNotEqual", "OpPtrNotEqual"), (2, _differ)),
    **_of_either_sign(True),
    **_of_either_sign(False),
}


class Values:
    """The results of one call of a function, and the module's constants."""

    def __init__(self, module: Module, terms: Terms, constants: dict[int, Value]) -> None:
        self._module, self._terms, self._constants = module, terms, constants
        self.results: dict[int, Value] = {}

    def __getitem__(self, value: int) -> Value:
        found = self.results.get(value) or self._constants.get(value)
        return found or unknown_value(self._module.type_of(value), self._terms)

    def scalar(self, value: int) -> Term:
        found = self[value]
        if len(found) != 1 or found[0] is None:
            raise NotFollowed
        return found[0]

    def computed(self, each: Instruction) -> Value | None:
        """None for an instruction that is not known to leave memory alone."""
        kind, found = self._module.types[each.type], None
        if each.op in _OPERATIONS:
            found = self._by_component(each)
        elif each.op.endswith("AccessChain"):
            found = (self._access_chain(each),)
        elif each.op in _COPIES:
            found = self[each.operands[0]]
        elif "Cast" in each.op or "Convert" in each.op or each.op == "OpBitcast":
            found = self._converted(each, kind)
        elif "Composite" in each.op or each.op.startswith("OpVector") or each.op == "OpSelect":
            found = self._rearranged(each, kind)
        elif each.op == "OpConstantNull" or each.result in self._module.values:
            number, widths = self._module.values.get(each.result, 0), self._widths(kind)
            found = tuple(self._terms.constant(number, bits) if bits else None for bits in widths)
        else:
            return None
        return self.fitted(found, kind)

    def fitted(self, value: Value, kind: Type) -> Value:
        """The value if it is of the type, as it always is in a valid module."""
        if [term.bits if term else 0 for term in value] == self._widths(kind):
            return value
        return unknown_value(kind, self._terms)

    def _widths(self, kind: Type) -> list[int]:
        return [bits_of(leaf) for _, leaf in leaves_of(kind)]

    def _by_component(self, each: Instruction) -> Value:
        count, operation = _OPERATIONS[each.op]
        operands = [self[value] for value in each.used]
        if len(operands) != count or not all(map(all, operands)):
            return ()
        widths = {term.bits for value in operands for term in value if term}
        if (len(widths) > 1 and "Shift" not in each.op) or (
            each.op.startswith("OpLogical") and widths != {1}
        ):
            return ()
        return tuple(operation(self._terms, *parts) for parts in zip(*operands, strict=False))

    def _access_chain(self, each: Instruction) -> Term:
        base, *indexes = each.operands
        address, inner = self.scalar(base), self._module.type_of(base).pointee
        if "Ptr" in each.op and inner and indexes:
            address = self._terms.moved(address, self.scalar(indexes.pop(0)), inner.size)
        for index in map(self.scalar, indexes):
            if inner and inner.element:
                address, inner = self._terms.moved(address, index, inner.stride), inner.element
            elif inner and index.op == "constant" and 0 <= index.value < len(inner.members):
                address = self._terms.add(address, self._terms.constant(inner.offsets[index.value]))
                inner = inner.members[index.value]
            else:
                raise NotFollowed
        return address

    def _converted(self, each: Instruction, kind: Type) -> Value:
        terms, source = self._terms, self._module.type_of(each.operands[0])
        value, bits = self[each.operands[0]], bits_of(kind.scalar)
        saturates = self._module.decoration(each.result, "SaturatedConversion") is not None
        if not bits or not all(value) or saturates or "Sat" in each.op or "Explicit" in each.op:
            # A generic pointer may turn out to be of another space, and give null.
            roots = frozenset(root for term in value if term for root in term.roots)
            return (terms.unknown(64, roots),) if kind.kind == "pointer" and roots else ()
        if source.storage == "Workgroup" and kind.kind == "pointer":
            return (terms.unknown(64, terms.root("other", None).roots),)
        if each.op == "OpBitcast" and bits != bits_of(source.scalar):
            return ()
        numbers = [terms.convert(term, bits, each.op == "OpSConvert") for term in value if term]
        return tuple(map(terms.as_pointer, numbers) if kind.scalar.kind == "pointer" else numbers)

    def _rearranged(self, each: Instruction, kind: Type) -> Value:
        op, operands = each.op, each.operands
        if op in ("OpCompositeConstruct", "OpConstantComposite"):
            return tuple(term for part in operands for term in self[part])
        if op == "OpCompositeExtract":
            first = self._first_component(operands[0], operands[1:])
            return self[operands[0]][first : first + kind.components]
        if op == "OpCompositeInsert":
            part, whole = self[operands[0]], self[operands[1]]
            first = self._first_component(operands[1], operands[2:])
            return whole[:first] + part + whole[first + len(part) :]
        if op == "OpVectorShuffle":
            both = self[operands[0]] + self[operands[1]]
            undefined = unknown_scalar(kind.scalar, self._terms)
            return tuple(both[at] if at < len(both) else undefined for at in operands[2:])
        if op == "OpVectorExtractDynamic" and (at := self.scalar(operands[1])).op == "constant":
            return self[operands[0]][at.value : at.value + 1]
        if op == "OpSelect":
            conditions, first_values, second_values = (self[value] for value in operands)
            conditions *= kind.components if len(conditions) == 1 else 1
            return tuple(
                self._terms.select(c, a, b)
                if c and a and b and (c.bits, a.bits) == (1, b.bits)
                else None
                for c, a, b in zip(conditions, first_values, second_values, strict=False)
            )
        return ()

    def _first_component(self, composite: int, indexes: list[int]) -> int:
        first, kind = 0, self._module.type_of(composite)
        for index in indexes:
            if kind.element:
                first, kind = first + index * kind.element.components, kind.element
            elif index < len(kind.members):
                first += sum(member.components for member in kind.members[:index])
                kind = kind.members[index]
            else:
                raise NotFollowed
        return first
