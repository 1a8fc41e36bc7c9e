"""The SIMT simulator.

`launch` makes `job.Job`s from launch files, and `captured` from a real run's captures.
`interpreter` runs a job and records it, with the arithmetic that `operations` holds.
"""
