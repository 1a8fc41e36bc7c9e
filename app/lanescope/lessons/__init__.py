"""Lessons, and the experiments that they are made of: change a launch, run it, compare. No Qt."""
