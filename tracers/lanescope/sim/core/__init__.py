"""The compiled engine: an interpreter in C, in which an operation runs for a whole work-group.

- `library` compiles and loads the C in `c/`, whose structures `layout` mirrors.
- `encoding` turns a program into the core's arrays. `instructions`, `recipes` and `conversions`
  choose the core's operations, and `emitter` numbers their registers.
- `running` drives one core, and `calls` does for it what it leaves to numpy.
- `tables` and `faults` turn what it found into a trace's own types.
- `engine` is the `Engine`. `sharing` spreads its work-groups over the processors, and `merging`
  joins what they found. `whole` makes the full record of a dispatch of one work-group.
"""
