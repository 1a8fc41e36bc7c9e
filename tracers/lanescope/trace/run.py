"""The earlier name of `api_trace`, for programs that import it."""

from lanescope.trace.api_trace import *  # noqa: F403
