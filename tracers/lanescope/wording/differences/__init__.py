"""The sentences of `evidence.differences`, a module for each of its own."""

from lanescope.wording.differences import causes, comparison, outputs, structure, timing

__all__ = ["causes", "comparison", "outputs", "structure", "timing"]
