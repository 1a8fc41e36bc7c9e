"""Gets traces into the window and files out of it: opening, replaying and saving."""
