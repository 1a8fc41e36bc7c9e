"""Gives a kernel's pointer parameters the types that its source declares.

From LLVM 16 on a pointer has no pointee, and llvm-spirv guesses one from its uses: bytes, for one
that is unused, cast, or indexed by a constant. Instructions count in that type, but a buffer is
filled, shown and compared as the declared one.
"""

import re
from dataclasses import replace

from lanescope.spirv import types
from lanescope.spirv.module import Parameter
from lanescope.spirv.types import Type

_NUMBER = re.compile(r"(?:atomic_|unsigned |signed )?u?([a-z]+?)(2|3|4|8|16)?\*")
_SCALARS = {
    **{name: ("int", bits) for bits, name in types.INTEGER_NAMES.items()},
    **{name: ("float", bits) for bits, name in types.FLOAT_NAMES.items()},
}


def restore_pointee(parameter: Parameter, from_debug_info: Type | None) -> None:
    """Without debug information only the name of a scalar or a vector can tell."""
    guessed = parameter.type.pointee
    declared = from_debug_info or _pointee_named(parameter.type_name)
    if guessed and declared and not parameter.by_value and _outline(guessed) != _outline(declared):
        parameter.type = replace(parameter.type, pointee=declared)


def _outline(kind: Type) -> tuple[str, int, str, int]:
    return kind.kind, kind.size, kind.scalar.kind, kind.scalar.size


def _pointee_named(type_name: str) -> Type | None:
    found = _NUMBER.fullmatch(type_name)
    if not found or found[1] not in _SCALARS:
        return None
    scalar = types.scalar_type(*_SCALARS[found[1]])
    return types.vector_type(scalar, int(found[2])) if found[2] else scalar
