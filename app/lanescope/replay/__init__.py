"""The cursor, and fast answers about a trace at any step. No Qt.

- Moving: `cursor` is where the user is, `stepping` where a key leads, and `clock` the time there.
- Lanes: `lanes`, `machine`, `counts` and `grid` stand on `visits`, each subgroup's list of runs.
- Memory: `regions` names it. `history`, `memory` and `memory_map` stand on `contents`, which
  follows commands with `touches`, and a dispatch's lanes with `address_index`. `accesses` and
  `traffic` say what a step cost.
- Registers: `values` and `origin` run a work-group again, through `registers`.

`derived` keeps each index with its trace, so only the first question of a kind is slow.
"""
