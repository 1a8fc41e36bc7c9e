"""The Memory view, and the inspector page that lists the writes to an element."""
