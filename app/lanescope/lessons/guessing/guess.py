"""Tries the candidates, and fits the buffers to what the kernel reaches in the best of them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from lanescope.lessons.fields import Section, fields_of, with_dispatch
from lanescope.lessons.guessing.candidates import MOST_TRIED_ITEMS, SCALE, Filling
from lanescope.lessons.guessing.needs import Needs, needs_of
from lanescope.sim.launch.model import Fill, Launch
from lanescope.sim.simulator import why_no_core
from lanescope.spirv.module import bare_name
from lanescope.trace.arrays import Ints
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import BY_GROUP, Dispatch
from lanescope.trace.progress import Progress
from lanescope.trace.record import ATOMICS, among, is_write
from lanescope.trace.summary import Relation
from lanescope.trace.table import NONE

SIZES = frozenset({"global", "groups", "local", "device"})
_MOST_TRIALS = 80
_MOST_SECONDS = 4  # of this thread's time, after which the best so far will do
_BEARING = ("global", "groups", "local", "offset", "args", "push")  # on the other fields


@dataclass(frozen=True)
class Guess:
    """Which of a launch's fields nobody has given."""

    keys: frozenset[str] = frozenset()
    basis: object = None  # While this holds, they stay. None if the kernel went wrong with them.

    @classmethod
    def of_everything(cls, launch: Launch) -> "Guess":
        own = (each.key for each in fields_of(launch) if each.section is Section.ARGUMENTS)
        return cls(SIZES - {"device"} | set(own))

    @property
    def matters(self) -> bool:
        """Whether a finding may be its fault."""
        return bool(self.keys - {"device", "max_steps"})

    def after_edit(self, old: Launch, new: Launch) -> "Guess":
        """What the user has changed is no longer a guess."""
        if not self.keys:
            return self
        texts = {each.key: each.text for each in fields_of(new)}
        given = {each.key for each in fields_of(old) if texts.get(each.key, each.text) != each.text}
        given |= {"global", "groups"} if given & {"global", "groups"} else set()
        given |= {"device"} if new.device != old.device else set()
        given |= {
            f"filter.{name}"
            for name in new.samplers
            if new.samplers[name] != old.samplers.get(name)
        }
        return replace(self, keys=self.keys - given)


class _Flaws(NamedTuple):
    """Less is better. Doing nothing comes first: it would hide a kernel's errors."""

    is_refused: bool = False
    writes_nothing: bool = False
    is_idle: bool = False  # most work-items load nothing, or if none does, store nothing
    is_stopped: bool = False
    clashes: int = 0  # faults, and pairs of accesses that nothing orders
    sparse_buffers: int = 0


class _Trial(NamedTuple):
    flaws: _Flaws
    filling: Filling
    dispatch: Dispatch | None


def guessed(launch: Launch, guess: Guess, progress: Progress) -> tuple[Launch, Guess]:
    """For a launch of one dispatch. It compiles the kernel, and so may raise InputError.

    A guess that worked outlasts edits to the kernel's body, so that a new bug shows as one.
    """
    launch = _with_a_kernel(launch)
    module = launch.module_of(spec := launch.dispatches[0])
    needs = needs_of(module, module.entry_point(spec.kernel))
    if guess.basis == _basis(launch, needs, guess.keys):
        return launch, guess
    first = Filling(launch, 0, needs, guess.keys)
    if not first.keys or prod(first.work) > MOST_TRIED_ITEMS:
        keys = frozenset(first.keys)
        return first.launch, Guess(keys, _basis(first.launch, needs, keys))
    flaws, filling, dispatch = _best(launch, needs, guess.keys, progress)
    launch = _fitted_to(dispatch, filling) if dispatch and dispatch.summary else first.launch
    keys = frozenset(filling.keys)
    if flaws.is_stopped and launch.max_steps is None:  # or it would be a minute before it opened
        launch, keys = replace(launch, max_steps=_trial_steps()), keys | {"max_steps"}
    worked = not (flaws.is_refused or flaws.writes_nothing or flaws.is_stopped or flaws.clashes)
    return launch, Guess(keys, _basis(launch, needs, keys) if worked else None)


def _with_a_kernel(launch: Launch) -> Launch:
    """The first, if the launch names none of the program's."""
    module, name = launch.module_of(launch.dispatches[0]), launch.dispatches[0].kernel
    names = [each.name for each in module.entry_points]
    is_known = name in (*names, *map(bare_name, names)) or bare_name(name) in module.refused_kernels
    if not names or is_known or name.endswith(">"):
        return launch
    return with_dispatch(launch, 0, kernel=names[0] if len(names) > 1 else "")


def _basis(launch: Launch, needs: Needs, keys: frozenset[str]) -> object:
    given = [(each.key, each.text) for each in fields_of(launch) if each.key not in keys]
    return needs.outline, [each for each in given if each[0].partition(".")[0] in _BEARING]


def _best(launch: Launch, needs: Needs, reopened: frozenset[str], progress: Progress) -> _Trial:
    """Changes the choices a little at a time, for as long as that helps."""
    if "max_steps" in reopened:
        launch = replace(launch, max_steps=None)
    choices: dict[str, int] = {}
    deadline = time.thread_time() + _MOST_SECONDS
    best = _trial(Filling(launch, 0, needs, reopened, roomy=True))
    tried, improved = [best.filling.launch], True
    while improved:
        improved = False
        for change in _changes(best.filling.counts):
            if not any(best.flaws) or time.thread_time() > deadline or len(tried) > _MOST_TRIALS:
                return best
            filling = Filling(launch, 0, needs, reopened, choices | change, roomy=True)
            if filling.launch in tried:
                continue
            progress(len(tried) / (_MOST_TRIALS + 1))
            tried.append(filling.launch)
            trial = _trial(filling)
            if trial.flaws < best.flaws:
                best, choices, improved = trial, choices | change, True
                break
    return best


def _changes(counts: dict[str, int]) -> Iterator[dict[str, int]]:
    """Each choice alone, and numbers last: a small one may help only by doing less. Then the
    scale with the group's size, as neither may help alone."""
    for key, count in sorted(counts.items(), key=lambda each: " " in each[0]):
        yield from ({key: number} for number in range(count) if key != SCALE)
    for scale, local in product(range(1, counts.get(SCALE, 0)), range(counts.get("local", 1))):
        yield {SCALE: scale, "local": local}


def _trial_steps() -> int:
    """About a second's worth."""
    return 40_000 if why_no_core() else 1_500_000


def _trial(filling: Filling) -> _Trial:
    from lanescope.sim.launch.simulate import simulate  # which is slow to import

    launch = with_dispatch(filling.launch, 0, repeat=1)
    launch = replace(
        launch, schedule=BY_GROUP, max_steps=_trial_steps(), halt_on_fault=False, dumps=[]
    )
    try:
        (dispatch,) = simulate(launch).dispatches
    except InputError:
        return _Trial(_Flaws(is_refused=True), filling, None)
    if (summary := dispatch.summary) is None:  # Its work-groups wait for each other.
        return _Trial(
            _Flaws(is_stopped=bool(dispatch.stopped), clashes=len(dispatch.faults)), filling, None
        )
    rows = [row for row, each in enumerate(dispatch.allocations) if each.buffer != NONE]
    used = [_bytes_used(dispatch, row) for row in rows]
    sites = summary.sites.take(np.isin(summary.sites.allocation, rows))
    loads = sites.accesses[~is_write(sites.kind)]
    has_ended, busiest = (
        not dispatch.stopped,
        (loads if len(loads) else sites.accesses).max(initial=0),
    )
    flaws = _Flaws(
        writes_nothing=has_ended and not len(summary.writers),
        is_idle=has_ended and bool(2 * busiest < dispatch.geometry.item_count),
        is_stopped=not has_ended,
        clashes=len(dispatch.faults) + int((summary.witnesses.relation != Relation.BARRIER).sum()),
        sparse_buffers=sum(2 * len(each) <= each[-1] + 1 for each in used if len(each)),
    )
    return _Trial(flaws, filling, dispatch)


def _bytes_used(dispatch: Dispatch, allocation: int) -> Ints:
    summary, size = dispatch.summary, dispatch.allocations[allocation].size_bytes
    assert summary is not None
    read = summary.bytes_read(allocation, size)
    return np.flatnonzero(read | summary.writers.of(allocation).covered(size))


def _fitted_to(dispatch: Dispatch, filling: Filling) -> Launch:
    """An output starts unwritten, and what is added to atomically starts at 0."""
    launch, summary = filling.launch, dispatch.summary
    assert summary is not None
    for row, memory in enumerate(dispatch.allocations):
        name, kinds = memory.name, summary.sites.kind[summary.sites.allocation == row]
        is_output = (
            f"data.{name}" in filling.keys and is_write(kinds).any() and row not in summary.read
        )
        if name in launch.images and is_output:
            launch.images[name] = replace(launch.images[name], contents=None)
        if (buffer := launch.buffers.get(name)) is None:
            continue
        if f"size.{name}" in filling.keys and buffer.shape and name not in filling.allocated:
            used = _bytes_used(dispatch, row)
            reach = int(used[-1]) * buffer.shape[0] // memory.size_bytes + 1 if len(used) else 0
            reach = max(reach, prod(filling.work)) if dispatch.stopped else reach
            buffer = replace(buffer, shape=_shape(reach, filling.work))
        if is_output:
            buffer = replace(buffer, contents=None)
        elif f"data.{name}" in filling.keys and among(kinds, ATOMICS).any():
            buffer = replace(buffer, contents=Fill(0))
        launch.buffers[name] = buffer
    return launch


def _shape(reach: int, work: tuple[int, ...]) -> tuple[int, ...]:
    """That of the launch, if it reaches about an element for each work-item, or none."""
    return work[::-1] if not reach or prod(work) / 2 < reach <= prod(work) else (reach,)
