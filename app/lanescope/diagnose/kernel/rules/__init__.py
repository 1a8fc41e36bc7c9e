"""The rules. Each takes a `KernelContext`, and yields the findings of that dispatch."""
