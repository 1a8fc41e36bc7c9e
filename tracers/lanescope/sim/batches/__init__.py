"""The engine in numpy: the oracle of the compiled one, and its stand-in where there is no compiler.

It has the interpreter record a batch of work-groups, sums that part up, and lets it go.

- `running` makes the parts, within a `budget`, and `regrouping` puts them in `by-group`'s order.
- `counting` gives the counters, and `screening` the witnesses. `shadow` remembers what earlier
  parts did to global memory.
"""
