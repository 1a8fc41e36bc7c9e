"""Edit and run, and the lessons that are built on it."""
