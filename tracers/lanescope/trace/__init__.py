"""The trace: its model, its file, and nothing that depends on where it came from.

- The model: `model` holds the whole; `api_trace`, `kernels`, `lanes`, `summary`, `captures`,
  `structs` and `verdict` declare its parts, as `table`s of columns. `geometry`, `steps`,
  `scalars`, `statuses` and `defined` read them.
- A dispatch's accesses and barriers are read with `record`, `cells`, `events` and `ordering`.
- The file: `file` is a zip of a `manifest` and array `members`. `upgrades` brings an old one up
  to date, and The `check` modules vet it.
- What every package above needs: `errors`, `progress`, `input`, `output`, `joins`, `arrays` and
  `derived`.
"""
