"""Turns the logs that the tracers wrote into a trace. `folder.read_logs` is the way in."""
