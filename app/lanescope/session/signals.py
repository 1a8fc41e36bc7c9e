"""Signals like Qt's, for models that must not import it."""

from collections.abc import Callable
from typing import Generic, TypeVarTuple

Arguments = TypeVarTuple("Arguments")


class Signal(Generic[*Arguments]):
    """Calls its listeners in the order in which they connected, on the thread that emits it."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[*Arguments], object]] = []

    def connect(self, listener: Callable[[*Arguments], object]) -> None:
        self._listeners.append(listener)

    def connect_once(self, listener: Callable[[*Arguments], object]) -> None:
        def once(*arguments: *Arguments) -> None:
            self.disconnect(once)
            listener(*arguments)

        self.connect(once)

    def disconnect(self, listener: Callable[[*Arguments], object]) -> None:
        self._listeners.remove(listener)

    def emit(self, *arguments: *Arguments) -> None:
        for listener in list(self._listeners):
            listener(*arguments)
