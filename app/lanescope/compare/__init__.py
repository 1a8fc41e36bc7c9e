"""Aligns two traces and says how they differ. `comparing.compare` is the way in."""
