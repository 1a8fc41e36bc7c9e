"""Marks many submissions without a window. See docs/teaching.md.

`running.mark_all` is the way in. A worker process holds one `Marker` (`markers`), which gives a
submission the reference's launch (`binding`) and judges its run.
"""
