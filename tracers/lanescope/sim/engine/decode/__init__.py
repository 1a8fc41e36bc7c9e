"""Turns a module into a `Program`, once. `lower.decode` is the way in."""
