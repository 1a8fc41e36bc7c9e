"""Opens a trace of any format, and writes one in each export format."""

from lanescope.files.opening import TRACE_PATTERNS, open_trace

__all__ = ["TRACE_PATTERNS", "open_trace"]
