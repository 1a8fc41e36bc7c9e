"""The command line. `main` lists the commands, and each is the module of its name.

Such a module has `EXAMPLES`, `add_arguments(parser)` and `run(args)`, which gives the exit status.
The other modules hold what several commands share.
"""
