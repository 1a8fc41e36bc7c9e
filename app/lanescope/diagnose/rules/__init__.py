"""The run-level rules, one a file. Each has `find(run)`, which yields its findings."""
