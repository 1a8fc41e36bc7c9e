"""Stepping, playing and scrubbing."""
