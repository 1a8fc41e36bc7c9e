"""The sentences of `evidence.queues`, module by module. `phrases` is what they share."""

from lanescope.wording.queues import causes, errors, lost_time, phrases, serialisation

__all__ = ["causes", "errors", "lost_time", "phrases", "serialisation"]
