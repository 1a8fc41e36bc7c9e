"""The lane level: errors and waste inside a kernel. See docs/kernel-findings.md.

The rules read the record of one dispatch, through a `context.KernelContext`, and give evidence.
The sentences are in `lanescope.wording`.

- Of a summary they read the counters, and the detail that `witnesses` makes.
- For cost, `sites` gathers the traffic of each line, and `metrics` totals it.
- For races, `sharing` keeps the accesses that no barrier orders, and `races` pairs them. `atomics`
  asks whether a lock or a flag orders a pair.
"""
