"""Turns the logs that the tracers wrote into a trace.

`folder.read_logs` is the way in. `log` reads one process's file, and `process` makes a trace of it,
with a module for each part. `clocks`, `ticks` and `offsets` put devices' stamps on the host's time.
"""
