"""The versions that are set side by side in the window."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from lanescope.devices.model import DeviceModel
from lanescope.diagnose.cost.versions import Version
from lanescope.session.gathering import MOST_VERSIONS, Gathered, Source, told_apart, versions_of
from lanescope.session.signals import Signal
from lanescope.session.tasks import Tasks
from lanescope.trace.progress import Progress


class Versions:
    """`prepare` is called on each new version, off the window's thread."""

    def __init__(self, tasks: Tasks, prepare: Callable[[Version], object]) -> None:
        self.changed: Signal[()] = Signal()
        self.arrived: Signal[()] = Signal()  # what was asked for is there
        self.shown: list[Gathered] = []
        self.device: DeviceModel | None = None  # for all, in place of their own
        self._tasks, self._prepare = tasks, prepare
        self._waiting: list[Callable[[], None]] = []  # each builds on the last one's result
        tasks.changed.connect(self._start_next)

    def show(self, versions: Sequence[Gathered]) -> None:
        self.shown = told_apart(versions[-MOST_VERSIONS:])
        self.changed.emit()
        self.arrived.emit()

    def add(self, sources: Sequence[Source]) -> None:
        """A launch or trace that is there already is not added again. A file is: it may change."""

        def start() -> None:
            new = [each for each in sources if not any(_is_of(v, each) for v in self.shown)]
            self._gather(new, self.device, lambda found: self.show([*self.shown, *found]))

        self._in_turn(start)

    def model_on(self, device: DeviceModel | None) -> None:
        def start() -> None:
            before = list(self.shown)

            def take(found: list[Gathered]) -> None:
                self.device = device
                new = {id(old.kernel): each for old, each in zip(before, found, strict=True)}
                self.show([_remodelled(each, new[id(each.kernel)]) for each in self.shown])

            self._gather([each.source for each in before], device, take)

        self._in_turn(start)

    def rename(self, version: Version, name: str) -> None:
        if (name := name.strip()) != version.name:
            self.shown = told_apart(
                [
                    replace(each, source=replace(each.source, name=name))
                    if each is version and name
                    else each
                    for each in self.shown
                ]
            )
            self.changed.emit()

    def remove(self, version: Version) -> None:
        self.shown = told_apart([each for each in self.shown if each is not version])
        self.changed.emit()

    def sort(self) -> None:
        self.shown.sort(key=lambda each: -each.time_ns)
        self.changed.emit()

    def clear(self) -> None:
        self._tasks.cancel(self)
        self.shown, self._waiting = [], []
        self.changed.emit()

    def _in_turn(self, start: Callable[[], None]) -> None:
        self._waiting.append(start)
        self._start_next()

    def _start_next(self) -> None:
        if self._waiting and not self._tasks.is_running(self):
            self._waiting.pop(0)()

    def _gather(
        self,
        sources: Sequence[Source],
        device: DeviceModel | None,
        done: Callable[[list[Gathered]], object],
    ) -> None:
        def work(progress: Progress) -> list[Gathered]:
            found = versions_of(sources, device, progress=progress)
            for each in found:
                self._prepare(each)
            return found

        self._tasks.start("Modelling the versions", work, done, key=self)


def _remodelled(old: Gathered, new: Gathered) -> Gathered:
    """It keeps any name given meanwhile. A time that a driver gave holds under any model."""
    source = replace(new.source, name=old.source.name)
    return replace(new, source=source, kernel=replace(new.kernel, measured=old.kernel.measured))


def _is_of(version: Gathered, source: Source) -> bool:
    is_same = source.of is version.source.of or source.of is version.kernel.trace
    return is_same and source.choice in ("*", version.source.choice)
