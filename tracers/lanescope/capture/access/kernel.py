"""One kernel's access sites, and the ranges that they come to in its launches."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lanescope.capture.access.evaluation import Evaluation
from lanescope.capture.access.flow import NotFollowed
from lanescope.capture.access.forms import Form, Mask, Numbers, Scope, no, some
from lanescope.capture.access.guards import Guard
from lanescope.capture.access.ids import GROUP_IDS, Geometries
from lanescope.capture.access.ranges import Rows, may_touch, must_touch
from lanescope.capture.access.sites import SHARED_ROOTS, Site
from lanescope.capture.access.terms import ANYWHERE, Term
from lanescope.capture.access.unions import Found, Union
from lanescope.capture.access.walk import sites_of
from lanescope.spirv.module import EntryPoint, Module
from lanescope.trace.api_trace import Shapes
from lanescope.trace.arrays import Ints
from lanescope.trace.ranges import UNBOUNDED, Touch

_EVERYTHING = Rows(-UNBOUNDED, 2 * UNBOUNDED)
_SITE_STEPS = 4
_LAUNCHES_AT_ONCE = 8192  # so that the arrays stay in the processor's cache


@dataclass
class KernelAccesses:
    sites: list[Site]
    roots: list[Term]
    """What the sites may touch: pointer arguments, program-scope variables, and `ANYWHERE`."""
    inputs: list[Term]
    """The arguments that decide where: terms whose value is (parameter, byte in it)."""
    by_groups: bool

    def ranges(self, shapes: Shapes, arguments: dict[Term, Numbers]) -> Found:
        """For launches of known sizes, each with a float for each input (see `Evaluation`)."""
        parts = []
        has_local_size = shapes.local_x > 0
        for alike in (has_local_size, ~has_local_size):
            launches = np.flatnonzero(alike)
            for first in range(0, len(launches), _LAUNCHES_AT_ONCE):
                batch = launches[first : first + _LAUNCHES_AT_ONCE]
                values = {term: _numbers(column[batch]) for term, column in arguments.items()}
                evaluation = Evaluation(_geometries(shapes.take(batch)), values, self.by_groups)
                parts.append(self._evaluated(evaluation, batch))
        return Found.concatenate(parts)

    def _evaluated(self, evaluation: Evaluation, launches: Ints) -> Found:
        union, numbers = Union(launches), {root: at for at, root in enumerate(self.roots)}
        for site in self.sites:
            roots = sorted(_roots_of(site), key=numbers.__getitem__)
            found = [(root, True, Touch.MAY, _EVERYTHING) for root in roots]
            with suppress(NotFollowed), np.errstate(all="ignore"):
                found = list(_ranges_of(site, roots, evaluation))
            for root, mask, touch, rows in found:
                union.add(numbers[root], site.access, touch, mask, rows)
        return union.found()


def kernel_accesses(module: Module, entry: EntryPoint) -> KernelAccesses | None:
    """None if the kernel cannot be followed."""
    if (sites := sites_of(module, entry)) is None:
        return None
    terms = _terms_of(sites)
    roots = {root for site in sites for root in _roots_of(site)}
    return KernelAccesses(
        sites,
        sorted(roots, key=lambda root: (root.op, root.value)),
        [term for term in terms if term.op in ("argument", "pointer")],
        any(term.op == "id" and term.value[0] in GROUP_IDS for term in terms),
    )


def _roots_of(site: Site) -> list[Term]:
    return [root for root in site.address.roots or [ANYWHERE] if root.op in SHARED_ROOTS]


def _terms_of(sites: list[Site]) -> list[Term]:
    """All on which their addresses and guards rest."""
    waiting: list[Term | Guard] = [part for site in sites for part in (site.address, site.guard)]
    seen: dict[Term | Guard, None] = {}
    while waiting:
        if (each := waiting.pop()) in seen:
            continue
        seen[each] = None
        if isinstance(each, Term):
            waiting += [each.value] if each.op == "iteration" else each.operands
        elif each.parent:
            waiting += [each.parent, each.loop.again if each.loop else each.condition]
    return [each for each in seen if isinstance(each, Term)]


def _numbers(column: Numbers) -> Numbers:
    """What all launches share is worked out once."""
    return float(column[0]) if (column == column[0]).all() else column.astype(np.float64)


def _geometries(shapes: Shapes) -> Geometries:
    def by_axis(name: str, smallest: int) -> list[Numbers]:
        return [_numbers(getattr(shapes, f"{name}_{axis}").clip(smallest)) for axis in "xyz"]

    local_size = by_axis("local", 1) if shapes.local_x[0] > 0 else [0.0] * 3
    return Geometries(
        by_axis("global", 0), local_size, by_axis("offset", 0), _numbers(shapes.dimensions)
    )


def _ranges_of(
    site: Site, roots: list[Term], evaluation: Evaluation
) -> Iterator[tuple[Term, Mask, Touch, Rows]]:
    evaluation.spend(_SITE_STEPS * len(roots))
    scope = evaluation.scope_of(site.guard)
    unplaced = no(scope.dead)
    if site.size and some(unplaced):
        address = evaluation.form_of(scope, site.address)
        for root in roots:
            base = evaluation.base_of(root)
            if some(based := unplaced & (address.factors.get(base, 0.0) == 1)):
                offset = address.without(base)
                based = based & (offset.magnitude(scope.box) < UNBOUNDED)
                unplaced = unplaced & no(based)
                for mask, touch, rows in _placed(site, scope, offset) if some(based) else ():
                    yield root, based & mask, touch, rows
    for root in roots:
        yield root, unplaced, Touch.MAY, _EVERYTHING


def _placed(site: Site, scope: Scope, offset: Form) -> Iterator[tuple[Mask, Touch, Rows]]:
    yield True, Touch.MAY, may_touch(scope, offset, site.size)
    for mask, rows in must_touch(scope, offset, site.size) if site.sure else ():
        yield mask, Touch.MUST | Touch.ATOMIC if site.atomic else Touch.MUST, rows
