"""The trace: its model, its file, and nothing that depends on where it came from.

- The model: `model` holds the whole; `api_trace`, `kernels`, `ranges`, `stacks`, `captures`,
  `images`, `lanes`, `summary`, `structs`, `verdict` and `measured` declare its parts, as `table`s
  of columns. `geometry`, `steps`, `scalars`, `texels`, `statuses`, `touched` and `defined` read
  them.
- A dispatch's accesses and barriers are read with `record`, `cells`, `counts`, `events` and
  `ordering`.
- The file: `file` is a zip of a `manifest`, array `members` and `chunks`. `upgrades` brings an old
  one up to date, and the `check` modules vet it.
- What every package above needs: `errors`, `progress`, `input`, `output`, `validation`, `joins`,
  `arrays` and `derived`.
"""
