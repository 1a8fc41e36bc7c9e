"""The SIMT simulator. The app asks it through `simulator`.

- `launch` makes `job.Job`s from launch files, and `captured` from a real run's captures.
- `preparing` makes a job an engine's work, and `tiers` chooses between a full record and a summary.
- `interpreter` keeps full records, with the arithmetic that `operations` holds.
- An `engine` makes summaries, which `timing` gives a modelled time, and `details` their lanes.
  `core` is the one in C, and `batches` the one in numpy.
- `cost` says how long a dispatch would take, and `comparer` whether two results of one agree.
"""
