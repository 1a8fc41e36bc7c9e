"""Aligns two traces and says how they differ. See docs/comparing.md.

`comparing.compare` is the way in, and `model` and `output_model` hold what it answers. It matches
commands (`keys`, `alignment`), and then asks one module for each kind of difference: `structure`,
`concurrency`, `timing`, `findings` and `outputs`. The last replays a kernel (`kernels`) to find the
cause (`explaining`). `driver_runs` records a program on several drivers.
`junit` and `page` write reports.
"""
