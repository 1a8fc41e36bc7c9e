"""The cost model: how long a dispatch would take on its device, and why. See docs/cost-model.md.

Ask `model` and `roofline`. On a device that counts its ticks, `counted` gives the time. On any
other, `limits` does, from two sources:

- `compiler` says which instructions a compiler would leave, from the graph of `values` and the
  loops of `flow`; `expansions` has what each becomes, and `waits` how long their chains take.
- `traffic` says what the accesses ask of each level of memory, from the exact counters, the
  `footprints`, and the `patterns` in a `sample` of the addresses.
"""
