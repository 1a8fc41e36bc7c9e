"""Aligns two traces and says how they differ. See docs/comparing.md.

`comparing.compare` is the way in, and `model` and `output_model` hold what it answers. It matches
commands (`commands`, `alignment`), and then asks one module for each kind of difference:
`structure`, `concurrency`, `timing`, `findings`, `transfers` and `outputs`. The last has each
launch judged (`launches`) by `sim.comparer`, and replays it (`kernels`) to rank the causes
(`explaining`). `driver_runs` records a program on several drivers.

They all answer with the records of `evidence.differences`, which `wording.differences` puts into
sentences. `junit` and `page` write reports.
"""
