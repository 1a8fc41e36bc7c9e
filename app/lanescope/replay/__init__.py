"""The cursor, and fast queries about a trace at any step. No Qt.

- Moving: `cursor` is where the user is; `stepping` says where a key leads, and `clock` what time
  it is there.
- Lanes: `lanes`, `machine`, `idle`, `counts` and `listing`.
- Memory: `address` and `regions` name it. `history` and `memory` follow it through the run, by way
  of `contents`. `accesses` says what a step cost.
  `whole` gives all of a region at once, and `pictures` its pixels.
- Measured: `residency` says which work-groups a real device held.
- Registers: `values` and `origin` re-execute a work-group, through `registers`.
- In a summary: `moments` and `details` find the work-group that a step needs, and `settled` what
  the earlier ones left. `aside` simulates a kernel that was captured and not replayed.

`for_views` shapes answers for one view each.

They stand on `indexes`. Each is kept with its trace, so only the first query of a kind is slow.
"""
