"""Reads the traces of other profilers, all of which are dialects of Chrome trace JSON.

`read.import_trace` is the way in. `text` gives blocks of text, `scan` parses them past any damage,
and `collect` gathers the columns of `events`. A dialect's module then fills in a `draft` trace,
whose timestamps `stamps` checks.
"""
