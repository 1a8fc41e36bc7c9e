"""Errors and waste inside a kernel, found in its record. One rule in each file."""

from lanescope.diagnose.kernel.rules import findings

__all__ = ["findings"]
