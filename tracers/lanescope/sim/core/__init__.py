"""The compiled engine: an interpreter in C, in which an operation runs for a whole work-group.

- `library` compiles and loads the C in `c/`, whose structures `layout` mirrors.
- `encoding` turns a program into the core's arrays. `instructions` and `recipes` choose the core's
  operations, and `emitter` numbers their registers.
- `running` drives one core, and `calls` does for it what it leaves to numpy.
- `tables` and `faults` turn what it found into a trace's own types.
- `engine` is the `Engine`, and `sharing` spreads its work-groups over the processors.
"""
