"""Findings about the API trace: its calls, commands and queues. See docs/queue-findings.md.

An `analysis.Analysis` holds the facts, as arrays:

- `order`: what the program ordered, and `dependence`: what its use of memory needed ordered;
- `timeline`: what each device ran when, and `utilisation`: how much of it each kernel takes.

From these, `stalls` says why each command started when it did. `critical_path` follows that table
back, and `pairs` groups it for the serialisation findings and the report's Overlap line.
Every tuned figure is in `diagnose.thresholds`.
"""
