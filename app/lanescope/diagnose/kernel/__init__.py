"""The lane level: errors and waste inside a kernel. See docs/kernel-findings.md.

The rules read the record of one dispatch, through a `subject.Subject`.

- For cost, `sites` sums the traffic of each instruction, and `metrics` totals it.
- For races, `entries` cuts accesses into cells, `sharing` keeps those that `ordering` (barriers)
  does not order, and `races` pairs them. `atomic_order` and `locks` ask if atomics order a pair.
"""
