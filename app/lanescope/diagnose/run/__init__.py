"""The run level: findings about commands and queues. See docs/queue-findings.md.

The rules reason from an `analysis.Analysis`, which holds as arrays:

- `order`: what the program ordered, and `dependence`: what its use of memory needed ordered;
- `lineup`: what each device ran when, and `load`: how much of the device each kernel takes.

From these, `links` decides why each kernel followed the last, and `serial` makes that a finding.
"""
