"""Runs one dispatch, with lanes as the numpy axis. `run.run_job` is the way in.

- Before: `bindings` checks the arguments, `decode` makes the kernel a `program`, and `fitting`
  works out how many work-groups are resident.
- The state: a `machine` has the `residents`, their `registers`, and `memory` made of `regions`.
- The run: the `executor` takes lanes from one of the `schedulers`. Lanes that cannot run are with
  `admission`, `barriers` or `spinning`. The `recorder` keeps what happens, until the `budget` ends.
- After: `rerun` finds register values, which are not recorded.

A *slot* is both a register of the program and a seat for a work-group: see `program` for the first
and `residents` for the second.
"""
