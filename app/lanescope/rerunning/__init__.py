"""Runs captured launches on a real driver: see `reruns.rerun_trace`.

This executes a trace's code natively. Call it only where the user has asked for just that.
"""

DEFAULT_REPEATS = 3
DEFAULT_TIMEOUT_S = 60.0
