"""The inspector pages that show values, and where they came from."""
