"""Runs work-groups with lanes as the numpy axis. `run` keeps a dispatch's full record.

- Before: `bindings` checks the arguments, `decode` makes the kernel a `program`, and `fitting`
  works out how many work-groups are resident.
- The state: a `machine` has the `residents`, their `registers`, and `memory` made of `regions`.
  `opcodes` gives each operation its function.
- The run: the `executor` takes lanes from one of the `schedulers`. Lanes that cannot run are with
  `dispatcher`, `barriers` or `spinning`. The `recorder` keeps what happens, within a `budget`.
- After: `reexecution` finds register values, which are not recorded.
"""
