"""The cursor, and fast answers about a trace at any step. No Qt.

- Moving: `cursor` is where the user is; `stepping` and `stops` say where a key leads, and `clock`
  what time it is there.
- Lanes: `lanes`, `items`, `machine`, `idle`, `counts` and `listing`.
- Memory: `address` and `regions` name it. `history` and `memory` follow it through the run, by way
  of `contents`. `accesses` and `traffic` say what a step cost.
- Registers: `values` and `origin` run a work-group again, through `registers`.

They stand on `indexes`. `derived` keeps each index with its trace, so only the first question of a
kind is slow.
"""
