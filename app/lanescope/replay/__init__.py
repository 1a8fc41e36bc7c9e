"""The cursor, and fast answers about a trace at any step. No Qt."""
