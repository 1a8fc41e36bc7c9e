"""Reads the traces of other profilers. `read.import_trace` is the way in."""
