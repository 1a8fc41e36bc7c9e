"""Turns a module into a `Program`, once. `lower.decode` is the way in.

`flow` inlines the calls and `order` sorts the blocks. `lower` then gives each instruction to its
handler, which adds operations to the `builder`; there is a file of handlers for each family of
instructions. `optimise` comes last, and re-execution leaves it out. `reuse` keeps the result for
the kernel's later launches.
"""
