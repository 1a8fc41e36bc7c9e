"""The record rearranged, so that the queries need not scan it.

`visits` and `events` order it by subgroup, `buffer_accesses` by buffer, and `address_index`
and `cuts` by address. `record` reads a dispatch's accesses where they lie.
"""
