"""The host's code: a call's stack, and its source."""
