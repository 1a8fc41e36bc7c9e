"""The trace: its model, its file, and nothing that depends on where it came from."""
