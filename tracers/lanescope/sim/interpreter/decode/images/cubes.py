"""A cube's faces, in the order +x, -x, +y, -y, +z, -z. Filtering goes on across their edges."""

from collections.abc import Sequence

from lanescope.sim.interpreter.decode.images.access import Level, TexelAccess
from lanescope.sim.interpreter.decode.images.terms import Term


def projected(direction: Sequence[Term]) -> tuple[Term, Term, Term]:
    """The face that it points at, and the normalised coordinates there."""
    x, y, z = direction
    is_z = (abs(z) >= abs(x)) & (abs(z) >= abs(y))
    is_y = abs(y) >= abs(x)
    major, zero = is_z.select(z, is_y.select(y, x)), x.like(0).to_integer()
    face = is_z.select(zero + 4, is_y.select(zero + 2, 0)) + (major < 0).select(zero + 1, 0)
    s, t = face.pick([-z, z, x, x, x, -x]), face.pick([-y, -y, z, -z, -y, -y])
    return face, (s / abs(major) + 1) * 0.5, (t / abs(major) + 1) * 0.5


def texel(
    access: TexelAccess, level: Level, at: Sequence[Term], face: Term, first_layer: Term
) -> list[Term]:
    """One that may lie just off its face. Off a corner, it is the mean of the three there."""
    side, always = level.extent[0], access.active.like(True)
    (x, y), (near_x, near_y) = at, (each.clamp(0, side - 1) for each in at)
    is_corner = ~x.is_index_of(side) & ~y.is_index_of(side)

    def load(x: Term, y: Term, wanted: Term) -> list[Term]:
        other, *there = _over_the_edge(x, y, side, face)
        return access.load([*there, first_layer + other], level, wanted)

    own = load(x, is_corner.select(near_y, y), always)
    if access.form.value_dtype.kind != "f":
        return own
    others = load(near_x, y, is_corner), load(near_x, near_y, is_corner)
    return [
        is_corner.select(((a + b + c) / 3).shown_as("({} + {} + {}) / 3", [a, b, c]), a)
        for a, b, c in zip(own, *others, strict=True)
    ]


def _over_the_edge(x: Term, y: Term, side: Term, face: Term) -> tuple[Term, Term, Term]:
    """The face and the texel that lie in the direction of a texel's centre."""
    size = side.to_float()
    s, t = ((each.to_float() * 2 + 1) / size - 1 for each in (x, y))
    one = s.like(1)
    axes = ([one, -one, s, s, s, -s], [-t, -t, one, -one, -t, -t], [-s, s, t, -t, one, -one])
    other, *there = projected([face.pick(each) for each in axes])
    x, y = ((each * size).to_integer().clamp(0, side - 1) for each in there)
    return other, x, y
